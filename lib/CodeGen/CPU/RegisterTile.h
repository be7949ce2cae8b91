//===- RegisterTile.h - The points that one iteration computes --*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_REGISTERTILE_H
#define NNC_LIB_CODEGEN_CPU_REGISTERTILE_H

#include "nnc/CodeGen/CPU/Target.h"
#include "nnc/CodeGen/Common/Schedule.h"
#include "nnc/Dialect/Stages.h"

namespace mlir::nn::cpu {

/// The time of a crossed fold, as a share of a plain one's.
constexpr double kCrossedCost = 0.72;
/// How many stages before a crossed product prepare its rows, and belong in its
/// kernel.
constexpr size_t kRowStages = 3;
bool isCrossed(StageOp stage);

/// A contraction seen as a matrix product: vectors of `panel` are multiplied by
/// broadcast elements of `rows`.
struct MatrixProduct {
  Access rows, panel;

  static std::optional<MatrixProduct> match(StageOp stage,
                                            std::optional<Var> vectorAxis);
  /// Whether all points along `axis` use the same panel.
  bool isRowAxis(unsigned axis) const {
    return !panel.getOffset().uses(Var::point(axis));
  }
};

/// The axis that `stage` is vectorised along, once its layouts are settled.
std::optional<Var> getVectorAxis(StageOp stage, const Target &target);

/// The average number of points that a task runs along each axis.
SmallVector<int64_t> estimateBox(StageOp stage);

/// Roughly, the cycles that one point of `stage` takes.
double estimateCyclesPerPoint(StageOp stage, const Target &target);

Schedule chooseRegisterTile(StageOp stage, std::optional<Var> vectorAxis,
                            const Target &target, bool sumsHalves);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_REGISTERTILE_H
