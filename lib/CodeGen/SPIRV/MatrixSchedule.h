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

  /// What a subgroup, and the workgroup, covers in one step.
  int64_t getPart(Side side) const { return fragments[side] * shape[side]; }
  int64_t getTile(Side side) const { return subgroups[side] * getPart(side); }
  /// Whether the factor's fragments are read straight from its buffer.
  bool isDirect(Side side) const { return direct == side; }

  /// One step of a factor in workgroup memory is a table of chunks.
  int64_t getLines(Side side) const {
    return getTile(turned[side] ? Depth : side);
  }
  int64_t getLineChunks(Side side) const;
  int64_t getFactorChunks(Side side) const;
  int64_t getStepBytes() const;
  /// The adjacent results that an invocation finishes.
  int64_t getResultWidth() const;
  /// The chunks from one line of a subgroup's sums to the next, and the memory
  /// for `strips` of every subgroup.
  int64_t getSumStride() const;
  int64_t getSumBytes() const;

  /// The size of one cooperative matrix.
  PerSide<int64_t> shape;
  /// How the subgroups divide the tile, and the matrices in each one's part.
  PerSide<int64_t> subgroups, fragments;
  /// Rows, Columns, or Depth for neither.
  Side direct = Depth;
  /// Whether a factor's chunks lie along its own side, not along the depth.
  std::array<bool, 2> turned{};
  /// The steps that workgroup memory holds. With one, a step has two barriers.
  int64_t areas = 2;
  /// The rows of fragments that leave a subgroup's registers at a time.
  int64_t strips = 1;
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
  /// The ops that follow each sum, and the tensors other than constants that
  /// they read.
  int64_t epilogueOps = 0, addends = 0;
  /// The depth of one tap of a window, or zero if there is no window.
  int64_t innerDepth = 0;
};

/// What a stage that shares its kernel must keep to.
struct MatrixLimits {
  int64_t rows, subgroups, scratchBytes;
};

/// The schedule that a model of the device finds fastest, if any fits.
std::optional<MatrixSchedule>
chooseMatrixSchedule(const MatrixProblem &problem, const Target &target,
                     std::optional<MatrixLimits> limits);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_MATRIXSCHEDULE_H
