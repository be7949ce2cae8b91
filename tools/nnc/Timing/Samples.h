//===- Samples.h - Repeated timings -----------------------------*- C++ -*-===//

#ifndef NNC_TOOLS_TIMING_SAMPLES_H
#define NNC_TOOLS_TIMING_SAMPLES_H

#include "Timing/Clock.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <cmath>

namespace nnc::tool {

using Call = llvm::function_ref<llvm::Error()>;

/// Calls for about `seconds`, and at least three times. Returns each call's
/// seconds.
inline llvm::Expected<std::vector<double>> timeCalls(Call call,
                                                     double seconds) {
  std::vector<double> times;
  Clock::time_point first = Clock::now();
  while (times.size() < 3 || secondsSince(first) < seconds) {
    Clock::time_point start = Clock::now();
    if (llvm::Error error = call())
      return error;
    times.push_back(secondsSince(start));
  }
  return times;
}

/// The value that `fraction` of the samples do not exceed.
inline double quantile(std::vector<double> samples, double fraction) {
  auto nth = samples.begin() + std::lround(fraction * (samples.size() - 1));
  std::ranges::nth_element(samples, nth);
  return *nth;
}

} // namespace nnc::tool

#endif // NNC_TOOLS_TIMING_SAMPLES_H
