// threads own|pool COUNT: prints the linked model's median milliseconds, and
// the CPU milliseconds that the process then uses in a fifth of a second's
// rest.

#include "ones.h"

#include <barrier>
#include <chrono>
#include <ctime>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// An application's pool, whose threads sleep between jobs.
class Pool {
public:
  explicit Pool(uint32_t size) : meeting(size) {
    for (uint32_t index = 1; index < size; ++index)
      threads.emplace_back([this, index] {
        while (takePart(index)) {
        }
      });
  }
  ~Pool() { run(this, nullptr, nullptr, 0); }

  static void run(void *self, void (*work)(void *, uint32_t), void *argument,
                  uint32_t) {
    Pool &pool = *static_cast<Pool *>(self);
    pool.work = work;
    pool.argument = argument;
    pool.takePart(0);
  }

private:
  bool takePart(uint32_t index) {
    meeting.arrive_and_wait();
    if (!work)
      return false;
    work(argument, index);
    meeting.arrive_and_wait();
    return true;
  }

  std::barrier<> meeting;
  void (*work)(void *, uint32_t) = nullptr;
  void *argument = nullptr;
  std::vector<std::jthread> threads;
};

int main(int, char **argv) {
  nnc_options options = NNC_OPTIONS_INIT;
  options.threads = std::atoi(argv[2]);
  std::optional<Pool> pool;
  nnc_thread_pool hook{Pool::run, nullptr};
  if (std::string_view(argv[1]) == "pool") {
    hook.user_data = &pool.emplace(options.threads);
    options.thread_pool = &hook;
  }
  nnc_session *session = createSession(options);

  std::vector<std::chrono::duration<double, std::milli>> times;
  for (auto end = Clock::now() + 300ms; Clock::now() < end;) {
    auto start = Clock::now();
    run(session);
    times.emplace_back(Clock::now() - start);
  }
  std::ranges::sort(times);

  std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  std::printf("%f %f\n", times[times.size() / 2].count(),
              1e3 * (std::clock() - before) / CLOCKS_PER_SEC);
  nnc_session_destroy(session);
}
