//===- NodeErrors.h - How far each node is from the reference ---*- C++ -*-===//

#ifndef NNC_TOOLS_VERIFY_NODEERRORS_H
#define NNC_TOOLS_VERIFY_NODEERRORS_H

#include "Verify/Subject.h"

namespace nnc::tool {

struct NodeError {
  /// The relative L2 error of the node's result.
  double error = 0;
  /// How much of that its inputs do not explain.
  double added = 0;
  /// The greatest finite magnitude in the reference's result.
  double largest = 0;
  /// Whether it passes fp16's range, and so ruins itself or a reader.
  bool overflows = false;
};

/// One for each node, from a single run.
llvm::Expected<std::vector<NodeError>> measureNodes(Subject &subject);

/// Finds the first node beyond `tolerance` by compiling the model up to one
/// node at a time. Unlike measureNodes, that leaves fusion as it is.
llvm::Expected<std::optional<size_t>> bisectNodes(Subject &subject,
                                                  double tolerance);

} // namespace nnc::tool

#endif // NNC_TOOLS_VERIFY_NODEERRORS_H
