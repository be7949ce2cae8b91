//===- MarkSymbols.cpp - Tell cost models what each symbol measures -------===//

#include "nnc/Transforms/Passes.h"
#include "nnc/Transforms/Symbols.h"

namespace mlir::nn {
#define GEN_PASS_DEF_MARKSYMBOLSPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

using Roles = std::map<Expr, StringRef, Expr::Less>;

/// The prefix for each symbol, if all the inputs agree on one.
static Roles findRoles(func::FuncOp model) {
  Roles roles;
  for (Value input : model.getArguments()) {
    size_t rank = getShape(input).size();
    for (auto [axis, extent] : llvm::enumerate(getShape(input))) {
      if (!extent.getAtom() || extent.getAtom()->getKind() != Atom::Symbol)
        continue;
      StringRef role;
      if (axis == 0 && rank > 1)
        role = "batch.";
      else if (rank >= 4)
        role = "side.";
      if (StringRef &known = roles.try_emplace(extent, role).first->second;
          known != role)
        known = "";
    }
  }
  return roles;
}

namespace {
struct MarkSymbolsPass : nn::impl::MarkSymbolsPassBase<MarkSymbolsPass> {
  void runOnOperation() override {
    Roles roles = findRoles(getOperation());
    if (roles.empty())
      return markAllAnalysesPreserved();
    auto rename = [&](const Expr &expr) {
      return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
        auto role = roles.find(atom);
        if (role == roles.end())
          return std::nullopt;
        return Expr::symbol((role->second + atom.getName()).str());
      });
    };
    replaceAllExprs(getOperation(), rename);
  }
};
} // namespace
