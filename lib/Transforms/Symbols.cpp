//===- Symbols.cpp - Replacing symbols throughout a model -----------------===//

#include "nnc/Transforms/Symbols.h"

#include "nnc/Dialect/Stages.h"

#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;
using namespace mlir::nn;

void nn::replaceAllExprs(func::FuncOp model,
                         function_ref<Expr(const Expr &)> replace) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Tensor type) {
    return Tensor::get(Exprs(llvm::map_range(type.getShape(), replace)),
                       type.getElementType(), type.getLayout());
  });
  model.walk([&](Operation *op) {
    replacer.replaceElementsIn(op, /*replaceAttrs=*/op == model,
                               /*replaceLocs=*/false, /*replaceTypes=*/true);
    replaceExprs(op, replace);
  });
}

Expr nn::estimateSymbols(const Expr &expr) {
  return expr.substitute([](const Atom &atom) -> std::optional<Expr> {
    if (atom.isSymbol())
      return estimate(atom);
    return std::nullopt;
  });
}
