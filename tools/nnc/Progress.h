//===- Progress.h - The current step of a long compilation ------*- C++ -*-===//

#ifndef NNC_TOOLS_PROGRESS_H
#define NNC_TOOLS_PROGRESS_H

#include "Timing/Clock.h"

#include "nnc/Driver/Options.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_ostream.h"

namespace nnc::tool {

/// Keeps one line of a terminal up to date, from the first second on, and
/// clears it when destroyed.
class Progress {
public:
  explicit Progress(CompileOptions &options) {
    if (!llvm::errs().is_displayed())
      return;
    options.onProgress = [this](std::string_view step) {
      if (double seconds = secondsSince(start); seconds > 1) {
        llvm::errs() << llvm::formatv("{0}{1:f1} s: {2}", clearLine, seconds,
                                      step);
        shown = true;
      }
    };
  }
  Progress(const Progress &) = delete;
  ~Progress() {
    if (shown)
      llvm::errs() << clearLine;
  }

private:
  static constexpr llvm::StringLiteral clearLine = "\r\x1b[K";
  Clock::time_point start = Clock::now();
  bool shown = false;
};

} // namespace nnc::tool

#endif // NNC_TOOLS_PROGRESS_H
