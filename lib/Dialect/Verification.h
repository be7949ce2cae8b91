//===- Verification.h - Checks that several verifiers share -----*- C++ -*-===//

#ifndef NNC_LIB_DIALECT_VERIFICATION_H
#define NNC_LIB_DIALECT_VERIFICATION_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

inline LogicalResult verifyResultType(Operation *op, ArrayRef<Expr> shape,
                                      Type elementType) {
  Tensor type = getTensorType(op->getResult(0));
  if (type.getShape() == shape && type.getElementType() == elementType)
    return success();
  return op->emitOpError("expects the result type ")
         << Tensor::get(shape, elementType);
}

inline LogicalResult verifyCount(Operation *op, StringRef what, size_t count,
                                 size_t expected) {
  if (count == expected)
    return success();
  return op->emitOpError("expects ")
         << expected << " " << what << ", not " << count;
}

inline LogicalResult verifyAxis(Operation *op, int64_t axis, Tensor type) {
  if (axis >= 0 && axis < type.getRank())
    return success();
  return op->emitOpError("has no axis ") << axis;
}

/// Checks that `exprs` use only variables for which `count` gives room.
inline LogicalResult verifyVariables(Operation *op, ArrayRef<Expr> exprs,
                                     function_ref<unsigned(Var::Kind)> count) {
  std::optional<Var> unknown;
  for (const Expr &expr : exprs)
    expr.walk([&](const Atom &atom) {
      if (atom.getKind() == Atom::Variable &&
          atom.getVar().index >= count(atom.getVar().kind))
        unknown = atom.getVar();
    });
  if (!unknown)
    return success();
  return op->emitOpError("uses ")
         << Expr(*unknown).str() << ", which is not in scope";
}

} // namespace mlir::nn

#endif // NNC_LIB_DIALECT_VERIFICATION_H
