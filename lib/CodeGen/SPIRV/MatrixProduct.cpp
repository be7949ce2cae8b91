//===- MatrixProduct.cpp - A contraction as a batch of matrices -----------===//

#include "MatrixProduct.h"

#include "Folds.h"
#include "Workgroup.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// A shorter side would leave most of each matrix idle.
static constexpr int64_t kShortestSide = 8;

static bool uses(LoadOp load, Var var) {
  auto isIn = [&](const Expr &expr) { return expr.uses(var); };
  return llvm::any_of(load.getIndices(), isIn) ||
         llvm::any_of(load.getConditions(), isIn);
}

/// Whether the factors are `f16`, or may be rounded to it as the first layer of
/// an `f16` model rounds its input.
static bool areHalves(const Access &lhs, const Access &rhs) {
  auto getElement = [](const Access &load) {
    return load.getType().getElementType();
  };
  auto mayRound = [&](const Access &load) {
    return getElement(load).isF16() ||
           (getElement(load).isF32() && isa<BlockArgument>(load.buffer));
  };
  return mayRound(lhs) && mayRound(rhs) &&
         (getElement(lhs).isF16() || getElement(rhs).isF16());
}

std::optional<MatrixProduct> MatrixProduct::match(StageOp stage) {
  std::optional<Contraction> contraction = Contraction::match(getAnchor(stage));
  if (!contraction || !areHalves(contraction->lhs, contraction->rhs))
    return std::nullopt;
  return matchAnyTypes(stage);
}

std::optional<MatrixProduct> MatrixProduct::matchAnyTypes(StageOp stage) {
  FoldOp fold = getAnchor(stage);
  std::optional<Contraction> contraction = Contraction::match(fold);
  if (!contraction || isSerial(stage) || stage.getRank() < 2 ||
      !fold.getResult().getType().isF32() || fold.getExtents().empty())
    return std::nullopt;
  auto lhs = cast<LoadOp>(contraction->lhs.op);
  auto rhs = cast<LoadOp>(contraction->rhs.op);
  auto isPlain = [&](Operation &op) {
    return &op == lhs || &op == rhs ||
           isa<arith::ExtFOp, arith::MulFOp, YieldOp>(op);
  };
  if (!llvm::all_of(*fold.getBody(), isPlain) || !contraction->lhs.getFold() ||
      !contraction->rhs.getFold() || !lhs.getLookups().empty() ||
      !rhs.getLookups().empty())
    return std::nullopt;

  // The columns are what the results are contiguous along.
  absorbConditions(fold);
  if (!uses(rhs, Var::point(stage.getRank() - 1)))
    std::swap(lhs, rhs);
  MatrixProduct product(stage, lhs, rhs);
  for (unsigned axis = 0; axis < stage.getRank(); ++axis) {
    bool inRhs = uses(rhs, Var::point(axis));
    if (uses(lhs, Var::point(axis)) == inRhs)
      product.batchAxes.push_back(axis);
    else
      product.sideAxes[inRhs].push_back(axis);
  }
  if (*llvm::min_element(product.getProblem().sizes) < kShortestSide)
    return std::nullopt;
  return product;
}

Exprs MatrixProduct::getExtentsOf(ArrayRef<unsigned> axes) const {
  return Exprs(llvm::map_range(
      axes, [&](unsigned axis) { return stage.getEnd()[axis]; }));
}

Exprs MatrixProduct::getPaddedDepth() const {
  Exprs extents = getExtents(stage, Var::Fold);
  if (std::optional<int64_t> last = extents.back().getConstant();
      last && extents.size() > 1)
    extents.back() = llvm::alignTo(
        *last,
        std::min<uint64_t>(kChunkHalves, llvm::bit_ceil<uint64_t>(*last)));
  return extents;
}

bool MatrixProduct::canPack(Side side) const {
  Access load = *Access::get(factors[side]);
  Exprs extents = getExtentsOf(sideAxes[side]);
  llvm::append_range(extents, getExtents(stage, Var::Fold));
  llvm::append_range(extents, getExtentsOf(batchAxes));
  bool isStatic = getConstants(extents).has_value();
  forEachExpr(load.op, [&](const Expr &expr) {
    expr.walk([&](const Atom &atom) { isStatic &= !atom.isSymbol(); });
  });
  // A constant under a sliding window would be repeated for each tap.
  return load.buffer.getDefiningOp<ConstantOp>() && isStatic &&
         load.getType().getElementType().isF16() &&
         estimate(product(extents)) <=
             estimate(load.getType().getNumElements());
}

MatrixProblem MatrixProduct::getProblem() const {
  auto count = [](ArrayRef<Expr> extents) {
    return std::max<int64_t>(estimate(product(extents)), 1);
  };
  MatrixProblem problem{count(getExtentsOf(batchAxes)),
                        {count(getExtentsOf(sideAxes[Rows])),
                         count(getExtentsOf(sideAxes[Columns])),
                         count(getPaddedDepth())}};
  Var innermost = Var::fold(getAnchor(stage).getExtents().size() - 1);
  for (Side side : {Rows, Columns}) {
    Access load = *Access::get(factors[side]);
    constexpr int64_t kPlainOps = 6, kPaddedOps = 22, kScatteredOps = 125;
    problem.chunkOps[side] = kPlainOps;
    if (canPack(side)) {
      problem.constant = side;
      continue;
    }
    bool alongDepth = getStride(load, innermost) == 1;
    problem.turned[side] =
        !alongDepth && !sideAxes[side].empty() &&
        getStride(load, Var::point(sideAxes[side].back())) == 1;
    if (!load.getType().getElementType().isF16() ||
        !(alongDepth || problem.turned[side]))
      problem.chunkOps[side] = kScatteredOps;
    else if (!load.conditions.empty())
      problem.chunkOps[side] = kPaddedOps;
  }
  problem.epilogueOps = countOps(*stage.getBody());
  for (LoadOp load : stage.getOps<LoadOp>())
    problem.addends += !load.getBuffer().getDefiningOp<ConstantOp>();
  if (getPaddedDepth().size() > 1)
    problem.innerDepth = count(getPaddedDepth().back());
  return problem;
}

void MatrixProduct::mergePoints() {
  AxisChange change(Var::Point, Exprs(3));
  change.oldVariables.resize(stage.getRank());
  for (auto [merged, axes] : llvm::enumerate(
           std::array{batchAxes, sideAxes[Rows], sideAxes[Columns]})) {
    Exprs extents = getExtentsOf(axes);
    change.end[merged] = product(extents);
    for (auto [axis, value] :
         llvm::zip_equal(axes, delinearize(Var::point(merged), extents)))
      change.oldVariables[axis] = value;
  }
  change.applyTo(stage);
}

/// Leaves one axis, whose extent is a multiple of `multiple`. Both factors are
/// zero wherever that adds steps.
void MatrixProduct::mergeDepth(int64_t multiple) {
  FoldOp fold = getAnchor(stage);
  Exprs padded = getPaddedDepth(), conditions;
  Expr depth = product(padded), extent = depth.ceilDiv(multiple) * multiple;
  AxisChange change(Var::Fold, extent);
  change.oldVariables = delinearize(Var::fold(0), padded);
  if (Expr last = fold.getExtents().back(); last != padded.back())
    conditions.push_back(last - 1 - change.oldVariables.back());
  if (extent != depth)
    conditions.push_back(depth - 1 - Var::fold(0));
  change.applyTo(stage);
  for (LoadOp factor : factors)
    factor.setConditions(llvm::to_vector(llvm::concat<const Expr>(
        factor.getConditions(), ArrayRef(conditions))));
}

/// Stores a constant factor as whole fragments, in the order that a subgroup
/// reads them.
void MatrixProduct::pack(Side side, const MatrixSchedule &schedule) {
  LoadOp load = factors[side];
  int64_t length = schedule.shape[side], depth = schedule.shape[Depth];
  Expr extent = stage.getEnd()[1 + side], tile = schedule.getTile(side);
  Exprs shape = {
      stage.getEnd().front(), (extent.ceilDiv(tile) * tile).floorDiv(length),
      getAnchor(stage).getExtents().front().floorDiv(depth), length, depth};

  Exprs at = Expr::vars(Var::Point, shape.size());
  Expr line = at[1] * length + at[3], step = at[2] * depth + at[4];
  auto translate = [&](const Expr &expr) {
    return expr.substitute(Var::Point, {at[0], line, line})
        .substitute(Var::Fold, step);
  };
  Exprs conditions(llvm::map_range(load.getConditions(), translate));
  conditions.push_back(extent - 1 - line);
  auto constant = load.getBuffer().getDefiningOp<ConstantOp>();
  OpBuilder builder(constant);
  load.getBufferMutable().assign(createRearranged(
      builder, constant.getLoc(), constant.getType().withShape(shape), constant,
      Exprs(llvm::map_range(load.getIndices(), translate)), conditions));
  eraseIfUnusedConstant(constant);

  line = Var::point(1 + side);
  step = Var::fold(0);
  load.setIndices(Exprs{Var::point(0), line.floorDiv(length),
                        step.floorDiv(depth), line.mod(length),
                        step.mod(depth)});
  load.setConditions({});
}

void MatrixProduct::apply(const MatrixSchedule &schedule) {
  Side constant = getProblem().constant;
  mergePoints();
  mergeDepth(schedule.getTile(Depth));
  if (constant != Depth)
    pack(constant, schedule);
  schedule.attachTo(stage);
}

std::array<LoadOp, 2> vulkan::getFactors(StageOp stage) {
  Contraction contraction = *Contraction::match(getAnchor(stage));
  std::array factors = {cast<LoadOp>(contraction.lhs.op),
                        cast<LoadOp>(contraction.rhs.op)};
  if (uses(factors[Rows], Var::point(1 + Columns)))
    std::swap(factors[Rows], factors[Columns]);
  return factors;
}

LogicalResult vulkan::scheduleMatrices(StageOp stage, const Target &target) {
  std::optional<MatrixProduct> product =
      target.matrix ? MatrixProduct::match(stage) : std::nullopt;
  std::optional<MatrixSchedule> schedule;
  if (product)
    schedule =
        chooseMatrixSchedule(product->getProblem(), target, std::nullopt);
  if (!schedule)
    return failure();
  product->apply(*schedule);
  cutIntoBoxes(stage, {1, schedule->getTile(Rows), schedule->getTile(Columns)});
  setInvocations(cast<KernelOp>(stage->getParentOp()),
                 llvm::product_of(schedule->subgroups) *
                     target.matrix->subgroupSize);
  return success();
}
