//===- Clock.h - Elapsed time -----------------------------------*- C++ -*-===//

#ifndef NNC_TOOLS_TIMING_CLOCK_H
#define NNC_TOOLS_TIMING_CLOCK_H

#include <chrono>

namespace nnc::tool {

using Clock = std::chrono::steady_clock;

inline double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

} // namespace nnc::tool

#endif // NNC_TOOLS_TIMING_CLOCK_H
