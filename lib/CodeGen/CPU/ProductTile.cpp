//===- ProductTile.cpp - Register tiles of matrix products ----------------===//

#include "Dot.h"
#include "MatrixUnit.h"
#include "TileSearch.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/VectorAxis.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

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
  int64_t length = getExtents(stage)[rowAxis].getConstant().value_or(INT64_MAX);
  if (length <= MatrixUnit::kTileRows && rowAxis > 0 &&
      Var::point(rowAxis - 1) != axis && product.isRowAxis(rowAxis - 1)) {
    int64_t apart = MatrixUnit::getLinePitch(product, rowAxis), lines = 1;
    if (apart >= length &&
        cast<KernelOp>(stage->getParentOp()).getGrid().empty())
      lines = std::min((MatrixUnit::kTileRows - length) / apart + 1,
                       stage.getEnd()[rowAxis - 1].getConstant().value_or(1));
    schedule.tile[rowAxis - 1] =
        2 * std::clamp<int64_t>(lines, 1, MatrixUnit::kTileRows / 2);
  }
  return success();
}

/// Rows at an unknown distance each need an address register, and rows a page
/// apart compete for the ways of one cache set.
static int64_t getMostRows(const Access &rows,
                           std::optional<unsigned> rowAxis) {
  constexpr int64_t kPageBytes = 4096, kWays = 8, kMostRows = 14;
  std::optional<Expr> stride =
      rowAxis ? getStride(rows, Var::point(*rowAxis)) : std::nullopt;
  if (!stride || !stride->isConstant())
    return kWays;
  int64_t bytes = stride->getConstantTerm() * rows.getType().getElementBytes();
  return std::min(kMostRows,
                  (kWays - 1) * kPageBytes / std::gcd(bytes, kPageBytes));
}

/// The cycles of one step, given its arithmetic and its loads of each factor.
static double priceStep(double ops, double rowLoads, double panelLoads,
                        double latency) {
  // A panel comes from further away than the rows, and no load is quite free.
  return std::max({ops / kPorts, (rowLoads + panelLoads) / kPorts, latency}) +
         0.05 * rowLoads + 0.2 * panelLoads + 0.1;
}

void TileSearch::searchGroups(const MatrixProduct &product,
                              std::optional<unsigned> rowAxis, unsigned group,
                              const DotInstruction *dot) {
  int64_t maxRows = getMostRows(product.rows, rowAxis);
  int64_t spare = (dot ? dot->accumulates : target.hasFusedMultiplyAdd) ? 1 : 2;
  double latency = dot ? dot->latency : kLatency;
  size_t depth = fold.getExtents().size();
  int64_t steps = countSteps(fold, group), sums = dot ? 1 : group;
  // Where a multiply-add can take one lane of a register, one load of a row
  // serves as many steps as it has lanes, and each row holds a register.
  bool byLane =
      dot ? dot->takesLanes(target, fold)
          : target.triple.isAArch64() && depth > 0 && sums == 1 &&
                estimate(fold.getExtents().back()) >= schedule.lanes * group &&
                getStride(product.rows, Var::fold(depth - 1)) == 1;
  // On Arm64, widening a vector of weights takes the multipliers' ports.
  Type stored = product.panel.getType().getElementType();
  int64_t widening = 0;
  if (target.triple.isAArch64() && isHalf(stored) && !dot &&
      !schedule.sumsHalves)
    widening = stored.isF16() ? 2 : 1;
  auto price = [&](int64_t rows, int64_t columns) -> std::optional<double> {
    int64_t rest = columns % schedule.lanes;
    int64_t vectors = countVectors(
        sums * (columns - rest + (rest ? llvm::bit_ceil<uint64_t>(rest) : 0)));
    int64_t held = rows > 1 ? vectors : 1;
    if (rows > maxRows || vectors > 4 * kPorts ||
        rows * vectors + held + (byLane ? rows + spare : spare) >
            target.vectorRegisters)
      return std::nullopt;
    constexpr double kJoinCycles = 2;
    return steps *
               priceStep((rows + widening) * vectors, rows, vectors, latency) +
           rows * countVectors(columns) * kJoinCycles * llvm::Log2_64(sums);
  };
  if (!search(rowAxis, price) || depth == 0)
    return;
  schedule.group = group;
  schedule.foldTile.back() = byLane ? schedule.lanes * group : group;
}

void TileSearch::searchPairs(const MatrixProduct &product, unsigned rowAxis,
                             unsigned group) {
  int64_t maxRows = getMostRows(product.rows, rowAxis),
          steps = countSteps(fold, group);
  auto price = [&](int64_t rows, int64_t columns) -> std::optional<double> {
    // Each row holds a register, and each vector is two of the panel's.
    constexpr int64_t kSpare = 2;
    int64_t pairs = llvm::divideCeil(rows, 2),
            halves = 2 * countVectors(columns);
    if (rows > maxRows ||
        pairs * (halves + 2) + kSpare > target.vectorRegisters)
      return std::nullopt;
    // One shuffle brings the rows of a pair together, and more part the sums.
    return steps * priceStep(pairs * (halves + 1), pairs, halves, kLatency) +
           pairs * halves / kPorts;
  };
  if (!search(rowAxis, price))
    return;
  schedule.group = group;
  schedule.pairsRows = true;
  // The loop is bound by dispatch, so even its counters matter.
  schedule.foldTile.back() = 4 * group;
}

void TileSearch::tileProduct(const MatrixProduct &product, bool sumsHalves) {
  // A register has twice the lanes for such sums.
  if (sumsHalves && fold.getType().isF32() && !fold.getExtents().empty() &&
      product.rows.getType().getElementType().isF16() &&
      product.panel.getType().getElementType().isF16() &&
      box[axis.index] > schedule.lanes) {
    schedule.sumsHalves = true;
    schedule.lanes *= 2;
  }
  std::optional<unsigned> rowAxis =
      findRowAxis([&](unsigned other) { return product.isRowAxis(other); });
  bool isGroupable = canGroup(product, axis, target);
  const DotInstruction *dot =
      isGroupable ? DotInstruction::find(target, product) : nullptr;
  if (dot && rowAxis && dot->getMatrixIntrinsic(target) &&
      succeeded(tileOnMatrixUnit(product, *rowAxis, dot->getGroup())))
    return;

  bool spreads = isGroupable && !dot && fold.getType().isF32() &&
                 product.rows.getType().getScalarType().isF32() &&
                 llvm::hasNItems(*fold.getBody(), 4);
  if (isPaired(product.panel)) {
    searchGroups(product, rowAxis, dot || spreads ? 2 : 1, dot);
  } else {
    searchGroups(product, rowAxis, dot ? dot->getGroup() : 1, dot);
    if (dot && dot->pairIntrinsic && rowAxis && fold.getConditions().empty())
      searchPairs(product, *rowAxis, 2 * dot->getGroup());
    // Columns that leave lanes idle fill them with the sums of further steps.
    if (spreads && box[axis.index] % schedule.lanes)
      for (unsigned group = 2; group <= schedule.lanes / 4; group *= 2)
        searchGroups(product, rowAxis, group, dot);
  }

  // Such as the three channels of an image.
  constexpr int64_t kLongestUnrolled = 4;
  if (!fold.getExtents().empty())
    if (int64_t steps = fold.getExtents().back().getConstant().value_or(0);
        steps > 0 && steps <= kLongestUnrolled * schedule.group)
      schedule.foldTile.back() = steps;
}
