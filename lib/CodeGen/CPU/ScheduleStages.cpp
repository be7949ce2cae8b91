//===- ScheduleStages.cpp - Register tiles, loop orders and grids ---------===//

#include "Grid.h"
#include "Passes.h"

#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/Chain.h"
#include "nnc/Transforms/VectorAxis.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_SCHEDULEPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

/// Whether `stage` slides a window over an image that is in the second-level
/// cache, and whose lines are too long to stay in the first.
static bool slidesInCache(StageOp stage, const Target &target) {
  FoldOp fold = getAnchor(stage);
  if (!fold || fold.getExtents().size() != 2)
    return false;
  Access input = getAccesses(fold).front();
  std::optional<Expr> line = getStride(input, Var::fold(0));
  int64_t element = input.getType().getElementBytes();
  return line &&
         estimate(*line * (fold.getExtents()[0] + 1)) * element >
             target.level1Bytes / 2 &&
         (input.isLocal() || estimate(input.getType().getStorageBytes()) <=
                                 target.level2Bytes / 2);
}

/// Puts the vector axis innermost, except that a matrix product finishes with
/// one panel before it loads the next, and a window in the cache with one
/// vector of channels. Returns the vector axis's new name.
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
  } else if (vectorAxis.kind == Var::Point && order.size() >= 2 &&
             slidesInCache(stage, target)) {
    position -= 2;
  }
  Var renamed{vectorAxis.kind, static_cast<unsigned>(position - order.begin())};
  order.insert(position, vectorAxis.index);
  reorderAxes(stage, vectorAxis.kind, order);
  return renamed;
}

static Schedule scheduleStage(StageOp stage, const Target &target,
                              bool sumsHalves) {
  std::optional<Var> vectorAxis = getVectorAxis(stage, target);
  if (vectorAxis)
    vectorAxis = orderLoops(stage, *vectorAxis, target);
  Schedule schedule = chooseRegisterTile(stage, vectorAxis, target, sumsHalves);
  schedule.attachTo(stage);
  return schedule;
}

/// The only stage of a kernel that has no grid yet, or null.
static StageOp getLoneStage(Operation *op) {
  auto kernel = dyn_cast_if_present<KernelOp>(op);
  if (!kernel || !kernel.getGrid().empty() ||
      !llvm::hasSingleElement(*kernel.getBody()))
    return nullptr;
  return dyn_cast<StageOp>(kernel.getBody()->front());
}

/// Gives a lone crossed product its grid, and lets each task prepare its own
/// rows. That is quicker than to wait for other threads' and then fetch them.
static void joinRowStages(StageOp product, const Target &target) {
  Schedule schedule = scheduleStage(product, target, /*sumsHalves=*/false);
  Tasks tasks = chooseTasks(product, schedule, target);
  Chain chain(product, tasks.grid, tasks.box);
  SmallVector<Operation *> kernels = {product->getParentOp()};
  while (kernels.size() <= kRowStages) {
    kernels.push_back(kernels.back()->getPrevNode());
    StageOp stage = getLoneStage(kernels.back());
    if (!stage || failed(chain.prepend(stage)))
      return;
  }
  FailureOr<KernelOp> joined = chain.materialize();
  if (failed(joined))
    return;
  (*joined)->moveBefore(kernels.front());
  for (Operation *kernel : kernels)
    kernel->erase();
}

static void scheduleKernel(KernelOp kernel, const Target &target,
                           bool sumsHalves) {
  if (StageOp stage = getLoneStage(kernel)) {
    Tasks tasks =
        chooseTasks(stage, scheduleStage(stage, target, sumsHalves), target);
    kernel.setGrid(tasks.grid);
    stage.setBegin(tasks.box.begin);
    stage.setEnd(tasks.box.end);
    return;
  }
  for (StageOp stage : kernel.getOps<StageOp>())
    if (!Schedule::get(stage).vectorAxis)
      scheduleStage(stage, target, sumsHalves);
}

namespace {
struct SchedulePass : OnTarget<SchedulePass, cpu::impl::SchedulePassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    SmallVector<StageOp> crossed;
    getOperation().walk([&](KernelOp kernel) {
      if (StageOp stage = getLoneStage(kernel); stage && isCrossed(stage))
        crossed.push_back(stage);
    });
    for (StageOp stage : crossed)
      joinRowStages(stage, target);
    getOperation().walk(
        [&](KernelOp op) { scheduleKernel(op, target, sumsHalves); });
  }
};
} // namespace
