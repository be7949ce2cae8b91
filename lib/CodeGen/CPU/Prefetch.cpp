//===- Prefetch.cpp - Fetching operands behind the arithmetic -------------===//

#include "Prefetch.h"

#include "RegisterTile.h"

#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

static constexpr int64_t kLineBytes = 64;

/// Where consecutive tasks take the rows of one panel, widens the box to all.
static void joinTasksOfPanel(StageOp stage, Schedule &schedule, Exprs &begin,
                             MutableArrayRef<int64_t> box) {
  Var columns = *schedule.vectorAxis;
  auto kernel = cast<KernelOp>(stage->getParentOp());
  if (box[columns.index] > schedule.getTile(columns) ||
      !llvm::hasSingleElement(*kernel.getBody()))
    return;
  for (unsigned task = kernel.getGrid().size();
       task-- > 0 && !begin[columns.index].uses(Var::task(task));)
    for (unsigned axis = columns.index + 1; axis < box.size(); ++axis)
      if (begin[axis].uses(Var::task(task))) {
        begin[axis] = 0;
        box[axis] = estimate(getWholeExtents(stage)[axis]);
      }
}

SmallVector<Prefetch> cpu::planWeightPrefetch(StageOp stage) {
  Schedule schedule = Schedule::get(stage);
  auto matrices = MatrixProduct::match(stage, schedule.vectorAxis);
  if (!matrices || !matrices->panel.buffer.getDefiningOp<ConstantOp>())
    return {};
  Exprs steps(getAnchor(stage).getExtents());
  Exprs step = Expr::vars(Var::Fold, steps.size());
  Tensor type = matrices->panel.getType();
  int64_t width = type.getLayout().packWidth;
  if (schedule.group > 1) {
    int64_t terms = schedule.onMatrixUnit || schedule.pairsRows
                        ? schedule.foldTile.back()
                        : schedule.group;
    width = estimate(type.getShape().end()[-2]) * terms;
    steps.back() = steps.back().ceilDiv(terms);
    step.back() = step.back().floorDiv(terms);
  } else if (isCrossed(stage)) {
    width *= FoldOp::kCrossedTerms;
    steps.back() = 1;
  }

  // The loops inside the panel's own.
  SmallVector<int64_t> box = estimateBox(stage);
  Exprs begin(stage.getBegin());
  joinTasksOfPanel(stage, schedule, begin, box);
  Expr row, rows = 1;
  int64_t tiles = 1;
  for (unsigned axis = schedule.vectorAxis->index + 1; axis < box.size();
       ++axis) {
    row = row * box[axis] + Var::point(axis) - begin[axis];
    rows *= box[axis];
    tiles *= llvm::divideCeil(box[axis], schedule.tile[axis]);
  }
  // The hardware follows a single pass, and over many the first matters little.
  constexpr int64_t kMostTiles = 40;
  if (width == 1 || tiles == 1 || tiles > kMostTiles)
    return {};

  // Where the rows are a guess, the first tile may be the only long one.
  if (!schedule.onMatrixUnit && !product(getWholeExtents(stage)).isConstant()) {
    row = 0;
    tiles = 1;
  }
  Expr panelSize = product(steps) * width;
  Expr panel =
      matrices->panel.getOffset().substitute(Var::Fold, Exprs(steps.size()));
  int64_t stride = llvm::divideCeil(width, tiles);
  Expr offset = panel + panelSize + (row * panelSize).floorDiv(rows) +
                linearize(step, steps) * stride;
  SmallVector<Prefetch> prefetches;
  for (int64_t at = 0; at < stride; at += kLineBytes / type.getElementBytes())
    prefetches.push_back({matrices->panel.buffer, offset + at});
  return prefetches;
}

using Offsets = std::set<Expr, Expr::Less>;

/// Where the cache lines that a tile touches lie from its first element; empty
/// if they are too many to list.
static Offsets getTileLines(const Access &access, const Schedule &schedule) {
  constexpr size_t kMostElements = 256;
  int64_t line = kLineBytes / access.getType().getElementBytes();
  Offsets offsets = {0};
  auto repeat = [&](Var var, const Expr &count) {
    std::optional<Expr> stride = getStride(access, var);
    if (stride == 0)
      return;
    Offsets all;
    int64_t step = stride == 1 && schedule.vectorAxis == var ? line : 1;
    if (stride && estimate(count) / step * offsets.size() <= kMostElements)
      for (int64_t at = 0; at < estimate(count); at += step)
        for (const Expr &offset : offsets)
          all.insert(offset + *stride * at);
    offsets = std::move(all);
  };
  if (FoldOp fold = access.getFold())
    for (auto [axis, extent] : llvm::enumerate(fold.getExtents()))
      repeat(Var::fold(axis), extent);
  constexpr size_t kMostPoints = 32;
  Offsets taps = std::exchange(offsets, {0}), lines;
  for (auto [axis, size] : llvm::enumerate(schedule.tile))
    repeat(Var::point(axis), size);
  if (offsets.size() <= kMostPoints)
    for (const Expr &tap : taps)
      for (const Expr &point : offsets) {
        Expr offset = tap + point;
        lines.insert(offset - llvm::mod(offset.getConstantTerm(), line));
      }
  return lines;
}

SmallVector<Prefetch> cpu::planWindowPrefetch(StageOp stage,
                                              const Target &target) {
  Schedule schedule = Schedule::get(stage);
  FoldOp fold = getAnchor(stage);
  SmallVector<unsigned> lineAxes;
  for (unsigned axis = 0; axis < stage.getRank(); ++axis)
    if (schedule.vectorAxis != Var::point(axis))
      lineAxes.push_back(axis);
  if (!fold || fold.getExtents().size() < 2 || lineAxes.size() < 2)
    return {};
  Var down = Var::point(lineAxes.end()[-2]);

  SmallVector<Prefetch> prefetches;
  for (const Access &access : getAccesses(stage)) {
    std::optional<Expr> stride = getStride(access, down);
    if (access.isLocal() || !access.lookups.empty() ||
        stride.value_or(0) == 0 ||
        estimate(access.getType().getStorageBytes()) < target.level2Bytes / 2)
      continue;
    Offsets lines = getTileLines(access, schedule);
    Expr first = access.getOffset().substitute(Var::Fold,
                                               Exprs(fold.getExtents().size()));
    int64_t line = kLineBytes / access.getType().getElementBytes();
    for (const Expr &offset : lines) {
      Expr below = offset + *stride * schedule.getTile(down);
      if (!lines.contains(below - llvm::mod(below.getConstantTerm(), line)))
        prefetches.push_back({access.buffer, first + below});
    }
  }
  // More would take the load ports from the arithmetic.
  constexpr size_t kMostLines = 64;
  if (prefetches.size() > kMostLines)
    return {};
  return prefetches;
}
