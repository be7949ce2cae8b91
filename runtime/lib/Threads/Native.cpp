//===- Native.cpp - Helpers on the system's own threads -------------------===//
//
// For builds with no OpenMP. A run does not wait for its helpers: one that is
// late finds the team dismissed, or joins the next run.
//
//===----------------------------------------------------------------------===//

#include "CPU/Helpers.h"
#include "System.h"

namespace nnc::runtime {

/// How long a helper waits for the next run before it sleeps.
constexpr uint64_t lingerNanoseconds = 500'000;

namespace {
struct alignas(cacheLine) Helper {
  enum class State { Waiting, Asleep, Called, Stopping };

  ~Helper() {
    if (thread) {
      signal(State::Stopping);
      joinThread(thread);
    }
    if (alarm)
      destroySemaphore(alarm);
  }

  void signal(State next) {
    if (state.exchange(next) == State::Asleep)
      post(alarm);
  }

  void waitForSignal() {
    uint64_t deadline = getNanoseconds() + lingerNanoseconds;
    for (Backoff backoff; state.load() == State::Waiting; backoff.pause())
      if (getNanoseconds() > deadline && change(State::Waiting, State::Asleep))
        await(alarm);
  }

  bool change(State from, State to) {
    return state.compare_exchange_strong(from, to);
  }

  void serve() {
    for (waitForSignal(); change(State::Called, State::Waiting);
         waitForSignal())
      team->help(member);
  }

  std::atomic<State> state = State::Waiting;
  Team *team = nullptr;
  uint32_t member = 0;
  Semaphore *alarm = nullptr;
  Thread *thread = nullptr;
};
} // namespace

struct Helpers {
  Array<Helper> members;
  uint64_t process = getProcessId();
};

Helpers *createHelpers(Team &team) {
  auto *helpers = create<Helpers>();
  if (!helpers || helpers->members.reset(team.getSize() - 1)) {
    dispose(helpers);
    return nullptr;
  }
  uint32_t member = 0;
  for (Helper &helper : helpers->members) {
    helper.team = &team;
    helper.member = ++member;
    // If a thread cannot start, the others take its share.
    helper.alarm = createSemaphore();
    if (helper.alarm)
      helper.thread = startThread(
          [](void *self) { static_cast<Helper *>(self)->serve(); }, &helper);
  }
  return helpers;
}

void destroyHelpers(Helpers *helpers) {
  // The child of a fork has none of the threads, and would wait for ever.
  if (helpers && helpers->process == getProcessId())
    dispose(helpers);
}

void runWithHelpers(Helpers &helpers, void (*lead)(void *), void *argument) {
  for (Helper &helper : helpers.members)
    helper.signal(Helper::State::Called);
  lead(argument);
}

} // namespace nnc::runtime
