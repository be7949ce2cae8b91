//===- VulkanVariant.cpp - Compile kernels for one class of GPUs ----------===//

#ifdef NNC_ENABLE_VULKAN

#include "VariantCompiler.h"

#include "nnc/CodeGen/SPIRV/CodeGen.h"

#include "mlir/IR/Threading.h"

using namespace mlir;
using namespace nnc;
using nn::vulkan::Binary;

namespace {
class VulkanVariant final : public VariantCompiler {
public:
  VulkanVariant(nn::vulkan::Target target, const CompileOptions &options)
      : target(std::move(target)), options(options) {}

  std::string getName() const override { return target.name; }
  unsigned getAlignment() const override { return NNC_GPU_ALIGNMENT; }

  void buildGraphPipeline(OpPassManager &pm) const override {
    pm.addPass(nn::createIntegerProductsPass({8, /*signedRows=*/true}));
  }
  void buildKernelPipeline(OpPassManager &pm) const override {
    if (auto narrowing = getNarrowing(options))
      pm.addPass(nn::createNarrowStoragePass(*narrowing));
    nn::vulkan::buildKernelPipeline(pm, target, options.pack,
                                    options.reference);
    if (options.storage == Storage::Image)
      nn::vulkan::buildImagePipeline(pm, target);
  }

  llvm::Expected<KernelCode>
  compileKernels(ArrayRef<nn::KernelOp> kernels, StringRef stem,
                 const ScratchFolder &scratch) const override;
  llvm::Error printKernels(ArrayRef<nn::KernelOp> kernels, EmitStage stage,
                           raw_ostream &os) const override;

private:
  llvm::Expected<std::vector<Binary>>
  compile(ArrayRef<nn::KernelOp> kernels) const;

  nn::vulkan::Target target;
  CompileOptions options;
};
} // namespace

llvm::Expected<std::vector<Binary>>
VulkanVariant::compile(ArrayRef<nn::KernelOp> kernels) const {
  std::vector<Binary> binaries(kernels.size());
  auto compileOne = [&](size_t index) -> LogicalResult {
    FailureOr<Binary> binary =
        nn::vulkan::compileKernel(kernels[index], target);
    if (succeeded(binary))
      binaries[index] = std::move(*binary);
    return binary;
  };
  if (!kernels.empty() &&
      failed(failableParallelForEachN(kernels.front()->getContext(), 0,
                                      kernels.size(), compileOne)))
    return llvm::createStringError("cannot generate code for Vulkan");
  return binaries;
}

llvm::Expected<KernelCode>
VulkanVariant::compileKernels(ArrayRef<nn::KernelOp> kernels, StringRef,
                              const ScratchFolder &) const {
  llvm::Expected<std::vector<Binary>> binaries = compile(kernels);
  if (!binaries)
    return binaries.takeError();
  KernelCode code;
  nn::vulkan::Requirements requirements;
  for (Binary &binary : *binaries) {
    requirements.add(binary.requirements);
    code.kernels.push_back(
        {"", std::move(binary.words), std::move(binary.properties)});
  }
  code.features = requirements.str();
  return code;
}

llvm::Error VulkanVariant::printKernels(ArrayRef<nn::KernelOp> kernels,
                                        EmitStage stage,
                                        raw_ostream &os) const {
  if (stage != EmitStage::SPIRV)
    return llvm::createStringError("--emit llvm and asm need --target cpu");
  llvm::Expected<std::vector<Binary>> binaries = compile(kernels);
  if (!binaries)
    return binaries.takeError();
  for (auto [index, binary] : llvm::enumerate(*binaries))
    os << "; kernel " << index << '\n' << disassemble(binary) << '\n';
  return llvm::Error::success();
}

static bool hasIntegerProducts(Operation *model) {
  bool found = false;
  model->walk([&](Operation *op) {
    found |= isa<nn::ConvOp, nn::MatMulOp>(op) &&
             nn::getTensorType(op->getResult(0)).getScalarType().isInteger(32);
  });
  return found;
}

llvm::Expected<VariantCompilers>
nnc::getVulkanVariants(const CompileOptions &options, Operation *model) {
  llvm::SetVector<StringRef> gpus(options.gpus.begin(), options.gpus.end());
  if (gpus.empty()) {
    // The shape that NVIDIA's and AMD's devices have in common.
    if (options.precision == Precision::FP16 && !options.reference &&
        options.fp16 != Fp16Mode::Packed)
      gpus.insert("16x16x16/32");
    if (model && !options.reference && hasIntegerProducts(model))
      gpus.insert("int-dot");
    gpus.insert("portable");
  }

  VariantCompilers variants;
  for (StringRef gpu : gpus) {
    llvm::Expected<nn::vulkan::Target> target = nn::vulkan::Target::get(gpu);
    if (!target)
      return target.takeError();
    if (options.fp16)
      target->storesHalves = options.fp16 != Fp16Mode::Packed;
    target->multipliesHalves = options.fp16 == Fp16Mode::Arithmetic;
    variants.push_back(
        std::make_unique<VulkanVariant>(std::move(*target), options));
  }
  return variants;
}

#endif // NNC_ENABLE_VULKAN
