//===- Pipeline.cpp - The order of the passes -----------------------------===//

#include "Pipeline.h"

#include "nnc/CodeGen/CPU/CodeGen.h"
#include "nnc/CodeGen/SPIRV/CodeGen.h"
#include "nnc/Transforms/Passes.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace nnc;

static void buildGraphPipeline(OpPassManager &pm,
                               const CompileOptions &options) {
  for (const ImageInput &image : options.images)
    pm.addPass(nn::createImageInputPass(
        {image.name, image.format, image.resize, image.stride,
         image.options.bgr, image.options.mean, image.options.deviation}));
  if (!options.reference)
    pm.addPass(nn::createSimplifyPass());
}

static void buildVariantPipeline(OpPassManager &pm,
                                 const VariantCompiler &variant,
                                 const CompileOptions &options) {
  if (!options.reference)
    variant.buildGraphPipeline(pm);
  pm.addPass(nn::createMarkSymbolsPass());
  pm.addPass(nn::createLowerToStagesPass());
  if (!options.reference)
    pm.addPass(nn::createFusePass());
  variant.buildKernelPipeline(pm);
  pm.addPass(nn::createPlanMemoryPass(
      {variant.getAlignment(), options.target == TargetKind::CPU}));
}

std::optional<nn::NarrowStoragePassOptions>
nnc::getNarrowing(const CompileOptions &options) {
  if (options.precision == Precision::FP32)
    return std::nullopt;
  return {{options.precision == Precision::BF16,
           llvm::to_vector(options.keepFp32)}};
}

llvm::Expected<VariantCompilers>
nnc::getVariants(const CompileOptions &options,
                 [[maybe_unused]] Operation *model) {
  if (options.target == TargetKind::CPU)
    return getCpuVariants(options);
#ifdef NNC_ENABLE_VULKAN
  return getVulkanVariants(options, model);
#else
  return llvm::createStringError("this copy of nnc was built without Vulkan");
#endif
}

void nnc::registerDialects(DialectRegistry &registry) {
  registry.insert<nn::NNDialect, arith::ArithDialect, func::FuncDialect,
                  math::MathDialect, scf::SCFDialect>();
  nn::cpu::registerDialects(registry);
#ifdef NNC_ENABLE_VULKAN
  nn::vulkan::registerDialects(registry);
#endif
}

static LogicalResult run(ModuleOp model, const CompileOptions &options,
                         function_ref<void(OpPassManager &)> build) {
  PassManager pm(model.getContext(), func::FuncOp::getOperationName());
  pm.enableVerifier(options.verifyEach);
  build(pm);
  return pm.run(nn::getModel(model));
}

LogicalResult nnc::simplifyGraph(ModuleOp model,
                                 const CompileOptions &options) {
  return run(model, options,
             [&](OpPassManager &pm) { buildGraphPipeline(pm, options); });
}

LogicalResult nnc::formKernels(ModuleOp model, const VariantCompiler &variant,
                               const CompileOptions &options) {
  return run(model, options, [&](OpPassManager &pm) {
    buildVariantPipeline(pm, variant, options);
  });
}

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<bool> vulkan{*this, "vulkan", llvm::cl::desc("Compile for Vulkan")};
  Option<std::string> triple{*this, "triple", llvm::cl::desc("As in nnc")};
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("As in nnc")};
  ListOption<std::string> gpu{*this, "gpu", llvm::cl::desc("As in nnc")};
  Option<bool> fp16{*this, "fp16", llvm::cl::desc("As --precision fp16")};
  Option<unsigned> pack{*this, "pack", llvm::cl::desc("As in nnc")};
  Option<bool> reference{*this, "reference",
                         llvm::cl::desc("Leave out every optimisation")};
};
} // namespace

static LogicalResult
buildWholePipeline(OpPassManager &pm, StringRef text,
                   function_ref<LogicalResult(const Twine &)> fail) {
  PipelineOptions parsed;
  if (failed(parsed.parseFromString(text)))
    return failure();
  CompileOptions options;
  options.target = parsed.vulkan ? TargetKind::Vulkan : TargetKind::CPU;
  options.triple = parsed.triple;
  options.cpus = {parsed.cpu};
  options.gpus = *parsed.gpu;
  options.precision = parsed.fp16 ? Precision::FP16 : Precision::FP32;
  options.pack = parsed.pack;
  options.reference = parsed.reference;
  llvm::Expected<VariantCompilers> variants = getVariants(options);
  if (!variants)
    return fail(llvm::toString(variants.takeError()));
  OpPassManager &function = pm.nest<func::FuncOp>();
  buildGraphPipeline(function, options);
  buildVariantPipeline(function, *variants->front(), options);
  return success();
}

void nnc::registerPasses() {
  nn::registerTransformsPasses();
  nn::cpu::registerPasses();
#ifdef NNC_ENABLE_VULKAN
  nn::vulkan::registerPasses();
#endif
  registerPassPipeline(
      "nn-pipeline", "From an imported graph to kernels with planned memory",
      buildWholePipeline,
      [](function_ref<void(const mlir::detail::PassOptions &)> handle) {
        handle(PipelineOptions());
      });
}
