//===- Units.h - Quantities for people to read ------------------*- C++ -*-===//

#ifndef NNC_TOOLS_UNITS_H
#define NNC_TOOLS_UNITS_H

#include "llvm/Support/FormatVariadic.h"

namespace nnc::tool {

/// Returns text such as "46.8 MB".
inline std::string formatQuantity(double value, llvm::StringRef unit) {
  llvm::StringRef prefix, larger = "kMGT";
  for (; value >= 1000 && !larger.empty(); value /= 1000) {
    prefix = larger.take_front();
    larger = larger.drop_front();
  }
  return llvm::formatv(prefix.empty() ? "{0:f0} {1}{2}" : "{0:f1} {1}{2}",
                       value, prefix, unit);
}

/// Returns text such as "1 kernel" or "2 kernels".
inline std::string formatCount(uint64_t count, llvm::StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

} // namespace nnc::tool

#endif // NNC_TOOLS_UNITS_H
