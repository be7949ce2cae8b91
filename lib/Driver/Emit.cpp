//===- Emit.cpp - Stop at a stage and show it -----------------------------===//

#include "Diagnostics.h"
#include "Pipeline.h"

using namespace mlir;
using namespace nnc;

/// Lowers the model for its best variant, whose compiler it returns.
static llvm::Expected<std::unique_ptr<VariantCompiler>>
lower(ModuleOp model, const CompileOptions &options) {
  llvm::Expected<VariantCompilers> variants = getVariants(options, model);
  if (!variants)
    return variants.takeError();
  ErrorCollector errors(model.getContext());
  if (failed(simplifyGraph(model, options)) ||
      failed(formKernels(model, *variants->front(), options)))
    return errors.takeError();
  return std::move(variants->front());
}

llvm::Error nnc::lowerToKernels(ModuleOp model, const CompileOptions &options) {
  return lower(model, options).takeError();
}

llvm::Error nnc::emit(Model model, const CompileOptions &options,
                      EmitStage stage, raw_ostream &os) {
  ErrorCollector errors(model->getContext());
  std::unique_ptr<VariantCompiler> variant;
  if (stage == EmitStage::NN) {
    if (failed(simplifyGraph(*model, options)))
      return errors.takeError();
  } else if (auto error = lower(*model, options).moveInto(variant)) {
    return error;
  }

  if (stage == EmitStage::NN || stage == EmitStage::Kernels) {
    // Locations name the model's nodes, in nn-opt's messages too.
    model->print(os, OpPrintingFlags().assumeVerified().enableDebugInfo(
                         stage == EmitStage::NN));
    return llvm::Error::success();
  }
  // The host program decides which kernels are distinct.
  FailureOr<nn::HostProgram> program = nn::encodeHostProgram(
      nn::getModel(*model), [](nn::ConstantOp) { return int64_t{0}; });
  if (failed(program))
    return errors.takeError();
  return errors.addTo(variant->printKernels(program->kernels, stage, os));
}
