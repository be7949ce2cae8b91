//===- Symbols.cpp - Where symbols are set and used -----------------------===//

#include "nnc/Dialect/Symbols.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

void nn::forEachSymbol(const Expr &expr, function_ref<void(StringRef)> visit) {
  expr.walk([&](const Atom &atom) {
    if (atom.isSymbol())
      visit(atom.getName());
  });
}

Exprs nn::getSymbolsSetBy(Operation *root) {
  Exprs symbols;
  root->walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<ReadSymbolOp, AssignOp>(
            [&](auto set) { llvm::append_range(symbols, set.getSymbols()); })
        .Case<IfOp, LoopOp>(
            [&](auto flow) { llvm::append_range(symbols, flow.getBinds()); });
    if (auto loop = dyn_cast<LoopOp>(op))
      symbols.push_back(loop.getCounter());
  });
  return symbols;
}
