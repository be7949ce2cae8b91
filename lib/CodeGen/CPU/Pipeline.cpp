//===- Pipeline.cpp - The order of the passes for a CPU -------------------===//

#include "Dot.h"
#include "Passes.h"

#include "nnc/CodeGen/Common/Passes.h"
#include "nnc/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::nn;

void cpu::buildGraphPipeline(OpPassManager &pm, const Target &target) {
  if (DotInstruction::find(target, DotInstruction::U8))
    pm.addPass(createIntegerProductsPass({8, /*signedRows=*/false}));
  else if (DotInstruction::find(target, DotInstruction::S8))
    pm.addPass(createIntegerProductsPass({8, /*signedRows=*/true}));
  else if (DotInstruction::find(target, DotInstruction::S16))
    pm.addPass(createIntegerProductsPass({16, /*signedRows=*/true}));
}

void cpu::buildKernelPipeline(OpPassManager &pm, const Target &target,
                              unsigned pack, bool reference,
                              std::optional<NarrowStoragePassOptions> narrowing,
                              bool halfArithmetic) {
  std::string triple = target.triple.str();
  bool bfloat = narrowing && narrowing->bfloat;
  bool sumsHalves = halfArithmetic && !reference && target.triple.isAArch64() &&
                    target.hasFeature("fullfp16");
  if (narrowing) {
    // Rows stay in the cache, so rounding them would save nothing. Without dot
    // products, converting a broadcast element costs more than its traffic.
    narrowing->keepRows = true;
    narrowing->weightsOnly =
        bfloat ? !DotInstruction::find(target, DotInstruction::BF16)
               : !sumsHalves;
  }
  if (!reference) {
    pm.addPass(createShareWindowsPass());
    pm.addPass(createAssignLayoutPass({target.getLanes(), pack}));
    pm.addPass(createWidenStoragePass({triple, target.cpu}));
    pm.addPass(createWinogradPass({triple, target.cpu, bfloat, sumsHalves}));
    pm.addPass(createCopyFactorsPass({triple, target.cpu, bfloat}));
  }
  if (narrowing)
    pm.addPass(createNarrowStoragePass(*narrowing));
  if (reference) {
    pm.addPass(createFormKernelsPass());
    return;
  }
  pm.addPass(createSimplifyBytesPass({triple, target.cpu}));
  pm.addPass(createSplitEpiloguesPass({triple, target.cpu}));
  pm.addPass(createCoalesceAxesPass());
  pm.addPass(createCrossProductsPass({triple, target.cpu}));
  pm.addPass(createChainStagesPass({triple, target.cpu}));
  pm.addPass(createFormKernelsPass());
  pm.addPass(createSchedulePass({triple, target.cpu, sumsHalves}));
  pm.addPass(createPackWeightsPass());
}

void cpu::registerPasses() {
  registerCodeGenPasses();
  registerCPUPasses();
}
