//===- BalancedWeights.h - Weights scaled to one size throughout -*- C++
//-*-===//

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
/// square near `size`. Fails if one is not finite, or if a column is sparse:
/// its sum may then be far smaller than the factors' norms, which bound the
/// error of a crossed fold.
std::optional<Balance> balanceWeights(MutableArrayRef<float> weights,
                                      size_t width, double size);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_BALANCEDWEIGHTS_H
