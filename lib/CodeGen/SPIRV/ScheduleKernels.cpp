//===- ScheduleKernels.cpp - Divide kernels among invocations -------------===//

#include "MatrixProduct.h"
#include "Passes.h"
#include "Tiles.h"

#include "nnc/Dialect/Stages.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_SCHEDULEPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

namespace {
struct SchedulePass : vulkan::impl::SchedulePassBase<SchedulePass> {
  using Base::Base;
  void runOnOperation() override {
    std::optional<Target> target = getTarget(getOperation(), gpu);
    if (!target)
      return signalPassFailure();
    SmallVector<StageOp> stages;
    getOperation().walk([&](KernelOp kernel) {
      if (kernel.getGrid().empty() && llvm::hasSingleElement(*kernel.getBody()))
        llvm::append_range(stages, kernel.getOps<StageOp>());
    });
    for (StageOp stage : stages) {
      if (product(stage.getEnd()) == 0)
        stage->getParentOp()->erase();
      else if (reference || isSerial(stage))
        schedulePoints(stage, *target);
      else if (failed(scheduleMatrices(stage, *target)))
        scheduleTiles(stage, *target);
    }
  }
};
} // namespace
