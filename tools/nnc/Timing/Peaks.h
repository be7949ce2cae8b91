//===- Peaks.h - What this machine's CPU can do at best ---------*- C++ -*-===//

#ifndef NNC_TOOLS_TIMING_PEAKS_H
#define NNC_TOOLS_TIMING_PEAKS_H

namespace nnc::tool {

struct Peaks {
  /// fp32 multiply-adds from registers.
  double flopsPerSecond;
  /// Reads from a buffer larger than the caches.
  double bytesPerSecond;
};

/// Takes a fraction of a second.
Peaks measurePeaks(unsigned threads);

} // namespace nnc::tool

#endif // NNC_TOOLS_TIMING_PEAKS_H
