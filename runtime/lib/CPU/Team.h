//===- Team.h - Share kernels' tasks among threads --------------*- C++ -*-===//

#ifndef NNC_RUNTIME_CPU_TEAM_H
#define NNC_RUNTIME_CPU_TEAM_H

#include "Support.h"
#include "nnc/model.h"

#include <atomic>

namespace nnc::runtime {

/// One thread leads a run and launches kernels; any others may help.
class Team {
public:
  static constexpr uint32_t maxSize = 1024;

  ~Team() { deallocate(locals); }

  /// `bases` has the address of each block, and outlives the team.
  nnc_status initialize(uint32_t size, const nnc_variant &variant,
                        char *const *bases);
  uint32_t getSize() const { return uint32_t(members.size()); }

  /// Starts a run whose launches are shared: helpers stay until `dismiss`.
  void assemble() { setAssembled(true); }
  void dismiss() { setAssembled(false); }
  /// Says which member the thread that calls `launch` is.
  void setLeader(uint32_t member) { lead.member = member; }
  /// Works as `member` while a run lasts. It is safe to come late or never.
  void help(uint32_t member);

  /// Gives each member at least `bytes` of scratch memory.
  nnc_status reserveLocals(uint64_t bytes) {
    return bytes < localBytes ? NNC_OK : growLocals(bytes);
  }

  /// Runs all tasks of a launch, of which there are some, and returns a fault.
  int32_t launch(const nnc_launch &launch, const int64_t *registers) {
    int64_t tasks = registers[launch.tasks];
    if (tasks > 1 && lead.isAssembled)
      return launchInParallel(launch, registers);
    return runTasks(lead.member, launch, registers, 0, tasks, false);
  }

private:
  struct Member {
    /// A launch's number, and the units of this member's share that are left.
    alignas(cacheLine) std::atomic<uint64_t> claims = 0;
    Array<void *> buffers;
    Array<int64_t> symbols;
    /// The units that it has ever finished as a helper, stolen ones included.
    alignas(cacheLine) std::atomic<uint64_t> finished = 0;
  };

  void setAssembled(bool value) {
    lead.isAssembled = value;
    notice.isAssembled.store(value, std::memory_order_relaxed);
  }
  nnc_status growLocals(uint64_t bytes);
  int32_t launchInParallel(const nnc_launch &launch, const int64_t *registers);
  uint32_t emptyShare(uint32_t member, uint32_t owner, uint64_t ticket);
  uint32_t steal(uint32_t member, uint32_t victims, uint64_t ticket);

  int32_t runTasks(uint32_t member, const nnc_launch &launch,
                   const int64_t *registers, int64_t begin, int64_t end,
                   bool resumed) {
    void **buffers = members[member].buffers.data();
    for (uint32_t i = 0; i < launch.operand_count; ++i)
      buffers[i] = bases[launch.operands[i].block] +
                   registers[launch.operands[i].offset];
    int64_t *symbols = members[member].symbols.data();
    for (uint32_t i = 0; i < launch.symbol_count; ++i)
      symbols[i] = registers[launch.symbols[i]];
    return kernels[launch.kernel].function(
        buffers, symbols, begin, end, locals + member * localBytes, resumed);
  }

  // Seldom written, so every member has these in its cache.
  Array<Member> members;
  const nnc_kernel *kernels = nullptr;
  char *const *bases = nullptr;
  char *locals = nullptr;
  uint64_t localBytes = 0;
  std::atomic<int32_t> fault = NNC_FAULT_NONE;

  /// The one line that the leader writes for its helpers.
  struct alignas(cacheLine) {
    /// The latest launch's number, and its count of units.
    std::atomic<uint64_t> ticket = 0;
    std::atomic<bool> isAssembled = false;
    /// Read only under a claim.
    const nnc_launch *launch = nullptr;
    const int64_t *registers = nullptr;
  } notice;

  /// The leader's alone.
  struct alignas(cacheLine) {
    uint32_t member = 0;
    bool isAssembled = false;
    /// Whether the helpers did any of the last launch.
    bool wasHelped = true;
    uint64_t launches = 0;
    /// The units that helpers have ever finished, when no launch is under way.
    uint64_t delegated = 0;
  } lead;
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_CPU_TEAM_H
