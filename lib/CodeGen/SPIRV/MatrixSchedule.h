//===- MatrixSchedule.h - Products on cooperative matrices ------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_MATRIXSCHEDULE_H
#define NNC_LIB_CODEGEN_SPIRV_MATRIXSCHEDULE_H

#include "nnc/CodeGen/SPIRV/Target.h"
#include "nnc/Dialect/NN.h"

#include <array>

namespace mlir::nn::vulkan {

/// The sides of a product. A factor is known by the side that it alone has.
enum Side : unsigned { Rows, Columns, Depth };
template <typename T>
using PerSide = std::array<T, 3>;

/// Kept as `nn.matrices` on a stage whose axes are a batch, the rows and the
/// columns, and whose fold has one axis, a whole number of tiles long.
struct MatrixSchedule {
  static std::optional<MatrixSchedule> get(StageOp stage);
  void attachTo(StageOp stage) const;

  /// What the workgroup covers in one step.
  int64_t getTile(Side side) const {
    return subgroups[side] * fragments[side] * shape[side];
  }
  /// Whether the factor's fragments are read straight from its buffer.
  bool isDirect(Side side) const { return direct == side; }
  /// The workgroup memory for one step's factors, and for the sums of one
  /// fragment of each subgroup's rows.
  int64_t getStepBytes() const;
  int64_t getStripBytes() const;
  /// The chunks of one factor in a step.
  int64_t getFactorChunks(Side side) const;

  /// The size of one cooperative matrix.
  PerSide<int64_t> shape;
  /// How the subgroups divide the tile, and the matrices in each one's part.
  PerSide<int64_t> subgroups, fragments;
  /// Rows, Columns, or Depth for neither.
  Side direct = Depth;
  /// Whether a factor's chunks lie along its own side, not along the depth.
  std::array<bool, 2> turned{};
  /// The workgroup memory that the stage uses.
  int64_t scratchBytes = 0;
};

/// A product's sizes, as its schedule sees them.
struct MatrixProblem {
  int64_t batch;
  PerSide<int64_t> sizes;
  /// The factor that is a constant, or Depth for neither.
  Side constant = Depth;
  std::array<bool, 2> turned{};
  /// The ops that it takes to fetch a chunk of each factor.
  std::array<int64_t, 2> chunkOps{};
  /// Whether the depth is exact, not an estimate.
  bool knowsDepth = false;
  /// The arithmetic ops that follow each sum.
  int64_t epilogueOps = 0;
};

/// What a stage that shares its kernel must keep to.
struct MatrixLimits {
  int64_t rows, subgroups, scratchBytes;
  /// Whether one workgroup takes all the tiles of its rows.
  bool allColumns;
};

/// The schedule that a model of the device finds fastest, if any fits.
std::optional<MatrixSchedule>
chooseMatrixSchedule(const MatrixProblem &problem, const Target &target,
                     std::optional<MatrixLimits> limits);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_MATRIXSCHEDULE_H
