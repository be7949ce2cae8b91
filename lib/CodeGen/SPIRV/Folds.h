//===- Folds.h - Rewriting a stage's fold for a GPU -------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_FOLDS_H
#define NNC_LIB_CODEGEN_SPIRV_FOLDS_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn::vulkan {

/// Makes the fold's body give the identity where a condition fails, so that its
/// loops have no branch.
void absorbConditions(FoldOp fold);

/// How one axis of a fold is shared among invocations.
struct FoldSplit {
  unsigned axis;
  int64_t slices;
  /// A slice takes this many consecutive steps at a time.
  int64_t run;
  /// Which of the new stage's axes numbers the slices.
  unsigned position;
};

/// Returns a new stage, before `stage`, that leaves each slice's result in
/// workgroup memory; `stage` then folds over those. It must have a constant box
/// and a fold without conditions.
StageOp splitFold(StageOp stage, const FoldSplit &split);

/// Whether `splitFold` applies to the stage's fold.
bool canSplit(FoldOp fold);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_FOLDS_H
