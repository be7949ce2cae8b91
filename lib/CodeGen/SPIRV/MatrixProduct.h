//===- MatrixProduct.h - A contraction as a batch of matrices ---*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_MATRIXPRODUCT_H
#define NNC_LIB_CODEGEN_SPIRV_MATRIXPRODUCT_H

#include "MatrixSchedule.h"

#include "nnc/Dialect/Stages.h"

namespace mlir::nn::vulkan {

/// A stage that sums products of `f16` factors, each of which is used for many
/// points. A convolution is one, with its windows as the rows of a factor.
class MatrixProduct {
public:
  static std::optional<MatrixProduct> match(StageOp stage);
  /// The same, whatever the types of the factors.
  static std::optional<MatrixProduct> matchAnyTypes(StageOp stage);

  MatrixProblem getProblem() const;
  LoadOp getFactor(Side side) const { return factors[side]; }
  Exprs getExtentsOf(ArrayRef<unsigned> axes) const;
  /// Rewrites the stage into the form that `schedule` is for, and attaches it.
  void apply(const MatrixSchedule &schedule);

  /// The stage's axes of each kind, outermost first.
  SmallVector<unsigned> batchAxes;
  std::array<SmallVector<unsigned>, 2> sideAxes;

private:
  MatrixProduct(StageOp stage, LoadOp rows, LoadOp columns)
      : stage(stage), factors{rows, columns} {}

  /// The fold's extents, the last one rounded up to keep chunks whole.
  Exprs getPaddedDepth() const;
  bool canPack(Side side) const;
  void mergePoints();
  void mergeDepth(int64_t multiple);
  void pack(Side side, const MatrixSchedule &schedule);

  mutable StageOp stage;
  mutable std::array<LoadOp, 2> factors;
};

/// The factors of a stage that has a `MatrixSchedule`, by side.
std::array<LoadOp, 2> getFactors(StageOp stage);

/// Gives each tile of a kernel's only stage a workgroup, if it is such a
/// product.
LogicalResult scheduleMatrices(StageOp stage, const Target &target);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_MATRIXPRODUCT_H
