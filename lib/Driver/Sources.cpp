//===- Sources.cpp - The files that a model was read from -----------------===//

#include "nnc/Driver/Sources.h"

#include "llvm/Support/FileSystem.h"

using namespace llvm;

std::vector<std::string> nnc::getSources(mlir::ModuleOp model) {
  std::vector<std::string> sources;
  if (auto paths = model->getAttrOfType<mlir::ArrayAttr>("nn.sources"))
    for (StringRef path : paths.getAsValueRange<mlir::StringAttr>())
      sources.emplace_back(path);
  return sources;
}

Error nnc::checkIsNoSource(StringRef output, ArrayRef<std::string> sources) {
  for (const std::string &source : sources)
    if (sys::fs::equivalent(source, output))
      return createFileError(
          output, createStringError("the output would replace the model"));
  return Error::success();
}
