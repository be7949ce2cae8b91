//===- HostOps.cpp - Simplifying checks and symbol reads ------------------===//

#include "Simplify.h"

#include "nnc/Dialect/Stages.h"
#include "nnc/Dialect/Symbols.h"

#include "llvm/ADT/StringSet.h"

#include <set>

using namespace mlir;
using namespace mlir::nn;

/// Moves each check of `block` up to the last op that sets one of its symbols,
/// so that a run fails before any work and the ops between checks can fuse.
/// Conditions that are proved, or checked there already, go.
static void hoistRequires(Block &block) {
  struct Slot {
    /// The last op of the group; null for an empty one at the block's start.
    Operation *last;
    std::set<Expr, Expr::Less> checked;
  };
  std::vector<Slot> slots(1);
  llvm::StringMap<size_t> slotOfSymbol;

  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto require = dyn_cast<RequireOp>(op);
    if (!require) {
      Exprs symbols = getSymbolsSetBy(&op);
      if (!symbols.empty())
        slots.push_back({&op, {}});
      for (const Expr &symbol : symbols)
        slotOfSymbol[symbol.getAtom()->getName()] = slots.size() - 1;
      continue;
    }

    size_t target = 0;
    for (const Expr &condition : require.getConditions())
      forEachSymbol(condition, [&](StringRef name) {
        target = std::max(target, slotOfSymbol.lookup(name));
      });
    Slot &slot = slots[target];
    Exprs open;
    for (const Expr &condition : require.getConditions())
      if (!Ranges().isNonNegative(condition) &&
          slot.checked.insert(condition).second)
        open.push_back(condition);
    if (open.empty()) {
      require.erase();
      continue;
    }
    require.setConditions(open);
    if (slot.last)
      require->moveAfter(slot.last);
    else if (&op != &block.front())
      require->moveBefore(&block.front());
    slot.last = require;
  }
}

static llvm::StringSet<> findUsedSymbols(func::FuncOp model) {
  llvm::StringSet<> used;
  auto note = [&](const Expr &expr) {
    forEachSymbol(expr, [&](StringRef name) { used.insert(name); });
  };
  model.walk([&](Operation *op) {
    if (!isa<ReadSymbolOp>(op))
      forEachExpr(op, note);
    for (Type type : op->getResultTypes())
      if (auto tensor = dyn_cast<Tensor>(type))
        llvm::for_each(tensor.getShape(), note);
  });
  return used;
}

/// Replaces the read of a known tensor by an assignment, which no device has to
/// be waited for.
static LogicalResult assignKnownValues(ReadSymbolOp op) {
  Tensor type = op.getInput().getType();
  std::optional<KnownTensor> known = KnownTensor::get(op.getInput());
  std::optional<SmallVector<int64_t>> shape = getConstants(type.getShape());
  if (!known || !shape)
    return failure();
  Type element = type.getElementType();
  Position position(type.getRank());
  Exprs values;
  for (const Expr &symbol : op.getSymbols()) {
    Number number = (*known)[position];
    int64_t value = element.isUnsignedInteger() || element.isInteger(1)
                        ? NumberFormat(element).asUnsigned(number)
                        : number.integer;
    if (symbol.getAtom()->getKind() == Atom::Symbol &&
        (value < 0 || value > kMaxExtent))
      return failure();
    values.push_back(value);
    advance(position, *shape);
  }
  OpBuilder builder(op);
  AssignOp::create(builder, op.getLoc(), op.getSymbols(), values);
  return success();
}

bool nn::simplifyHostOps(func::FuncOp model) {
  model.walk([](Block *block) {
    if (!isa<ElementwiseOp>(block->getParentOp()))
      hoistRequires(*block);
  });

  llvm::StringSet<> used = findUsedSymbols(model);
  bool changed = false;
  model.walk([&](ReadSymbolOp op) {
    bool needed = llvm::any_of(op.getSymbols(), [&](const Expr &symbol) {
      return used.contains(symbol.getAtom()->getName());
    });
    if (!needed || succeeded(assignKnownValues(op))) {
      op.erase();
      changed = true;
    }
  });
  return changed;
}
