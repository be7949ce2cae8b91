//===- MatrixSchedule.cpp - Products on cooperative matrices --------------===//
//
// Every way to divide a tile among subgroups is priced in a processor's cycles.
// A workgroup takes a share of its processor's ports, and it waits once for
// memory in each step along the depth. Workgroups that fit side by side wait
// together. So a small product gets small tiles with long steps, their depth
// split among many subgroups, and a large one gets tiles that load least.
//
//===----------------------------------------------------------------------===//

#include "MatrixSchedule.h"

#include "Workgroup.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

static constexpr StringLiteral kMatricesAttr = "nn.matrices";
static constexpr int64_t kHalfBytes = 2;

std::optional<MatrixSchedule> MatrixSchedule::get(StageOp stage) {
  auto fields = stage->getAttrOfType<DictionaryAttr>(kMatricesAttr);
  if (!fields)
    return std::nullopt;
  MatrixSchedule schedule;
  auto read = [&](StringRef name, PerSide<int64_t> &values) {
    llvm::copy(fields.getAs<DenseI64ArrayAttr>(name).asArrayRef(),
               values.begin());
  };
  read("shape", schedule.shape);
  read("subgroups", schedule.subgroups);
  read("fragments", schedule.fragments);
  if (auto direct = fields.getAs<IntegerAttr>("direct"))
    schedule.direct = static_cast<Side>(direct.getInt());
  llvm::copy(fields.getAs<DenseBoolArrayAttr>("turned").asArrayRef(),
             schedule.turned.begin());
  schedule.scratchBytes = fields.getAs<IntegerAttr>("scratch").getInt();
  return schedule;
}

void MatrixSchedule::attachTo(StageOp stage) const {
  Builder builder(stage);
  NamedAttrList fields;
  fields.append("shape", builder.getDenseI64ArrayAttr(shape));
  fields.append("subgroups", builder.getDenseI64ArrayAttr(subgroups));
  fields.append("fragments", builder.getDenseI64ArrayAttr(fragments));
  if (direct != Depth)
    fields.append("direct", builder.getI64IntegerAttr(direct));
  fields.append("turned", builder.getDenseBoolArrayAttr(turned));
  fields.append("scratch", builder.getI64IntegerAttr(scratchBytes));
  stage->setAttr(kMatricesAttr, fields.getDictionary(stage.getContext()));
}

// Each line in workgroup memory has a spare chunk, which spreads a fragment's
// lines over the banks.

int64_t MatrixSchedule::getFactorChunks(Side side) const {
  int64_t length = getTile(side), depth = getTile(Depth);
  if (isDirect(side))
    return 0;
  return length * depth * kHalfBytes / kChunkBytes +
         (turned[side] ? depth : length);
}

int64_t MatrixSchedule::getStepBytes() const {
  return (getFactorChunks(Rows) + getFactorChunks(Columns)) * kChunkBytes;
}

int64_t MatrixSchedule::getStripBytes() const {
  return subgroups[Depth] * subgroups[Rows] * shape[Rows] *
         (getTile(Columns) * kWordBytes + kChunkBytes);
}

namespace {
class CostModel {
public:
  CostModel(const MatrixProblem &problem, const Target &target,
            std::optional<MatrixLimits> limits)
      : problem(problem), target(target), limits(limits) {}

  /// Sizes the schedule's memory, and prices it unless it does not fit.
  std::optional<double> evaluate(MatrixSchedule &schedule) const;

private:
  int64_t countRegisters(const MatrixSchedule &schedule) const;
  double getCycles(const MatrixSchedule &schedule, int64_t registers) const;
  int64_t countTiles(const MatrixSchedule &schedule, Side side) const {
    return llvm::divideCeil(problem.sizes[side], schedule.getTile(side));
  }
  int64_t countInvocations(const MatrixSchedule &schedule) const {
    return llvm::product_of(schedule.subgroups) * target.matrix->subgroupSize;
  }

  /// Those that an invocation fetches of a factor in one step.
  int64_t countChunks(const MatrixSchedule &schedule, Side side) const {
    int64_t bytes =
        schedule.getTile(side) * schedule.getTile(Depth) * kHalfBytes;
    return schedule.isDirect(side)
               ? 0
               : llvm::divideCeil(bytes,
                                  countInvocations(schedule) * kChunkBytes);
  }

  const MatrixProblem &problem;
  const Target &target;
  std::optional<MatrixLimits> limits;
};
} // namespace

// One processor of a recent desktop GPU. The costs are a least-squares fit to
// the times of about a thousand schedules on an H100.
static constexpr int64_t kRegisterFile = 1 << 16, kMostRegisters = 224;
static constexpr int64_t kResidentInvocations = 2048;
static constexpr int64_t kResidentBytes = 200 << 10;

int64_t CostModel::countRegisters(const MatrixSchedule &schedule) const {
  constexpr int64_t kAddresses = 40, kPerChunk = 6;
  const auto &[shape, fragments] = std::tie(schedule.shape, schedule.fragments);
  int64_t sumBytes = fragments[Rows] * shape[Rows] * fragments[Columns] *
                     shape[Columns] * kWordBytes;
  int64_t registers = kAddresses, factorBytes = 0;
  for (Side side : {Rows, Columns}) {
    int64_t bytes = fragments[side] * shape[side] * shape[Depth] * kHalfBytes;
    // The next step's fragments arrive while this one's are in use.
    int64_t steps = std::min<int64_t>(countTiles(schedule, Depth), 2);
    factorBytes +=
        schedule.isDirect(side) ? bytes * fragments[Depth] * steps : bytes;
    registers += kPerChunk * countChunks(schedule, side);
  }
  return registers +
         (sumBytes + factorBytes) / kWordBytes / target.matrix->subgroupSize;
}

double CostModel::getCycles(const MatrixSchedule &schedule,
                            int64_t registers) const {
  // What a processor does in a cycle, and the cycles that it waits.
  constexpr double kCacheBytes = 29, kScratchBytes = 128;
  constexpr double kMultiplyAdds = 940, kInstructions = 128;
  constexpr double kStepLatency = 300, kFinalLatency = 460;
  // A subgroup issues this much more slowly, and new code arrives this slowly.
  constexpr double kSubgroupSlowdown = 5.5, kCyclesPerInstruction = 1.5;
  constexpr double kOpsPerResult = 22, kOpsToStart = 44, kOpsPerFragment = 2;

  double invocations = countInvocations(schedule);
  double steps = countTiles(schedule, Depth);
  double depth = steps * schedule.getTile(Depth);
  double points = schedule.getTile(Rows) * schedule.getTile(Columns);

  double loaded = 0, stepOps = 0;
  double moved = 2 * points * kWordBytes * schedule.subgroups[Depth];
  for (Side side : {Rows, Columns}) {
    double bytes = schedule.getTile(side) * depth * kHalfBytes;
    double readers = schedule.subgroups[Columns - side];
    loaded += bytes;
    moved += bytes * (schedule.isDirect(side) ? 3.5 * readers : 2 + readers);
    stepOps +=
        countChunks(schedule, side) * problem.chunkOps[side] +
        kOpsPerFragment * schedule.fragments[side] * schedule.fragments[Depth];
  }
  double otherOps =
      points / invocations * (kOpsPerResult + problem.epilogueOps) +
      kOpsToStart;
  double issuing = invocations * (steps * stepOps + otherOps) / kInstructions;
  double multiplying = points * depth / kMultiplyAdds;
  double busy = issuing + std::max({loaded / kCacheBytes, moved / kScratchBytes,
                                    multiplying});
  double waiting = steps * kStepLatency + kFinalLatency +
                   (multiplying + issuing) * kSubgroupSlowdown /
                       llvm::product_of(schedule.subgroups);
  double fetching =
      kCyclesPerInstruction * (std::min(steps, 2.0) * stepOps + otherOps);

  // Each workgroup along the columns repeats the stages before the product.
  if (limits && !limits->allColumns) {
    constexpr double kOpsPerElement = 24, kChainLatency = 2000;
    busy += schedule.getTile(Rows) * depth * kOpsPerElement / kInstructions;
    waiting += kChainLatency;
  }

  int64_t tasks = problem.batch * countTiles(schedule, Rows);
  double repeats = countTiles(schedule, Columns);
  if (!limits || !limits->allColumns)
    tasks *= std::exchange(repeats, 1);
  int64_t each = llvm::divideCeil(tasks, target.processors);
  int64_t resident = std::max<int64_t>(
      1, std::min({kRegisterFile / (registers * countInvocations(schedule)),
                   kResidentInvocations / countInvocations(schedule),
                   kResidentBytes / schedule.scratchBytes}));
  // The barriers of a very large workgroup stall too much of a busy processor.
  constexpr int64_t kLargestRepeated = 256;
  if (each > 1 && invocations > kLargestRepeated)
    return INFINITY;
  return fetching +
         repeats * std::hypot(each * busy,
                              llvm::divideCeil(each, resident) * waiting);
}

std::optional<double> CostModel::evaluate(MatrixSchedule &schedule) const {
  int64_t invocations = countInvocations(schedule);
  if (invocations > target.invocations ||
      (limits && (schedule.getTile(Rows) != limits->rows ||
                  llvm::product_of(schedule.subgroups) != limits->subgroups)))
    return std::nullopt;
  int64_t available = limits ? limits->scratchBytes : target.workgroupBytes;
  bool isOneStep = problem.knowsDepth && countTiles(schedule, Depth) == 1;
  int64_t factors = schedule.getStepBytes() * (isOneStep ? 1 : 2);
  // The sums leave in one go if they fit, else a strip at a time.
  int64_t sums = schedule.getStripBytes() * schedule.fragments[Rows];
  if (sums > available)
    sums = schedule.getStripBytes();
  schedule.scratchBytes = std::max(factors, sums);
  int64_t registers = countRegisters(schedule);
  if (schedule.scratchBytes > available ||
      registers > std::min(kMostRegisters, kRegisterFile / invocations))
    return std::nullopt;
  return getCycles(schedule, registers);
}

std::optional<MatrixSchedule>
vulkan::chooseMatrixSchedule(const MatrixProblem &problem, const Target &target,
                             std::optional<MatrixLimits> limits) {
  CostModel model(problem, target, limits);
  std::optional<MatrixSchedule> best;
  double lowest = INFINITY;
  auto consider = [&](MatrixSchedule schedule) {
    std::optional<double> cost = model.evaluate(schedule);
    if (cost && *cost < lowest) {
      lowest = *cost;
      best = schedule;
    }
  };

  // Subgroups and fragments along the rows, or along the columns.
  constexpr std::pair<int64_t, int64_t> kDivisions[] = {
      {1, 1}, {1, 2}, {1, 4}, {2, 1}, {2, 2}, {2, 4},
      {4, 1}, {4, 2}, {4, 4}, {8, 1}, {8, 2}};
  MatrixSchedule schedule{
      {target.matrix->rows, target.matrix->columns, target.matrix->depth}};
  schedule.turned = problem.turned;
  for (auto [down, tall] : kDivisions)
    for (auto [across, wide] : kDivisions)
      for (int64_t deep : {1, 2, 3, 4, 6, 8, 12, 16})
        for (int64_t run : {1, 2, 3, 4, 6, 8}) {
          schedule.subgroups = {down, across, deep};
          schedule.fragments = {tall, wide, run};
          schedule.direct = Depth;
          consider(schedule);
          schedule.direct = problem.constant;
          // Any more fragments in flight, and drivers spill them.
          constexpr int64_t kMostDirect = 8;
          if (problem.constant != Depth &&
              run * schedule.fragments[problem.constant] <= kMostDirect)
            consider(schedule);
        }
  return best;
}
