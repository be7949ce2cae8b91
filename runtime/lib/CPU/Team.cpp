//===- Team.cpp - Share kernels' tasks among threads ----------------------===//
//
// The leader cuts a kernel's tasks into one contiguous share per member, always
// in the same order, so that a member keeps its rows in cache from one layer to
// the next. A share is one atomic word, on which its owner spins. The owner
// claims most of it at once from the front; a member that has run out steals
// half of what is left from the back. The launch ends when the count of
// finished tasks is complete, so a member that never turns up costs only its
// help.
//
// A claim needs no launch number. If a delayed compare-and-swap succeeds on a
// later launch with the same range, it is a valid claim on that launch, whose
// description is read afterwards.
//
//===----------------------------------------------------------------------===//

#include "CPU/Team.h"
#include "Arithmetic.h"
#include "System.h"

#include <algorithm>

using namespace nnc::runtime;

/// How many neighbours a helper steals from. Looking at everybody's share would
/// make the traffic between caches quadratic; the leader alone does that.
constexpr uint32_t helperVictims = 3;

static uint64_t packRange(uint64_t begin, uint64_t end) {
  return begin | end << 32;
}

nnc_status Team::initialize(uint32_t size, const nnc_variant &variant) {
  NNC_TRY(buffers.reset(variant.max_operands));
  NNC_TRY(symbols.reset(variant.max_symbols));
  return shares.reset(size);
}

nnc_status Team::growLocals(uint64_t bytes) {
  // The spare line lets a kernel load a whole vector at the end of a tile.
  int64_t stride = int64_t(std::max(bytes, localBytes / 2 * 3) / cacheLine + 2);
  int64_t total;
  void *grown = mulOverflows(stride, cacheLine * getSize(), total)
                    ? nullptr
                    : allocate(total);
  if (!grown)
    return failOutOfMemory(bytes);
  deallocate(locals);
  locals = static_cast<char *>(grown);
  localBytes = stride * cacheLine;
  return NNC_OK;
}

bool Team::claimAndRun(uint32_t member, uint32_t owner) {
  std::atomic<uint64_t> &range = shares[owner].range;
  uint64_t seen = range.load(std::memory_order_relaxed), rest;
  uint32_t begin, end;
  do {
    begin = uint32_t(seen);
    end = uint32_t(seen >> 32);
    uint32_t count = end - begin;
    if (count == 0)
      return false;
    if (member == owner) {
      rest = packRange(end - count / 4, end);
      end -= count / 4;
    } else {
      rest = packRange(begin, begin + count / 2);
      begin += count / 2;
    }
  } while (!range.compare_exchange_weak(seen, rest, std::memory_order_acquire,
                                        std::memory_order_relaxed));

  if (int32_t code = function(buffers.data(), symbols.data(), firstTask + begin,
                              firstTask + end, getLocal(member)))
    fault.store(code, std::memory_order_relaxed);
  std::atomic<uint64_t> &finished = shares[member].finished;
  finished.store(finished.load(std::memory_order_relaxed) + (end - begin),
                 std::memory_order_release);
  return true;
}

/// Empties the member's own share, and then those of its next `victims`.
void Team::work(uint32_t member, uint32_t victims) {
  uint32_t owner = member;
  for (uint32_t visited = 0; visited <= victims; ++visited) {
    while (claimAndRun(member, owner)) {
    }
    owner = owner + 1 == getSize() ? 0 : owner + 1;
  }
}

void Team::help(uint32_t member) {
  Backoff backoff;
  while (active.load(std::memory_order_relaxed)) {
    if (!claimAndRun(member, member)) {
      backoff.pause();
      continue;
    }
    work(member, std::min(helperVictims, getSize() - 1));
    backoff = {};
  }
}

int32_t Team::launchInParallel(nnc_cpu_kernel kernel, int64_t tasks) {
  function = kernel;
  uint32_t size = getSize();
  // More tasks than a share's word can count take several rounds.
  for (int64_t first = 0; first < tasks; first += UINT32_MAX) {
    uint64_t count = std::min<uint64_t>(tasks - first, UINT32_MAX);
    firstTask = first;
    issued += count;
    for (uint64_t member = 0, begin = 0; member < size; ++member) {
      uint64_t end = (count * (member + 1) + size - 1) / size;
      if (end != begin)
        shares[member].range.store(packRange(begin, end),
                                   std::memory_order_release);
      begin = end;
    }

    work(leader, size - 1);
    for (Backoff backoff;; backoff.pause()) {
      uint64_t finished = 0;
      for (const Share &share : shares)
        finished += share.finished.load(std::memory_order_acquire);
      if (finished == issued)
        break;
    }
  }
  int32_t code = fault.load(std::memory_order_relaxed);
  if (code)
    fault.store(NNC_FAULT_NONE, std::memory_order_relaxed);
  return code;
}
