//===- PackWeights.h - Store constants in the order of reading --*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_PACKWEIGHTS_H
#define NNC_CODEGEN_COMMON_PACKWEIGHTS_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn {

/// Whether `load`, which is in a fold, will get a copy of its constant.
bool canPack(const Access &load);

/// What `nn-pack-weights` does, for one load and a packing of `axis` by
/// `width`. A load of anything but a constant stays as it is.
void packConstant(LoadOp load, Var axis, unsigned width, unsigned group = 1);

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_PACKWEIGHTS_H
