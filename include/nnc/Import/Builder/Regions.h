//===- Regions.h - Pooling and choosing boxes -------------------*- C++ -*-===//
//
// A box is a row of left, top, right and bottom, in elements of the image.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_IMPORT_BUILDER_REGIONS_H
#define NNC_IMPORT_BUILDER_REGIONS_H

#include "nnc/Import/Builder/Builder.h"

namespace nnc::importer {

struct RegionSampling {
  /// The number of bins.
  int64_t height, width;
  /// Along each side of a bin. Unless positive, one for each element.
  int64_t samples = 0;
  /// Whether element `i` lies at `i + 0.5`. If not, a box is at least 1 wide.
  bool halfPixel = false;
  /// Whether a bin that hangs over the image starts at its edge, and counts
  /// only what is inside for its number of samples.
  bool clipsBins = false;
  bool takesMaximum = false;
};

/// Interpolates within the bins of each box. `x` is `[N, C, H, W]`, `images`
/// says which of those each box is in, and the result is `[boxes, C, bins...]`.
Array alignRegions(const Array &x, const Array &images, const Array &boxes,
                   const RegionSampling &sampling);

/// The greatest element in each bin, or 0 in an empty one. `x` is
/// `[boxes, C, H, W]`.
Array maxPoolRegions(Array x, const Array &boxes, int64_t height,
                     int64_t width);

/// Halves round away from zero.
Array roundCorners(const Array &boxes);

/// The row-major positions of those `[G, N]` candidates that no better one of
/// their group overlaps by more than `threshold`; at most `limit` in a group.
/// `boxes` is `[G, N, 4]`, best first.
Array suppressOverlaps(const Array &boxes, const Array &candidates,
                       const Array &threshold, const Expr &limit);

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_REGIONS_H
