//===- LowerControlFlow.cpp - Branches, loops and calls on storage --------===//
//
// A value that leaves a region is copied to storage that is declared before the
// op. If the region decides its size, that storage is deferred, and the region
// sets the symbols and reserves it before the copy.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

#include "nnc/Dialect/Symbols.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::nn;

namespace {
/// Moves values in and out of the regions of one op.
class Passage {
public:
  Passage(ImplicitLocOpBuilder &b, Operation *op, ArrayRef<Expr> binds)
      : b(b), binds(binds) {
    for (const Expr &symbol : getSymbolsSetBy(op))
      changing.insert(symbol.getAtom()->getName());
  }

  /// Whether the op changes the value of `expr`.
  bool changes(const Expr &expr) const {
    bool found = false;
    forEachSymbol(expr,
                  [&](StringRef name) { found |= changing.contains(name); });
    return found;
  }
  bool changesSize(Tensor type) const {
    return llvm::any_of(type.getShape(),
                        [&](const Expr &extent) { return changes(extent); });
  }

  SmallVector<Value> declare(TypeRange types);
  /// Binds the extents of `targets` to those of `values`, and copies them.
  void pass(ValueRange values, ValueRange targets);

private:
  ImplicitLocOpBuilder &b;
  ArrayRef<Expr> binds;
  llvm::StringSet<> changing;
};

/// Collects one value from each iteration of a loop.
class Stack {
public:
  Stack(ImplicitLocOpBuilder &b, LoopOp loop, OpResult result, bool grows);

  void push(Value value);
  /// After the loop, gives the storage of its result.
  Value finish(ArrayRef<Expr> binds);

private:
  ImplicitLocOpBuilder &b;
  Expr counter;
  Tensor type;
  /// If it grows, each extent is a symbol of its own or a constant.
  Value storage;
  SmallVector<unsigned> symbolicAxes;
};
} // namespace

static bool isDeferred(Value storage) {
  return storage.getDefiningOp<AllocOp>().getDeferred();
}

static Value createAlloc(ImplicitLocOpBuilder &b, Tensor type, bool deferred) {
  auto alloc = AllocOp::create(b, type);
  alloc.setDeferred(deferred);
  return alloc;
}

/// A symbol for the private use of `loop`.
static Expr createSymbol(LoopOp loop, StringRef role, unsigned value,
                         unsigned axis) {
  return Expr::symbol((loop.getCounter().getAtom()->getName() + "." + role +
                       Twine(value) + "." + Twine(axis))
                          .str());
}

SmallVector<Value> Passage::declare(TypeRange types) {
  return llvm::map_to_vector(types, [&](Type type) {
    return createAlloc(b, cast<Tensor>(type), changesSize(cast<Tensor>(type)));
  });
}

void Passage::pass(ValueRange values, ValueRange targets) {
  Exprs symbols, extents;
  for (auto [value, target] : llvm::zip_equal(values, targets))
    for (auto [from, to] : llvm::zip_equal(getShape(value), getShape(target)))
      if (from != to && llvm::is_contained(binds, to) &&
          !llvm::is_contained(symbols, to)) {
        symbols.push_back(to);
        extents.push_back(from);
      }
  if (!symbols.empty())
    AssignOp::create(b, symbols, extents);
  for (auto [value, target] : llvm::zip_equal(values, targets)) {
    if (value == target)
      continue;
    if (isDeferred(target))
      ReserveOp::create(b, target);
    buildCopy(b, value, target);
  }
}

Stack::Stack(ImplicitLocOpBuilder &b, LoopOp loop, OpResult result, bool grows)
    : b(b), counter(loop.getCounter()), type(getTensorType(result)) {
  Exprs shape(type.getShape()), symbols;
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (grows && (axis == 0 || !extent.isConstant())) {
      extent = createSymbol(loop, "stack", result.getResultNumber(), axis);
      symbols.push_back(extent);
      symbolicAxes.push_back(axis);
    }
  if (grows)
    AssignOp::create(b, symbols, Exprs(symbols.size()));
  storage = createAlloc(b, type.withShape(shape), grows);
}

void Stack::push(Value value) {
  Exprs symbols, extents, conditions;
  for (unsigned axis : symbolicAxes) {
    symbols.push_back(getShape(storage)[axis]);
    extents.push_back(axis ? getShape(value)[axis - 1] : counter + 1);
    if (Expr change = extents.back() - symbols.back(); axis)
      conditions.push_back(-Expr::min(counter, Expr::max(change, -change)));
  }
  if (!conditions.empty())
    RequireOp::create(b, conditions,
                      "a stacked value changes its shape between iterations");
  if (!symbols.empty()) {
    AssignOp::create(b, symbols, extents);
    ReserveOp::create(b, storage, /*keep=*/true);
  }
  buildStage(b, getShape(value), [&](ArrayRef<Expr> point) {
    Exprs target = {counter};
    llvm::append_range(target, point);
    StoreOp::create(b, LoadOp::create(b, value, point), storage, target);
  });
}

Value Stack::finish(ArrayRef<Expr> binds) {
  if (symbolicAxes.empty())
    return storage;
  for (unsigned axis : llvm::drop_begin(symbolicAxes))
    if (llvm::is_contained(binds, type.getDim(axis)))
      AssignOp::create(b, ArrayRef(type.getDim(axis)),
                       ArrayRef(getShape(storage)[axis]));
  Value result = AllocOp::create(b, type);
  buildCopy(b, storage, result);
  return result;
}

/// Moves the body of `from` to `to`, with `b` at its end, and returns what it
/// yielded.
static SmallVector<Value> takeBody(ImplicitLocOpBuilder &b, Region &from,
                                   Region &to) {
  to.takeBody(from);
  Operation *yield = to.front().getTerminator();
  SmallVector<Value> values(yield->getOperands());
  yield->setOperands({});
  b.setInsertionPoint(yield);
  return values;
}

SmallVector<Value> nn::lower(ImplicitLocOpBuilder &b, nn::CallOp op) {
  SmallVector<Value> results, operands(op.getOperands());
  for (Type type : op.getResultTypes())
    results.push_back(AllocOp::create(b, type));
  llvm::append_range(operands, results);
  nn::CallOp::create(b, TypeRange(), op.getCallee(), operands,
                     op.getNumInputs())
      ->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  return results;
}

SmallVector<Value> nn::lower(ImplicitLocOpBuilder &b, IfOp op) {
  Passage passage(b, op, op.getBinds());
  SmallVector<Value> results = passage.declare(op.getResultTypes());
  auto branch = IfOp::create(b, TypeRange(), op.getCondition(), Exprs());
  for (auto [from, to] : llvm::zip(op->getRegions(), branch->getRegions()))
    passage.pass(takeBody(b, from, to), results);
  return results;
}

/// Copies aside each of the `next` values that would not survive the update of
/// the `states`: another state, or a value whose extents are about to change.
static void setAside(ImplicitLocOpBuilder &b, LoopOp loop,
                     const Passage &passage, MutableArrayRef<Value> next,
                     ArrayRef<Value> states) {
  for (auto [index, value, state] : llvm::enumerate(next, states)) {
    Tensor type = getTensorType(value);
    if (value == state ||
        (!llvm::is_contained(states, value) && !passage.changesSize(type)))
      continue;
    Exprs shape(type.getShape());
    for (auto [axis, extent] : llvm::enumerate(shape))
      if (passage.changes(extent) && extent != getShape(state)[axis]) {
        Expr symbol = createSymbol(loop, "next", index, axis);
        AssignOp::create(b, ArrayRef(symbol), ArrayRef(extent));
        extent = symbol;
      }
    if (!llvm::is_contained(states, value) &&
        ArrayRef(shape) == type.getShape())
      continue;
    Value copy = AllocOp::create(b, type.withShape(shape));
    buildCopy(b, value, copy);
    value = copy;
  }
}

SmallVector<Value> nn::lower(ImplicitLocOpBuilder &b, LoopOp op) {
  Passage passage(b, op, op.getBinds());
  Block *body = op.getBody();
  SmallVector<Value> results = passage.declare(body->getArgumentTypes());
  size_t carried = results.size();
  passage.pass(op.getInits(), results);
  for (auto [argument, state] : llvm::zip(body->getArguments(), results))
    argument.replaceAllUsesWith(state);
  body->eraseArguments(0, carried);

  SmallVector<Stack, 2> stacks;
  for (OpResult result : op->getOpResults().drop_front(carried))
    stacks.emplace_back(b, op, result,
                        passage.changesSize(getTensorType(result)));
  auto loop = LoopOp::create(b, TypeRange(), op.getCounter(), op.getCondition(),
                             Exprs(), ValueRange());
  SmallVector<Value> next =
      takeBody(b, op.getBodyRegion(), loop.getBodyRegion());
  for (auto [stack, value] : llvm::zip(stacks, llvm::drop_begin(next, carried)))
    stack.push(value);
  next.truncate(carried);
  setAside(b, op, passage, next, results);
  passage.pass(next, results);

  // An extent that a carried value binds is right already.
  Exprs stackedBinds(op.getBinds());
  for (Value state : results)
    for (const Expr &extent : getShape(state))
      llvm::erase(stackedBinds, extent);
  b.setInsertionPointAfter(loop);
  for (Stack &stack : stacks)
    results.push_back(stack.finish(stackedBinds));
  return results;
}
