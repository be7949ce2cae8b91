//===- Axes.h - Changing the axes that a stage iterates over ----*- C++ -*-===//

#ifndef NNC_TRANSFORMS_AXES_H
#define NNC_TRANSFORMS_AXES_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn {

/// The stage's fold, or null. Fusion leaves at most one.
FoldOp getAnchor(StageOp stage);

/// A fold that sums the products of two loads, each perhaps converted.
struct Contraction {
  Access lhs, rhs;

  static std::optional<Contraction> match(FoldOp fold);
  /// The one whose body holds `op`.
  static std::optional<Contraction> around(Operation *op);
};

/// A change of variables that covers the same points.
struct AxisChange {
  /// No change to a box from zero.
  AxisChange(Var::Kind kind, ArrayRef<Expr> extents);

  /// Adds an axis that no old variable depends on.
  Var insertAxis(unsigned position, const Expr &extent);
  /// Splits axes in two for as long as that removes a division by at least
  /// `minDivisor` from `exprs`, which are rewritten to the new variables.
  void splitAtDivisions(MutableArrayRef<Expr> exprs, int64_t minDivisor);
  /// Rewrites `stage`, or its anchor if the variables are a fold's.
  void applyTo(StageOp stage) const;

  Var::Kind kind;
  Exprs begin, end;
  /// The old variables, in terms of the new ones.
  Exprs oldVariables;
};

/// Whether no division, minimum or maximum in `expr` involves a variable.
bool isAffine(const Expr &expr);

/// `expr` with `variables[n]` replaced by point variable n.
Expr renameVariables(const Expr &expr, ArrayRef<Expr> variables);

/// The extents of the variables of `kind`, which is `Point` or `Fold`.
Exprs getExtents(StageOp stage, Var::Kind kind);

/// Makes `order[n]` axis n. Axes left out must have extent 1.
void reorderAxes(StageOp stage, Var::Kind kind, ArrayRef<unsigned> order);

/// Drops the axes of extent 1, and splits those that indices divide.
void linearizeAxes(StageOp stage);

/// Sorts the axes by their strides in memory, and merges those that every
/// access steps through as one.
void coalesceAxes(StageOp stage);

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_AXES_H
