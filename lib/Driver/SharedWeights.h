//===- SharedWeights.h - One copy of the weights for all CPUs ---*- C++ -*-===//

#ifndef NNC_DRIVER_SHAREDWEIGHTS_H
#define NNC_DRIVER_SHAREDWEIGHTS_H

#include "nnc/Dialect/NN.h"

namespace nnc {

/// Stores each constant in the order of the first, and so the best, variant
/// that reads it. That one starts at once, and the others rearrange its copy at
/// load.
class SharedWeights {
public:
  /// Rewrites the `nn.at_load` kernels of the next variant.
  void share(mlir::func::FuncOp model);

  /// What such a kernel makes of a constant, as in `createRearranged`.
  struct Order {
    mlir::nn::Tensor type;
    mlir::nn::Exprs indices, conditions;
    bool operator==(const Order &) const = default;
  };

private:
  /// By a constant's type and the hash of its data.
  llvm::DenseMap<std::pair<mlir::Type, uint64_t>, llvm::SmallVector<Order, 1>>
      stored;
};

} // namespace nnc

#endif // NNC_DRIVER_SHAREDWEIGHTS_H
