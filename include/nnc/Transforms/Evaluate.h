//===- Evaluate.h - Running graph ops at compile time -----------*- C++ -*-===//

#ifndef NNC_TRANSFORMS_EVALUATE_H
#define NNC_TRANSFORMS_EVALUATE_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

/// The result of `op` as a new constant; `op` stays. Each operand must be a
/// constant or a static iota, or a view of one. Returns null if one is not, if
/// the op would fail at run time or take long, or if the result would be much
/// larger than what it is made from.
ConstantOp evaluateToConstant(OpBuilder &builder, Operation *op);

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_EVALUATE_H
