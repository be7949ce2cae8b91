//===- Peaks.cpp - What this machine's CPU can do at best -----------------===//

#include "Timing/Peaks.h"
#include "Timing/Clock.h"

#include <thread>

using namespace nnc::tool;

template <size_t Lanes>
using Vector = float __attribute__((ext_vector_type(Lanes)));

static constexpr size_t memoryBytes = size_t{256} << 20;

/// Runs enough independent multiply-adds to hide their latency, and returns the
/// FLOPs done.
template <size_t Lanes>
[[gnu::always_inline]] static inline double multiplyAdd() {
  constexpr size_t chains = 12, steps = 500'000;
  volatile float opaque = 0.5;
  Vector<Lanes> factor = opaque, sums[chains];
  for (Vector<Lanes> &sum : sums)
    sum = opaque;
  for (size_t step = 0; step < steps; ++step)
#pragma unroll
    for (Vector<Lanes> &sum : sums)
      sum = sum * factor + factor;
  for (Vector<Lanes> &sum : sums)
    for (size_t lane = 0; lane < Lanes; ++lane)
      opaque = sum[lane];
  return 2.0 * Lanes * chains * steps;
}

#ifdef __x86_64__
[[gnu::target("avx512f"),
  clang::min_vector_width(512)]] static double multiplyAddAvx512() {
  return multiplyAdd<16>();
}

[[gnu::target("avx2,fma")]] static double multiplyAddAvx2() {
  return multiplyAdd<8>();
}
#endif

static double multiplyAddWidest() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return multiplyAddAvx512();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return multiplyAddAvx2();
#endif
  return multiplyAdd<4>();
}

/// Touches every cache line, and returns the bytes that this fetches.
static double readMemory(const volatile char *bytes, size_t size) {
  for (size_t offset = 0; offset < size; offset += 64)
    (void)bytes[offset];
  return size;
}

/// Returns the summed rate of all threads, each at its best attempt. `work`
/// takes the thread's index and returns how much it did.
template <typename Work>
static double measureRate(unsigned threads, Work work) {
  constexpr double seconds = 0.1;
  std::vector<double> rates(threads);
  std::vector<std::thread> workers;
  for (unsigned index = 0; index < threads; ++index)
    workers.emplace_back([&, index] {
      for (auto first = Clock::now(); secondsSince(first) < seconds;) {
        Clock::time_point start = Clock::now();
        double amount = work(index);
        rates[index] = std::max(rates[index], amount / secondsSince(start));
      }
    });
  double total = 0;
  for (unsigned index = 0; index < threads; ++index) {
    workers[index].join();
    total += rates[index];
  }
  return total;
}

Peaks nnc::tool::measurePeaks(unsigned threads) {
  std::vector<char> memory(memoryBytes, 1);
  size_t share = memoryBytes / threads;
  return {measureRate(threads, [](unsigned) { return multiplyAddWidest(); }),
          measureRate(threads, [&](unsigned index) {
            return readMemory(&memory[index * share], share);
          })};
}
