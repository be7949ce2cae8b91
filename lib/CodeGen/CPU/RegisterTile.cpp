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
#include "MatrixUnit.h"

#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

/// What all current cores have in common: two multiply-adds and two vector
/// loads a cycle, and four cycles from one multiply-add to the next.
static constexpr double kPorts = 2;
static constexpr double kLatency = 4;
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

std::optional<Var> cpu::getVectorAxis(StageOp stage, const Target &target) {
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

/// The instructions that one accumulator takes to get through the fold.
static int64_t countSteps(FoldOp fold, int64_t group = 1) {
  Exprs extents(fold.getExtents());
  if (!extents.empty())
    extents.back() = extents.back().ceilDiv(group);
  return estimate(product(extents));
}

double cpu::estimateCyclesPerPoint(StageOp stage, const Target &target) {
  double ops = countOps(*stage.getBody());
  FoldOp fold = getAnchor(stage);
  if (std::optional<Contraction> factors = Contraction::match(fold)) {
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

namespace {
class TileSearch {
public:
  TileSearch(StageOp stage, Schedule &schedule, const Target &target)
      : stage(stage), fold(getAnchor(stage)), schedule(schedule),
        target(target), box(estimateBox(stage)), axis(*schedule.vectorAxis) {}

  void tileProduct(const MatrixProduct &product);
  void tileWindow();
  void tileAcrossFold();
  void tileMap();

private:
  std::optional<unsigned> findRowAxis(function_ref<bool(unsigned)> suits) const;
  std::optional<Var> findTap(unsigned pointAxis, bool strided);
  void set(std::optional<unsigned> rowAxis, int64_t rows, int64_t vectors);
  /// Takes the cheapest shape, of rows and columns, for which `price` has a
  /// value, if that beats those of earlier searches. Returns whether it does.
  bool search(std::optional<unsigned> rowAxis,
              function_ref<std::optional<double>(int64_t, int64_t)> price);
  LogicalResult tileOnMatrixUnit(const MatrixProduct &product, unsigned rowAxis,
                                 unsigned group);
  int64_t countVectors(int64_t columns) const {
    return llvm::divideCeil(columns, schedule.lanes);
  }

  StageOp stage;
  FoldOp fold;
  Schedule &schedule;
  const Target &target;
  SmallVector<int64_t> box;
  Var axis;
  double lowest = INFINITY;
};
} // namespace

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

LogicalResult TileSearch::tileOnMatrixUnit(const MatrixProduct &product,
                                           unsigned rowAxis, unsigned group) {
  constexpr int64_t kFewestRows = 4, kFewestGroups = 3;
  std::optional<Expr> pitch = getStride(product.rows, Var::point(rowAxis));
  if (!fold.getConditions().empty() || !pitch || !isAffine(*pitch) ||
      pitch->uses(Var::Point) || pitch->uses(Var::Fold) ||
      box[rowAxis] < kFewestRows ||
      estimate(fold.getExtents().back()) <= (kFewestGroups - 1) * group ||
      !stage.getBegin()[axis.index].divideExactly(MatrixUnit::kBlock))
    return failure();
  schedule.onMatrixUnit = true;
  schedule.group = group;
  schedule.foldTile.back() =
      MatrixUnit::chooseDepth(fold.getExtents().back(), group);
  schedule.getTile(axis) =
      box[axis.index] > schedule.lanes ? MatrixUnit::kBlock : schedule.lanes;
  schedule.tile[rowAxis] = MatrixUnit::kBlock;
  // Short lines of an image go one to a tile, or more if they lie close.
  constexpr int64_t kTileRows = MatrixUnit::kBlock / 2;
  int64_t length = getExtents(stage)[rowAxis].getConstant().value_or(INT64_MAX);
  if (length <= kTileRows && rowAxis > 0 && Var::point(rowAxis - 1) != axis &&
      product.isRowAxis(rowAxis - 1)) {
    int64_t apart = MatrixUnit::getLinePitch(product, rowAxis), lines = 1;
    if (apart >= length &&
        cast<KernelOp>(stage->getParentOp()).getGrid().empty())
      lines = std::min((kTileRows - length) / apart + 1,
                       stage.getEnd()[rowAxis - 1].getConstant().value_or(1));
    schedule.tile[rowAxis - 1] =
        2 * std::clamp<int64_t>(lines, 1, kTileRows / 2);
  }
  return success();
}

void TileSearch::tileProduct(const MatrixProduct &product) {
  std::optional<unsigned> rowAxis =
      findRowAxis([&](unsigned other) { return product.isRowAxis(other); });
  // Rows at an unknown distance each need an address register, and rows a page
  // apart compete for the ways of one cache set.
  constexpr int64_t kPageBytes = 4096, kWays = 8, kMostRows = 14;
  int64_t maxRows = kWays;
  if (rowAxis)
    if (std::optional<Expr> stride =
            getStride(product.rows, Var::point(*rowAxis));
        stride && stride->isConstant()) {
      int64_t bytes =
          stride->getConstantTerm() * product.rows.getType().getElementBytes();
      maxRows = std::min(kMostRows, (kWays - 1) * kPageBytes /
                                        std::gcd(bytes, kPageBytes));
    }

  bool isGroupable = canGroup(product, axis, target);
  const DotInstruction *dot =
      isGroupable ? DotInstruction::find(target, product) : nullptr;
  if (dot && rowAxis && dot->getMatrixIntrinsic(target) &&
      succeeded(tileOnMatrixUnit(product, *rowAxis, dot->getGroup())))
    return;
  int64_t spare = (dot ? dot->accumulates : target.hasFusedMultiplyAdd) ? 1 : 2;
  double latency = dot ? dot->latency : kLatency;
  size_t depth = fold.getExtents().size();
  auto tryGroup = [&](unsigned group) {
    int64_t steps = countSteps(fold, group), sums = dot ? 1 : group;
    // Where a multiply-add can take one lane of a register, one load of a row
    // serves as many steps as it has lanes, and each row holds a register.
    bool byLane =
        target.triple.isAArch64() && depth > 0 && sums == 1 &&
        estimate(fold.getExtents().back()) >= schedule.lanes * group &&
        getStride(product.rows, Var::fold(depth - 1)) == 1;
    auto price = [&](int64_t rows, int64_t columns) -> std::optional<double> {
      int64_t rest = columns % schedule.lanes;
      int64_t vectors =
          countVectors(sums * (columns - rest +
                               (rest ? llvm::bit_ceil<uint64_t>(rest) : 0)));
      int64_t held = rows > 1 ? vectors : 1;
      if (rows > maxRows || vectors > 4 * kPorts ||
          rows * vectors + held + (byLane ? rows + spare : spare) >
              target.vectorRegisters)
        return std::nullopt;
      // A panel comes from further away than the rows, and no load is quite
      // free.
      double loads = rows + vectors;
      // LLVM has no pattern for `bfdot` by lane, so each row takes a `dup`.
      double ops = rows * (vectors + (byLane && dot &&
                                      dot->rows == DotInstruction::BF16));
      double step = std::max({ops / kPorts, loads / kPorts, latency}) +
                    0.05 * rows + 0.2 * vectors + 0.1;
      constexpr double kJoinCycles = 2;
      return steps * step +
             rows * countVectors(columns) * kJoinCycles * llvm::Log2_64(sums);
    };
    if (!search(rowAxis, price) || depth == 0)
      return;
    schedule.group = group;
    schedule.foldTile.back() = byLane ? schedule.lanes * group : group;
  };
  bool spreads = isGroupable && !dot && fold.getType().isF32() &&
                 product.rows.getType().getScalarType().isF32() &&
                 llvm::hasNItems(*fold.getBody(), 4);
  if (isPaired(product.panel))
    return tryGroup(dot || spreads ? 2 : 1);
  tryGroup(dot ? dot->getGroup() : 1);
  // Columns that leave lanes idle fill them with the sums of further steps.
  if (spreads && box[axis.index] % schedule.lanes)
    for (unsigned group = 2; group <= schedule.lanes / 4; group *= 2)
      tryGroup(group);
}

/// The short fold axis whose taps are one step along `pointAxis` apart, or some
/// steps if `strided`.
std::optional<Var> TileSearch::findTap(unsigned pointAxis, bool strided) {
  constexpr int64_t kLongestUnrolled = 11;
  for (const Access &access : getAccesses(fold))
    for (auto [index, extent] : llvm::enumerate(fold.getExtents())) {
      std::optional<Expr> step = getStride(access, Var::point(pointAxis));
      std::optional<Expr> tap = getStride(access, Var::fold(index));
      if (step && tap && *step != 0 &&
          extent.getConstant().value_or(INT64_MAX) <= kLongestUnrolled &&
          (*step == *tap || (strided && *step == *tap * 2)))
        return Var::fold(index);
    }
  return std::nullopt;
}

void TileSearch::tileWindow() {
  // Neighbouring windows overlap. With the taps unrolled, each input is loaded
  // once and stays in a register until its last tap.
  auto unroll = [&](std::optional<Var> tap) {
    if (!tap)
      return int64_t(1);
    return schedule.getTile(*tap) =
               std::max<int64_t>(estimate(fold.getExtents()[tap->index]), 1);
  };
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
                                 const Target &target) {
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
    search.tileProduct(*product);
    // Such as the three channels of an image.
    constexpr int64_t kLongestUnrolled = 4;
    if (!fold.getExtents().empty() && !schedule.onMatrixUnit)
      if (int64_t steps = fold.getExtents().back().getConstant().value_or(0);
          steps > 0 && steps <= kLongestUnrolled * schedule.group)
        schedule.foldTile.back() = steps;
  } else {
    search.tileWindow();
  }
  return schedule;
}
