//===- Pipeline.cpp - The order of the passes for a GPU -------------------===//

#include "Passes.h"

#include "nnc/Transforms/Passes.h"
#include "nnc/model.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::nn;

void vulkan::buildKernelPipeline(OpPassManager &pm, const Target &target,
                                 unsigned pack, bool reference) {
  if (!reference) {
    // Arithmetic is cheaper than workgroup memory and barriers.
    FusePassOptions fusion;
    fusion.recompute = true;
    pm.addPass(createFusePass(fusion));
    constexpr unsigned kLanes = 8;
    pm.addPass(createAssignLayoutPass({kLanes, pack, /*copy=*/false}));
    if (pack == 0)
      pm.addPass(createPadRowsPass());
    pm.addPass(createCoalesceAxesPass());
    pm.addPass(createFuseLoopsPass({target.name}));
    if (target.matrix) {
      pm.addPass(createSplitWeightsPass());
      pm.addPass(createStackProductsPass());
    }
    pm.addPass(createChainRowsPass({target.name}));
  }
  pm.addPass(createFormKernelsPass());
  pm.addPass(createSchedulePass({target.name, reference}));
  if (!reference)
    pm.addPass(createFormWavesPass());
}

void vulkan::buildImagePipeline(OpPassManager &pm, const Target &target) {
  pm.addPass(createPlanMemoryPass({NNC_GPU_ALIGNMENT}));
  pm.addPass(createChooseImagesPass({target.name}));
}

void vulkan::registerPasses() { registerSPIRVPasses(); }
