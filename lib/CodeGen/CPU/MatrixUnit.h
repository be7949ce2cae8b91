//===- MatrixUnit.h - Products on AMX tiles ---------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_MATRIXUNIT_H
#define NNC_LIB_CODEGEN_CPU_MATRIXUNIT_H

#include "Dot.h"
#include "Memory.h"
#include "Prefetch.h"

namespace mlir::nn::cpu {

/// Computes a stage's fold in blocks of two by two tiles. Each block's sums
/// pass through the stack to the ordinary epilogue.
class MatrixUnit {
public:
  /// The most rows or columns in a tile, and in a block.
  static constexpr int64_t kTileRows = 16, kBlock = 2 * kTileRows;
  /// How many of `depth` steps a tile holds.
  static int64_t chooseDepth(const Expr &depth, int64_t group);
  /// How many rows apart an image's lines are, or 0 if that is no whole number.
  static int64_t getLinePitch(const MatrixProduct &product, unsigned rowAxis);

  /// Reserves its part of the stack at the insertion point.
  MatrixUnit(Emitter &emitter, Memory &memory, const Target &target);

  /// `finish` emits the epilogue over a box, with a schedule for that.
  using Epilogue = function_ref<void(const Schedule &, ArrayRef<Expr> begin,
                                     ArrayRef<Expr> end)>;
  void emitStage(StageOp stage, const MatrixProduct &product, Epilogue finish);
  /// The fold's value at a point of that box.
  Value loadSums(const Point &point, Type element);
  /// Hands the tiles back, so that a context switch need not save them.
  void release();

private:
  /// The position of each half's first point.
  using Halves = std::array<Exprs, 2>;

  void configure();
  void emitBlocks(Exprs &begin, Exprs &end, Epilogue finish);
  void emitBlock(ArrayRef<Expr> begin);
  void emitSteps(const Halves &halves, Exprs &step);
  void emitStep(const Halves &halves, ArrayRef<Expr> step, const Expr &count);
  /// The row of the stack's copy that holds the sums at `position`.
  Expr getSumsRow(ArrayRef<Expr> position) const;
  Value getStackPointer(const Expr &bytes);
  Value emitBytes(const Expr &bytes);
  void call(StringRef intrinsic, ArrayRef<int64_t> tiles, ValueRange rest = {});

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Memory &memory;
  const Target &target;
  Value stack;

  // These describe the current stage.
  StageOp stage;
  MatrixProduct product;
  Schedule schedule;
  SmallVector<Prefetch> prefetches;
  unsigned rowAxis = 0, columnAxis = 0;
  /// The whole lines of an image in a tile, if any, and the rows between them.
  int64_t lines = 0, linePitch = 0;
  /// The rows of a tile.
  Expr height;
  Exprs blockBegin;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_MATRIXUNIT_H
