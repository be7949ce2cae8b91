//===- MatrixTile.h - A workgroup's tile of a product -----------*- C++ -*-===//
//
// Invocations fetch chunks of the factors with the stage's own loads, which is
// how windows, padding and views come for free, and put them in workgroup
// memory, where the subgroups find their fragments.
//
// The sums go through workgroup memory too, since the layout of a matrix is
// opaque. Each invocation then takes a few adjacent columns, and runs the rest
// of the body on them.
//
// Places in workgroup memory are counted in chunks.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_CODEGEN_SPIRV_MATRIXTILE_H
#define NNC_LIB_CODEGEN_SPIRV_MATRIXTILE_H

#include "MatrixSchedule.h"
#include "StageEmitter.h"

namespace mlir::nn::vulkan {

class MatrixTile {
public:
  /// The tile at the start of the stage's box.
  MatrixTile(Emitter &emitter, Shader &shader, StageEmitter &body,
             StageOp stage);

  /// Issues the loads that `stash` will need, and does not wait for them.
  void prefetch(Side side, const Expr &step);
  /// Puts a factor's part of a step along the depth at `area`.
  void stash(Side side, const Expr &step, const Expr &area);
  /// This subgroup's fragments of a stashed factor, for one run of the step.
  Values loadFragments(Side side, const Expr &area, int64_t run);
  /// Those of a direct factor, for all the runs.
  Values loadDirect(Side side, const Expr &step);

  /// This subgroup's sums are in row-major order.
  Values emitZeros();
  Values multiply(ValueRange rows, ValueRange columns, ValueRange sums);
  /// Stores rows of sums, `stride` chunks from line to line.
  void spill(ValueRange sums, const Expr &area, int64_t stride);

  /// Gives results from the sums that each subgroup along the depth has for
  /// them. `row` counts from the first of those subgroups' rows.
  using Join = function_ref<Values(const Expr &row, ArrayRef<Values> slices)>;
  /// Issues the loads for the first results.
  void prefetchResults() { prefetchResults(0); }
  /// Runs the rest of the body, in the start of workgroup memory.
  void finish(ValueRange sums, Join join);

  /// A factor's fragment, or with `Depth` one of sums.
  Value loadFragment(Side side, const Expr &area, int64_t stride,
                     bool isRowMajor);
  /// The `f32`s in `count` chunks.
  Values loadFloats(const Expr &area, int64_t count);
  /// Where a subgroup's fragment starts in the tile.
  Expr getStart(Side side, int64_t fragment = 0) const {
    return (subgroup[side] * schedule.fragments[side] + fragment) *
           schedule.shape[side];
  }
  Point getPoint(const Expr &row, const Expr &column) const;
  /// The steps along the depth.
  Expr countSteps() const;

  const MatrixSchedule schedule;
  /// The tile's first point, and this subgroup's place in the workgroup.
  Exprs origin, subgroup;
  /// This invocation's place in the subgroup.
  Expr lane;

private:
  /// One invocation's part in a job that many share.
  struct Share {
    /// A position in a table of chunks.
    Expr line, chunk;
    /// Negative if there is nothing left for the invocation.
    Expr margin;
  };

  Expr bindPart(const Expr &expr, const Expr &end);
  SmallVector<Share> share(int64_t lines, int64_t chunks, const Expr &member,
                           int64_t members, bool spreads);
  void emitIf(Exprs conditions, function_ref<void()> then);
  Type getFragmentType(Side side) const;
  Value loadFragment(Side side, Value pointer, int64_t stride, bool isRowMajor);
  std::vector<Point> getFactorPoints(Side side, const Expr &step,
                                     const Share &part) const;
  std::vector<Point> getResults(const Expr &pass, const Share &part) const;
  void prefetchResults(const Expr &pass);
  void finishPass(const Expr &pass, ValueRange sums, Join join);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Shader &shader;
  StageEmitter &body;
  Words &words;
  mutable StageOp stage;
  std::array<LoadOp, 2> factors;
  std::array<SmallVector<Share>, 2> factorShares;
  SmallVector<Share> resultShares;
  /// The columns in each of `resultShares`.
  int64_t resultWidth;
  std::map<Expr, Expr, Expr::Less> parts;
};

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_MATRIXTILE_H
