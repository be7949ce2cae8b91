//===- Rounding.h - Weights in 16 bits --------------------------*- C++ -*-===//

#ifndef NNC_TRANSFORMS_ROUNDING_H
#define NNC_TRANSFORMS_ROUNDING_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn {

constexpr float kLargestHalf = 65504;

/// The greatest finite magnitude in an `f32` constant.
float getScale(ConstantOp constant);

/// Whether `f16` holds the weights with no overflow, and few as subnormals.
bool fitsInHalves(ConstantOp weights);

/// Whether `load` reads a few weights for a short sum. Such a layer has too few
/// terms to average out their rounding, and too little work to gain from it.
bool isSmallLayer(const Access &load);

/// The `f32` constant that `load` reads, in the type `half`. If a fold holds
/// the load, the rounding errors of each of its sums nearly cancel.
ConstantOp createRounded(const Access &load, FloatType half);

/// Two rows of `f16` whose sum is the elements of `weights`, in memory order.
ConstantOp createHalfPairs(ConstantOp weights);

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_ROUNDING_H
