//===- Symbols.cpp - Symbols, and the facts about them --------------------===//

#include "Symbolic.h"

#include "nnc/Support/Ranges.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>

namespace nnc::importer {

/// Bounds the cost of a question in a model with many requirements.
static constexpr size_t kFactsTried = 32, kFactsCompared = 1024;
static constexpr size_t kMaxUnsettledAtoms = 24;
static constexpr int64_t kMaxReadElements = 1 << 16;

Expr Builder::newSymbol(StringRef hint, bool isSigned) {
  std::string stem;
  for (char c : hint)
    if (llvm::isAlnum(c))
      stem += c;
    else if (!stem.empty() && stem.back() != '_')
      stem += '_';
  if (stem.empty() || llvm::isDigit(stem[0]))
    stem.insert(0, "n");
  std::string name = stem;
  for (size_t suffix = symbols.size(); symbols.contains(name); ++suffix)
    name = stem + "_" + std::to_string(suffix);
  symbols.try_emplace(name, symbols.size());
  return isSigned ? Expr::signedSymbol(name) : Expr::symbol(name);
}

bool Builder::usesOnlyFirst(const Expr &value, size_t count) const {
  bool result = true;
  value.walk([&](const Atom &atom) {
    result &= !atom.isSymbol() || symbols.lookup(atom.getName()) < count;
  });
  return result;
}

Exprs Builder::read(const Array &array, StringRef name) {
  check(!array.isFloat(), "'{0}' must hold integers, but is {1}", name, array);
  std::optional<int64_t> count = array.size().getConstant();
  if (!count)
    refuse("the length of '{0}' must be known when compiling, but is {1}; fix "
           "it with --shape or --dim",
           name, array.size());
  if (*count > kMaxReadElements)
    refuse("'{0}' passes the limit of {1} elements", name, kMaxReadElements);
  if (std::optional<Exprs> known = array.getExprs())
    return *known;
  Exprs values;
  while (values.size() < *count)
    values.push_back(newSymbol(name, /*isSigned=*/!array.isBool()));
  ReadSymbolOp::create(*this, array.value(), values);
  if (array.isBool())
    for (const Expr &value : values)
      assume(1 - value);
  return values;
}

Expr Builder::readOne(const Array &array, StringRef name) {
  require({array.size() - 1, 1 - array.size()},
          "'{0}' must have one element, but is {1}", name, array);
  return read(array.item(), name).front();
}

Ints Builder::readStatic(const Array &array, StringRef name) {
  Array sample = samples.lookup(array.value());
  std::optional<Ints> values =
      getConstants(read(sample ? sample : array, name));
  if (!values)
    refuse("'{0}' decides the graph's structure, so it must be known when "
           "compiling; give the input that it comes from a value with --bind",
           name);
  return *values;
}

Expr Builder::settle(const Expr &value, bool isSigned) {
  bool readsData = false;
  value.walk([&](const Atom &atom) {
    readsData |= atom.getKind() == Atom::SignedSymbol;
  });
  if (!readsData && countAtoms(value) <= kMaxUnsettledAtoms)
    return value;
  if (isSigned && value.getAtom() && value.getAtom()->isSymbol())
    return value;
  Expr symbol = newSymbol(isSigned ? "offset" : "extent", isSigned);
  AssignOp::create(*this, ArrayRef(symbol), ArrayRef(value));
  if (holds(value - 1))
    assume(symbol - 1);
  return symbol;
}

//===----------------------------------------------------------------------===//
// Facts
//===----------------------------------------------------------------------===//

bool Builder::holds(const Expr &condition) const {
  if (condition.isConstant())
    return condition.getConstantTerm() >= 0;
  ArrayRef<Expr> known = facts;
  Expr variable = condition - condition.getConstantTerm();
  auto isStronger = [&](const Expr &fact) {
    return fact.getConstantTerm() <= condition.getConstantTerm() &&
           fact - fact.getConstantTerm() == variable;
  };
  auto implies = [&](const Expr &fact) {
    return Ranges().isNonNegative(condition - fact);
  };
  return llvm::any_of(known.take_back(kFactsCompared), isStronger) ||
         Ranges().isNonNegative(condition) ||
         llvm::any_of(known.take_back(kFactsTried), implies);
}

std::optional<bool> Builder::decide(const Expr &condition) const {
  if (holds(condition))
    return true;
  if (holds(-condition - 1))
    return false;
  return std::nullopt;
}

bool Builder::areEqual(const Expr &lhs, const Expr &rhs) const {
  return lhs == rhs || (holds(lhs - rhs) && holds(rhs - lhs));
}

void Builder::assume(const Expr &condition) {
  const Atom *atom = condition.getAtom();
  if (atom && atom->getKind() == Atom::Min) {
    assume(atom->getLhs());
    assume(atom->getRhs());
  }
  if (!condition.isConstant() && !holds(condition))
    facts.push_back(condition);
}

void Builder::emitRequire(ArrayRef<Expr> conditions,
                          const std::string &message) {
  Exprs open;
  for (const Expr &condition : conditions) {
    std::optional<bool> decided = decide(condition);
    check(decided != false, "{0}", message);
    if (!decided)
      open.push_back(condition);
  }
  RequireOp::create(*this, open, message);
  for (const Expr &condition : open)
    assume(condition);
}

Expr Builder::getSimpler(const Expr &lhs, const Expr &rhs) {
  return countAtoms(rhs) < countAtoms(lhs) ? rhs : lhs;
}

Expr Builder::min(const Expr &lhs, const Expr &rhs) const {
  Expr plain = Expr::min(lhs, rhs);
  if (plain == lhs || plain == rhs)
    return plain;
  return holds(rhs - lhs) ? lhs : holds(lhs - rhs) ? rhs : plain;
}

Expr Builder::max(const Expr &lhs, const Expr &rhs) const {
  Expr least = min(lhs, rhs);
  return least == lhs ? rhs : least == rhs ? lhs : Expr::max(lhs, rhs);
}

Expr Builder::indicator(const Expr &condition) const {
  if (std::optional<bool> decided = decide(condition))
    return *decided;
  return clamp(condition + 1, 0, 1);
}

Expr Builder::isZero(const Expr &value) const {
  return indicator(value) - indicator(value - 1);
}

Expr Builder::choose(const Expr &condition, const Expr &lhs,
                     const Expr &rhs) const {
  Expr taken = indicator(condition);
  return taken * lhs + (1 - taken) * rhs;
}

//===----------------------------------------------------------------------===//
// Broadcasting
//===----------------------------------------------------------------------===//

/// Whether `extent` is that of the first `count` rows of a table, as of
/// positions. It is 1 only if `count` is, so the two must simply be equal.
static bool isPrefix(const Expr &extent, const Expr &count) {
  return extent.getAtom() && extent.getAtom()->getKind() == Atom::Min &&
         llvm::any_of(
             std::array{extent.getAtom()->getLhs(), extent.getAtom()->getRhs()},
             [&](const Expr &rows) {
               return rows.getConstant().value_or(0) > 1 &&
                      extent == Expr::min(count, rows);
             });
}

bool Builder::cannotStretch(const Expr &extent, const Expr &other) const {
  if (extent.isConstant())
    return extent != 1;
  int64_t common = extent.getConstantTerm();
  for (const Term &term : extent.getTerms())
    common = std::gcd(common, term.coefficient);
  return common > 1 || isPrefix(extent, other) || isPrefix(other, extent) ||
         holds(extent - 2) || areEqual(extent, other);
}

/// Array::broadcastTo checks that each side fits the result.
Expr Builder::broadcastExtents(const Expr &lhs, const Expr &rhs) {
  if (lhs == rhs || rhs == 1)
    return lhs;
  if (lhs == 1)
    return rhs;
  bool lhsStays = cannotStretch(lhs, rhs), rhsStays = cannotStretch(rhs, lhs);
  if (lhsStays && rhsStays)
    return getSimpler(lhs, rhs);
  if (lhsStays || rhsStays)
    return lhsStays ? lhs : rhs;
  for (const Broadcast &earlier : llvm::reverse(broadcasts)) {
    std::array<Expr, 3> related{earlier.lhs, earlier.rhs, earlier.result};
    if (llvm::is_contained(related, lhs) && llvm::is_contained(related, rhs))
      return earlier.result;
  }
  Expr result = newSymbol("broadcast");
  Expr value = max(lhs, rhs) * min(min(lhs, rhs), 1);
  AssignOp::create(*this, ArrayRef(result), ArrayRef(value));
  broadcasts.push_back({lhs, rhs, result});
  return result;
}

Exprs Builder::broadcast(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
  bool swap = lhs.size() < rhs.size();
  Exprs shape(swap ? rhs : lhs);
  for (auto [extent, other] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(swap ? lhs : rhs))) {
    if (extent != 1 && other != 1 && extent != other && extent.isConstant() &&
        other.isConstant())
      fail("cannot broadcast the shapes {0} and {1} together", formatShape(lhs),
           formatShape(rhs));
    extent = broadcastExtents(extent, other);
  }
  return shape;
}

} // namespace nnc::importer
