//===- MatrixSchedule.cpp - Products on cooperative matrices --------------===//
//
// Every way to divide a tile among subgroups is priced in a processor's cycles.
// A workgroup takes a share of its processor's ports, and it waits once for
// memory in each step along the depth. Workgroups that fit side by side, which
// registers mostly decide, wait together. So a small product gets small tiles
// with long steps, their depth split among many subgroups, and a large one gets
// tiles that load least.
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
  schedule.areas = fields.getAs<IntegerAttr>("areas").getInt();
  schedule.strips = fields.getAs<IntegerAttr>("strips").getInt();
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
  fields.append("areas", builder.getI64IntegerAttr(areas));
  fields.append("strips", builder.getI64IntegerAttr(strips));
  fields.append("scratch", builder.getI64IntegerAttr(scratchBytes));
  stage->setAttr(kMatricesAttr, fields.getDictionary(stage.getContext()));
}

// Each line in workgroup memory has a spare chunk, which spreads a fragment's
// lines over the banks.

int64_t MatrixSchedule::getLineChunks(Side side) const {
  return getTile(turned[side] ? side : Depth) / kChunkHalves;
}

int64_t MatrixSchedule::getFactorChunks(Side side) const {
  return isDirect(side) ? 0 : getLines(side) * (getLineChunks(side) + 1);
}

int64_t MatrixSchedule::getStepBytes() const {
  return (getFactorChunks(Rows) + getFactorChunks(Columns)) * kChunkBytes;
}

int64_t MatrixSchedule::getResultWidth() const {
  bool areFew = subgroups[Depth] > 1 || strips * fragments[Columns] == 1;
  return areFew ? kChunkFloats : kChunkHalves;
}

int64_t MatrixSchedule::getSumStride() const {
  return getPart(Columns) / kChunkFloats + kChunkHalves / getResultWidth();
}

int64_t MatrixSchedule::getSumBytes() const {
  return llvm::product_of(subgroups) * strips * shape[Rows] * getSumStride() *
         kChunkBytes;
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
  /// One workgroup's, and once for a processor those to fetch the code.
  struct Cycles {
    double issuing, moving, waiting, fetching;
  };

  int64_t countRegisters(const MatrixSchedule &schedule) const;
  int64_t countResident(const MatrixSchedule &schedule,
                        int64_t registers) const;
  Cycles getCycles(const MatrixSchedule &schedule) const;
  std::optional<double> getTime(const MatrixSchedule &schedule,
                                int64_t registers) const;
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

// One processor of a recent desktop GPU. The costs are a fit to the times of
// several thousand schedules on an H100.
static constexpr int64_t kRegisterFile = 1 << 16, kMostRegisters = 208;
static constexpr int64_t kResidentInvocations = 2048, kResidentWorkgroups = 32;
static constexpr int64_t kResidentBytes = 228 << 10, kReservedBytes = 1 << 10;

/// Those that an invocation needs along the depth.
int64_t CostModel::countRegisters(const MatrixSchedule &schedule) const {
  constexpr int64_t kAddresses = 20, kPerChunk = 6, kPerArea = 16;
  int64_t words = schedule.getPart(Rows) * schedule.getPart(Columns);
  int64_t registers = kAddresses + kPerArea * (schedule.areas - 1);
  for (Side side : {Rows, Columns}) {
    // The next step's fragments arrive while this one's are in use.
    if (schedule.isDirect(side))
      words += schedule.getPart(side) * schedule.getPart(Depth) *
               std::min<int64_t>(countTiles(schedule, Depth), 2) * 3 / 8;
    registers += kPerChunk * countChunks(schedule, side);
  }
  return registers + words / target.matrix->subgroupSize;
}

CostModel::Cycles CostModel::getCycles(const MatrixSchedule &schedule) const {
  // What a processor does in a cycle, and the cycles that it waits.
  constexpr double kCacheBytes = 75, kScratchBytes = 128;
  constexpr double kMultiplyAdds = 1600, kInstructions = 128;
  constexpr double kStepLatency = 300, kBarrierLatency = 140;
  constexpr double kPassLatency = 77, kFinalLatency = 1500,
                   kLatencyPerSubgroup = 5.2;
  // The traffic that a byte of each kind stands for.
  constexpr double kStashed = 3.5, kDirect = 0.7, kSpilled = 3.3,
                   kResult = 0.74;
  // A subgroup issues this much more slowly, and new code arrives this slowly.
  constexpr double kSubgroupSlowdown = 7.3, kCyclesPerInstruction = 0.45;
  constexpr double kOpsPerResult = 2.3, kOpsToFindTap = 23;
  constexpr double kOpsPerFragment = 6.5, kOpsPerDirect = 68;

  double invocations = countInvocations(schedule);
  double steps = countTiles(schedule, Depth);
  double depth = steps * schedule.getTile(Depth);
  double points = schedule.getTile(Rows) * schedule.getTile(Columns);

  double loaded = kResult * points * kHalfBytes * (1 + problem.addends);
  double moved = kSpilled * points * kWordBytes * schedule.subgroups[Depth];
  double stepOps = 0;
  for (Side side : {Rows, Columns}) {
    double bytes = schedule.getTile(side) * depth * kHalfBytes;
    double readers = schedule.subgroups[Columns - side];
    bool isDirect = schedule.isDirect(side);
    bool spansTaps = side != problem.constant &&
                     problem.innerDepth % schedule.getTile(Depth) != 0;
    loaded += bytes;
    moved += bytes * (isDirect ? kDirect * readers : kStashed + readers);
    stepOps += countChunks(schedule, side) *
                   (problem.chunkOps[side] + kOpsToFindTap * spansTaps) +
               (isDirect ? kOpsPerDirect : kOpsPerFragment) *
                   schedule.fragments[side] * schedule.fragments[Depth];
  }
  double otherOps =
      points / invocations * (kOpsPerResult + problem.epilogueOps);
  Cycles cycles;
  cycles.issuing = invocations * (steps * stepOps + otherOps) / kInstructions +
                   points * depth / kMultiplyAdds;
  cycles.moving = std::hypot(loaded / kCacheBytes, moved / kScratchBytes);
  cycles.waiting =
      steps * (kStepLatency + kBarrierLatency * (schedule.areas == 1) +
               kLatencyPerSubgroup * llvm::product_of(schedule.subgroups)) +
      kPassLatency * schedule.fragments[Rows] / schedule.strips + kFinalLatency;
  // Each workgroup along the columns repeats the stages before the product.
  if (limits) {
    constexpr double kOpsPerElement = 82, kChainLatency = 860;
    cycles.issuing +=
        schedule.getTile(Rows) * depth * kOpsPerElement / kInstructions;
    cycles.waiting += kChainLatency;
  }
  cycles.waiting +=
      cycles.issuing * kSubgroupSlowdown / llvm::product_of(schedule.subgroups);
  cycles.fetching =
      kCyclesPerInstruction * (std::min(steps, 2.0) * stepOps + otherOps);
  return cycles;
}

int64_t CostModel::countResident(const MatrixSchedule &schedule,
                                 int64_t registers) const {
  constexpr int64_t kRegisterLimit = 255;
  int64_t invocations = countInvocations(schedule);
  return std::clamp<int64_t>(
      std::min(
          {kRegisterFile / std::min(registers, kRegisterLimit) / invocations,
           kResidentInvocations / invocations,
           kResidentBytes / (schedule.scratchBytes + kReservedBytes)}),
      1, kResidentWorkgroups);
}

std::optional<double> CostModel::getTime(const MatrixSchedule &schedule,
                                         int64_t registers) const {
  int64_t each = llvm::divideCeil(problem.batch * countTiles(schedule, Rows) *
                                      countTiles(schedule, Columns),
                                  target.processors);
  // A busy processor needs a second workgroup to fill the first one's waits.
  if (each > 2 && countResident(schedule, registers) == 1)
    return std::nullopt;
  registers += problem.addends * schedule.getPart(Columns) / 2 *
               schedule.strips / schedule.subgroups[Depth];

  // A driver may take more registers than it needs.
  constexpr int64_t kSchedulers = 4;
  Cycles cycles = getCycles(schedule);
  double time = cycles.fetching;
  for (int64_t taken : {registers, registers * 5 / 4}) {
    int64_t resident = countResident(schedule, taken);
    int64_t subgroups =
        llvm::product_of(schedule.subgroups) * std::min(each, resident);
    double issuing =
        cycles.issuing * llvm::alignTo(subgroups, kSchedulers) / subgroups;
    time += std::hypot(each * issuing, each * cycles.moving,
                       llvm::divideCeil(each, resident) * cycles.waiting) /
            2;
  }
  return time;
}

std::optional<double> CostModel::evaluate(MatrixSchedule &schedule) const {
  int64_t invocations = countInvocations(schedule);
  if (invocations > target.invocations ||
      (limits && (schedule.getTile(Rows) != limits->rows ||
                  llvm::product_of(schedule.subgroups) != limits->subgroups)))
    return std::nullopt;
  int64_t available = limits ? limits->scratchBytes : target.workgroupBytes;
  int64_t factors = schedule.getStepBytes() * schedule.areas;
  // Subgroups that share sums wait for each other, so best only once.
  schedule.strips = schedule.fragments[Rows];
  if (schedule.getSumBytes() > (schedule.subgroups[Depth] > 1 ? available : 0))
    schedule.strips = 1;
  schedule.scratchBytes = std::max(factors, schedule.getSumBytes());
  int64_t registers = countRegisters(schedule);
  if (schedule.scratchBytes > available ||
      registers > std::min(kMostRegisters, kRegisterFile / invocations))
    return std::nullopt;
  return getTime(schedule, registers);
}

std::optional<MatrixSchedule>
vulkan::chooseMatrixSchedule(const MatrixProblem &problem, const Target &target,
                             std::optional<MatrixLimits> limits) {
  CostModel model(problem, target, limits);
  std::optional<MatrixSchedule> best;
  double lowest = INFINITY;
  auto consider = [&](MatrixSchedule schedule) {
    for (int64_t areas : {2, 1}) {
      schedule.areas = areas;
      std::optional<double> cost = model.evaluate(schedule);
      if (cost && *cost < lowest) {
        lowest = *cost;
        best = schedule;
      }
    }
  };

  // Subgroups and fragments along the rows, or along the columns.
  constexpr std::pair<int64_t, int64_t> kDivisions[] = {
      {1, 1}, {1, 2}, {1, 3}, {1, 4}, {1, 6}, {1, 8}, {2, 1}, {2, 2}, {2, 3},
      {2, 4}, {3, 2}, {3, 4}, {4, 1}, {4, 2}, {4, 3}, {4, 4}, {8, 1}, {8, 2}};
  MatrixSchedule schedule{
      {target.matrix->rows, target.matrix->columns, target.matrix->depth}};
  schedule.turned = problem.turned;
  for (auto [down, tall] : kDivisions)
    for (auto [across, wide] : kDivisions)
      for (int64_t deep : {1, 2, 3, 4, 6, 8, 12, 16})
        for (int64_t run : {1, 2, 3, 4, 6, 8}) {
          if (down * across * deep * target.matrix->subgroupSize >
              target.invocations)
            break;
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
