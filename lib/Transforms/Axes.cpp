//===- Axes.cpp - Changing the axes that a stage iterates over ------------===//

#include "nnc/Transforms/Axes.h"

#include "nnc/Transforms/Passes.h"

namespace mlir::nn {
#define GEN_PASS_DEF_COALESCEAXESPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

FoldOp nn::getAnchor(StageOp stage) {
  auto folds = stage.getOps<FoldOp>();
  return folds.empty() ? nullptr : *folds.begin();
}

std::optional<Contraction> Contraction::match(FoldOp fold) {
  if (!fold || fold.getCombiner() != Combiner::Add)
    return std::nullopt;
  Operation *product = fold.getYieldedValue().getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(product))
    return std::nullopt;
  auto getFactor = [&](unsigned index) {
    Operation *op = product->getOperand(index).getDefiningOp();
    return Access::get(
        isa<CastOpInterface>(op) ? op->getOperand(0).getDefiningOp() : op);
  };
  std::optional<Access> lhs = getFactor(0), rhs = getFactor(1);
  if (!lhs || !rhs || lhs->op == rhs->op)
    return std::nullopt;
  return Contraction{*lhs, *rhs};
}

std::optional<Contraction> Contraction::around(Operation *op) {
  return match(dyn_cast<FoldOp>(op->getParentOp()));
}

bool nn::isAffine(const Expr &expr) {
  bool affine = true;
  expr.walk([&](const Atom &atom) {
    if (atom.isCompound())
      for (Var::Kind kind : {Var::Point, Var::Fold})
        affine &= !Expr(atom).uses(kind);
  });
  return affine;
}

Expr nn::renameVariables(const Expr &expr, ArrayRef<Expr> variables) {
  return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    const Expr *found = llvm::find(variables, Expr(atom));
    if (found == variables.end())
      return std::nullopt;
    return Var::point(found - variables.begin());
  });
}

Exprs nn::getExtents(StageOp stage, Var::Kind kind) {
  if (kind == Var::Point)
    return getExtents(stage);
  FoldOp fold = getAnchor(stage);
  return fold ? Exprs(fold.getExtents()) : Exprs();
}

AxisChange::AxisChange(Var::Kind kind, ArrayRef<Expr> extents)
    : kind(kind), begin(extents.size()), end(extents),
      oldVariables(Expr::vars(kind, extents.size())) {}

void AxisChange::splitAtDivisions(MutableArrayRef<Expr> exprs,
                                  int64_t minDivisor) {
  while (true) {
    // The largest divisor first: the smaller ones then divide the inner axis.
    std::optional<unsigned> axis;
    Expr divisor;
    for (const Expr &expr : exprs)
      expr.walk([&](const Atom &atom) {
        if (atom.getKind() != Atom::FloorDiv)
          return;
        std::optional<Var> var = atom.getLhs().getVar();
        int64_t size = estimate(atom.getRhs());
        if (var && var->kind == kind && size >= minDivisor &&
            size > estimate(divisor) &&
            end[var->index].divideExactly(atom.getRhs())) {
          axis = var->index;
          divisor = atom.getRhs();
        }
      });
    if (!axis)
      return;

    Exprs values = Expr::vars(kind, end.size() + 1);
    values[*axis] = values[*axis] * divisor + values[*axis + 1];
    values.erase(values.begin() + *axis + 1);
    end[*axis] = *end[*axis].divideExactly(divisor);
    end.insert(end.begin() + *axis + 1, divisor);
    begin.emplace_back();
    Ranges ranges;
    ranges.add(kind, end);
    for (Expr &expr : llvm::concat<Expr>(exprs, oldVariables))
      expr = ranges.simplify(expr.substitute(kind, values));
  }
}

Var AxisChange::insertAxis(unsigned position, const Expr &extent) {
  begin.insert(begin.begin() + position, 0);
  end.insert(end.begin() + position, extent);
  Exprs moved = Expr::vars(kind, end.size());
  moved.erase(moved.begin() + position);
  for (Expr &variable : oldVariables)
    variable = variable.substitute(kind, moved);
  return {kind, position};
}

void AxisChange::applyTo(StageOp stage) const {
  substituteVariables(stage, kind, oldVariables);
  if (kind == Var::Point) {
    stage.setBegin(begin);
    stage.setEnd(end);
  } else if (FoldOp fold = getAnchor(stage)) {
    fold.setExtents(end);
  }
}

void nn::reorderAxes(StageOp stage, Var::Kind kind, ArrayRef<unsigned> order) {
  AxisChange old(kind, getExtents(stage, kind));
  if (kind == Var::Point) {
    old.begin.assign(stage.getBegin());
    old.end.assign(stage.getEnd());
  }
  AxisChange change(kind, {});
  change.oldVariables = old.begin;
  for (auto [position, axis] : llvm::enumerate(order)) {
    change.oldVariables[axis] = Var{kind, static_cast<unsigned>(position)};
    change.begin.push_back(old.begin[axis]);
    change.end.push_back(old.end[axis]);
  }
  if (auto whole = stage->getAttrOfType<ExprArrayAttr>(kWholeExtentsAttr);
      whole && kind == Var::Point)
    stage->setAttr(
        kWholeExtentsAttr,
        ExprArrayAttr::get(stage.getContext(),
                           llvm::map_to_vector(order, [&](unsigned axis) {
                             return whole.getValue()[axis];
                           })));
  change.applyTo(stage);
}

static SmallVector<unsigned> getLongAxes(ArrayRef<Expr> extents) {
  SmallVector<unsigned> axes;
  for (auto [axis, extent] : llvm::enumerate(extents))
    if (extent != 1)
      axes.push_back(axis);
  return axes;
}

static void splitAxes(StageOp stage, Var::Kind kind, Operation *source,
                      int64_t minDivisor) {
  Exprs indices;
  for (const Access &access : getAccesses(source))
    llvm::append_range(indices, access.indices);
  AxisChange change(kind, getExtents(stage, kind));
  change.splitAtDivisions(indices, minDivisor);
  if (change.end.size() == change.oldVariables.size())
    return;
  change.applyTo(stage);
  simplifyStage(stage);
}

void nn::linearizeAxes(StageOp stage) {
  if (FoldOp fold = getAnchor(stage)) {
    splitAxes(stage, Var::Point, fold, 2);
    splitAxes(stage, Var::Fold, fold, 2);
  }
  // Elsewhere a small divisor is better served by a shuffle than a short loop.
  constexpr int64_t kShortestLoop = 8;
  splitAxes(stage, Var::Point, stage, kShortestLoop);
  for (Var::Kind kind : {Var::Point, Var::Fold})
    reorderAxes(stage, kind, getLongAxes(getExtents(stage, kind)));
}

//===----------------------------------------------------------------------===//
// Coalescing
//===----------------------------------------------------------------------===//

/// Every expression whose value the body depends on, with addresses in place
/// of indices.
static Exprs getObservedExprs(StageOp stage) {
  Exprs exprs;
  stage.getBody()->walk([&](Operation *op) {
    if (std::optional<Access> access = Access::get(op)) {
      exprs.push_back(access->getOffset());
      llvm::append_range(exprs, access->conditions);
    } else {
      forEachExpr(op, [&](const Expr &expr) { exprs.push_back(expr); });
    }
  });
  return exprs;
}

/// The access whose memory order the loops over `kind` should follow.
static std::optional<Access> getLeadingAccess(StageOp stage, Var::Kind kind) {
  for (const Access &access : getAccesses(stage))
    if (kind == Var::Point
            ? access.isStore()
            : access.getFold() && !access.buffer.getDefiningOp<ConstantOp>())
      return access;
  return std::nullopt;
}

static void sortAxes(StageOp stage, Var::Kind kind) {
  std::optional<Access> leader = getLeadingAccess(stage, kind);
  if (!leader)
    return;
  Expr offset = leader->getOffset();
  Exprs extents = getExtents(stage, kind);
  SmallVector<int64_t> strides;
  for (unsigned axis = 0; axis < extents.size(); ++axis) {
    Var var{kind, axis};
    strides.push_back(std::abs(
        estimate(offset.substitute(var, 1) - offset.substitute(var, 0))));
  }
  SmallVector<unsigned> order = getLongAxes(extents);
  llvm::stable_sort(
      order, [&](unsigned a, unsigned b) { return strides[a] > strides[b]; });
  reorderAxes(stage, kind, order);
}

static void mergeAxes(StageOp stage, Var::Kind kind) {
  Exprs observed = getObservedExprs(stage), extents = getExtents(stage, kind);
  auto continues = [&](unsigned inner) {
    return llvm::all_of(observed, [&](const Expr &expr) {
      std::optional<Expr> step = expr.getCoefficient(Var{kind, inner});
      std::optional<Expr> jump = expr.getCoefficient(Var{kind, inner - 1});
      return step && jump && *jump == *step * extents[inner];
    });
  };
  AxisChange change(kind, {});
  for (unsigned first = 0, last; first < extents.size(); first = last) {
    for (last = first + 1; last < extents.size() && continues(last);)
      ++last;
    ArrayRef<Expr> group = ArrayRef(extents).slice(first, last - first);
    Var merged{kind, static_cast<unsigned>(change.end.size())};
    llvm::append_range(change.oldVariables, delinearize(merged, group));
    change.begin.emplace_back();
    change.end.push_back(product(group));
  }
  if (change.end.size() != extents.size())
    change.applyTo(stage);
}

void nn::coalesceAxes(StageOp stage) {
  if (isSerial(stage))
    return;
  FoldOp fold = getAnchor(stage);
  for (Var::Kind kind : {Var::Point, Var::Fold}) {
    if (kind == Var::Fold && fold && fold.getCrossed())
      return;
    sortAxes(stage, kind);
    mergeAxes(stage, kind);
  }
}

namespace {
struct CoalesceAxesPass : nn::impl::CoalesceAxesPassBase<CoalesceAxesPass> {
  void runOnOperation() override { getOperation().walk(coalesceAxes); }
};
} // namespace
