//===- Grid.cpp - Cutting a kernel into tasks -----------------------------===//
//
// Each thread takes a contiguous share of the tasks, so the grid's first axis
// is the one that threads divide. That is the outermost axis of the result,
// which leaves a thread the rows that it made in the layer before, unless the
// rows are very few: then each thread reads only its own panels of weights.
//
//===----------------------------------------------------------------------===//

#include "Grid.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

/// In cycles. Handing a task to another thread costs about a quarter of this.
static constexpr double kShortestTask = 6000;

/// A symbolic extent is cut into tasks of a fixed size, which is planned as if
/// every symbol, a batch too, were large.
static int64_t estimateLarge(const Expr &extent) {
  constexpr int64_t kLargeExtent = 128;
  return extent.evaluate([&](const Atom &atom) -> int64_t {
    return atom.getKind() == Atom::Symbol
               ? std::max(estimate(atom), kLargeExtent)
               : 0;
  });
}

static SmallVector<int64_t> estimateLargeBox(StageOp stage) {
  return llvm::map_to_vector(stage.getEnd(), [](const Expr &extent) {
    return std::max<int64_t>(estimateLarge(extent), 1);
  });
}

Division Division::get(const Expr &extent, const Expr &unit, int64_t parts,
                       Var task) {
  Expr units = extent.divideExactly(unit).value_or(extent.ceilDiv(unit));
  auto clip = [&](const Expr &edge) {
    return units * unit == extent ? edge * unit
                                  : Expr::min(extent, edge * unit);
  };
  if (!units.isConstant()) {
    Expr size =
        llvm::divideCeil(std::max<int64_t>(estimateLarge(units), 1), parts);
    Expr end = size * task + size;
    return {units.ceilDiv(size), size * task * unit,
            clip(units * unit == extent ? Expr::min(units, end) : end)};
  }
  // Balanced to within one unit, as is any run of consecutive tasks.
  auto getEdge = [&](const Expr &at) { return (units * at).floorDiv(parts); };
  return {parts, getEdge(task) * unit, clip(getEdge(Expr(task) + 1))};
}

int64_t cpu::chooseTaskCount(double cycles) {
  constexpr double kMostTasks = 64;
  return llvm::bit_floor<uint64_t>(
      std::clamp(cycles / kShortestTask, 1.0, kMostTasks));
}

namespace {
/// How many parts each axis is cut into, in the grid's order.
class GridPlan {
public:
  GridPlan(StageOp stage, const Schedule &schedule)
      : stage(stage), schedule(schedule), box(estimateLargeBox(stage)) {}

  /// Cuts `axes`, outermost first, into about `count` parts; returns how many.
  int64_t divide(ArrayRef<unsigned> axes, int64_t count);
  Tasks getTasks();

private:
  StageOp stage;
  const Schedule &schedule;
  SmallVector<int64_t> box;
  SmallVector<std::pair<unsigned, int64_t>> parts;
};
} // namespace

int64_t GridPlan::divide(ArrayRef<unsigned> axes, int64_t count) {
  int64_t total = 1;
  for (unsigned axis : axes) {
    int64_t units = llvm::divideCeil(box[axis], schedule.tile[axis]);
    int64_t wanted = count / total;
    if (int64_t size = std::min(units, wanted); size > 1) {
      parts.emplace_back(axis, size);
      total *= size;
    }
  }
  return total;
}

Tasks GridPlan::getTasks() {
  Exprs grid, begin(stage.getBegin()), end(stage.getEnd());
  for (auto [axis, count] : parts) {
    Division division = Division::get(end[axis], schedule.tile[axis], count,
                                      Var::task(grid.size()));
    grid.push_back(division.count);
    begin[axis] = division.begin;
    end[axis] = division.end;
  }
  return {grid, {begin, end}};
}

Tasks cpu::chooseTasks(StageOp stage, const Schedule &schedule,
                       const Target &target) {
  SmallVector<int64_t> box = estimateLargeBox(stage);
  double points = 1;
  for (int64_t extent : box)
    points *= extent;
  double cycles = points * estimateCyclesPerPoint(stage, target);
  // A buffer that is read once is limited by the cache it comes from.
  constexpr double kBytesPerCycle = 16;
  // Rows that other threads wrote, or will read, are slower still to move.
  constexpr double kBytesPerCycleBetweenCores = 1.5;
  for (const Access &access : getAccesses(stage)) {
    double elements = estimateLarge(access.getType().getNumElements());
    if (!access.getFold())
      elements = std::min(elements, points);
    cycles = std::max(cycles, elements * access.getType().getElementBytes() /
                                  (access.buffer.getDefiningOp<AllocOp>()
                                       ? kBytesPerCycleBetweenCores
                                       : kBytesPerCycle));
  }
  // Where the size is a guess, so is the count: fix the size of a task instead.
  int64_t tasks = product(stage.getEnd()).isConstant()
                      ? chooseTaskCount(cycles)
                      : std::clamp(cycles / (2 * kShortestTask), 1.0, 1e12);

  GridPlan plan(stage, schedule);
  auto product = MatrixProduct::match(stage, schedule.vectorAxis);
  if (!product) {
    auto axes = llvm::to_vector(llvm::seq(stage.getRank()));
    // A window that goes down an image before it goes across the channels needs
    // several lines, and threads should still keep theirs.
    if (axes.size() >= 3 && getAnchor(stage) &&
        schedule.vectorAxis == Var::point(axes.size() - 3)) {
      constexpr int64_t kFewestLines = 7;
      unsigned channels = axes.end()[-3], lines = axes.end()[-2];
      tasks /= plan.divide(ArrayRef(axes).drop_back(3), tasks);
      tasks /= plan.divide(lines, std::min(tasks, box[lines] / kFewestLines));
      axes = {channels};
    }
    plan.divide(axes, tasks);
    return plan.getTasks();
  }

  SmallVector<unsigned> batch, rows;
  unsigned columns = schedule.vectorAxis->index;
  int64_t rowCount = 1;
  for (unsigned axis = 0; axis < stage.getRank(); ++axis) {
    if (axis == columns)
      continue;
    (product->isRowAxis(axis) ? rows : batch).push_back(axis);
    rowCount *= product->isRowAxis(axis) ? box[axis] : 1;
  }
  ArrayRef<Expr> steps = getAnchor(stage).getExtents();
  int64_t element = product->panel.getType().getElementBytes();
  int64_t weightBytes = box[columns] * estimate(nn::product(steps)) * element;
  bool crossed = isCrossed(stage);
  int64_t inputBytes = rowCount *
                       estimate(nn::product(steps.take_back(crossed ? 2 : 1))) *
                       element;
  int64_t outputBytes = rowCount * box[columns] * element;
  // Every panel passes over a block of rows, which must stay in the cache.
  int64_t blocks = llvm::bit_ceil<uint64_t>(
      llvm::divideCeil(inputBytes, target.level2Bytes / 2));

  // A thread that keeps its rows reads all the weights, which come faster than
  // another thread's rows do, provided that there is arithmetic to hide them.
  constexpr int64_t kWeightsPerRowByte = 16;
  int64_t fewestRows = crossed ? 48 : 24;
  bool weightsStay = weightBytes <= target.level2Bytes / 2;
  if (rowCount >= 2 * fewestRows &&
      weightBytes <= kWeightsPerRowByte * (inputBytes + outputBytes))
    blocks = std::max(
        blocks, std::min(tasks, weightsStay ? int64_t(llvm::bit_floor<uint64_t>(
                                                  rowCount / fewestRows))
                                            : 2));

  // Each matrix of a batch that is not weights has rows of its own.
  bool rowsFirst = product->panel.buffer.getDefiningOp<ConstantOp>();
  if (!rowsFirst)
    tasks /= plan.divide(batch, tasks);
  tasks /= plan.divide(rows, blocks);
  if (rowsFirst)
    tasks /= plan.divide(batch, tasks);
  tasks /= plan.divide(columns, tasks);
  // Consecutive tasks of a crossed product share their scaled rows.
  if (blocks == 1 && !crossed)
    plan.divide(rows, tasks);
  return plan.getTasks();
}
