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
  ~Team() { deallocate(locals); }

  nnc_status initialize(uint32_t size, const nnc_variant &variant);
  uint32_t getSize() const { return uint32_t(shares.size()); }

  /// Starts a run: from now on helpers stay until `dismiss`.
  void assemble() { active.store(true, std::memory_order_relaxed); }
  void dismiss() { active.store(false, std::memory_order_relaxed); }
  /// Says which member the thread that calls `launch` is.
  void setLeader(uint32_t member) { leader = member; }
  /// Works as `member` while a run lasts. It is safe to come late or never.
  void help(uint32_t member);

  /// Where the leader puts the arguments of the next launch.
  void **getBuffers() const { return buffers.data(); }
  int64_t *getSymbols() const { return symbols.data(); }

  /// Gives each member at least `bytes` of scratch memory.
  nnc_status reserveLocals(uint64_t bytes) {
    return bytes < localBytes ? NNC_OK : growLocals(bytes);
  }

  /// Runs all tasks of a kernel and returns a fault code.
  int32_t launch(nnc_cpu_kernel kernel, int64_t tasks) {
    if (tasks > 1 && shares.size() > 1)
      return launchInParallel(kernel, tasks);
    return kernel(buffers.data(), symbols.data(), 0, tasks, getLocal(leader));
  }

private:
  struct alignas(cacheLine) Share {
    /// The unclaimed tasks: the first in the low half, the end in the high.
    std::atomic<uint64_t> range = 0;
    /// The tasks that the owner has ever finished, stolen ones included.
    std::atomic<uint64_t> finished = 0;
  };

  nnc_status growLocals(uint64_t bytes);
  int32_t launchInParallel(nnc_cpu_kernel kernel, int64_t tasks);
  bool claimAndRun(uint32_t member, uint32_t owner);
  void work(uint32_t member, uint32_t victims);
  void *getLocal(uint32_t member) const { return locals + member * localBytes; }

  Array<Share> shares;
  Array<void *> buffers;
  Array<int64_t> symbols;
  char *locals = nullptr;
  uint64_t localBytes = 0;
  uint32_t leader = 0;
  std::atomic<bool> active = false;

  /// The launch in progress. Helpers read it only while they hold a claim.
  alignas(cacheLine) nnc_cpu_kernel function = nullptr;
  int64_t firstTask = 0;
  /// The tasks ever shared out.
  uint64_t issued = 0;
  std::atomic<int32_t> fault = NNC_FAULT_NONE;
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_CPU_TEAM_H
