//===- Remedy.h - The nodes to keep in fp32 ---------------------*- C++ -*-===//

#ifndef NNC_TOOLS_VERIFY_REMEDY_H
#define NNC_TOOLS_VERIFY_REMEDY_H

#include "Verify/NodeErrors.h"

namespace nnc::tool {

struct Remedy {
  /// For --keep-fp32. None holds a quote or a control character.
  std::vector<std::string> patterns;
  /// The worst output's error with them.
  double error = 0;
  /// How many patterns there were to choose from.
  size_t choices = 0;
};

/// Finds few patterns that bring the outputs within `tolerance` of `expected`.
/// If none do, it returns them all. `errors` only guides it, and may be empty.
llvm::Expected<Remedy> findRemedy(Subject &subject,
                                  llvm::ArrayRef<NodeError> errors,
                                  llvm::ArrayRef<HostTensor> expected,
                                  double tolerance);

} // namespace nnc::tool

#endif // NNC_TOOLS_VERIFY_REMEDY_H
