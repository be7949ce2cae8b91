//===- Evaluate.h - Running ops on constants --------------------*- C++ -*-===//

#ifndef NNC_EVALUATE_EVALUATE_H
#define NNC_EVALUATE_EVALUATE_H

#include "nnc/Evaluate/KnownTensor.h"

namespace mlir::nn {

/// The result of `op` as a new constant; `op` stays. Each operand must be a
/// constant or a static iota, or a view of one. Returns null if one is not, if
/// the op would fail at run time or take long, or if the result would be much
/// larger than what it is made from.
ConstantOp evaluateToConstant(OpBuilder &builder, Operation *op);

using Column = SmallVector<Number, 0>;

/// Runs an elementwise body on `count` elements of each argument. Fails on an
/// op that it does not know, and where the run would fail.
FailureOr<Column> evaluateBody(Block &body, MutableArrayRef<Column> arguments,
                               size_t count);
/// The same for one op of a body and one element. Failure is null.
TypedAttr evaluateScalar(Operation *op, ArrayRef<TypedAttr> operands);

} // namespace mlir::nn

#endif // NNC_EVALUATE_EVALUATE_H
