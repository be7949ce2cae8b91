//===- Ranges.h - Reasoning about expressions in loops ----------*- C++ -*-===//

#ifndef NNC_SUPPORT_RANGES_H
#define NNC_SUPPORT_RANGES_H

#include "nnc/Support/Expr.h"

namespace mlir::nn {

/// The ranges of the variables in scope. Every answer is conservative: what is
/// not proved may still hold.
class Ranges {
public:
  /// Both ends are inclusive; INT64_MAX and its negation mean unbounded.
  struct Interval {
    int64_t low, high;
  };

  /// States that `begin <= var < end`. The bounds may use variables that were
  /// added earlier.
  void add(Var var, const Expr &begin, const Expr &end);
  /// Adds variable n of `kind` with the range [0, extents[n]).
  void add(Var::Kind kind, ArrayRef<Expr> extents);
  /// Forgets the variable that was added last.
  void pop() { entries.pop_back(); }

  Interval getInterval(const Expr &expr) const;
  bool isNonNegative(const Expr &expr) const;
  /// Whether the condition `expr >= 0` always holds, or never does.
  std::optional<bool> decide(const Expr &expr) const;
  /// True if always `lhs <= rhs`, false if always `lhs >= rhs`.
  std::optional<bool> decideLessEqual(const Expr &lhs, const Expr &rhs) const;
  /// Removes the divisions, minima and maxima that the ranges decide, and the
  /// variables that have one value.
  Expr simplify(const Expr &expr) const;

private:
  struct Entry {
    Var var;
    Expr first, last;
    Interval interval;
  };

  const Entry *find(Var var) const;
  Interval getInterval(const Atom &atom) const;
  unsigned getEliminationRank(const Atom &atom) const;
  bool prove(const Expr &expr, int &budget) const;
  Expr simplifyFloorDiv(const Expr &dividend, const Expr &divisor) const;

  SmallVector<Entry, 8> entries;
};

} // namespace mlir::nn

#endif // NNC_SUPPORT_RANGES_H
