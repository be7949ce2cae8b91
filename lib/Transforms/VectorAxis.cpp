//===- VectorAxis.cpp - Which axis of a stage fills the lanes -------------===//
//
// Each candidate is priced in vector operations: the body's ops, times the
// vectors needed to cover the axis, plus a lane-by-lane cost for each access
// that the axis does not walk contiguously.
//
//===----------------------------------------------------------------------===//

#include "nnc/Transforms/VectorAxis.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;

std::optional<Expr> nn::getStride(const Access &access, Var var) {
  return access.getOffset().getCoefficient(var);
}

std::optional<Var> nn::getDepthAxis(const Access &access) {
  for (unsigned axis = access.getFold().getExtents().size(); axis-- > 0;)
    if (getStride(access, Var::fold(axis)) == 1)
      return Var::fold(axis);
  return std::nullopt;
}

int64_t nn::estimateReuse(const Access &access) {
  Expr offset = access.getOffset(), reuse = 1;
  for (auto [axis, extent] : llvm::enumerate(getExtents(access.getStage())))
    if (!offset.uses(Var::point(axis)))
      reuse *= extent;
  return estimate(reuse);
}

namespace {
class CostModel {
public:
  CostModel(StageOp stage, unsigned lanes,
            function_ref<bool(Value)> canRelayout)
      : stage(stage), fold(getAnchor(stage)),
        contraction(Contraction::match(fold)), lanes(lanes),
        canRelayout(canRelayout) {}

  /// The cost of one point of the stage.
  double getCost(std::optional<Var> axis) const;

private:
  bool isConventional(Var axis) const;
  bool hasColumns() const;
  double getAccessCost(const Access &access, Var axis) const;
  double getBlockCost(Block &block, std::optional<Var> axis) const;

  mutable StageOp stage;
  mutable FoldOp fold;
  std::optional<Contraction> contraction;
  unsigned lanes;
  function_ref<bool(Value)> canRelayout;
};
} // namespace

/// Whether `value` changes along `axis`.
static bool variesAlong(Value value, Var axis) {
  Operation *op = value.getDefiningOp();
  if (!op || isa<Tensor>(value.getType()))
    return false;
  bool varies = isa<FoldOp>(op);
  forEachExpr(op, [&](const Expr &expr) { varies |= expr.uses(axis); });
  // Only the nearest load counts, which keeps this from being exponential.
  Value operand = op->getNumOperands() ? op->getOperand(0) : nullptr;
  return varies || (operand && variesAlong(operand, axis));
}

double CostModel::getAccessCost(const Access &access, Var axis) const {
  double oneByOne = (access.isStore() ? 2 : 1.5) * lanes;
  if (llvm::any_of(access.lookups,
                   [&](Value lookup) { return variesAlong(lookup, axis); }))
    return oneByOne;
  Expr offset = access.getOffset();
  std::optional<Expr> stride = offset.getCoefficient(axis);
  if (stride == 0 || stride == 1 || canRelayout(access.buffer))
    return 1;

  // Lanes that lie close together cost a few accesses and shuffles.
  if (stride)
    offset = estimate(*stride) * Expr(axis);
  Expr first = offset.substitute(axis, 0);
  std::set<int64_t> vectors;
  for (unsigned lane = 0; lane < lanes; ++lane)
    vectors.insert(estimate(offset.substitute(axis, lane) - first) / lanes);
  double cost = oneByOne * std::min(1.0, 1.5 * vectors.size() / lanes);
  // A repeated operand is copied once into a layout that suits.
  if (contraction && access.getFold())
    return 1 + cost / estimateReuse(access);
  return cost;
}

double CostModel::getBlockCost(Block &block, std::optional<Var> axis) const {
  double cost = 0;
  for (Operation &op : block) {
    if (std::optional<Access> access = Access::get(&op))
      cost += axis ? getAccessCost(*access, *axis) : 1;
    else if (!isa<arith::ConstantOp, FoldOp>(op))
      cost += isa<math::MathDialect>(op.getDialect()) ? 12 : 1;
  }
  if (!axis)
    return cost;
  int64_t extent = std::max<int64_t>(
      estimate(getExtents(stage, axis->kind)[axis->index]), 1);
  return cost * llvm::divideCeil(extent, lanes) / extent;
}

/// Whether `axis` is the channels of a window, or the columns of a product.
bool CostModel::isConventional(Var axis) const {
  for (const Access &access : getAccesses(fold))
    for (const Expr &index : access.indices)
      if (index.uses(axis) && index.uses(Var::Point) && index.uses(Var::Fold))
        return contraction && axis.kind == Var::Point && !hasColumns() &&
               contraction->rhs.getOffset().uses(axis);
  if (!contraction)
    return true;
  return axis.kind == Var::Point && contraction->rhs.getOffset().uses(axis) &&
         (!contraction->lhs.getOffset().uses(axis) || !hasColumns());
}

/// Whether some axis of the contraction runs over its right operand alone.
bool CostModel::hasColumns() const {
  return llvm::any_of(llvm::seq(stage.getRank()), [&](unsigned axis) {
    return contraction->rhs.getOffset().uses(Var::point(axis)) &&
           !contraction->lhs.getOffset().uses(Var::point(axis));
  });
}

double CostModel::getCost(std::optional<Var> axis) const {
  bool acrossFold = axis && axis->kind == Var::Fold;
  double cost =
      getBlockCost(*stage.getBody(), acrossFold ? std::nullopt : axis);
  if (!fold)
    return cost;

  double step = getBlockCost(*fold.getBody(), axis);
  // Windows and contractions agree on the channels unless these leave most
  // lanes idle, since one layout throughout is worth more than a few lanes.
  // A penalty below 2 lets eight floats, half of the widest vectors, go along
  // the image, unless the fold is long enough to fill the lanes with its own
  // steps.
  constexpr double kAgainstConvention = 2.5, kAlongImage = 1.7;
  constexpr unsigned kWidest = 16;
  int64_t steps = estimate(product(fold.getExtents()));
  bool prefersImage = lanes == kWidest && !acrossFold && steps <= 2 * kWidest &&
                      isa<FloatType>(fold.getType()) && axis &&
                      stage.getEnd()[axis->index].isConstant();
  if (axis && !isConventional(*axis))
    step *= prefersImage ? kAlongImage : kAgainstConvention;
  double horizontal = acrossFold ? 2 * llvm::Log2_32(lanes) : 0;
  return cost + horizontal + step * steps;
}

std::optional<Var> nn::chooseVectorAxis(StageOp stage, unsigned lanes,
                                        function_ref<bool(Value)> canRelayout) {
  if (isSerial(stage))
    return std::nullopt;
  CostModel model(stage, lanes, canRelayout);
  std::optional<Var> best;
  double lowest = model.getCost(best);
  for (Var::Kind kind : {Var::Fold, Var::Point})
    for (unsigned axis = 0; axis < getExtents(stage, kind).size(); ++axis)
      if (double cost = model.getCost(Var{kind, axis}); cost <= lowest) {
        lowest = cost;
        best = Var{kind, axis};
      }
  return best;
}
