//===- Stages.cpp - Inspecting and rewriting stages -----------------------===//

#include "nnc/Dialect/Stages.h"

#include "nnc/Dialect/Constants.h"

#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

std::optional<Access> Access::get(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Access>>(op)
      .Case<LoadOp, StoreOp>([&](auto typed) {
        return Access{op, typed.getBuffer(), typed.getIndices(),
                      typed.getConditions(), typed.getLookups()};
      })
      .Default(std::nullopt);
}

SmallVector<Access> nn::getAccesses(Operation *root) {
  SmallVector<Access> accesses;
  root->walk([&](Operation *op) {
    if (std::optional<Access> access = Access::get(op))
      accesses.push_back(*access);
  });
  return accesses;
}

Ranges nn::getRanges(Operation *op) {
  Ranges ranges;
  if (!op || isa<func::FuncOp>(op))
    return ranges;
  ranges = getRanges(op->getParentOp());
  if (auto kernel = dyn_cast<KernelOp>(op))
    ranges.add(Var::Task, kernel.getGrid());
  else if (auto fold = dyn_cast<FoldOp>(op))
    ranges.add(Var::Fold, fold.getExtents());
  else if (auto stage = dyn_cast<StageOp>(op))
    for (auto [axis, begin, end] :
         llvm::enumerate(stage.getBegin(), stage.getEnd()))
      ranges.add(Var::point(axis), begin, end);
  return ranges;
}

void nn::replaceExprs(Operation *op, function_ref<Expr(const Expr &)> replace) {
  if (!isa<NNDialect>(op->getDialect()))
    return;
  for (StringAttr name : op->getName().getAttributeNames()) {
    Attribute attr = op->getInherentAttr(name).value_or(nullptr);
    if (auto one = dyn_cast_if_present<ExprAttr>(attr)) {
      if (Expr value = replace(one.getValue()); value != one.getValue())
        op->setInherentAttr(name, ExprAttr::get(op->getContext(), value));
    } else if (auto list = dyn_cast_if_present<ExprArrayAttr>(attr)) {
      Exprs values(llvm::map_range(list.getValue(), replace));
      if (ArrayRef(values) != list.getValue())
        op->setInherentAttr(name, ExprArrayAttr::get(op->getContext(), values));
    }
  }
}

void nn::forEachExpr(Operation *op, function_ref<void(const Expr &)> visit) {
  replaceExprs(op, [&](const Expr &expr) {
    visit(expr);
    return expr;
  });
}

void nn::substituteVariables(Operation *root, Var::Kind kind,
                             ArrayRef<Expr> values) {
  root->walk([&](Operation *op) {
    if (op != root || !isa<StageOp, KernelOp>(op))
      replaceExprs(
          op, [&](const Expr &expr) { return expr.substitute(kind, values); });
  });
}

template <typename Op>
static void dropProvenConditions(Op op, const Ranges &ranges) {
  Exprs open;
  for (const Expr &condition : op.getConditions())
    if (!ranges.isNonNegative(condition) &&
        !llvm::is_contained(open, condition))
      open.push_back(condition);
  if (open.size() != op.getConditions().size())
    op.setConditions(open);
}

static void simplifyExprs(Block &block, const Ranges &outer) {
  for (Operation &op : block) {
    Ranges foldRanges;
    if (isa<FoldOp>(op))
      foldRanges = getRanges(&op);
    const Ranges &ranges = isa<FoldOp>(op) ? foldRanges : outer;
    replaceExprs(&op, [&](const Expr &expr) { return ranges.simplify(expr); });
    TypeSwitch<Operation *>(&op).Case<LoadOp, StoreOp, FoldOp>(
        [&](auto typed) { dropProvenConditions(typed, ranges); });
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        simplifyExprs(inner, ranges);
  }
}

/// A load that always gives one constant, as that constant.
static void foldConstantLoad(LoadOp load) {
  auto constant = load.getBuffer().getDefiningOp<ConstantOp>();
  if (!constant || !load.getConditions().empty() ||
      load.getType() != constant.getType().getScalarType() ||
      constant.getType().getNumElements() == 0)
    return;
  ConstantData data(constant);
  std::optional<int64_t> offset = Access::get(load)->getOffset().getConstant();
  if (!offset && !data.isSplat())
    return;
  OpBuilder builder(load);
  load.replaceAllUsesWith(
      arith::ConstantOp::create(builder, load.getLoc(),
                                data.getScalar(offset.value_or(0)))
          .getResult());
}

/// Value numbering within one block, whose loads no store can change.
static void removeRepeats(Block &block) {
  DenseMap<size_t, SmallVector<Operation *, 1>> seen;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto fold = dyn_cast<FoldOp>(op)) {
      removeRepeats(*fold.getBody());
      continue;
    }
    if (isa<StoreOp, YieldOp>(op))
      continue;
    auto &bucket = seen[OperationEquivalence::computeHash(
        &op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations)];
    auto *same = llvm::find_if(bucket, [&](Operation *other) {
      return OperationEquivalence::isEquivalentTo(
          &op, other, OperationEquivalence::exactValueMatch, nullptr,
          OperationEquivalence::IgnoreLocations);
    });
    if (same == bucket.end()) {
      bucket.push_back(&op);
    } else {
      op.replaceAllUsesWith(*same);
      op.erase();
    }
  }
}

void nn::simplifyStage(StageOp stage) {
  simplifyExprs(*stage.getBody(), getRanges(stage));
  stage.walk(foldConstantLoad);
  if (!isSerial(stage))
    removeRepeats(*stage.getBody());
  stage.getBody()->walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op))
          op->erase();
      });
}

Exprs nn::getExtents(StageOp stage) {
  Exprs extents;
  for (auto [begin, end] : llvm::zip_equal(stage.getBegin(), stage.getEnd()))
    extents.push_back(end - begin);
  return extents;
}

Exprs nn::getWholeExtents(StageOp stage) {
  // In a chain, the last task need not reach furthest along every axis.
  if (auto recorded = stage->getAttrOfType<ExprArrayAttr>(kWholeExtentsAttr))
    return Exprs(recorded.getValue());
  Exprs lastTask, extents;
  if (auto kernel = dyn_cast<KernelOp>(stage->getParentOp()))
    for (const Expr &size : kernel.getGrid())
      lastTask.push_back(size - 1);
  for (const Expr &end : stage.getEnd())
    extents.push_back(end.substitute(Var::Task, lastTask));
  return extents;
}

bool nn::isSerial(StageOp stage) {
  for (Operation &op : *stage.getBody())
    if (op.getNumRegions() && !isa<FoldOp>(op))
      return true;
  SmallVector<Access> accesses = getAccesses(stage);
  return llvm::any_of(stage.getOps<StoreOp>(), [&](StoreOp store) {
    return llvm::any_of(accesses, [&](const Access &access) {
      return !access.isStore() && access.buffer == store.getBuffer();
    });
  });
}

bool nn::isOnlyLoadedAndStored(Value buffer) {
  return llvm::all_of(buffer.getUsers(), [](Operation *user) {
    if (isa<StoreOp>(user))
      return !isSerial(user->getParentOfType<StageOp>());
    return isa<LoadOp, ReserveOp>(user);
  });
}
