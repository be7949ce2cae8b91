//===- Stages.h - Inspecting and rewriting stages ---------------*- C++ -*-===//

#ifndef NNC_DIALECT_STAGES_H
#define NNC_DIALECT_STAGES_H

#include "nnc/Dialect/NN.h"
#include "nnc/Support/Ranges.h"

namespace mlir::nn {

/// On a stage of a chain, its extents before tasks divided it.
constexpr StringLiteral kWholeExtentsAttr = "nn.extents";

/// A load or a store.
struct Access {
  Operation *op;
  Value buffer;
  ArrayRef<Expr> indices, conditions;
  ValueRange lookups;

  static std::optional<Access> get(Operation *op);
  bool isStore() const { return isa<StoreOp>(op); }
  /// Whether the buffer belongs to one task of a kernel.
  bool isLocal() const {
    Operation *alloc = buffer.getDefiningOp();
    return alloc && isa<KernelOp>(alloc->getParentOp());
  }
  Tensor getType() const { return getTensorType(buffer); }
  /// The element's position in memory.
  Expr getOffset() const { return getType().getOffset(indices); }
  FoldOp getFold() const { return dyn_cast<FoldOp>(op->getParentOp()); }
  StageOp getStage() const { return op->getParentOfType<StageOp>(); }
};

/// The loads and stores under `root`, in order.
SmallVector<Access> getAccesses(Operation *root);

/// The ranges of the variables in scope inside `op`.
Ranges getRanges(Operation *op);

/// Visits, or replaces, each expression that `op` itself holds.
void forEachExpr(Operation *op, function_ref<void(const Expr &)> visit);
void replaceExprs(Operation *op, function_ref<Expr(const Expr &)> replace);

/// Replaces variable n of `kind` by `values[n]` in all ops under `root`, and in
/// a fold's own conditions.
void substituteVariables(Operation *root, Var::Kind kind,
                         ArrayRef<Expr> values);

/// Simplifies the expressions of a stage by their ranges, drops conditions that
/// always hold, and removes repeated and unused ops.
void simplifyStage(StageOp stage);

/// `end - begin` for each axis.
Exprs getExtents(StageOp stage);

/// The extent of each axis over all the tasks of the stage's kernel.
Exprs getWholeExtents(StageOp stage);

/// Whether the body has `scf` ops, or reads what it writes.
bool isSerial(StageOp stage);

/// Whether `buffer` can change its type of float, since only loads and stores
/// see it, and no stage accumulates in it.
bool isOnlyLoadedAndStored(Value buffer);

} // namespace mlir::nn

#endif // NNC_DIALECT_STAGES_H
