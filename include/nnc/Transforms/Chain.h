//===- Chain.h - Stages that run tile by tile in one kernel -----*- C++ -*-===//

#ifndef NNC_TRANSFORMS_CHAIN_H
#define NNC_TRANSFORMS_CHAIN_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn {

/// A half-open range on each of some axes.
struct Box {
  Exprs begin, end;

  Expr getVolume() const;
};

/// Consecutive stages of one block, grown from the last to the first. Given the
/// box that a task computes of the last stage, it works out the box that the
/// task needs of each earlier one, halo included.
class Chain {
public:
  struct Member {
    StageOp stage;
    Box box;
    /// Whether something after the chain reads a result of the stage.
    bool escapes;
  };

  /// `box` is in terms of the task variables of `grid`.
  Chain(StageOp last, ArrayRef<Expr> grid, Box box);

  /// Adds the stage before the first, if the chain reads it in a regular way.
  LogicalResult prepend(StageOp producer);

  /// From the last stage to the first.
  ArrayRef<Member> getMembers() const { return members; }
  /// Whether only the chain's stages use `buffer`, which one of them writes.
  bool isLocal(Value buffer) const;
  /// How many elements of `buffer` a member ranges over in one task.
  Expr getFootprint(StageOp stage, Value buffer) const;

  /// Moves the stages into a new kernel, in which each local buffer holds only
  /// a task's tile. Fails, changing nothing, if a tile's size has no bound or
  /// the tasks do not write each escaping element once.
  FailureOr<KernelOp> materialize();

private:
  const Member *find(Operation *op) const;
  Box getRegion(const Access &access, ArrayRef<unsigned> cuts) const;
  Box getRegion(ArrayRef<Access> accesses, ArrayRef<unsigned> cuts) const;
  std::optional<Box> getNeededBox(StageOp producer, Value buffer) const;
  Box solveStore(const Access &store, ArrayRef<unsigned> cuts,
                 const Box &needed) const;
  std::optional<Expr> getLargestSpan(const Expr &begin, const Expr &end) const;
  bool isPartitioned(const Member &member) const;

  Exprs grid;
  Ranges ranges;
  SmallVector<Member, 0> members;
};

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_CHAIN_H
