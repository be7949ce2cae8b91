//===- Scalars.h - Building the scalar bodies of nn ops ---------*- C++ -*-===//

#ifndef NNC_DIALECT_SCALARS_H
#define NNC_DIALECT_SCALARS_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

/// The last place of this `f32` is one, so adding it to a small number leaves
/// the nearest integer in the low bits.
constexpr double kRounder = 0x1.8p23;

inline bool isHalf(Type type) { return type.isF16() || type.isBF16(); }

// Each of these takes scalars or vectors.

/// `element`, or a vector of it if `like` is a vector.
Type getTypeLike(Value like, Type element);

/// A constant of an integer, index or float type.
Value createScalar(OpBuilder &builder, Location loc, Type type, double value);

/// `lhs` and `rhs` as `combiner` joins them.
Value createCombine(OpBuilder &builder, Location loc, Combiner combiner,
                    Value lhs, Value rhs);

/// The value that `combiner` leaves any other unchanged by.
TypedAttr getIdentity(Combiner combiner, Type scalar);
Value createIdentity(OpBuilder &builder, Location loc, Combiner combiner,
                     Type type);

/// Converts a float to a float type, or an integer or index to any type. `i1`
/// counts as unsigned.
Value createConversion(OpBuilder &builder, Location loc, Value value, Type type,
                       bool isUnsigned = false);

} // namespace mlir::nn

#endif // NNC_DIALECT_SCALARS_H
