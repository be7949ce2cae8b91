//===- Profile.h - Where a run's time goes ----------------------*- C++ -*-===//

#ifndef NNC_TOOLS_TIMING_PROFILE_H
#define NNC_TOOLS_TIMING_PROFILE_H

#include "Session.h"
#include "Timing/Peaks.h"
#include "Timing/Samples.h"

#include "llvm/Support/JSON.h"

namespace nnc::tool {

/// One kernel's share of a run. Inside a loop, that is all its iterations.
struct KernelProfile {
  llvm::StringRef name, shapes;
  /// The median over the runs.
  double seconds;
  double flops, bytes;
};

struct Profile {
  /// In program order, without those that never ran.
  std::vector<KernelProfile> kernels;
  /// Unset on a GPU.
  std::optional<Peaks> peaks;

  static llvm::Expected<Profile> measure(const Session &session, Call call,
                                         double seconds);

  void print(llvm::raw_ostream &os) const;
  void addTo(llvm::json::Object &report) const;
  /// Prints the kernels end to end, in the trace-event format.
  void printTrace(llvm::raw_ostream &os) const;
};

} // namespace nnc::tool

#endif // NNC_TOOLS_TIMING_PROFILE_H
