//===- Tiles.h - Register tiles and boxes for a GPU -------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_TILES_H
#define NNC_LIB_CODEGEN_SPIRV_TILES_H

#include "nnc/CodeGen/SPIRV/Target.h"
#include "nnc/Dialect/NN.h"

namespace mlir::nn::vulkan {

/// A larger window's lines go to different invocations, since at batch 1 so
/// much code takes longer to fetch than to run.
constexpr int64_t kLargestUnsplitWindow = 25;

/// Gives each point of a kernel's only stage an invocation.
void schedulePoints(StageOp stage, const Target &target);

/// Gives each register tile of a kernel's only stage an invocation, or several
/// that share its fold.
void scheduleTiles(StageOp stage, const Target &target);

/// Likewise for a stage whose kernel has given it a box and a workgroup.
void scheduleWithinBox(StageOp stage, const Target &target);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_TILES_H
