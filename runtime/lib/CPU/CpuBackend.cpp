//===- CpuBackend.cpp - Run kernels on the host's threads -----------------===//

#include "Backend.h"
#include "CPU/Features.h"
#include "CPU/HelpTrial.h"
#include "CPU/Helpers.h"
#include "CPU/PreparedWeights.h"
#include "System.h"

#include <algorithm>
#include <string.h>

using namespace nnc::runtime;

namespace {

/// The memory that the backend owns for one block.
struct Allocation {
  ~Allocation() { deallocate(data); }

  char *data = nullptr;
  uint64_t capacity = 0;
};

class CpuBackend final : public Backend {
public:
  explicit CpuBackend(const nnc_variant &variant) : variant(variant) {}
  ~CpuBackend() {
    if (helpers)
      destroyHelpers(helpers);
  }

  nnc_status initialize(const nnc_model &model, const nnc_options &options,
                        const void *weights);

  void destroy() override { dispose(this); }
  const nnc_variant &getVariant() const override { return variant; }
  void describe(nnc_session_info &info) const override {
    info.device = "cpu";
    info.threads = team.getSize();
  }

  nnc_status reserve(nnc_block block, uint64_t bytes, bool keep) override;
  bool borrow(nnc_block block, void *data) override {
    // Writing the same address would take the line from the helpers' caches.
    if (bases[block] != data)
      bases[block] = static_cast<char *>(data);
    return true;
  }
  void *map(nnc_block block) override { return bases[block]; }
  nnc_status checkMappable(nnc_block) const override { return NNC_OK; }
  void swap(nnc_block first, nnc_block second) override {
    std::swap(bases[first], bases[second]);
    std::swap(allocations[first].data, allocations[second].data);
    std::swap(allocations[first].capacity, allocations[second].capacity);
  }

  void enter(void (*program)(void *), void *argument, bool isRepeat) override;
  nnc_status launch(const nnc_launch &launch,
                    const int64_t *registers) override;
  nnc_status read(nnc_block block, uint64_t offset, size_t bytes,
                  void *result) override {
    memcpy(result, bases[block] + offset, bytes);
    return NNC_OK;
  }

  nnc_status write(nnc_block block, const void *data, size_t bytes) override {
    if (bytes && data != bases[block])
      memmove(bases[block], data, bytes);
    return NNC_OK;
  }

  // A launch has finished when it returns, and the host sees all memory.
  nnc_status upload(nnc_block, uint64_t) override { return NNC_OK; }
  nnc_status download(nnc_block, uint64_t) override { return NNC_OK; }
  nnc_status submit() override { return NNC_OK; }
  nnc_status wait() override { return NNC_OK; }
  void abandon() override {}

  nnc_status setProfile(nnc_profile_entry *entries) override {
    profile = entries;
    return NNC_OK;
  }

private:
  uint32_t chooseThreadCount(const nnc_options &options) const;
  void enterWithHelp(void (*program)(void *), void *argument);
  nnc_status prepareWeights(const nnc_preparation &preparation);

  const nnc_variant &variant;
  /// Where each block is now.
  Array<char *> bases;
  Array<Allocation> allocations;
  nnc_profile_entry *profile = nullptr;
  PreparedWeights prepared;
  nnc_thread_pool pool = {};
  Helpers *helpers = nullptr;
  HelpTrial trial;
  Team team;
};

} // namespace

uint32_t CpuBackend::chooseThreadCount(const nnc_options &options) const {
  // A register that starts as 1 is that constant.
  auto isSerial = [&](const nnc_launch &launch) {
    return variant.registers[launch.tasks] == 1;
  };
  if (options.threads == 1 ||
      std::all_of(variant.launches, variant.launches + variant.launch_count,
                  isSerial))
    return 1;
  if (options.threads == 0)
    return nnc_default_thread_count();
  return std::min(options.threads,
                  pool.run ? Team::maxSize : countProcessors().threads);
}

nnc_status CpuBackend::initialize(const nnc_model &model,
                                  const nnc_options &options,
                                  const void *weights) {
  NNC_TRY(bases.reset(variant.block_count));
  NNC_TRY(allocations.reset(variant.block_count));
  borrow(getWeightsBlock(model), const_cast<void *>(weights));
  if (options.thread_pool)
    pool = *options.thread_pool;
  NNC_TRY(team.initialize(chooseThreadCount(options), variant, bases.data()));
  if (variant.preparation)
    NNC_TRY(prepareWeights(*variant.preparation));
  if (team.getSize() == 1 || pool.run)
    return NNC_OK;
  helpers = createHelpers(team);
  return helpers ? NNC_OK : failOutOfMemory(team.getSize() * cacheLine);
}

nnc_status CpuBackend::prepareWeights(const nnc_preparation &preparation) {
  NNC_TRY(prepared.acquire(preparation, [&](void *memory) {
    borrow(preparation.block, memory);
    for (uint32_t i = 0; i < preparation.launch_count; ++i)
      NNC_TRY(launch(preparation.launches[i], variant.registers));
    return NNC_OK;
  }));
  borrow(preparation.block, prepared.getData());
  return NNC_OK;
}

nnc_status CpuBackend::reserve(nnc_block block, uint64_t bytes, bool keep) {
  Allocation &allocation = allocations[block];
  if (bytes > allocation.capacity || !allocation.data) {
    // A tensor that grows with every step or run moves only now and then.
    uint64_t capacity = std::max(bytes, allocation.capacity / 2 * 3);
    // The slack lets a kernel load a whole vector at the end of a tensor.
    auto *data = static_cast<char *>(allocate(capacity + cacheLine));
    if (!data)
      return failOutOfMemory(capacity);
    if (keep && allocation.data)
      memcpy(data, allocation.data, allocation.capacity);
    deallocate(allocation.data);
    allocation.data = data;
    allocation.capacity = capacity;
  }
  borrow(block, allocation.data);
  return NNC_OK;
}

void CpuBackend::enter(void (*program)(void *), void *argument, bool isRepeat) {
  if (team.getSize() == 1)
    return program(argument);
  if (!isRepeat)
    trial = {};
  uint64_t start = getNanoseconds();
  if (trial.wantsHelp())
    enterWithHelp(program, argument);
  else
    program(argument);
  trial.record(getNanoseconds() - start);
}

void CpuBackend::enterWithHelp(void (*program)(void *), void *argument) {
  struct Run {
    static void lead(void *self) {
      Run &run = *static_cast<Run *>(self);
      run.program(run.argument);
      run.team.dismiss();
    }

    /// A pool may make its calls one after another, so the first must lead.
    static void join(void *self, uint32_t member) {
      Run &run = *static_cast<Run *>(self);
      if (run.arrivals.fetch_add(1) > 0)
        return run.team.help(member);
      run.team.setLeader(member);
      lead(self);
    }

    Team &team;
    void (*program)(void *);
    void *argument;
    std::atomic<uint32_t> arrivals = 0;
  } run{team, program, argument};

  team.assemble();
  if (helpers)
    runWithHelpers(*helpers, Run::lead, &run);
  else
    pool.run(pool.user_data, Run::join, &run, team.getSize());
}

nnc_status CpuBackend::launch(const nnc_launch &launch,
                              const int64_t *registers) {
  if (registers[launch.tasks] <= 0)
    return NNC_OK;
  NNC_TRY(team.reserveLocals(registers[launch.local_bytes]));
  uint64_t start = profile ? getNanoseconds() : 0;
  int32_t fault = team.launch(launch, registers);
  if (profile)
    profile[&launch - variant.launches].nanoseconds += getNanoseconds() - start;
  return fault ? reportFault(fault, launch) : NNC_OK;
}

static nnc_status createCpuBackend(const nnc_model &model,
                                   const nnc_options &options,
                                   const void *weights, Backend *&result) {
  const nnc_variant *variant = nullptr;
  NNC_TRY(chooseCpuVariant(model, options.variant, variant));
  auto *backend = create<CpuBackend>(*variant);
  if (!backend)
    return failOutOfMemory(sizeof(CpuBackend));
  nnc_status status = backend->initialize(model, options, weights);
  if (status)
    backend->destroy();
  else
    result = backend;
  return status;
}

const nnc_backend *nnc_cpu_backend(void) {
  static constexpr nnc_backend backend = {createCpuBackend};
  return &backend;
}

uint32_t nnc_default_thread_count(void) { return countProcessors().cores; }
