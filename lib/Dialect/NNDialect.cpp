//===- NNDialect.cpp - The nn dialect -------------------------------------===//

#include "nnc/Dialect/NN.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::nn;

#include "nnc/Dialect/NNDialect.cpp.inc"
#include "nnc/Dialect/NNEnums.cpp.inc"

void NNDialect::initialize() {
  registerAttributesAndTypes();
  registerGraphOps();
  registerComputeOps();
  registerHostOps();
  registerStageOps();
}

func::FuncOp nn::getModel(ModuleOp module) {
  auto functions = module.getOps<func::FuncOp>();
  return functions.empty() ? nullptr : *functions.begin();
}

SmallVector<StringRef> nn::getNodeNames(Location loc) {
  SetVector<StringRef, SmallVector<StringRef>> names;
  loc->walk([&](Location inner) {
    if (auto named = dyn_cast<NameLoc>(inner))
      names.insert(named.getName().getValue());
    return WalkResult::advance();
  });
  return names.takeVector();
}
