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
struct SchedulePass : OnTarget<SchedulePass, vulkan::impl::SchedulePassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    SmallVector<StageOp> stages;
    getOperation().walk([&](KernelOp kernel) {
      if (kernel.getGrid().empty() && llvm::hasSingleElement(*kernel.getBody()))
        llvm::append_range(stages, kernel.getOps<StageOp>());
    });
    for (StageOp stage : stages) {
      if (product(stage.getEnd()) == 0)
        stage->getParentOp()->erase();
      else if (reference || isSerial(stage))
        schedulePoints(stage, target);
      else if (failed(scheduleMatrices(stage, target)))
        scheduleTiles(stage, target);
    }
  }
};
} // namespace
