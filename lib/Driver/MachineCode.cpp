//===- MachineCode.cpp - From LLVM IR to object files ---------------------===//

#include "MachineCode.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

std::unique_ptr<Module> nnc::createModule(TargetMachine &machine,
                                          LLVMContext &context) {
  auto module = std::make_unique<Module>("nnc", context);
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  module->setPICLevel(PICLevel::BigPIC);
  return module;
}

void nnc::optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  // The generators have already tiled, unrolled and vectorised.
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(
      passes, "always-inline,function(sroa,early-cse,instcombine<no-verify-"
              "fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm))"));
  // Joins the loads of neighbouring scalars that multiply-adds take by lane.
  if (machine.getTargetTriple().isAArch64())
    cantFail(builder.parsePassPipeline(
        passes,
        "function(load-store-vectorizer,instcombine<no-verify-fixpoint>)"));
  passes.run(module, modules);
}

void nnc::emitMachineCode(Module &module, TargetMachine &machine,
                          CodeGenFileType type, raw_pwrite_stream &os) {
  if (machine.getTargetTriple().isArm64e())
    for (Function &function : module)
      function.addFnAttr("ptrauth-returns");
  machine.Options.MCOptions.AsmVerbose = true;
  legacy::PassManager passes;
  passes.add(new TargetLibraryInfoWrapperPass(machine.getTargetTriple()));
  if (machine.addPassesToEmitFile(passes, os, nullptr, type))
    reportFatalInternalError("this LLVM target cannot write objects");
  passes.run(module);
}
