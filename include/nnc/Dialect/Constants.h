//===- Constants.h - Reading and making constant tensors --------*- C++ -*-===//

#ifndef NNC_DIALECT_CONSTANTS_H
#define NNC_DIALECT_CONSTANTS_H

#include "nnc/Dialect/NN.h"

#include "mlir/IR/AsmState.h"

namespace mlir::nn {

/// The elements of a constant, in memory order. They live as long as the op.
class ConstantData {
public:
  explicit ConstantData(ConstantOp op);

  /// Whether the one element in `getBytes` stands for all.
  bool isSplat() const { return splat; }
  ArrayRef<char> getBytes() const { return bytes; }
  /// Element `offset` as an attribute of the tensor's scalar type.
  TypedAttr getScalar(int64_t offset) const;
  template <typename T>
  T get(int64_t offset) const {
    T value;
    std::memcpy(&value, bytes.data() + (splat ? 0 : offset) * sizeof(T),
                sizeof(T));
    return value;
  }

private:
  Tensor type;
  ArrayRef<char> bytes;
  bool splat = false;
};

/// A constant whose zeroed storage `fill` writes.
ConstantOp createConstant(OpBuilder &builder, Location loc, Tensor type,
                          function_ref<void(MutableArrayRef<char>)> fill);
/// A constant that takes over `blob`, without a copy if it is large.
ConstantOp createConstant(OpBuilder &builder, Location loc, Tensor type,
                          AsmResourceBlob blob);

/// The constant whose element at `i0`, `i1`, ... is `source[indices]`, or zero
/// where a condition fails. Everything must be static.
ConstantOp createRearranged(OpBuilder &builder, Location loc, Tensor type,
                            ConstantOp source, ArrayRef<Expr> indices,
                            ArrayRef<Expr> conditions = {});

/// Frees the memory of a constant that is about to be erased. A blob belongs to
/// one op, so a large constant is never cloned.
void releaseConstant(ConstantOp op);
/// Erases the constant that defines `value`, if any, once nothing uses it.
void eraseIfUnusedConstant(Value value);

} // namespace mlir::nn

#endif // NNC_DIALECT_CONSTANTS_H
