//===- PairEmitter.h - Products of two rows by two columns ------*- C++ -*-===//
//
// Arm64's matrix instructions take two rows and two columns, each half a
// register long, and add the four products of those to one register. That is
// twice the work of a dot instruction.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_CODEGEN_CPU_PAIREMITTER_H
#define NNC_LIB_CODEGEN_CPU_PAIREMITTER_H

#include "GroupEmitter.h"

namespace mlir::nn::cpu {

/// Emits the fold of one tile. The fold has no conditions, since the two rows
/// of a pair cannot skip different steps.
class PairEmitter {
public:
  /// What the tile's own emitter does: find an element, and begin a step.
  using Resolve = function_ref<MemoryAccess(const Access &, const Point &)>;
  using BeginStep = function_ref<void(Point &)>;

  PairEmitter(Emitter &emitter, GroupEmitter &groups,
              const MatrixProduct &product, Resolve resolve,
              BeginStep beginStep)
      : emitter(emitter), b(emitter.b), groups(groups), product(product),
        resolve(resolve), beginStep(beginStep),
        schedule(Schedule::get(product.rows.getStage())) {}

  /// Gives the fold its value at `points`, which go row by row.
  void emit(MutableArrayRef<Point> points);

private:
  Values emitAxis(const Exprs &outer, ValueRange sums);
  /// Adds `count` terms, which are two groups at most.
  Values emitSteps(const Exprs &step, unsigned count, Values sums);
  /// For each group, the two rows side by side.
  Values loadPair(const Point &upper, const Point &lower, unsigned count);
  /// The same 64-bit half of two registers.
  Value zip(Value first, Value second, int64_t half);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  GroupEmitter &groups;
  const MatrixProduct &product;
  Resolve resolve;
  BeginStep beginStep;
  Schedule schedule;
  /// The first point of each row, and each point of the first row.
  std::vector<Point> rows, vectors;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_PAIREMITTER_H
