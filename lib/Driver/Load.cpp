//===- Load.cpp - Read a model in any of the formats ----------------------===//

#include "Diagnostics.h"

#include "nnc/Dialect/NN.h"
#include "nnc/Driver/Driver.h"
#include "nnc/Import/Import.h"
#include "nnc/Transforms/MemoryPlan.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace nnc;

std::unique_ptr<MLIRContext> nnc::createContext() {
  DialectRegistry registry;
  registerDialects(registry);
  auto context = std::make_unique<MLIRContext>(registry);
  context->loadAllAvailableDialects();
  context->printOpOnDiagnostic(false);
  return context;
}

static llvm::Expected<Model> parse(MLIRContext &context, StringRef text,
                                   StringRef path) {
  ErrorCollector errors(&context);
  Model model = parseSourceString<ModuleOp>(text, &context, path);
  if (!model)
    return errors.takeError();
  func::FuncOp function = nn::getModel(*model);
  if (!function || !function.getBody().hasOneBlock() ||
      !llvm::all_of(function.getArgumentTypes(), llvm::IsaPred<nn::Tensor>) ||
      !llvm::all_of(function.getResultTypes(), llvm::IsaPred<nn::Tensor>))
    return llvm::createStringError(
        path +
        ": expected a function that takes and returns !nn.tensor values");
  if (function->hasAttr(nn::kArenaBytesAttr))
    return llvm::createStringError(
        path + ": this is the output of --emit kernels, which is already "
               "scheduled for a target; compile that of --emit nn");
  (*model)->setAttr("nn.sources", Builder(&context).getStrArrayAttr(path));
  return model;
}

static llvm::Expected<Model> loadIR(MLIRContext &context, StringRef path,
                                    const CompileOptions &options) {
  if (!options.shapes.empty() || !options.dims.empty() ||
      !options.bindings.empty() || !options.outputs.empty())
    return llvm::createStringError(
        path + ": --shape, --dim, --bind and --output do not apply to IR");
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return llvm::createFileError(path, file.getError());
  return parse(context, (*file)->getBuffer(), path);
}

llvm::Expected<Model> nnc::loadModel(MLIRContext &context, StringRef path,
                                     const CompileOptions &options) {
  if (options.onProgress)
    options.onProgress("reading");
  if (path.ends_with(".mlir"))
    return loadIR(context, path, options);
  // Prints the readers' warnings.
  ErrorCollector diagnostics(&context);
  if (path.ends_with(".param"))
    return importNcnn(context, path, options);
  return importOnnx(context, path, options);
}
