//===- BalancedWeights.h - Weights scaled to one size -----------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_BALANCEDWEIGHTS_H
#define NNC_LIB_CODEGEN_CPU_BALANCEDWEIGHTS_H

#include "mlir/Support/LLVM.h"

#include <optional>
#include <vector>

namespace mlir::nn::cpu {

/// The powers of two that were taken out of a matrix of weights, to leave each
/// step and each column with about the same root mean square. They are zero for
/// a step or column of zeros, and a step's is at most 1.
struct Balance {
  std::vector<float> steps, columns;
};

/// Scales `weights`, which are row-major with `width` to a step, to a root mean
/// square near `size`. The error of a crossed fold follows its factors' norms,
/// so this fails where a sum may be far smaller or must be exact: for weights
/// with zeros, or with a column that is sparse, integers or of one sign.
std::optional<Balance> balanceWeights(MutableArrayRef<float> weights,
                                      size_t width, double size);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_BALANCEDWEIGHTS_H
