//===- Saturating.h - Signed arithmetic that does not wrap ------*- C++ -*-===//

#ifndef NNC_SUPPORT_SATURATING_H
#define NNC_SUPPORT_SATURATING_H

#include "llvm/Support/MathExtras.h"

#include <cstdint>

namespace mlir::nn {

// The limits are symmetric, so that a saturated value can be negated.

inline int64_t saturatingAdd(int64_t lhs, int64_t rhs) {
  int64_t sum;
  if (llvm::AddOverflow(lhs, rhs, sum))
    return lhs < 0 ? -INT64_MAX : INT64_MAX;
  return sum;
}

inline int64_t saturatingMul(int64_t lhs, int64_t rhs) {
  int64_t product;
  if (llvm::MulOverflow(lhs, rhs, product))
    return (lhs < 0) != (rhs < 0) ? -INT64_MAX : INT64_MAX;
  return product;
}

} // namespace mlir::nn

#endif // NNC_SUPPORT_SATURATING_H
