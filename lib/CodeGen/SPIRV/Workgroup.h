//===- Workgroup.h - How a kernel is divided among invocations --*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_WORKGROUP_H
#define NNC_LIB_CODEGEN_SPIRV_WORKGROUP_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn::vulkan {

/// The most that an invocation moves in one access.
constexpr int64_t kChunkBytes = 16;
constexpr int64_t kWordBytes = 4;
constexpr int64_t kChunkHalves = 8, kChunkFloats = 4;
/// Workgroups any larger would only be fewer.
constexpr int64_t kUsualInvocations = 256;

inline int64_t getChunkElements(Tensor type) {
  return kChunkBytes / type.getElementBytes();
}

/// Marks a kernel whose tasks depend on those before them. The first workgroup
/// of a dispatch runs all its tasks, and the others do nothing.
constexpr StringLiteral kSequentialAttr = "nn.sequential";

/// The stages under `root` that are in no kernel yet, in order.
SmallVector<StageOp> getLoneStages(Operation *root);

/// The stage after `stage`, if only storage is declared between them.
StageOp getNextStage(StageOp stage);

/// Moves `stages` into a new kernel, in the place of the last.
KernelOp createKernel(ArrayRef<StageOp> stages);

/// About how many instructions the ops of `block` take, leaving out regions.
int64_t countOps(Block &block);

/// The size of a kernel's workgroup, kept as `nn.invocations`.
int64_t getInvocations(KernelOp kernel);
void setInvocations(KernelOp kernel, int64_t invocations);

/// The extents of the stage's box in any task but the last along an axis, kept
/// as `nn.box`. Invocations take the register tiles of the box in row-major
/// order.
Exprs getBox(StageOp stage);
void setBox(StageOp stage, ArrayRef<Expr> sizes);

/// Gives the stage, which must start at zero, a box of `sizes` in each task.
/// Axis n is cut by the next task variable, from `t0` on, unless `sizes[n]` is
/// its extent. Sets the kernel's grid.
void cutIntoBoxes(StageOp stage, ArrayRef<Expr> sizes);

/// Makes a load or store use `buffer` at `indices`.
void redirect(const Access &access, Value buffer, ArrayRef<Expr> indices);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_WORKGROUP_H
