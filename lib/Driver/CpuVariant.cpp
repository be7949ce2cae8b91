//===- CpuVariant.cpp - Compile kernels for one processor -----------------===//

#include "MachineCode.h"
#include "VariantCompiler.h"

#include "nnc/CodeGen/CPU/CodeGen.h"

#include "mlir/IR/Threading.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Linker/Linker.h"

using namespace mlir;
using namespace nnc;

/// Kernels share the fixed costs of an LLVM module. The numbers do not depend
/// on the cores, so neither does the object.
constexpr size_t kFewestKernelsPerModule = 4, kMostModules = 48;

namespace {
class CpuVariant final : public VariantCompiler {
public:
  CpuVariant(nn::cpu::Target target, const CompileOptions &options)
      : target(std::move(target)), options(options) {}

  std::string getName() const override { return target.cpu; }
  unsigned getAlignment() const override { return 64; }

  void buildGraphPipeline(OpPassManager &pm) const override {
    nn::cpu::buildGraphPipeline(pm, target);
  }
  void buildKernelPipeline(OpPassManager &pm) const override {
    nn::cpu::buildKernelPipeline(pm, target, options.pack, options.reference,
                                 getNarrowing(options),
                                 options.fp16 == Fp16Mode::Arithmetic);
  }

  llvm::Expected<KernelCode>
  compileKernels(ArrayRef<nn::KernelOp> kernels, StringRef stem,
                 const ScratchFolder &scratch) const override;
  llvm::Error printKernels(ArrayRef<nn::KernelOp> kernels, EmitStage stage,
                           raw_ostream &os) const override;

private:
  /// One optimised module of `kernels`, or null after a diagnostic.
  std::unique_ptr<llvm::Module> emitModule(ArrayRef<nn::KernelOp> kernels,
                                           ArrayRef<Descriptor::Kernel> names,
                                           llvm::TargetMachine &machine,
                                           llvm::LLVMContext &context) const;

  nn::cpu::Target target;
  CompileOptions options;
};
} // namespace

static std::vector<Descriptor::Kernel> nameKernels(StringRef stem,
                                                   size_t count) {
  std::vector<Descriptor::Kernel> kernels(count);
  for (auto [index, kernel] : llvm::enumerate(kernels))
    kernel.symbol = (stem + "." + Twine(index)).str();
  return kernels;
}

std::unique_ptr<llvm::Module> CpuVariant::emitModule(
    ArrayRef<nn::KernelOp> kernels, ArrayRef<Descriptor::Kernel> names,
    llvm::TargetMachine &machine, llvm::LLVMContext &context) const {
  std::unique_ptr<llvm::Module> module = createModule(machine, context);
  llvm::Linker linker(*module);
  for (auto [kernel, name] : llvm::zip_equal(kernels, names)) {
    std::unique_ptr<llvm::Module> part =
        nn::cpu::emitKernel(kernel, name.symbol, target, context);
    if (!part)
      return nullptr;
    part->setTargetTriple(module->getTargetTriple());
    part->setDataLayout(module->getDataLayout());
    part->getFunction(name.symbol)
        ->setVisibility(llvm::GlobalValue::HiddenVisibility);
    if (linker.linkInModule(std::move(part)))
      return nullptr;
  }
  // As bitcode, these functions may meet those of other variants.
  for (llvm::Function &function : *module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    function.addFnAttr("target-features", machine.getTargetFeatureString());
    if (target.processor != machine.getTargetCPU())
      function.addFnAttr("tune-cpu", target.processor);
    function.setDoesNotThrow();
  }
  optimize(*module, machine);
  return module;
}

llvm::Expected<KernelCode>
CpuVariant::compileKernels(ArrayRef<nn::KernelOp> kernels, StringRef stem,
                           const ScratchFolder &scratch) const {
  KernelCode code = {nameKernels(stem, kernels.size())};
  code.features = llvm::join(target.getCheckedFeatures(), ",");
  if (kernels.empty())
    return code;
  size_t perModule = std::max<size_t>(
      kFewestKernelsPerModule, llvm::divideCeil(kernels.size(), kMostModules));
  code.files.resize(llvm::divideCeil(kernels.size(), perModule));
  nn::KernelOp firstKernel = kernels.front();

  auto compileModule = [&](size_t index) -> LogicalResult {
    size_t first = index * perModule;
    size_t count = std::min(perModule, kernels.size() - first);
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
    std::unique_ptr<llvm::Module> module = emitModule(
        kernels.slice(first, count), ArrayRef(code.kernels).slice(first, count),
        *machine, context);
    if (!module)
      return failure();
    code.files[index] = scratch.getPath(stem + "." + Twine(index));
    llvm::Error error =
        writeFile(code.files[index], [&](llvm::raw_fd_ostream &os) {
          if (target.triple.isOSBinFormatELF())
            emitMachineCode(*module, *machine,
                            llvm::CodeGenFileType::ObjectFile, os);
          else
            llvm::WriteBitcodeToFile(*module, os);
        });
    if (error)
      return emitError(UnknownLoc::get(firstKernel.getContext()),
                       llvm::toString(std::move(error)));
    return success();
  };
  if (failed(failableParallelForEachN(firstKernel.getContext(), 0,
                                      code.files.size(), compileModule)))
    return llvm::createStringError("cannot generate code for " + target.cpu);
  return code;
}

llvm::Error CpuVariant::printKernels(ArrayRef<nn::KernelOp> kernels,
                                     EmitStage stage, raw_ostream &os) const {
  if (stage == EmitStage::SPIRV)
    return llvm::createStringError("--emit spirv needs --target vulkan");
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  std::unique_ptr<llvm::Module> module = emitModule(
      kernels, nameKernels("kernel", kernels.size()), *machine, context);
  if (!module)
    return llvm::createStringError("cannot generate code for " + target.cpu);
  if (stage == EmitStage::LLVM) {
    os << *module;
    return llvm::Error::success();
  }
  llvm::buffer_ostream buffer(os);
  emitMachineCode(*module, *machine, llvm::CodeGenFileType::AssemblyFile,
                  buffer);
  return llvm::Error::success();
}

llvm::Expected<VariantCompilers>
nnc::getCpuVariants(const CompileOptions &options) {
  llvm::SetVector<StringRef> cpus(options.cpus.begin(), options.cpus.end());
  if (cpus.empty())
    cpus.insert("");
  std::vector<nn::cpu::Target> targets;
  for (StringRef cpu : cpus) {
    llvm::Expected<nn::cpu::Target> target =
        nn::cpu::Target::get(options.triple, cpu);
    if (!target)
      return target.takeError();
    targets.push_back(std::move(*target));
  }
  llvm::stable_sort(targets, [](const auto &lhs, const auto &rhs) {
    return lhs.getCheckedFeatures().size() > rhs.getCheckedFeatures().size();
  });
  VariantCompilers variants;
  for (nn::cpu::Target &target : targets)
    variants.push_back(
        std::make_unique<CpuVariant>(std::move(target), options));
  return variants;
}
