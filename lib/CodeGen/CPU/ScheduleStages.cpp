//===- ScheduleStages.cpp - Register tiles, loop orders and grids ---------===//

#include "Grid.h"
#include "Passes.h"

#include "nnc/Transforms/Axes.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_SCHEDULEPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

/// Puts the vector axis innermost, except that a matrix product finishes with
/// one panel before it loads the next. Returns the vector axis's new name.
static Var orderLoops(StageOp stage, Var vectorAxis, const Target &target) {
  Exprs extents = getExtents(stage, vectorAxis.kind);
  auto order = llvm::to_vector(llvm::seq<unsigned>(extents.size()));
  order.erase(order.begin() + vectorAxis.index);
  unsigned *position = order.end();
  if (auto product = MatrixProduct::match(stage, vectorAxis)) {
    unsigned *rows =
        std::stable_partition(order.begin(), order.end(), [&](unsigned axis) {
          return !product->isRowAxis(axis);
        });
    int64_t weightBytes = estimateBox(stage)[vectorAxis.index] *
                          estimate(nn::product(getAnchor(stage).getExtents())) *
                          product->panel.getType().getElementBytes();
    if (weightBytes > target.level1Bytes / 2)
      position = rows;
  }
  Var renamed{vectorAxis.kind, static_cast<unsigned>(position - order.begin())};
  order.insert(position, vectorAxis.index);
  reorderAxes(stage, vectorAxis.kind, order);
  return renamed;
}

static void scheduleKernel(KernelOp kernel, const Target &target) {
  for (StageOp stage : kernel.getOps<StageOp>()) {
    std::optional<Var> vectorAxis = getVectorAxis(stage, target);
    if (vectorAxis)
      vectorAxis = orderLoops(stage, *vectorAxis, target);
    Schedule schedule = chooseRegisterTile(stage, vectorAxis, target);
    schedule.attachTo(stage);
    if (kernel.getGrid().empty() && llvm::hasSingleElement(*kernel.getBody()))
      chooseGrid(stage, schedule, target);
  }
}

namespace {
struct SchedulePass : cpu::impl::SchedulePassBase<SchedulePass> {
  using Base::Base;
  void runOnOperation() override {
    std::optional<Target> target = getTarget(getOperation(), triple, cpu);
    if (!target)
      return signalPassFailure();
    getOperation().walk([&](KernelOp op) { scheduleKernel(op, *target); });
  }
};
} // namespace
