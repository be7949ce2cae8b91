//===- Team.cpp - Share kernels' tasks among threads ----------------------===//
//
// A launch is cut into units of tasks, and those into one contiguous share per
// member, always in the same order, so that a member keeps its rows in cache
// from one layer to the next. The owner claims most of a share at once from the
// front; a member that has run out steals half of what is left from the back.
// The launch ends when the count of finished units is complete, so a member
// that never turns up costs only its help.
//
// Moving a cache line between cores can take longer than a kernel, so a launch
// that goes well moves just two per helper: the leader's notice, and the
// helper's count. A helper works out its share and its arguments for itself,
// and claims in a line that nobody else looks at until the launch is overdue.
//
// The leader does not reset that line. It holds the number of the launch that
// it was last claimed for: an older number means that the share is whole, and a
// newer one that the reader is late.
//
//===----------------------------------------------------------------------===//

#include "CPU/Team.h"
#include "Arithmetic.h"
#include "System.h"

#include <algorithm>

using namespace nnc::runtime;

/// A ticket and a claim word have the launch's number above these bits.
constexpr unsigned numberShift = 16;
constexpr uint64_t unitsPerShare = 32;
static_assert(unitsPerShare * Team::maxSize < 1 << numberShift);

/// How long a member that has run out waits before it steals: more than word of
/// the others' finishing takes to arrive.
constexpr uint64_t patienceNanoseconds = 1200;

/// How many neighbours a helper steals from. Looking at everybody's share would
/// make the traffic between caches quadratic; the leader alone does that.
constexpr uint32_t helperVictims = 3;

nnc_status Team::initialize(uint32_t size, const nnc_variant &variant,
                            char *const *blockBases) {
  kernels = variant.kernels;
  bases = blockBases;
  NNC_TRY(members.reset(size));
  // The padding keeps other allocations out of a member's last line.
  constexpr size_t padding = cacheLine / sizeof(void *);
  for (Member &member : members) {
    NNC_TRY(member.buffers.reset(variant.max_operands + padding));
    NNC_TRY(member.symbols.reset(variant.max_symbols + padding));
  }
  return NNC_OK;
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

/// Runs what is left of the owner's share, and returns how many units that was.
uint32_t Team::emptyShare(uint32_t member, uint32_t owner, uint64_t ticket) {
  uint64_t number = ticket >> numberShift;
  uint32_t units = uint16_t(ticket), size = getSize();
  uint32_t first = (units * owner + size - 1) / size;
  uint32_t whole = (units * (owner + 1) + size - 1) / size - first;

  std::atomic<uint64_t> &claims = members[owner].claims;
  uint64_t seen = claims.load(std::memory_order_relaxed);
  for (uint32_t done = 0;;) {
    bool isWhole = seen >> numberShift < number;
    uint32_t begin = isWhole ? 0 : uint8_t(seen);
    uint32_t end = isWhole ? whole : uint8_t(seen >> 8);
    if (begin == end || seen >> numberShift > number)
      return done;
    uint32_t count = end - begin;
    uint32_t cut = member == owner ? end - count / 4 : begin + count / 2;
    uint64_t rest = number << numberShift |
                    (member == owner ? cut | end << 8 : begin | cut << 8);
    if (!claims.compare_exchange_weak(seen, rest, std::memory_order_relaxed))
      continue;
    seen = rest;
    (member == owner ? end : begin) = cut;

    int64_t tasks = notice.registers[notice.launch->tasks];
    auto getTask = [&](int64_t unit) {
      return tasks == units
                 ? unit
                 : tasks / units * unit + tasks % units * unit / units;
    };
    if (int32_t code = runTasks(member, *notice.launch, notice.registers,
                                getTask(first + begin), getTask(first + end),
                                member == owner && done > 0))
      fault.store(code, std::memory_order_relaxed);
    done += end - begin;
  }
}

uint32_t Team::steal(uint32_t member, uint32_t victims, uint64_t ticket) {
  uint32_t done = 0;
  for (uint32_t step = 1; step <= victims; ++step)
    done += emptyShare(member, (member + step) % getSize(), ticket);
  return done;
}

/// Spins until `isOver` holds, or patience runs out, and says which.
template <typename Predicate>
static bool waitBriefly(Predicate isOver) {
  if (isOver())
    return true;
  uint64_t deadline = getNanoseconds() + patienceNanoseconds;
  while (!isOver())
    if (getNanoseconds() > deadline)
      return false;
  return true;
}

void Team::help(uint32_t member) {
  std::atomic<uint64_t> &finished = members[member].finished;
  uint64_t total = finished.load(std::memory_order_relaxed), ticket = 0;
  auto report = [&](uint32_t units) {
    if (units)
      finished.store(total += units, std::memory_order_release);
  };
  auto isDismissed = [&] {
    return !notice.isAssembled.load(std::memory_order_relaxed);
  };
  auto hasNews = [&] {
    return notice.ticket.load(std::memory_order_relaxed) != ticket ||
           isDismissed();
  };
  while (!isDismissed()) {
    ticket = notice.ticket.load(std::memory_order_acquire);
    report(emptyShare(member, member, ticket));
    if (waitBriefly(hasNews))
      continue;
    report(steal(member, std::min(helperVictims, getSize() - 1), ticket));
    for (Backoff backoff; !hasNews();)
      backoff.pause();
  }
}

int32_t Team::launchInParallel(const nnc_launch &launch,
                               const int64_t *registers) {
  uint64_t units =
      std::min<uint64_t>(registers[launch.tasks], unitsPerShare * getSize());
  uint64_t ticket = ++lead.launches << numberShift | units;
  notice.launch = &launch;
  notice.registers = registers;
  notice.ticket.store(ticket, std::memory_order_release);

  uint64_t left = units - emptyShare(lead.member, lead.member, ticket);
  auto isFinished = [&] {
    uint64_t finished = 0;
    for (const Member &member : members)
      finished += member.finished.load(std::memory_order_acquire);
    return finished == lead.delegated + left;
  };
  // Helpers that missed the last launch are probably asleep.
  if (!lead.wasHelped || !waitBriefly(isFinished)) {
    left -= steal(lead.member, getSize() - 1, ticket);
    for (Backoff backoff; !isFinished();)
      backoff.pause();
  }
  lead.delegated += left;
  lead.wasHelped = left > 0;

  int32_t code = fault.load(std::memory_order_relaxed);
  if (code)
    fault.store(NNC_FAULT_NONE, std::memory_order_relaxed);
  return code;
}
