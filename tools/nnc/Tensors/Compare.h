//===- Compare.h - How far a tensor is from the right one -------*- C++ -*-===//

#ifndef NNC_TOOLS_TENSORS_COMPARE_H
#define NNC_TOOLS_TENSORS_COMPARE_H

#include "nnc/Driver/Options.h"

namespace nnc::tool {

struct Difference {
  /// The relative L2 error. It is 0 under 1e-7 per element, and infinite if
  /// types, shapes, integers, NaNs or infinities differ.
  double error = 0;
  /// Whether each element is within the tolerance of ONNX's own test runner.
  bool elementsAreClose = true;
  /// Names the worst element, or how the types differ.
  std::string description;
  /// The greatest finite magnitude among the expected elements.
  double largestExpected = 0;
};

Difference compare(const HostTensor &actual, const HostTensor &expected);

/// The relative L2 error within which results of this precision match.
inline double getUsualTolerance(Precision precision) {
  return precision == Precision::BF16   ? 5e-2
         : precision == Precision::FP16 ? 1e-2
                                        : 1e-4;
}

} // namespace nnc::tool

#endif // NNC_TOOLS_TENSORS_COMPARE_H
