//===- Arithmetic.h - Integer arithmetic that reports overflow --*- C++ -*-===//

#ifndef NNC_RUNTIME_ARITHMETIC_H
#define NNC_RUNTIME_ARITHMETIC_H

#include <stdint.h>

namespace nnc::runtime {

inline bool addOverflows(int64_t lhs, int64_t rhs, int64_t &sum) {
  sum = int64_t(uint64_t(lhs) + uint64_t(rhs));
  return ((lhs ^ sum) & (rhs ^ sum)) < 0;
}

inline bool mulOverflows(int64_t lhs, int64_t rhs, int64_t &product) {
#if defined(__GNUC__) && defined(__LP64__)
  return __builtin_mul_overflow(lhs, rhs, &product);
#else
  product = int64_t(uint64_t(lhs) * uint64_t(rhs));
  return lhs == -1 ? rhs == INT64_MIN : lhs != 0 && product / lhs != rhs;
#endif
}

/// `rhs` must not be zero.
inline bool floorDivOverflows(int64_t lhs, int64_t rhs, int64_t &quotient) {
  if (rhs == -1)
    return mulOverflows(lhs, rhs, quotient);
  quotient = lhs / rhs - (lhs % rhs != 0 && (lhs < 0) != (rhs < 0));
  return false;
}

} // namespace nnc::runtime

#endif // NNC_RUNTIME_ARITHMETIC_H
