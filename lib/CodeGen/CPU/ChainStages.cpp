//===- ChainStages.cpp - Keep tiles in cache from stage to stage ----------===//
//
// A chain saves the trips that its intermediate tensors would make beyond the
// second-level cache, and the barriers between its stages. It pays with the
// halos that neighbouring tasks both compute, and with weights that each task
// reads again. For each stage, and each way to cut it into tasks, the pass
// prices the chains that end there; dynamic programming then picks the cheapest
// division of the whole sequence. Prices are taken on a copy of the model in
// which every symbol has its likely value.
//
//===----------------------------------------------------------------------===//

#include "Grid.h"
#include "Passes.h"

#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/Chain.h"
#include "nnc/Transforms/Symbols.h"

#include "mlir/IR/Threading.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_CHAINSTAGESPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

static constexpr size_t kLongestChain = 16;
static constexpr double kWorstOverlap = 2.1;
/// A chain must leave work for this many threads, if it has that much.
static constexpr int64_t kFewestTasks = 8;
/// Cycles to hand a kernel to the threads and wait, and to start a stage.
static constexpr double kBarrierCycles = 3000, kStageCycles = 60;

namespace {
/// The axes before `axis` go to the tasks point by point. So do the periods of
/// `axis`, each of which is cut into `parts` at multiples of `unit`.
struct Cut {
  unsigned axis;
  Expr period, unit;
  int64_t parts;
};

/// The best way found to run a sequence of stages up to some point.
struct Plan {
  double cycles = INFINITY;
  /// The last kernel's stages, and its grid if they are a chain.
  size_t length = 1;
  std::optional<Cut> cut;
};

/// The running price of one task of a chain, as stages are prepended.
class TaskCost {
public:
  /// `last` is the chain's last stage, with its symbols.
  TaskCost(const Target &target, StageOp last, double tasks)
      : target(target), isDynamic(!product(last.getEnd()).isConstant()),
        tasks(tasks) {}

  void addFirstStage(const Chain &chain);
  double getArithmetic() const { return arithmetic * tasks; }
  double getTotal() const;
  bool overflowsCache() const { return localBytes > target.level2Bytes; }

private:
  double getCyclesPerByte(double workingSet) const;

  const Target &target;
  bool isDynamic;
  double tasks;
  double arithmetic = 0, traffic = 0, localBytes = 0, sharedBytes = 0;
  /// What a later stage of the task brings into the cache anyway.
  DenseSet<Value> loaded;
};
} // namespace

double TaskCost::getCyclesPerByte(double workingSet) const {
  if (workingSet <= target.level1Bytes / 2)
    return 0;
  constexpr double kSecondLevel = 1.0 / 96;
  // Buffers of symbolic size seldom share memory, so they come from further.
  double beyond = isDynamic ? 1.0 / 12 : 1.0 / 24;
  double missed = std::clamp(2 * workingSet / target.level2Bytes - 1, 0.0, 1.0);
  return kSecondLevel + missed * (beyond - kSecondLevel);
}

void TaskCost::addFirstStage(const Chain &chain) {
  const Chain::Member &member = chain.getMembers().back();
  arithmetic += kStageCycles + estimate(member.box.getVolume()) *
                                   estimateCyclesPerPoint(member.stage, target);
  DenseSet<Value> seen;
  for (const Access &access : getAccesses(member.stage)) {
    if (!seen.insert(access.buffer).second)
      continue;
    double whole = estimate(access.getType().getStorageBytes());
    double touched = estimate(chain.getFootprint(member.stage, access.buffer)) *
                     access.getType().getElementBytes();
    if (access.isStore() && chain.isLocal(access.buffer)) {
      localBytes += touched;
      // Its readers were charged for a trip that it does not make.
      traffic -= touched * getCyclesPerByte(2 * whole);
    } else if (!loaded.insert(access.buffer).second) {
      continue;
    } else if (touched * tasks > 2 * whole) {
      sharedBytes += touched;
    } else if (!access.buffer.getDefiningOp<ConstantOp>()) {
      traffic += touched * getCyclesPerByte(2 * whole);
    }
  }
}

double TaskCost::getTotal() const {
  double perByte = getCyclesPerByte(localBytes + sharedBytes);
  // The first read of what all tasks share happens with or without a chain.
  return tasks * (arithmetic + traffic + 2 * localBytes * perByte) +
         (tasks - 1) * sharedBytes * perByte +
         (chooseTaskCount(getArithmetic()) > 1 ? kBarrierCycles : 0);
}

/// The lengths of the rows, images and so on that were merged into `axis`,
/// shortest first.
static Exprs getPeriods(StageOp stage, unsigned axis) {
  Exprs periods;
  for (const Access &access : getAccesses(stage))
    for (const Expr &index : access.indices)
      index.walk([&](const Atom &atom) {
        if (atom.getKind() == Atom::FloorDiv &&
            atom.getLhs() == Var::point(axis) &&
            stage.getEnd()[axis].divideExactly(atom.getRhs()) &&
            !llvm::is_contained(periods, atom.getRhs()))
          periods.push_back(atom.getRhs());
      });
  llvm::sort(periods, [](const Expr &lhs, const Expr &rhs) {
    return estimate(lhs) < estimate(rhs);
  });
  return periods;
}

static SmallVector<Cut> getCuts(StageOp stage, const Target &target) {
  constexpr int64_t kMostTasks = 1024, kRowsPerTile = 6;
  std::optional<Var> vectorAxis = getVectorAxis(stage, target);
  SmallVector<Cut> cuts;
  for (unsigned axis = 0; axis < stage.getRank(); ++axis) {
    // Threads that divided the channels would have to swap all their rows.
    bool isVector = vectorAxis == Var::point(axis);
    if (isVector && (axis > 0 || getAnchor(stage)))
      break;
    // Cut at whole rows of an image, whole vectors or whole register tiles.
    Exprs periods = getPeriods(stage, axis);
    Expr period = stage.getEnd()[axis];
    Expr unit = isVector                      ? 2 * target.getLanes()
                : axis + 2 >= stage.getRank() ? kRowsPerTile
                                              : 1;
    // A task that straddled two images would need the whole of both.
    if (periods.size() > 1 && periods[1].divideExactly(periods[0]))
      period = periods[1];
    if (!periods.empty())
      (estimate(periods[0]) * (kFewestTasks - 1) <= estimate(period) ? unit
                                                                     : period) =
          periods[0];

    int64_t units = estimate(period.ceilDiv(unit));
    int64_t outer = estimate(product(stage.getEnd().take_front(axis + 1))) /
                    std::max<int64_t>(estimate(period), 1);
    for (int64_t parts = period == stage.getEnd()[axis] ? 2 : 1;
         parts < 2 * units; parts *= 2)
      if (outer * parts <= kMostTasks)
        cuts.push_back({axis, period, unit, std::min(parts, units)});
  }
  return cuts;
}

/// The grid of `cut`, and a task's box of `stage`.
static Tasks applyCut(StageOp stage, const Cut &cut) {
  Exprs grid;
  auto addAxis = [&](const Expr &size) {
    if (size == 1)
      return Expr(0);
    grid.push_back(size);
    return Expr(Var::task(grid.size() - 1));
  };
  Box box{Exprs(stage.getBegin()), Exprs(stage.getEnd())};
  for (unsigned axis = 0; axis < cut.axis; ++axis) {
    box.begin[axis] = addAxis(box.end[axis]);
    box.end[axis] = box.begin[axis] + 1;
  }
  Expr origin = addAxis(box.end[cut.axis].floorDiv(cut.period)) * cut.period;
  Division division =
      Division::get(cut.period, cut.unit, cut.parts, Var::task(grid.size()));
  grid.push_back(division.count);
  box.begin[cut.axis] = origin + division.begin;
  box.end[cut.axis] = origin + division.end;
  return {grid, box};
}

/// How many times the tasks together compute each point of `member`.
static double getOverlap(Chain::Member member, double tasks) {
  return estimate(member.box.getVolume()) * tasks /
         estimate(product(member.stage.getEnd()));
}

/// Prices each chain of the likely `stages` that ends with the last, whose
/// original is `last`, under `cut`.
static void priceChains(ArrayRef<StageOp> stages, StageOp last, const Cut &cut,
                        SmallVectorImpl<Plan> &offers, const Target &target) {
  // One task from the middle stands for all.
  auto [grid, box] = applyCut(last, cut);
  Exprs middle;
  for (const Expr &size : grid)
    middle.push_back((estimate(size) - 1) / 2);
  for (Expr &bound : llvm::concat<Expr>(box.begin, box.end))
    bound = estimate(bound.substitute(Var::Task, middle));
  double share = estimate(box.getVolume());
  double tasks = estimate(product(StageOp(stages.back()).getEnd())) / share;
  if (share <= 0)
    return;

  Chain chain(stages.back(), {}, box);
  TaskCost cost(target, last, tasks);
  for (size_t length = 2; length <= std::min(stages.size(), kLongestChain);
       ++length) {
    StageOp producer = stages[stages.size() - length];
    if (failed(chain.prepend(producer)))
      return;
    if (length == 2)
      cost.addFirstStage(Chain(stages.back(), {}, box));
    const Chain::Member &member = chain.getMembers().back();
    constexpr double kRounding = 1.02;
    double overlap = getOverlap(member, tasks);
    if (member.escapes ? overlap > kRounding || overlap < 1 / kRounding ||
                             !product(grid).isConstant()
                       : overlap > kWorstOverlap)
      return;
    cost.addFirstStage(chain);
    if (cost.overflowsCache())
      return;
    int64_t count = estimate(product(grid));
    if (count <
        std::min(kFewestTasks, chooseTaskCount(cost.getArithmetic())) - 1)
      continue;
    // With an odd count, one of two threads waits for half a task.
    double cycles = cost.getTotal() * (1 + 0.5 * (count % 2) / count);
    offers.push_back({cycles, length, cut});
  }
}

static void chainStages(ArrayRef<StageOp> stages, ArrayRef<StageOp> likely,
                        const Target &target) {
  // The kernels that could end at each stage, with their own prices alone.
  std::vector<SmallVector<Plan, 0>> offers(stages.size() + 1);
  auto price = [&](size_t count) {
    // No kernel ends between a crossed product and its row stages.
    if (llvm::any_of(likely.drop_front(count).take_front(kRowStages),
                     isCrossed))
      return;
    StageOp last = likely[count - 1];
    TaskCost alone(target, stages[count - 1], 1);
    alone.addFirstStage(
        Chain(last, {}, {Exprs(last.getBegin()), Exprs(last.getEnd())}));
    // A lone stage gets the better grid, so a chain must win clearly.
    constexpr double kMargin = 0.98;
    size_t own = isCrossed(last) ? std::min(count, 1 + kRowStages) : 1;
    double cycles = alone.getTotal();
    for (StageOp stage : likely.slice(count - own, own - 1))
      cycles += estimate(product(stage.getEnd())) *
                estimateCyclesPerPoint(stage, target);
    offers[count].push_back({kMargin * cycles, own});
    if (count > 1 && !isSerial(last) &&
        chooseTaskCount(kLongestChain * alone.getArithmetic()) > 1)
      for (const Cut &cut : getCuts(stages[count - 1], target))
        priceChains(likely.take_front(count), stages[count - 1], cut,
                    offers[count], target);
  };
  if (stages.empty())
    return;
  parallelFor(stages.front()->getContext(), 1, offers.size(), price);

  SmallVector<Plan> plans(stages.size() + 1);
  plans[0].cycles = 0;
  for (size_t count = 1; count <= stages.size(); ++count)
    for (Plan offer : offers[count]) {
      offer.cycles += plans[count - offer.length].cycles;
      if (offer.cycles < plans[count].cycles)
        plans[count] = offer;
    }

  for (size_t count = stages.size(); count > 0; count -= plans[count].length) {
    if (!plans[count].cut)
      continue;
    auto [grid, box] = applyCut(stages[count - 1], *plans[count].cut);
    Chain chain(stages[count - 1], grid, box);
    if (llvm::all_of(llvm::seq<size_t>(1, plans[count].length), [&](size_t at) {
          // What cannot be proved of symbols makes a box larger than priced.
          return succeeded(chain.prepend(stages[count - 1 - at])) &&
                 getOverlap(chain.getMembers().back(),
                            estimate(product(grid))) <= 2 * kWorstOverlap;
        }))
      (void)chain.materialize();
  }
}

/// The runs of stages with no host op between them.
static SmallVector<SmallVector<StageOp>> getRuns(func::FuncOp model) {
  SmallVector<SmallVector<StageOp>> runs(1);
  model.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto stage = dyn_cast<StageOp>(op))
      runs.back().push_back(stage);
    else if (!isa<AllocOp, ConstantOp>(op))
      runs.emplace_back();
    return isa<StageOp, KernelOp>(op) ? WalkResult::skip()
                                      : WalkResult::advance();
  });
  return runs;
}

namespace {
struct ChainStagesPass
    : OnTarget<ChainStagesPass, cpu::impl::ChainStagesPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    OwningOpRef<func::FuncOp> likely = getOperation().clone();
    replaceAllExprs(*likely, estimateSymbols);
    for (auto [run, likelyRun] :
         llvm::zip_equal(getRuns(getOperation()), getRuns(*likely)))
      chainStages(run, likelyRun, target);
  }
};
} // namespace
