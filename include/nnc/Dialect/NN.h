//===- NN.h - The nn dialect ------------------------------------*- C++ -*-===//

#ifndef NNC_DIALECT_NN_H
#define NNC_DIALECT_NN_H

#include "nnc/Dialect/Layout.h"
#include "nnc/Support/Expr.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "nnc/Dialect/NNDialect.h.inc"
#include "nnc/Dialect/NNEnums.h.inc"

namespace mlir::nn::detail {
struct ExprArrayAttrStorage;
struct TensorTypeStorage;
} // namespace mlir::nn::detail

#define GET_ATTRDEF_CLASSES
#include "nnc/Dialect/NNAttributes.h.inc"

#define GET_TYPEDEF_CLASSES
#include "nnc/Dialect/NNTypes.h.inc"

#define GET_OP_CLASSES
#include "nnc/Dialect/NNOps.h.inc"

namespace mlir::nn {

inline Tensor getTensorType(Value value) {
  return cast<Tensor>(value.getType());
}
inline ArrayRef<Expr> getShape(Value value) {
  return getTensorType(value).getShape();
}

/// The model in `module`, or null.
func::FuncOp getModel(ModuleOp module);

/// The node names that `loc` carries, in order and without repeats.
SmallVector<StringRef> getNodeNames(Location loc);

} // namespace mlir::nn

#endif // NNC_DIALECT_NN_H
