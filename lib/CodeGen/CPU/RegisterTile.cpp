//===- RegisterTile.cpp - The points that one iteration computes ----------===//
//
// A tile is some rows by some vectors. It should have enough accumulators to
// hide the latency of a multiply-add, share enough operands that the load ports
// keep up, and fit the registers. Every such shape is priced over the stage's
// real extents, remainders included.
//
//===----------------------------------------------------------------------===//

#include "RegisterTile.h"

#include "Dot.h"
#include "TileSearch.h"

#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

/// Cycles to enter and leave a tile.
static constexpr double kTileOverhead = 12;

std::optional<MatrixProduct>
MatrixProduct::match(StageOp stage, std::optional<Var> vectorAxis) {
  std::optional<Contraction> contraction = Contraction::match(getAnchor(stage));
  if (!contraction || !vectorAxis || vectorAxis->kind != Var::Point)
    return std::nullopt;
  auto [lhs, rhs] = *contraction;
  bool left = lhs.getOffset().uses(*vectorAxis);
  if (left == rhs.getOffset().uses(*vectorAxis))
    return std::nullopt;
  return left ? MatrixProduct{rhs, lhs} : MatrixProduct{lhs, rhs};
}

bool cpu::isCrossed(StageOp stage) {
  FoldOp fold = getAnchor(stage);
  return fold && fold.getCrossed();
}

std::optional<Var> cpu::getVectorAxis(StageOp stage, const Target &target) {
  // The columns, which are the panel's last axis.
  if (isCrossed(stage))
    return Contraction::match(getAnchor(stage))->rhs.indices.back().getVar();
  return chooseVectorAxis(stage, target.getLanes(), [](Value buffer) {
    return !!buffer.getDefiningOp<ConstantOp>();
  });
}

SmallVector<int64_t> cpu::estimateBox(StageOp stage) {
  Exprs middleTask;
  if (auto kernel = dyn_cast<KernelOp>(stage->getParentOp()))
    for (const Expr &size : kernel.getGrid())
      middleTask.push_back((estimate(size) - 1) / 2);
  return llvm::map_to_vector(getExtents(stage), [&](const Expr &extent) {
    // A symbolic axis may be long, whatever is likely.
    constexpr int64_t kFewestIfUnknown = 6;
    Expr size = extent.substitute(Var::Task, middleTask);
    return std::max<int64_t>(estimate(size),
                             size.isConstant() ? 1 : kFewestIfUnknown);
  });
}

static double countOps(Block &block) {
  double count = 0;
  for (Operation &op : block)
    if (!isa<arith::ConstantOp>(op))
      count += isa<math::MathDialect>(op.getDialect()) ? 12 : 1;
  return count;
}

int64_t cpu::countSteps(FoldOp fold, int64_t group) {
  Exprs extents(fold.getExtents());
  if (!extents.empty())
    extents.back() = extents.back().ceilDiv(group);
  return estimate(product(extents));
}

double cpu::estimateCyclesPerPoint(StageOp stage, const Target &target) {
  double ops = countOps(*stage.getBody());
  FoldOp fold = getAnchor(stage);
  if (isCrossed(stage)) {
    ops += countSteps(fold) * kCrossedCost;
  } else if (std::optional<Contraction> factors = Contraction::match(fold)) {
    const DotInstruction *dot =
        DotInstruction::find(target, {factors->lhs, factors->rhs});
    // Loading and storing its tiles leaves a matrix unit about this far ahead.
    constexpr double kUnitSpeedUp = 4, kUnitOps = 6;
    double steps = countSteps(fold, dot ? dot->getGroup() : 1);
    ops += dot && dot->getMatrixIntrinsic(target)
               ? std::min(steps, steps / kUnitSpeedUp + kUnitOps)
               : steps;
  } else if (fold) {
    ops += countSteps(fold) * countOps(*fold.getBody());
  }
  return ops / kPorts / target.getLanes();
}

/// The innermost suitable axis, unless that is very short and another is not.
std::optional<unsigned>
TileSearch::findRowAxis(function_ref<bool(unsigned)> suits) const {
  constexpr int64_t kLongEnough = 4;
  auto getLikely = [&](unsigned other) {
    return std::min(box[other], estimate(getWholeExtents(stage)[other]));
  };
  std::optional<unsigned> best;
  for (unsigned other = box.size(); other-- > 0;)
    if (Var::point(other) != axis && box[other] > 1 && suits(other) &&
        (!best || (getLikely(*best) < kLongEnough &&
                   getLikely(other) > getLikely(*best))))
      best = other;
  return best;
}

void TileSearch::set(std::optional<unsigned> rowAxis, int64_t rows,
                     int64_t vectors) {
  if (rowAxis)
    schedule.tile[*rowAxis] = rows;
  schedule.getTile(axis) = vectors * schedule.lanes;
}

bool TileSearch::search(
    std::optional<unsigned> rowAxis,
    function_ref<std::optional<double>(int64_t, int64_t)> price) {
  int64_t allRows = rowAxis ? box[*rowAxis] : 1, allColumns = box[axis.index];
  int64_t registers = target.vectorRegisters;
  // The whole tiles, and the smaller one that is left.
  auto cut = [](int64_t extent, int64_t size) {
    return std::array{std::pair(size, extent / size),
                      std::pair(extent % size, int64_t(extent % size != 0))};
  };
  double before = lowest;
  for (int64_t vectors = 1;
       vectors <= std::min(countVectors(allColumns), registers); ++vectors)
    for (int64_t rows = 1; rows <= std::min(allRows, registers); ++rows) {
      int64_t columns = std::min(vectors * schedule.lanes, allColumns);
      if (!price(rows, columns))
        continue;
      double cost = 0;
      for (auto [height, down] : cut(allRows, rows))
        for (auto [width, across] : cut(allColumns, columns))
          if (down && across)
            cost += down * across * (*price(height, width) + kTileOverhead);
      // Each remainder is more code to compile and to fetch.
      cost *= 1 + 0.005 * ((allRows % rows != 0) + (allColumns % columns != 0));
      if (cost < lowest) {
        lowest = cost;
        set(rowAxis, rows, vectors);
      }
    }
  return lowest < before;
}

void TileSearch::tileCrossedProduct(const MatrixProduct &product) {
  constexpr int64_t kTerms = FoldOp::kCrossedTerms;
  auto price = [&](int64_t rows, int64_t columns) -> std::optional<double> {
    // Both factors' terms, and the two sums that cross them.
    int64_t vectors = countVectors(columns), points = rows * vectors;
    if (points + kTerms * (vectors + 1) + 2 > target.vectorRegisters)
      return std::nullopt;
    // The panel's way from the second-level cache limits a tile of few rows.
    double loads = kTerms * (rows + vectors);
    return countSteps(fold, kTerms) *
           (std::max({2 * points / kPorts, loads / kPorts, 2 * kLatency}) +
            0.1 * rows + 2 * vectors);
  };
  search(findRowAxis([&](unsigned other) { return product.isRowAxis(other); }),
         price);
}

/// The short fold axis whose taps are one step along `pointAxis` apart, or some
/// steps if `strided`.
std::optional<Var> TileSearch::findTap(unsigned pointAxis, bool strided) {
  for (const Access &access : getAccesses(fold))
    for (auto [index, extent] : llvm::enumerate(fold.getExtents())) {
      std::optional<Expr> step = getStride(access, Var::point(pointAxis));
      std::optional<Expr> tap = getStride(access, Var::fold(index));
      if (step && tap && *step != 0 &&
          extent.getConstant().value_or(INT64_MAX) <= kLongestUnrolledWindow &&
          (*step == *tap || (strided && *step == *tap * 2)))
        return Var::fold(index);
    }
  return std::nullopt;
}

/// Returns the number of taps.
int64_t TileSearch::unroll(std::optional<Var> tap) {
  if (!tap)
    return 1;
  return schedule.getTile(*tap) =
             std::max<int64_t>(estimate(fold.getExtents()[tap->index]), 1);
}

void TileSearch::tileWindow() {
  // Neighbouring windows overlap. With the taps unrolled, each input is loaded
  // once and stays in a register until its last tap.
  std::optional<unsigned> rowAxis = findRowAxis([](unsigned) { return true; });
  int64_t taps = unroll(rowAxis ? findTap(*rowAxis, true) : std::nullopt);

  // A small window does too little for each line that it pulls into the cache,
  // unless two lines of output share them.
  int64_t lines = 1;
  constexpr int64_t kSmallWindow = 9, kLongLine = 28;
  int64_t steps = estimate(product(fold.getExtents()));
  if (taps > 1 && steps <= kSmallWindow && *rowAxis > 0 &&
      box[*rowAxis] >= kLongLine && box[*rowAxis - 1] > 1)
    if (std::optional<Var> tap = findTap(*rowAxis - 1, false)) {
      unroll(tap);
      lines = schedule.tile[*rowAxis - 1] = 2;
    }

  search(rowAxis, [&](int64_t rows, int64_t columns) -> std::optional<double> {
    int64_t vectors = countVectors(columns), points = lines * rows * vectors;
    if (2 * points + vectors + 1 > target.vectorRegisters ||
        (taps == 1 && points > 2 * kPorts * kLatency))
      return std::nullopt;
    double loads = vectors * (double(rows + taps - 1) / taps + 1);
    // Without overlap, whole cache lines in order beat many short streams.
    return steps * (std::max({points / kPorts, loads / kPorts, kLatency}) +
                    0.1 * loads + (taps == 1 ? 0.1 * rows : 0));
  });
}

void TileSearch::tileAcrossFold() {
  constexpr int64_t kAccumulators = kPorts * kLatency;
  std::optional<unsigned> rowAxis = findRowAxis([](unsigned) { return true; });
  // A window has many short runs, whose sums are long chains.
  if (std::optional<Var> tap = rowAxis ? findTap(*rowAxis, true) : std::nullopt;
      tap && tap != axis) {
    constexpr uint64_t kFewestLanes = 4;
    unroll(tap);
    schedule.lanes = std::clamp<uint64_t>(
        llvm::bit_ceil<uint64_t>(estimate(fold.getExtents()[axis.index])),
        kFewestLanes, schedule.lanes);
    return set(rowAxis, std::min(box[*rowAxis], kAccumulators), 1);
  }
  int64_t rows = rowAxis ? std::min<int64_t>(box[*rowAxis], 4) : 1;
  // Each further accumulator is one more vector to combine at the end.
  int64_t vectors =
      estimate(fold.getExtents()[axis.index]) / (4 * schedule.lanes);
  set(rowAxis, rows, std::clamp<int64_t>(vectors, 1, kAccumulators / rows));
}

void TileSearch::tileMap() {
  // A square tile, transposed in registers, reads rows to write columns.
  for (const Access &access : getAccesses(stage)) {
    std::optional<Expr> stride = getStride(access, axis);
    if (access.isStore() || !stride || *stride == 0 || *stride == 1)
      continue;
    if (std::optional<unsigned> rowAxis = findRowAxis([&](unsigned other) {
          return getStride(access, Var::point(other)) == 1 &&
                 box[other] >= schedule.lanes / 2;
        }))
      return set(rowAxis, schedule.lanes, 1);
  }
  // Unless the body is long enough to be its own parallel work.
  constexpr size_t kLongBody = 48;
  bool isLong = stage.getBody()->getOperations().size() > kLongBody;
  set(std::nullopt, 1, isLong ? 1 : target.vectorRegisters / 8);
}

Schedule cpu::chooseRegisterTile(StageOp stage, std::optional<Var> vectorAxis,
                                 const Target &target, bool sumsHalves) {
  Schedule schedule = Schedule::get(stage);
  if (!vectorAxis)
    return schedule;
  schedule.vectorAxis = vectorAxis;
  schedule.lanes = target.getLanes();
  TileSearch search(stage, schedule, target);
  FoldOp fold = getAnchor(stage);
  if (!fold) {
    search.tileMap();
  } else if (vectorAxis->kind == Var::Fold) {
    search.tileAcrossFold();
  } else if (auto product = MatrixProduct::match(stage, vectorAxis)) {
    if (fold.getCrossed())
      search.tileCrossedProduct(*product);
    else
      search.tileProduct(*product, sumsHalves);
  } else {
    search.tileWindow();
  }
  return schedule;
}
