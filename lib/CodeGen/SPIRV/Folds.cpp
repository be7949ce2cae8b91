//===- Folds.cpp - Rewriting a stage's fold for a GPU ---------------------===//

#include "Folds.h"

#include "Workgroup.h"

#include "nnc/CodeGen/Common/Schedule.h"
#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// `value` where all `conditions` hold, and `otherwise` elsewhere.
static Value createGuarded(ImplicitLocOpBuilder &b, ArrayRef<Expr> conditions,
                           Value value, Value otherwise) {
  for (const Expr &condition : conditions) {
    Value margin = IndexOp::create(b, condition);
    Value holds = arith::CmpIOp::create(b, arith::CmpIPredicate::sge, margin,
                                        IndexOp::create(b, 0));
    value = arith::SelectOp::create(b, holds, value, otherwise);
  }
  return value;
}

/// Whether the indices of `access` use every variable of `condition`.
static bool concerns(const Expr &condition, const Access &access) {
  bool all = true;
  condition.walk([&](const Atom &atom) {
    if (atom.getKind() == Atom::Variable)
      all &= llvm::any_of(access.indices, [&](const Expr &index) {
        return index.uses(atom.getVar());
      });
  });
  return all;
}

/// With `isPadding`, a weight that a condition is not about is still read: it
/// is then multiplied by zero, as in any padded convolution.
static void absorb(FoldOp fold, ArrayRef<Expr> conditions, bool isPadding) {
  std::optional<Contraction> product = Contraction::match(fold);
  if (product && !(product->lhs.getFold() && product->rhs.getFold()))
    product.reset();
  SmallVector<Access> loads = getAccesses(fold);
  for (const Access &load : loads) {
    Exprs own(load.conditions);
    for (const Expr &condition : conditions)
      if (!product || !isPadding || concerns(condition, load) ||
          !(concerns(condition, product->lhs) ||
            concerns(condition, product->rhs)))
        own.push_back(condition);
    cast<LoadOp>(load.op).setConditions(own);
  }

  for (AssertOp check : fold.getOps<AssertOp>()) {
    ImplicitLocOpBuilder b(check.getLoc(), check);
    check.getConditionMutable().assign(
        createGuarded(b, conditions, check.getCondition(),
                      arith::ConstantIntOp::create(b, 1, 1)));
  }

  Value value = fold.getYieldedValue();
  if (product || (fold.getCombiner() == Combiner::Add && loads.size() == 1 &&
                  value.getDefiningOp() == loads.front().op))
    return;
  Operation *yield = &fold.getBody()->back();
  ImplicitLocOpBuilder b(fold.getLoc(), yield);
  Value identity =
      createIdentity(b, b.getLoc(), fold.getCombiner(), value.getType());
  yield->setOperand(0, createGuarded(b, conditions, value, identity));
}

void vulkan::absorbConditions(FoldOp fold) {
  absorb(fold, fold.getConditions(), /*isPadding=*/true);
  fold.setConditions({});
}

bool vulkan::canSplit(FoldOp fold) {
  Type type = fold.getResult().getType();
  return !fold.getExtents().empty() && type.isIntOrFloat() &&
         type.getIntOrFloatBitWidth() >= 32;
}

/// Inserts the axis that numbers the slices into `partial`.
static void addSliceAxis(StageOp partial, const FoldSplit &split) {
  AxisChange change(Var::Point, partial.getEnd());
  change.begin.assign(partial.getBegin());
  change.insertAxis(split.position, split.slices);

  Exprs box = getBox(partial);
  box.insert(box.begin() + split.position, split.slices);
  change.applyTo(partial);
  setBox(partial, box);
}

/// Makes the fold of `partial` visit only its slice.
static void restrictToSlice(StageOp partial, const FoldSplit &split,
                            Schedule &schedule) {
  FoldOp fold = getAnchor(partial);
  Exprs extents(fold.getExtents());
  Expr extent = extents[split.axis];
  extents[split.axis] = extent.ceilDiv(split.slices * split.run);
  Exprs values = Expr::vars(Var::Fold, extents.size());
  Expr &step = values[split.axis];
  step = (step * split.slices + Var::point(split.position)) * split.run;
  if (split.run > 1) {
    step += Var::fold(extents.size());
    extents.push_back(split.run);
    schedule.foldTile.push_back(split.run);
    schedule.foldTile[split.axis] /= split.run;
  }
  substituteVariables(fold, Var::Fold, values);
  fold.setExtents(extents);
  if (!extent.divideExactly(split.slices * split.run))
    absorb(fold, extent - 1 - step, /*isPadding=*/false);
}

StageOp vulkan::splitFold(StageOp stage, const FoldSplit &split) {
  FoldOp fold = getAnchor(stage);
  ImplicitLocOpBuilder b(stage.getLoc(), stage);
  Exprs shape = {split.slices}, indices = {Var::fold(0)};
  llvm::append_range(shape, getBox(stage));
  for (auto [axis, begin] : llvm::enumerate(stage.getBegin()))
    indices.push_back(Var::point(axis) - begin);
  Value results =
      AllocOp::create(b, Tensor::get(shape, fold.getResult().getType()));

  Schedule schedule = Schedule::get(stage);
  auto partial = cast<StageOp>(b.clone(*stage));
  for (Operation &op : llvm::make_early_inc_range(*partial.getBody()))
    if (isa<StoreOp, AssertOp>(op))
      op.erase();
  b.setInsertionPointToEnd(partial.getBody());
  auto store = StoreOp::create(b, getAnchor(partial), results, indices);
  addSliceAxis(partial, split);
  substituteVariables(store, Var::Fold, Expr(Var::point(split.position)));
  schedule.tile.insert(schedule.tile.begin() + split.position, 1);
  restrictToSlice(partial, split, schedule);
  schedule.attachTo(partial);

  b.setInsertionPoint(fold);
  Value joined =
      FoldOp::create(b, fold.getCombiner(), shape.front(), Exprs(), [&] {
        return LoadOp::create(b, results, indices).getResult();
      });
  fold.replaceAllUsesWith(joined);
  fold.erase();
  simplifyStage(partial);
  simplifyStage(stage);
  return partial;
}
