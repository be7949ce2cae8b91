//===- Ranges.cpp - Reasoning about expressions in loops ------------------===//
//
// Interval arithmetic settles most questions about static shapes. The rest are
// proved by elimination: to show `c * atom + rest >= 0`, find the sign of `c`
// and put the atom's worst value in its place, innermost variables first, since
// their bounds may mention outer ones.
//
//===----------------------------------------------------------------------===//

#include "nnc/Support/Ranges.h"

#include "nnc/Support/Saturating.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <numeric>

using namespace mlir;
using namespace mlir::nn;

static constexpr int64_t kUnbounded = INT64_MAX;
/// Eliminations that one proof may try; it bounds the cost of a failure.
static constexpr int kProofBudget = 96;

void Ranges::add(Var var, const Expr &begin, const Expr &end) {
  Expr last = end - 1;
  entries.push_back(
      {var, begin, last, {getInterval(begin).low, getInterval(last).high}});
}

void Ranges::add(Var::Kind kind, ArrayRef<Expr> extents) {
  for (auto [index, extent] : llvm::enumerate(extents))
    add(Var{kind, static_cast<unsigned>(index)}, 0, extent);
}

const Ranges::Entry *Ranges::find(Var var) const {
  for (const Entry &entry : llvm::reverse(entries))
    if (entry.var == var)
      return &entry;
  return nullptr;
}

Ranges::Interval Ranges::getInterval(const Atom &atom) const {
  if (atom.getKind() == Atom::Symbol)
    return {0, kMaxExtent};
  if (!atom.isCompound()) {
    const Entry *entry = atom.isSymbol() ? nullptr : find(atom.getVar());
    return entry ? entry->interval : Interval{-kUnbounded, kUnbounded};
  }
  Interval lhs = getInterval(atom.getLhs()), rhs = getInterval(atom.getRhs());
  if (atom.getKind() == Atom::Min)
    return {std::min(lhs.low, rhs.low), std::min(lhs.high, rhs.high)};
  if (atom.getKind() == Atom::Max)
    return {std::max(lhs.low, rhs.low), std::max(lhs.high, rhs.high)};
  auto divide = [](int64_t value, int64_t divisor) {
    if (value == kUnbounded || value <= -kUnbounded)
      return value;
    return llvm::divideFloorSigned(value, std::max<int64_t>(divisor, 1));
  };
  return {divide(lhs.low, lhs.low < 0 ? rhs.low : rhs.high),
          divide(lhs.high, lhs.high < 0 ? rhs.high : rhs.low)};
}

Ranges::Interval Ranges::getInterval(const Expr &expr) const {
  Interval sum{expr.getConstantTerm(), expr.getConstantTerm()};
  for (const Term &term : expr.getTerms()) {
    Interval value{term.coefficient, term.coefficient};
    for (const Atom &atom : term.factors) {
      Interval factor = getInterval(atom);
      auto [low, high] = std::minmax({saturatingMul(value.low, factor.low),
                                      saturatingMul(value.low, factor.high),
                                      saturatingMul(value.high, factor.low),
                                      saturatingMul(value.high, factor.high)});
      value = {low, high};
    }
    sum.low = std::min(sum.low, value.low) <= -kUnbounded
                  ? -kUnbounded
                  : saturatingAdd(sum.low, value.low);
    sum.high = std::max(sum.high, value.high) == kUnbounded
                   ? kUnbounded
                   : saturatingAdd(sum.high, value.high);
  }
  return sum;
}

/// An atom is eliminated before every atom that it, or its bounds, may mention.
unsigned Ranges::getEliminationRank(const Atom &atom) const {
  constexpr unsigned kRanksPerVariable = 1024;
  if (atom.isSymbol())
    return 0;
  if (!atom.isCompound()) {
    const Entry *entry = find(atom.getVar());
    return entry ? (entry - entries.begin() + 1) * kRanksPerVariable : 0;
  }
  unsigned rank = 0;
  for (const Expr &operand : {atom.getLhs(), atom.getRhs()})
    for (const Term &term : operand.getTerms())
      for (const Atom &inner : term.factors)
        rank = std::max(rank, getEliminationRank(inner));
  return rank + 1;
}

bool Ranges::prove(const Expr &expr, int &budget) const {
  Interval interval = getInterval(expr);
  if (interval.low >= 0 || interval.high < 0 || --budget < 0)
    return interval.low >= 0;
  // Elimination would compute with a value that has lost its meaning.
  constexpr uint64_t kLargestExact = uint64_t(1) << 60;
  if (llvm::AbsoluteValue(expr.getConstantTerm()) > kLargestExact)
    return false;

  const Atom *atom = nullptr;
  unsigned highest = 0;
  for (const Term &term : expr.getTerms()) {
    if (llvm::AbsoluteValue(term.coefficient) > kLargestExact)
      return false;
    for (const Atom &factor : term.factors)
      if (unsigned rank = getEliminationRank(factor); !atom || rank > highest) {
        atom = &factor;
        highest = rank;
      }
  }
  auto with = [&](const Expr &value) {
    return expr.substitute([&](const Atom &other) -> std::optional<Expr> {
      return other == *atom ? value : Expr(other);
    });
  };
  Expr rest = with(0), slope = with(1) - rest;
  if (slope * *atom + rest != expr)
    return false;
  bool rising = prove(slope, budget);
  if (!rising && !prove(-slope, budget))
    return false;
  auto holdsAt = [&](const Expr &value) {
    return prove(slope * value + rest, budget);
  };

  switch (atom->getKind()) {
  case Atom::Symbol:
    return holdsAt(rising ? 0 : kMaxExtent);
  case Atom::SignedSymbol:
    return false;
  case Atom::Variable: {
    const Entry *entry = find(atom->getVar());
    return entry && holdsAt(rising ? entry->first : entry->last);
  }
  case Atom::Min:
  case Atom::Max:
    if (rising == (atom->getKind() == Atom::Min))
      return holdsAt(atom->getLhs()) && holdsAt(atom->getRhs());
    return holdsAt(atom->getLhs()) || holdsAt(atom->getRhs());
  case Atom::FloorDiv: {
    // Multiply through by the divisor. An integer above -1 is not negative.
    const Expr &divisor = atom->getRhs();
    Expr worst = rising ? atom->getLhs() - divisor + 1 : atom->getLhs();
    if (prove(slope * worst + divisor * rest + divisor - 1, budget))
      return true;
    int64_t low = getInterval(*atom).low;
    return rising && low > -kUnbounded && holdsAt(low);
  }
  }
  llvm_unreachable("unknown kind of atom");
}

bool Ranges::isNonNegative(const Expr &expr) const {
  if (Interval interval = getInterval(expr);
      interval.low >= 0 || interval.high < 0)
    return interval.low >= 0;
  // A proof is slowest when there is none, which a corner usually shows.
  for (int64_t extent : {97, 256, 0, 1})
    for (bool atEnd : {false, true}) {
      bool inRange = true;
      auto getValue = [&](auto &self, const Expr &value) -> int64_t {
        return value.evaluate([&](const Atom &atom) -> int64_t {
          const Entry *entry = atom.isSymbol() ? nullptr : find(atom.getVar());
          if (!entry)
            return extent;
          int64_t first = self(self, entry->first),
                  last = self(self, entry->last);
          inRange &= first <= last;
          return atEnd ? last : first;
        });
      };
      if (getValue(getValue, expr) >= 0)
        continue;
      // A quotient is never used where its divisor is not positive.
      expr.walk([&](const Atom &atom) {
        inRange &= atom.getKind() != Atom::FloorDiv ||
                   getValue(getValue, atom.getRhs()) > 0;
      });
      if (inRange)
        return false;
    }
  int budget = kProofBudget;
  return prove(expr, budget);
}

std::optional<bool> Ranges::decide(const Expr &expr) const {
  if (isNonNegative(expr))
    return true;
  if (isNonNegative(-expr - 1))
    return false;
  return std::nullopt;
}

std::optional<bool> Ranges::decideLessEqual(const Expr &lhs,
                                            const Expr &rhs) const {
  // Compared directly, since the difference of two large constants saturates.
  Interval left = getInterval(lhs), right = getInterval(rhs);
  if (left.high <= right.low)
    return true;
  if (right.high <= left.low)
    return false;
  Expr difference = rhs - lhs;
  if (isNonNegative(difference))
    return true;
  if (isNonNegative(-difference))
    return false;
  return std::nullopt;
}

Expr Ranges::simplifyFloorDiv(const Expr &dividend, const Expr &divisor) const {
  auto isBelow = [&](const Expr &value, const Expr &limit) {
    return isNonNegative(value) && isNonNegative(limit - 1 - value);
  };
  if (isBelow(dividend, divisor))
    return 0;
  if (!divisor.isConstant()) {
    // The last of a range that is clipped to the divisor, which is positive.
    Expr end = dividend + 1;
    if (const Atom *clip = end.getAtom();
        clip && clip->getKind() == Atom::Min &&
        llvm::is_contained({clip->getLhs(), clip->getRhs()}, divisor) &&
        isNonNegative(clip->getLhs() + clip->getRhs() - divisor - 1))
      return 0;
    // Polynomial division leaves a negative remainder of one whole divisor.
    return isBelow(dividend + divisor, divisor) ? -1
                                                : dividend.floorDiv(divisor);
  }

  int64_t size = divisor.getConstantTerm();
  Interval interval = getInterval(dividend.floorDiv(divisor));
  if (interval.low == interval.high)
    return interval.low;
  // (q * d + r) / d is q when 0 <= r < d, however the terms were collected.
  Expr rest = llvm::mod(dividend.getConstantTerm(), size);
  for (const Term &term : dividend.getTerms())
    rest += Expr(Term{1, term.factors}) * llvm::mod(term.coefficient, size);
  if (rest != dividend && isBelow(rest, divisor))
    return (dividend - rest).floorDiv(divisor);
  // (g * a + b) / (g * d) is a / d when 0 <= b < g.
  for (const Term &candidate : dividend.getTerms()) {
    int64_t common = std::gcd(size, candidate.coefficient);
    if (common == 1)
      continue;
    Expr small = llvm::mod(dividend.getConstantTerm(), common);
    for (const Term &term : dividend.getTerms())
      if (term.coefficient % common != 0)
        small += term;
    if (small != 0 && isBelow(small, common))
      return simplify((dividend - small).floorDiv(divisor));
  }
  return dividend.floorDiv(divisor);
}

Expr Ranges::simplify(const Expr &expr) const {
  return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (atom.isSymbol())
      return std::nullopt;
    if (!atom.isCompound()) {
      const Entry *entry = find(atom.getVar());
      if (entry && entry->first == entry->last)
        return simplify(entry->first);
      return std::nullopt;
    }
    Expr lhs = simplify(atom.getLhs()), rhs = simplify(atom.getRhs());
    if (atom.getKind() == Atom::FloorDiv) {
      if (lhs == atom.getLhs() && rhs == atom.getRhs())
        return simplifyFloorDiv(lhs, rhs);
      return simplify(lhs.floorDiv(rhs));
    }
    bool isMin = atom.getKind() == Atom::Min;
    if (std::optional<bool> ordered = decideLessEqual(lhs, rhs))
      return *ordered == isMin ? lhs : rhs;
    return isMin ? Expr::min(lhs, rhs) : Expr::max(lhs, rhs);
  });
}
