//===- Schedule.h - How a stage is tiled into registers ---------*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_SCHEDULE_H
#define NNC_CODEGEN_COMMON_SCHEDULE_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

/// The most taps along one axis that are emitted one by one.
constexpr int64_t kLongestUnrolledWindow = 11;

/// Kept on a stage as `nn.schedule`. Loops nest in the order of the axes. A
/// stage without a schedule runs one scalar point at a time.
struct Schedule {
  static Schedule get(StageOp stage);
  void attachTo(StageOp stage) const;

  int64_t &getTile(Var axis) {
    return (axis.kind == Var::Point ? tile : foldTile)[axis.index];
  }

  /// A point axis, or the fold's last axis.
  std::optional<Var> vectorAxis;
  unsigned lanes = 1;
  /// The points along each axis that one iteration computes together.
  SmallVector<int64_t> tile;
  /// Likewise for the fold's axes.
  SmallVector<int64_t> foldTile;
  /// How many steps of the fold's last axis one instruction takes. Constants
  /// are packed with that many together in each lane.
  unsigned group = 1;
  /// Whether the fold runs on a matrix unit, which takes a whole tile at once.
  bool onMatrixUnit = false;
  /// Whether one instruction takes two rows and two columns of a product.
  bool pairsRows = false;
  /// Whether a product sums blocks of its terms in `f16`.
  bool sumsHalves = false;
};

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_SCHEDULE_H
