//===- KnownTensor.h - Elements known at compile time -----------*- C++ -*-===//

#ifndef NNC_EVALUATE_KNOWNTENSOR_H
#define NNC_EVALUATE_KNOWNTENSOR_H

#include "nnc/Dialect/Constants.h"

namespace mlir::nn {

/// An element of any type. Integers, `i1` too, are sign-extended.
union Number {
  double real;
  int64_t integer;
};

/// Converts between numbers and the elements of one scalar type.
class NumberFormat {
public:
  explicit NumberFormat(Type type);

  bool isFloat() const { return kind != Integer; }
  unsigned getWidth() const { return width; }
  uint64_t asUnsigned(Number number) const {
    return number.integer & llvm::maskTrailingOnes<uint64_t>(width);
  }

  Number decode(uint64_t bits) const;
  uint64_t encode(Number number) const;
  /// Rounds or wraps `number` to this type.
  Number narrow(Number number) const { return decode(encode(number)); }
  Number fromInteger(int64_t value) const;
  Number fromAttribute(Attribute scalar) const;
  TypedAttr toAttribute(Number number, Type scalar) const;

private:
  enum Kind : uint8_t { Integer, Half, Brain, Single, Double } kind;
  unsigned width;
};

using Position = SmallVector<int64_t, 6>;

/// Steps to the next position in row-major order; false after the last.
inline bool advance(Position &position, ArrayRef<int64_t> shape) {
  for (size_t axis = shape.size(); axis-- > 0; position[axis] = 0)
    if (++position[axis] < shape[axis])
      return true;
  return false;
}

inline bool isView(Operation *op) {
  return isa_and_present<ReshapeOp, TransposeOp, BroadcastOp, SliceOp>(op);
}

/// A constant or an iota, seen through any number of views.
class KnownTensor {
public:
  /// Fails if an element depends on a symbol. The shape may.
  static std::optional<KnownTensor> get(Value value);

  /// Null for an iota.
  ConstantOp getSource() const { return source; }
  /// The element of the source at `i0`, `i1`, ...
  ArrayRef<Expr> getSourceIndices() const { return indices; }
  /// How many elements the source holds in memory.
  int64_t getNumStored() const;
  /// Whether the element can change along `axis`.
  bool variesAlong(unsigned axis) const {
    return offset.uses(Var::point(axis));
  }
  /// The one value of all elements, or null.
  TypedAttr getSplat() const;

  Number operator[](ArrayRef<int64_t> position) const;

private:
  KnownTensor(Tensor type, ConstantOp source, Exprs indices, Expr offset);

  Tensor type;
  NumberFormat format;
  int64_t elementBytes;
  ConstantOp source;
  std::optional<ConstantData> data;
  Exprs indices;
  /// The position in the source's memory, or the iota's value.
  Expr offset;
  /// Set if `offset` is linear.
  std::optional<Position> strides;
};

} // namespace mlir::nn

#endif // NNC_EVALUATE_KNOWNTENSOR_H
