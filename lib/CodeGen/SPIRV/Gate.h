//===- Gate.h - A short product and the map that spreads it -----*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_GATE_H
#define NNC_LIB_CODEGEN_SPIRV_GATE_H

#include "nnc/CodeGen/SPIRV/Target.h"
#include "nnc/Dialect/NN.h"

namespace mlir::nn::vulkan {

/// Makes one scheduled kernel of `gate` and the next stage `map`, if `gate` is
/// a short product with one result for each column of `map`, which alone reads
/// them. That is how a squeeze-and-excite block ends. Each workgroup computes
/// the results for its own columns.
void chainGate(StageOp gate, StageOp map, const Target &target);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_GATE_H
