//===- PackWeights.h - Store constants in the order of reading --*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_PACKWEIGHTS_H
#define NNC_CODEGEN_COMMON_PACKWEIGHTS_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

/// What `nn-pack-weights` does, for one load and a packing of `axis` by
/// `width`. A load of anything but a constant stays as it is.
void packConstant(LoadOp load, Var axis, unsigned width);

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_PACKWEIGHTS_H
