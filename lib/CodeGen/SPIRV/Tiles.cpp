//===- Tiles.cpp - Register tiles and boxes for a GPU ---------------------===//
//
// A large tile loads less for each result, and a small one gives more
// invocations to hide the latency of those loads. So the tile grows, step by
// step, for as long as the invocations would still fill the device. A long fold
// counts as further invocations, since it can be split.
//
// A tile has two axes. Its *columns* lie along the stage's innermost axis or a
// product's output channels, and are moved in chunks. Its *rows* share the
// weights, and the overlap of their windows.
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

#include "Folds.h"
#include "Workgroup.h"

#include "nnc/CodeGen/Common/PackWeights.h"
#include "nnc/CodeGen/Common/Schedule.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

using Sizes = SmallVector<int64_t>;

/// What one processor needs to hide the latency of memory.
static constexpr int64_t kInvocationsPerProcessor = 256;
/// The most points times fold steps, and the most ops, to emit without a loop.
static constexpr int64_t kMaxUnrolled = 256, kMaxTileOps = 2048;

static Sizes estimateAll(ArrayRef<Expr> extents) {
  return llvm::map_to_vector(extents, [](const Expr &extent) {
    return std::max<int64_t>(estimate(extent), 1);
  });
}

static int64_t floorToPowerOf2(int64_t value) {
  return llvm::bit_floor<uint64_t>(std::max<int64_t>(value, 1));
}

/// Up to `slots` of `count` tiles, so that the last box is nearly full too.
static int64_t takeEvenly(int64_t count, int64_t slots) {
  return llvm::divideCeil(count, llvm::divideCeil(count, slots));
}

/// Fills `slots` with tiles from the innermost axis outward, and cuts the
/// stage. Axis `columns` waits for the others once it has `firstColumns`.
static void cutStage(StageOp stage, ArrayRef<int64_t> tile, int64_t slots,
                     std::optional<unsigned> columns = std::nullopt,
                     int64_t firstColumns = 1) {
  Exprs extents = getExtents(stage), box;
  Sizes counts = estimateAll(extents), taken(counts.size(), 1);
  auto take = [&](unsigned axis, int64_t most) {
    int64_t available = slots / (llvm::product_of(taken) / taken[axis]);
    taken[axis] = takeEvenly(llvm::divideCeil(counts[axis], tile[axis]),
                             std::min(most, available));
  };
  if (columns)
    take(*columns, firstColumns);
  for (unsigned axis = counts.size(); axis-- > 0;)
    if (axis != columns)
      take(axis, slots);
  if (columns)
    take(*columns, slots);

  for (auto [extent, count, size] : llvm::zip_equal(extents, taken, tile))
    box.push_back(
        std::min(count * size, extent.getConstant().value_or(kMaxExtent)));
  cutIntoBoxes(stage, box);
}

/// Sizes the workgroup for the stage's box.
static void fitInvocations(StageOp stage) {
  int64_t invocations = 1;
  for (auto [extent, size] :
       llvm::zip_equal(estimateAll(getBox(stage)), Schedule::get(stage).tile))
    invocations *= llvm::divideCeil(extent, size);
  setInvocations(cast<KernelOp>(stage->getParentOp()), invocations);
}

void vulkan::schedulePoints(StageOp stage, const Target &target) {
  cutStage(stage, Sizes(stage.getRank(), 1),
           std::min(target.invocations, kUsualInvocations));
  fitInvocations(stage);
}

namespace {
class Tiler {
public:
  Tiler(StageOp stage, const Target &target, bool hasBox);
  void run();

private:
  void findAxes();
  int64_t countTiles() const;
  /// The consecutive steps that a slice of the fold takes.
  int64_t getRun() const {
    if (foldIsContiguous)
      return chunk;
    return splitAxis + 1 == foldExtents.size() ? schedule.group : 1;
  }
  int64_t getMostSlices() const;
  bool tryGrow(std::optional<unsigned> axis, int64_t size, bool always);
  bool tryLongRun();
  void growTile();
  void unrollFold();
  void packWeights();
  StageOp split(int64_t slices);
  void join(int64_t slices);

  StageOp stage;
  const Target &target;
  bool hasBox;
  mutable FoldOp fold;
  Schedule schedule;
  Sizes extents, foldExtents;
  int64_t invocations, wanted;
  std::optional<unsigned> rows, columns;
  /// Whether rows and columns each share one factor of a product.
  bool isMatrixProduct = false;
  /// Whether the fold walks along memory, so that invocations should too.
  bool foldIsContiguous = false;
  bool isWindow = false;
  /// The elements in a chunk, and in a word, of the narrowest buffer.
  int64_t chunk = 1, word = 1;
  /// Any more, and the stores of adjacent invocations would not be adjacent.
  int64_t storedChunk = 1;
  /// The fold's longest axis.
  unsigned splitAxis = 0;
};
} // namespace

Tiler::Tiler(StageOp stage, const Target &target, bool hasBox)
    : stage(stage), target(target), hasBox(hasBox), fold(getAnchor(stage)),
      schedule(Schedule::get(stage)), extents(estimateAll(getBox(stage))),
      foldExtents(estimateAll(getExtents(stage, Var::Fold))),
      invocations(std::min(target.invocations, kUsualInvocations)),
      wanted(floorToPowerOf2(target.processors) * kInvocationsPerProcessor) {
  if (hasBox)
    wanted = invocations = getInvocations(cast<KernelOp>(stage->getParentOp()));
  constexpr int64_t kWidestTile = 8;
  for (const Access &access : getAccesses(stage)) {
    chunk = std::clamp(getChunkElements(access.getType()), chunk, kWidestTile);
    if (!access.isStore())
      continue;
    word = std::max(word, kWordBytes / access.getType().getElementBytes());
    storedChunk = std::max(storedChunk, getChunkElements(access.getType()));
  }
  for (auto [axis, extent] : llvm::enumerate(foldExtents))
    if (extent >= foldExtents[splitAxis])
      splitAxis = axis;
  findAxes();
  if (isWindow) {
    splitAxis = 0;
    foldIsContiguous = false;
  }
}

void Tiler::findAxes() {
  unsigned rank = stage.getRank();
  if (rank > 0)
    columns = rank - 1;
  if (foldExtents.empty())
    return;
  for (const Access &load : getAccesses(fold)) {
    if (load.buffer.getDefiningOp<ConstantOp>())
      continue;
    foldIsContiguous |= getStride(load, Var::fold(splitAxis)) == 1;
    for (const Expr &index : load.indices)
      isWindow |= index.uses(Var::Point) && index.uses(Var::Fold) &&
                  foldExtents.size() > 1;
  }
  if (isWindow && rank > 1)
    rows = rank - 2;

  std::optional<Contraction> product = Contraction::match(fold);
  if (!product)
    return;
  if (product->lhs.buffer.getDefiningOp<ConstantOp>())
    std::swap(product->lhs, product->rhs);
  std::optional<unsigned> lhsOnly, rhsOnly;
  for (unsigned axis = 0; axis < rank; ++axis) {
    bool inLhs = product->lhs.getOffset().uses(Var::point(axis));
    if (inLhs != product->rhs.getOffset().uses(Var::point(axis)))
      (inLhs ? lhsOnly : rhsOnly) = axis;
  }
  isMatrixProduct = rhsOnly.has_value();
  if (isMatrixProduct) {
    columns = rhsOnly;
    isWindow = false;
  }
  rows = lhsOnly == columns ? std::nullopt : lhsOnly;
}

int64_t Tiler::countTiles() const {
  int64_t count = 1;
  for (auto [extent, size] : llvm::zip_equal(extents, schedule.tile))
    count *= llvm::divideCeil(extent, size);
  return count;
}

int64_t Tiler::getMostSlices() const {
  if (!fold || !canSplit(fold))
    return 1;
  constexpr int64_t kMostLines = 16;
  int64_t bytes = invocations * llvm::product_of(schedule.tile) *
                  fold.getResult().getType().getIntOrFloatBitWidth() / 8;
  if (bytes > target.workgroupBytes / 2 ||
      (isWindow && llvm::product_of(foldExtents) <= kLargestUnsplitWindow))
    return 1;
  if (isWindow)
    return std::min(foldExtents[splitAxis], kMostLines);
  // Each slice does enough to pay for its share in joining them.
  int64_t steps = llvm::product_of(foldExtents);
  int64_t run = getRun();
  int64_t slices = std::min(steps / (isMatrixProduct && rows ? 16 : 4),
                            foldExtents[splitAxis] / run);
  // Neighbouring columns, or the rows and columns of a product, stay together.
  int64_t together = isMatrixProduct || !foldIsContiguous ? 4 : 1;
  if (isMatrixProduct && rows)
    together = 8;
  return floorToPowerOf2(
      std::min(slices, invocations / std::min(together, countTiles())));
}

bool Tiler::tryGrow(std::optional<unsigned> axis, int64_t size, bool always) {
  if (!axis || schedule.tile[*axis] >= std::min(size, extents[*axis]))
    return true;
  size = std::min<int64_t>(size, llvm::bit_ceil<uint64_t>(extents[*axis]));
  int64_t previous = std::exchange(schedule.tile[*axis], size);
  int64_t ops = 0;
  stage.walk([&](Block *block) { ops += countOps(*block); });
  if (ops * llvm::product_of(schedule.tile) <= kMaxTileOps &&
      (always || countTiles() * getMostSlices() >= wanted))
    return true;
  schedule.tile[*axis] = previous;
  return false;
}

/// The points of a wide window share most when they lie in one long run.
bool Tiler::tryLongRun() {
  constexpr int64_t kNarrowestWindow = 5, kLongestRun = 14, kChannels = 4;
  if (!isWindow || !rows || hasBox || foldExtents.back() < kNarrowestWindow ||
      !Contraction::match(fold))
    return false;
  Sizes previous = schedule.tile;
  for (int64_t run : {kLongestRun, kLongestRun / 2}) {
    tryGrow(columns, kChannels, /*always=*/true);
    tryGrow(rows, takeEvenly(extents[*rows], run), /*always=*/true);
    if (schedule.tile[*rows] > 1 && countTiles() >= wanted)
      return true;
    schedule.tile = previous;
  }
  return false;
}

void Tiler::growTile() {
  if (isMatrixProduct) {
    tryGrow(columns, 4, /*always=*/true);
    tryGrow(rows, 2, /*always=*/true);
    (void)(tryGrow(rows, 4, false) && tryGrow(columns, 8, false) &&
           tryGrow(rows, 8, false));
    return;
  }
  if (tryLongRun())
    return;
  tryGrow(columns, word, /*always=*/true);
  if (foldIsContiguous && !isWindow)
    return;
  for (int64_t size = 2; size <= (fold ? chunk : std::min(chunk, storedChunk));
       size *= 2)
    if (!tryGrow(columns, size, false))
      return;
  (void)(tryGrow(rows, 2, false) && tryGrow(rows, 4, false));
}

/// Unrolls from the innermost axis outward, so that many loads are in flight.
void Tiler::unrollFold() {
  constexpr int64_t kLongestUnrolled = 64, kUsualUnrolled = 16;
  int64_t budget =
      std::clamp<int64_t>(kMaxUnrolled / llvm::product_of(schedule.tile), chunk,
                          isWindow ? kLongestUnrolled : kUsualUnrolled);
  if (isWindow)
    budget = std::max(budget, std::min(foldExtents.back(), kUsualUnrolled));
  for (unsigned axis = foldExtents.size(); axis-- > 0;) {
    if (fold.getExtents()[axis].isConstant() && foldExtents[axis] <= budget) {
      schedule.foldTile[axis] = foldExtents[axis];
      budget /= foldExtents[axis];
      continue;
    }
    if (axis + 1 == foldExtents.size())
      schedule.foldTile[axis] = floorToPowerOf2(budget);
    break;
  }
}

/// Makes adjacent invocations read adjacent columns of each constant.
void Tiler::packWeights() {
  if (!columns)
    return;
  int64_t widest = isMatrixProduct ? 32 : 64;
  int64_t width = std::clamp(floorToPowerOf2(extents[*columns]), chunk, widest);
  for (const Access &load : getAccesses(fold))
    packConstant(cast<LoadOp>(load.op), Var::point(*columns), width,
                 schedule.group);
}

/// Schedules the stage once it only joins partial results.
void Tiler::join(int64_t slices) {
  constexpr int64_t kLongestJoin = 16;
  Schedule joining = Schedule::get(stage);
  joining.group = 1;
  llvm::fill(joining.tile, 1);
  // An invocation writes whole words, if the box begins at one.
  if (stage.getRank() && schedule.tile.back() % word == 0)
    joining.tile.back() = std::clamp(
        floorToPowerOf2(2 * llvm::product_of(schedule.tile) / slices), word,
        schedule.tile.back());
  if (slices > kLongestJoin) {
    int64_t fewer = slices / kLongestJoin * 2;
    joining.foldTile = {slices / fewer};
    joining.attachTo(stage);
    splitFold(stage, {0, fewer, 1, 0});
    slices = fewer;
  }
  joining.foldTile = {slices};
  joining.attachTo(stage);
}

/// Returns the stage that now does most of the fold.
StageOp Tiler::split(int64_t slices) {
  int64_t run = getRun();
  int64_t &unrolled = schedule.foldTile[splitAxis];
  unrolled = std::max(floorToPowerOf2(unrolled), run);
  schedule.attachTo(stage);
  bool slicesLast =
      stage.getRank() == 0 || (foldIsContiguous && !isMatrixProduct);
  StageOp partial =
      splitFold(stage, {splitAxis, slices, run, stage.getRank() - !slicesLast});
  join(slices);
  return partial;
}

/// Whether the fold sums products of signed bytes.
static bool multipliesBytes(FoldOp fold) {
  auto isByte = [](const Access &factor) {
    return factor.getFold() && factor.lookups.empty() &&
           factor.getType().getScalarType().isInteger(8) &&
           llvm::all_of(factor.op->getUsers(), llvm::IsaPred<arith::ExtSIOp>);
  };
  std::optional<Contraction> product = Contraction::match(fold);
  return product && fold.getType().isInteger(32) && isByte(product->lhs) &&
         isByte(product->rhs) && fold.getOps<AssertOp>().empty();
}

void Tiler::run() {
  if (target.hasIntegerDots && isMatrixProduct && multipliesBytes(fold) &&
      foldExtents.back() > 1)
    schedule.group = kWordBytes;
  growTile();
  int64_t slices = 1;
  while (slices < getMostSlices() && countTiles() * slices < wanted)
    slices = isWindow ? getMostSlices() : slices * 2;
  if (fold) {
    unrollFold();
    packWeights();
    absorbConditions(fold);
  }

  int64_t slots = invocations / slices;
  if (!hasBox && isMatrixProduct)
    cutStage(stage, schedule.tile, slots, columns,
             floorToPowerOf2(std::sqrt(2.0 * static_cast<double>(slots))));
  else if (!hasBox)
    cutStage(stage, schedule.tile, slots);
  schedule.attachTo(stage);
  StageOp first = slices == 1 ? stage : split(slices);
  if (!hasBox)
    fitInvocations(first);
}

void vulkan::scheduleTiles(StageOp stage, const Target &target) {
  Tiler(stage, target, /*hasBox=*/false).run();
}

void vulkan::scheduleWithinBox(StageOp stage, const Target &target) {
  Tiler(stage, target, /*hasBox=*/true).run();
}
