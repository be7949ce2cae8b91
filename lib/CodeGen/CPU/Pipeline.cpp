//===- Pipeline.cpp - The order of the passes for a CPU -------------------===//

#include "Passes.h"

#include "nnc/CodeGen/Common/Passes.h"
#include "nnc/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::nn;

std::optional<cpu::Target> cpu::getTarget(Operation *op, StringRef triple,
                                          StringRef cpu) {
  llvm::Expected<Target> target = Target::get(triple, cpu);
  if (target)
    return std::move(*target);
  op->emitError(llvm::toString(target.takeError()));
  return std::nullopt;
}

void cpu::buildKernelPipeline(OpPassManager &pm, const Target &target,
                              unsigned pack, bool reference) {
  if (reference) {
    pm.addPass(createFormKernelsPass());
    return;
  }
  std::string triple = target.triple.str();
  pm.addPass(createAssignLayoutPass({target.getLanes(), pack}));
  pm.addPass(createWinogradPass({triple, target.cpu}));
  pm.addPass(createCoalesceAxesPass());
  pm.addPass(createChainStagesPass({triple, target.cpu}));
  pm.addPass(createFormKernelsPass());
  pm.addPass(createSchedulePass({triple, target.cpu}));
  pm.addPass(createPackWeightsPass());
}

void cpu::registerPasses() {
  registerCodeGenPasses();
  registerCPUPasses();
}
