//===- Conversions.h - Number conversions in plain arithmetic ---*- C++ -*-===//
//
// For targets that lack an instruction, or whose instruction leaves a case
// undefined or flushes subnormals. Each takes scalars or vectors.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_CODEGEN_COMMON_CONVERSIONS_H
#define NNC_CODEGEN_COMMON_CONVERSIONS_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

/// The `f32` value of an `f16` or `bf16`, whose bits are an `i32` below 65536.
Value emitFromHalfBits(ImplicitLocOpBuilder &b, Value bits, Type half);

/// The reverse, rounding to nearest even.
Value emitToHalfBits(ImplicitLocOpBuilder &b, Value value, Type half);

/// Rounds toward zero and saturates; NaN gives zero.
Value emitFloatToInteger(ImplicitLocOpBuilder &b, Value value, Type type,
                         bool isUnsigned);

/// Whether `value` is a constant other than NaN.
bool isNumber(Value value);

/// The maximum or minimum, or NaN if either is, by comparing and selecting.
Value emitExtremum(ImplicitLocOpBuilder &b, bool isMax, Value lhs, Value rhs);

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_CONVERSIONS_H
