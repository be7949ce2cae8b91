//===- HelpTrial.h - Whether short runs gain from helpers -------*- C++ -*-===//
//
// Waking helpers and passing tensors between cores can cost a short run more
// than the helpers save. That depends on the machine and on how often the model
// runs, so it is measured: a few runs one way, a few the other, and then many
// in the faster way. The longer a verdict stands, the rarer the trials.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_CPU_HELPTRIAL_H
#define NNC_RUNTIME_CPU_HELPTRIAL_H

#include <algorithm>
#include <stdint.h>

namespace nnc::runtime {

class HelpTrial {
public:
  /// Whether the next run should have helpers.
  bool wantsHelp() const { return prefersHelp != isTryingOther(); }

  /// Notes how long that run took.
  void record(uint64_t nanoseconds) {
    times[runs++ % samples] = nanoseconds;
    if (runs % samples != 0)
      return;
    std::nth_element(times, times + samples / 2, times + samples);
    uint64_t median = times[samples / 2];
    if (runs <= term * samples) {
      usual = median;
      // A long run always gains.
      if (median > longRun)
        *this = {};
      return;
    }
    bool isBetter = median < usual;
    prefersHelp ^= isBetter;
    term = isBetter ? shortestTerm : std::min(term * 4, longestTerm);
    runs = 0;
  }

private:
  static constexpr uint32_t samples = 7;
  /// A term is counted in batches of samples.
  static constexpr uint32_t shortestTerm = 4, longestTerm = 1024;
  static constexpr uint64_t longRun = 2'000'000;

  bool isTryingOther() const { return runs >= term * samples; }

  bool prefersHelp = true;
  uint32_t runs = 0, term = shortestTerm;
  /// The median of the last batch in the preferred way.
  uint64_t usual = 0;
  uint64_t times[samples] = {};
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_CPU_HELPTRIAL_H
