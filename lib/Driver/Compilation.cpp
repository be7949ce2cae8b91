//===- Compilation.cpp - From a model to files in a folder ----------------===//

#include "Compilation.h"

#include "Diagnostics.h"
#include "Header.h"
#include "Linker.h"
#include "MachineCode.h"
#include "Pipeline.h"
#include "Products.h"
#include "SharedWeights.h"
#include "WeightsImage.h"

#include "nnc/CodeGen/CPU/Target.h"
#include "nnc/Dialect/Constants.h"
#include "nnc/Driver/Sources.h"
#include "nnc/Transforms/MemoryPlan.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace nnc;

/// A program's code and constants must together stay under 2 GiB, so larger
/// weights go to a side file.
constexpr uint64_t kMaxEmbeddedBytes = uint64_t{1} << 30;
/// No tensor, and no arena, of constant size is larger.
constexpr int64_t kMaxStaticBytes = int64_t{1} << 40;

namespace {

enum class OutputKind { Object, StaticLibrary, SharedLibrary };

class Compilation {
public:
  Compilation(const ScratchFolder &scratch, const CompileOptions &options,
              StringRef outputPath, MLIRContext *context)
      : scratch(scratch), options(options), outputPath(outputPath),
        errors(context) {}

  llvm::Expected<Artifacts> run(Model model);

private:
  llvm::Error prepare();
  llvm::Error addVariant(ModuleOp model, const VariantCompiler &compiler,
                         Descriptor &descriptor);
  llvm::Error placeWeights(Descriptor &descriptor);
  llvm::Error writeDescriptor(const Descriptor &descriptor, StringRef path);
  llvm::Error link(const Descriptor &descriptor);

  void report(std::string_view step) const {
    if (options.onProgress)
      options.onProgress(step);
  }
  /// The output's path with another suffix.
  std::string getSibling(StringRef suffix) const {
    SmallString<128> path(outputPath);
    llvm::sys::path::replace_extension(path, suffix);
    return std::string(path);
  }
  /// Returns the place in the scratch folder of a file that is to be `path`.
  std::string addOutput(StringRef path) {
    artifacts.outputs.push_back(
        {scratch.getPath(llvm::sys::path::filename(path)), path.str()});
    return artifacts.outputs.back().scratchPath;
  }

  const ScratchFolder &scratch;
  const CompileOptions &options;
  StringRef outputPath;
  ErrorCollector errors;
  OutputKind kind = OutputKind::Object;
  /// What the descriptor is compiled for.
  nn::cpu::Target host;
  SharedWeights sharedWeights;
  std::unique_ptr<WeightsImage> weights;
  std::vector<std::string> kernelFiles;
  Artifacts artifacts;
};

} // namespace

static llvm::Expected<OutputKind> getOutputKind(StringRef path) {
  StringRef suffix = llvm::sys::path::extension(path);
  if (suffix == ".o" || suffix == ".obj")
    return OutputKind::Object;
  if (suffix == ".a" || suffix == ".lib")
    return OutputKind::StaticLibrary;
  if (suffix == ".so")
    return OutputKind::SharedLibrary;
  return llvm::createStringError("the output '" + path +
                                 "' must end in .o, .obj, .a, .lib or .so");
}

Model nnc::cloneWithConstants(ModuleOp model) {
  Model copy = model.clone();
  copy->walk([](nn::ConstantOp op) {
    if (!isa<DenseResourceElementsAttr>(op.getValue()))
      return;
    OpBuilder builder(op);
    op.replaceAllUsesWith(
        nn::createConstant(builder, op.getLoc(), op.getType(),
                           [&](MutableArrayRef<char> bytes) {
                             llvm::copy(nn::ConstantData(op).getBytes(),
                                        bytes.begin());
                           })
            .getResult());
    op.erase();
  });
  return copy;
}

static LogicalResult checkSizes(func::FuncOp model) {
  auto check = [](Location loc, const nn::Expr &bytes, StringRef what) {
    if (bytes.getConstant().value_or(0) <= kMaxStaticBytes)
      return WalkResult::advance();
    emitError(loc) << what << " would pass the limit of " << kMaxStaticBytes
                   << " bytes";
    return WalkResult::interrupt();
  };
  auto checkTensor = [&](Value tensor) {
    return check(tensor.getLoc(), nn::getTensorType(tensor).getStorageBytes(),
                 "a tensor");
  };
  return failure(
      llvm::any_of(
          model.getArguments(),
          [&](Value input) { return checkTensor(input).wasInterrupted(); }) ||
      model.walk([&](nn::AllocOp alloc) { return checkTensor(alloc); })
          .wasInterrupted() ||
      check(model.getLoc(), nn::getArenaBytes(model), "the scratch memory")
          .wasInterrupted());
}

llvm::Error Compilation::prepare() {
  if (auto error = getOutputKind(outputPath).moveInto(kind))
    return error;
  if (auto error = choosePrefix(options.name, llvm::sys::path::stem(outputPath))
                       .moveInto(artifacts.summary.prefix))
    return error;
  if (auto error = nn::cpu::Target::get(options.triple, "").moveInto(host))
    return error;
  llvm::Triple process(llvm::sys::getProcessTriple());
  if (kind == OutputKind::SharedLibrary &&
      (host.triple.getArch() != process.getArch() ||
       host.triple.getOS() != process.getOS() || host.triple.isAndroid()))
    return llvm::createStringError(
        "a shared library can be made only for this machine; for " +
        host.triple.str() + ", make an object and link it with that runtime");
  return WeightsImage::create(scratch.getPath("image")).moveInto(weights);
}

llvm::Error Compilation::addVariant(ModuleOp model,
                                    const VariantCompiler &compiler,
                                    Descriptor &descriptor) {
  report("forming kernels");
  func::FuncOp function = nn::getModel(model);
  if (failed(formKernels(model, compiler, options)) ||
      failed(checkSizes(function)))
    return errors.takeError();
  sharedWeights.share(function);
  if (descriptor.variants.empty())
    artifacts.summary.products = listProducts(model);
  FailureOr<nn::HostProgram> program =
      nn::encodeHostProgram(function, [&](nn::ConstantOp constant) {
        return weights->add(constant, compiler.getAlignment());
      });
  if (failed(program))
    return errors.takeError();

  report("generating code");
  std::string stem = llvm::formatv("{0}.kernel{1}", artifacts.summary.prefix,
                                   descriptor.variants.size());
  llvm::Expected<KernelCode> code =
      compiler.compileKernels(program->kernels, stem, scratch);
  if (!code)
    return errors.addTo(code.takeError());
  llvm::append_range(kernelFiles, code->files);

  if (descriptor.variants.empty()) {
    CompileSummary &summary = artifacts.summary;
    summary.scratchBytes = nn::getArenaBytes(function).getConstant();
    summary.flops = program->flops;
    summary.kernels = program->kernels.size();
    summary.launches = program->launches.size();
  }
  descriptor.variants.push_back({compiler.getName(), code->features,
                                 std::move(*program),
                                 std::move(code->kernels)});
  return llvm::Error::success();
}

llvm::Error Compilation::placeWeights(Descriptor &descriptor) {
  if (auto error = weights->finish())
    return error;
  artifacts.summary.weightBytes = descriptor.weightsSize = weights->getSize();
  descriptor.weightsHash = weights->getHash();
  if (!options.externalWeights && weights->getSize() <= kMaxEmbeddedBytes)
    return llvm::Error::success();
  std::string &path = artifacts.summary.weightsPath = getSibling(".weights");
  descriptor.weightsFile = llvm::sys::path::filename(path);
  return llvm::errorCodeToError(
      llvm::sys::fs::rename(weights->getPath(), addOutput(path)));
}

static llvm::Error linkBitcode(llvm::Module &module, StringRef path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return llvm::createFileError(path, file.getError());
  auto part = llvm::parseBitcodeFile(**file, module.getContext());
  if (!part)
    return part.takeError();
  if (llvm::Linker::linkModules(module, std::move(*part)))
    return llvm::createStringError("cannot link the kernels' modules");
  return llvm::Error::success();
}

llvm::Error Compilation::writeDescriptor(const Descriptor &descriptor,
                                         StringRef path) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine = host.createMachine();
  std::unique_ptr<llvm::Module> module = createModule(*machine, context);
  descriptor.addTo(*module);
  if (!host.triple.isOSBinFormatELF())
    for (const std::string &file : std::exchange(kernelFiles, {}))
      if (auto error = linkBitcode(*module, file))
        return error;
  if (auto error = writeFile(path, [&](llvm::raw_fd_ostream &os) {
        emitMachineCode(*module, *machine, llvm::CodeGenFileType::ObjectFile,
                        os);
      }))
    return error;
  if (!descriptor.weightsFile.empty())
    return llvm::Error::success();
  return weights->copyInto(path, descriptor.getWeightsSymbol());
}

llvm::Error Compilation::link(const Descriptor &descriptor) {
  std::vector<std::string> objects = {scratch.getPath("descriptor")};
  if (auto error = writeDescriptor(descriptor, objects.front()))
    return error;
  llvm::append_range(objects, kernelFiles);

  const std::string &prefix = descriptor.signature.prefix;
  std::string output = addOutput(outputPath);
  if (kind == OutputKind::SharedLibrary)
    return linkSharedLibrary(objects, prefix, descriptor.target, output);
  std::string object =
      kind == OutputKind::Object ? output : scratch.getPath(prefix + ".o");
  if (auto error = mergeObjects(objects, object))
    return error;
  return kind == OutputKind::Object
             ? llvm::Error::success()
             : writeStaticLibrary(object, host.triple, output);
}

llvm::Expected<Artifacts> Compilation::run(Model model) {
  VariantCompilers compilers;
  if (auto error = prepare())
    return error;
  if (auto error = getVariants(options, *model).moveInto(compilers))
    return error;
  report("simplifying");
  if (failed(simplifyGraph(*model, options)))
    return errors.takeError();

  Descriptor descriptor = {
      Signature(nn::getModel(*model), artifacts.summary.prefix),
      options.target == TargetKind::CPU ? NNC_TARGET_CPU : NNC_TARGET_VULKAN};
  if (options.target == TargetKind::CPU && compilers.size() > 1)
    nn::getModel(*model)->setAttr(nn::kAtLoadAttr,
                                  UnitAttr::get(model->getContext()));
  for (const auto &compiler : compilers) {
    Model variant = compiler == compilers.back() ? std::move(model)
                                                 : cloneWithConstants(*model);
    if (auto error = addVariant(*variant, *compiler, descriptor))
      return error;
  }

  report("linking");
  artifacts.summary.headerPath = getSibling(".h");
  if (auto error = writeFile(
          addOutput(artifacts.summary.headerPath),
          [&](raw_ostream &os) { printHeader(descriptor.signature, os); }))
    return error;
  if (auto error = placeWeights(descriptor))
    return error;
  if (auto error = link(descriptor))
    return error;
  return std::move(artifacts);
}

llvm::Expected<Artifacts> nnc::compileInto(const ScratchFolder &scratch,
                                           Model model,
                                           const CompileOptions &options,
                                           StringRef outputPath) {
  MLIRContext *context = model->getContext();
  return Compilation(scratch, options, outputPath, context)
      .run(std::move(model));
}

/// The user does not name the files beside the output, so one may be replaced
/// only if it holds the `marker` that nnc writes.
static llvm::Error checkIsReplaceable(StringRef path, StringRef marker) {
  auto existing = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                              /*RequiresNullTerminator=*/false);
  if (!existing || (*existing)->getBuffer().empty() ||
      (*existing)->getBuffer().contains(marker))
    return llvm::Error::success();
  return llvm::createStringError(
      "'" + path +
      "' was not written by nnc and would be lost; move it, or choose another "
      "output name");
}

llvm::Expected<CompileSummary>
nnc::compile(Model model, const CompileOptions &options, StringRef outputPath) {
  std::vector<std::string> sources = getSources(*model);
  llvm::Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  scratch->removeOnSignal();
  llvm::Expected<Artifacts> artifacts =
      StringRef(options.triple).contains(',')
          ? compileUniversalInto(*scratch, std::move(model), options,
                                 outputPath)
          : compileInto(*scratch, std::move(model), options, outputPath);
  if (!artifacts)
    return artifacts.takeError();
  for (const Output &output : artifacts->outputs)
    if (auto error = checkIsNoSource(output.path, sources))
      return error;
  const CompileSummary &summary = artifacts->summary;
  if (auto error = checkIsReplaceable(summary.headerPath, kHeaderMarker))
    return error;
  if (auto error = checkIsReplaceable(summary.weightsPath, NNC_WEIGHTS_MAGIC))
    return error;
  if (auto error = publish(artifacts->outputs))
    return error;
  return summary;
}
