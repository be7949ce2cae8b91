//===- VectorAxis.h - Which axis of a stage fills the lanes -----*- C++ -*-===//

#ifndef NNC_TRANSFORMS_VECTORAXIS_H
#define NNC_TRANSFORMS_VECTORAXIS_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn {

/// The distance in memory between the elements that `access` touches at two
/// neighbouring values of `var`, if it is the same everywhere.
std::optional<Expr> getStride(const Access &access, Var var);

/// How many times, on average, the stage repeats `access` at one address.
int64_t estimateReuse(const Access &access);

/// The point or fold variable along which `stage` runs fastest on vectors of
/// `lanes`, or none if it is best left scalar. Buffers for which `canRelayout`
/// holds are assumed to take whichever layout suits the choice.
std::optional<Var> chooseVectorAxis(StageOp stage, unsigned lanes,
                                    function_ref<bool(Value)> canRelayout);

/// The axis of its fold along which `access` reads consecutive elements.
std::optional<Var> getDepthAxis(const Access &access);

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_VECTORAXIS_H
