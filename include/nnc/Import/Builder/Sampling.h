//===- Sampling.h - Reading between the elements ----------------*- C++ -*-===//

#ifndef NNC_IMPORT_BUILDER_SAMPLING_H
#define NNC_IMPORT_BUILDER_SAMPLING_H

#include "nnc/Import/Builder/Layers.h"

namespace nnc::importer {

struct Sampling {
  /// What lies outside the tensor. `Reflect` mirrors at the outermost elements'
  /// centres, and `Symmetric` at their edges.
  enum Outside { Zero, Edge, Reflect, Symmetric };

  Interpolation interpolation = Interpolation::Linear;
  Outside outside = Zero;
};

/// Reads `x` at `leading` along its first axes, and at `coordinates` along the
/// rest. Those are floats that broadcast to `shape`; the result has their type.
Array sample(const Array &x, ArrayRef<Index> leading,
             ArrayRef<Array> coordinates, ArrayRef<Expr> shape,
             Sampling sampling);

/// `grid` is `[N, spatial..., rank]`, in [-1, 1], innermost axis first.
Array gridSample(const Array &x, const Array &grid, bool alignCorners,
                 Sampling sampling);

/// `offsets` is `[N, offset groups * taps * rank, output...]`. `mask`, if not
/// null, is the same without the rank.
Array deformConv(const Array &x, const Array &filter, const Array &offsets,
                 const Array &mask, int64_t groups, int64_t offsetGroups,
                 Window window);

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_SAMPLING_H
