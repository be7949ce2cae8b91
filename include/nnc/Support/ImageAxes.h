//===- ImageAxes.h - Which axes of a tensor hold a picture ------*- C++ -*-===//

#ifndef NNC_SUPPORT_IMAGEAXES_H
#define NNC_SUPPORT_IMAGEAXES_H

#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace nnc {

/// The width follows the height. A tensor of rank 4 starts with the batch.
struct ImageAxes {
  std::optional<size_t> channel;
  size_t height;
  int64_t channels;
};

/// Looks for 1, 3 or 4 channels before the height, and then after the width.
/// An extent that is not known is negative.
inline std::optional<ImageAxes> findImageAxes(llvm::ArrayRef<int64_t> shape) {
  size_t rank = shape.size();
  if (rank == 2)
    return ImageAxes{std::nullopt, 0, 1};
  if (rank != 3 && rank != 4)
    return std::nullopt;
  if (llvm::is_contained({1, 3, 4}, shape[rank - 3]))
    return ImageAxes{rank - 3, rank - 2, shape[rank - 3]};
  if (llvm::is_contained({1, 3, 4}, shape.back()))
    return ImageAxes{rank - 1, rank - 3, shape.back()};
  return std::nullopt;
}

} // namespace nnc

#endif // NNC_SUPPORT_IMAGEAXES_H
