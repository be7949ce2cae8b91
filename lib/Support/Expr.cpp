//===- Expr.cpp - Symbolic integers: extents, indices, addresses ----------===//

#include "nnc/Support/Expr.h"

#include "nnc/Support/Ranges.h"
#include "nnc/Support/Saturating.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <algorithm>
#include <functional>
#include <numeric>

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// Atoms and order
//===----------------------------------------------------------------------===//

struct Atom::Payload {
  std::string name;
  Expr lhs, rhs;
};

StringRef Atom::getName() const { return payload->name; }
const Expr &Atom::getLhs() const { return payload->lhs; }
const Expr &Atom::getRhs() const { return payload->rhs; }

std::strong_ordering Atom::operator<=>(const Atom &other) const {
  if (kind != other.kind)
    return kind <=> other.kind;
  if (kind == Variable)
    return var <=> other.var;
  if (payload == other.payload)
    return std::strong_ordering::equal;
  if (isSymbol())
    return payload->name <=> other.payload->name;
  if (auto order = Expr::compare(getLhs(), other.getLhs()); order != 0)
    return order;
  return Expr::compare(getRhs(), other.getRhs());
}

/// Higher degrees come first, so a polynomial's first term is its leading one.
static std::strong_ordering compareFactors(const Term &lhs, const Term &rhs) {
  if (lhs.factors.size() != rhs.factors.size())
    return rhs.factors.size() <=> lhs.factors.size();
  return std::lexicographical_compare_three_way(
      lhs.factors.begin(), lhs.factors.end(), rhs.factors.begin(),
      rhs.factors.end());
}

std::strong_ordering Expr::compare(const Expr &lhs, const Expr &rhs) {
  if (lhs.constant != rhs.constant || lhs.terms == rhs.terms)
    return lhs.constant <=> rhs.constant;
  ArrayRef<Term> left = lhs.getTerms(), right = rhs.getTerms();
  return std::lexicographical_compare_three_way(
      left.begin(), left.end(), right.begin(), right.end(),
      [](const Term &a, const Term &b) {
        auto order = compareFactors(a, b);
        return order != 0 ? order : a.coefficient <=> b.coefficient;
      });
}

llvm::hash_code nn::hash_value(const Expr &expr) {
  llvm::hash_code hash = llvm::hash_value(expr.getConstantTerm());
  for (const Term &term : expr.getTerms()) {
    hash = llvm::hash_combine(hash, term.coefficient);
    for (const Atom &atom : term.factors) {
      if (atom.isSymbol())
        hash = llvm::hash_combine(hash, atom.getName());
      else if (atom.isCompound())
        hash = llvm::hash_combine(hash, atom.getLhs(), atom.getRhs());
      else
        hash =
            llvm::hash_combine(hash, atom.getVar().kind, atom.getVar().index);
    }
  }
  return hash;
}

//===----------------------------------------------------------------------===//
// Construction
//===----------------------------------------------------------------------===//

Expr::Expr(const Term &term) : Expr(get(0, {term})) {}

Expr::Expr(const Atom &atom) : constant(0) {
  auto single = std::make_shared<SmallVector<Term, 2>>(1);
  single->front().coefficient = 1;
  single->front().factors.push_back(atom);
  terms = std::move(single);
}

Expr::Expr(Var var) : constant(0) {
  Atom atom;
  atom.var = var;
  *this = atom;
}

/// Sorts the terms, joins the like ones and drops those that cancel.
static void collect(SmallVectorImpl<Term> &terms) {
  auto isOutOfPlace = [](const Term &a, const Term &b) {
    return compareFactors(a, b) >= 0;
  };
  // Moving terms is the dearest part, and most lists are in order already.
  if (std::ranges::adjacent_find(terms, isOutOfPlace) != terms.end()) {
    llvm::sort(terms, std::not_fn(isOutOfPlace));
    for (auto [term, next] : llvm::zip(terms, llvm::drop_begin(terms)))
      if (compareFactors(term, next) == 0)
        next.coefficient =
            saturatingAdd(std::exchange(term.coefficient, 0), next.coefficient);
  }
  llvm::erase_if(terms, [](const Term &term) { return !term.coefficient; });
}

Expr Expr::get(int64_t constant, SmallVector<Term, 2> terms) {
  collect(terms);
  Expr result(constant);
  if (!terms.empty())
    result.terms = std::make_shared<SmallVector<Term, 2>>(std::move(terms));
  return result;
}

Expr Expr::getSymbol(Atom::Kind kind, StringRef name) {
  Atom atom;
  atom.kind = kind;
  atom.payload =
      std::make_shared<Atom::Payload>(Atom::Payload{name.str(), 0, 0});
  return atom;
}

Expr Expr::getCompound(Atom::Kind kind, const Expr &lhs, const Expr &rhs) {
  Atom atom;
  atom.kind = kind;
  bool swap = kind != Atom::FloorDiv && compare(rhs, lhs) < 0;
  atom.payload = std::make_shared<Atom::Payload>(
      Atom::Payload{"", swap ? rhs : lhs, swap ? lhs : rhs});
  return atom;
}

Expr Expr::symbol(StringRef name) { return getSymbol(Atom::Symbol, name); }

Expr Expr::signedSymbol(StringRef name) {
  return getSymbol(Atom::SignedSymbol, name);
}

Exprs Expr::vars(Var::Kind kind, unsigned count) {
  Exprs result;
  for (unsigned index = 0; index < count; ++index)
    result.push_back(Var{kind, index});
  return result;
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

Expr nn::operator+(const Expr &lhs, const Expr &rhs) {
  Expr sum(saturatingAdd(lhs.constant, rhs.constant));
  if (lhs.isConstant() || rhs.isConstant()) {
    sum.terms = lhs.isConstant() ? rhs.terms : lhs.terms;
    return sum;
  }
  // Both sides are in order, so one pass merges them.
  auto terms = std::make_shared<SmallVector<Term, 2>>();
  ArrayRef<Term> left = lhs.getTerms(), right = rhs.getTerms();
  while (!left.empty() && !right.empty()) {
    auto order = compareFactors(left.front(), right.front());
    const Term &term = (order <= 0 ? left : right).consume_front();
    int64_t coefficient = saturatingAdd(
        term.coefficient, order == 0 ? right.consume_front().coefficient : 0);
    if (coefficient != 0)
      terms->emplace_back(term).coefficient = coefficient;
  }
  llvm::append_range(*terms, left.empty() ? right : left);
  if (!terms->empty())
    sum.terms = std::move(terms);
  return sum;
}

Expr nn::operator*(const Expr &lhs, const Expr &rhs) {
  if (lhs.isConstant() || rhs.isConstant()) {
    const Expr &scaled = lhs.isConstant() ? rhs : lhs;
    int64_t scale = (lhs.isConstant() ? lhs : rhs).constant;
    if (scale == 1)
      return scaled;
    Expr result(saturatingMul(scaled.constant, scale));
    if (scaled.isConstant() || scale == 0)
      return result;
    auto terms = std::make_shared<SmallVector<Term, 2>>(*scaled.terms);
    for (Term &term : *terms)
      term.coefficient = saturatingMul(term.coefficient, scale);
    result.terms = std::move(terms);
    return result;
  }
  SmallVector<Term, 2> terms;
  auto addScaled = [&](const Expr &expr, int64_t scale) {
    if (scale != 0)
      for (const Term &term : expr.getTerms())
        terms.push_back({saturatingMul(term.coefficient, scale), term.factors});
  };
  addScaled(lhs, rhs.constant);
  addScaled(rhs, lhs.constant);
  for (const Term &a : lhs.getTerms())
    for (const Term &b : rhs.getTerms()) {
      Term &term = terms.emplace_back();
      term.coefficient = saturatingMul(a.coefficient, b.coefficient);
      std::merge(a.factors.begin(), a.factors.end(), b.factors.begin(),
                 b.factors.end(), std::back_inserter(term.factors));
    }
  return Expr::get(saturatingMul(lhs.constant, rhs.constant), std::move(terms));
}

static std::optional<Expr> divideTerm(const Term &term, const Term &divisor) {
  if (term.coefficient % divisor.coefficient != 0 ||
      !std::includes(term.factors.begin(), term.factors.end(),
                     divisor.factors.begin(), divisor.factors.end()))
    return std::nullopt;
  Term quotient{term.coefficient / divisor.coefficient, {}};
  std::set_difference(term.factors.begin(), term.factors.end(),
                      divisor.factors.begin(), divisor.factors.end(),
                      std::back_inserter(quotient.factors));
  return quotient.factors.empty() ? Expr(quotient.coefficient) : Expr(quotient);
}

Expr Expr::extractMultiples(const Expr &divisor) const {
  if (divisor.isConstant()) {
    SmallVector<Term, 2> multiples;
    for (const Term &term : getTerms())
      if (term.coefficient % divisor.constant == 0)
        multiples.push_back(
            {term.coefficient / divisor.constant, term.factors});
    return get(llvm::divideFloorSigned(constant, divisor.constant),
               std::move(multiples));
  }
  // Long division by the leading term.
  Expr quotient, rest = *this;
  for (size_t next = 0; next < rest.getTerms().size();) {
    std::optional<Expr> step =
        divideTerm(rest.getTerms()[next], divisor.getTerms().front());
    if (!step) {
      ++next;
      continue;
    }
    quotient += *step;
    rest = rest - *step * divisor;
  }
  return quotient;
}

std::optional<Expr> Expr::divideExactly(const Expr &divisor) const {
  if (divisor == 0)
    return std::nullopt;
  if (divisor == -1)
    return -*this;
  Expr quotient = extractMultiples(divisor);
  return quotient * divisor == *this ? std::optional(quotient) : std::nullopt;
}

Expr Expr::floorDiv(const Expr &divisor) const {
  // Only code that never runs, over an empty tensor, divides by zero.
  if (divisor.isConstant() && divisor.constant <= 0)
    return 0;
  if (isConstant() && divisor.isConstant())
    return llvm::divideFloorSigned(constant, divisor.constant);
  if (divisor.getConstant() == 1)
    return *this;
  Expr quotient = extractMultiples(divisor);
  Expr rest = *this - quotient * divisor;
  if (rest == 0 || (rest.isConstant() && divisor.isConstant()))
    return quotient;

  if (rest == -1)
    return quotient - 1;

  Expr variablePart = rest - rest.constant;
  const Atom *inner = variablePart.getAtom();
  if (inner && inner->getKind() == Atom::FloorDiv)
    return quotient + (inner->getLhs() + inner->getRhs() * rest.constant)
                          .floorDiv(inner->getRhs() * divisor);

  int64_t common = divisor.isConstant() ? divisor.constant : 1;
  for (const Term &term : rest.getTerms())
    common = std::gcd(common, term.coefficient);
  if (common > 1)
    return quotient +
           rest.extractMultiples(common).floorDiv(divisor.constant / common);
  return quotient + getCompound(Atom::FloorDiv, rest, divisor);
}

Expr Expr::ceilDiv(const Expr &divisor) const {
  return (*this + divisor - 1).floorDiv(divisor);
}

Expr Expr::mod(const Expr &divisor) const {
  return *this - floorDiv(divisor) * divisor;
}

Expr Expr::min(const Expr &lhs, const Expr &rhs) {
  if (std::optional<bool> ordered = Ranges().decideLessEqual(lhs, rhs))
    return *ordered ? lhs : rhs;
  return getCompound(Atom::Min, lhs, rhs);
}

Expr Expr::max(const Expr &lhs, const Expr &rhs) {
  if (std::optional<bool> ordered = Ranges().decideLessEqual(lhs, rhs))
    return *ordered ? rhs : lhs;
  return getCompound(Atom::Max, lhs, rhs);
}

//===----------------------------------------------------------------------===//
// Inspection and rewriting
//===----------------------------------------------------------------------===//

ArrayRef<Term> Expr::getTerms() const {
  return terms ? ArrayRef<Term>(*terms) : ArrayRef<Term>();
}

const Atom *Expr::getAtom() const {
  if (constant != 0 || getTerms().size() != 1)
    return nullptr;
  const Term &term = terms->front();
  return term.coefficient == 1 && term.factors.size() == 1 ? &term.factors[0]
                                                           : nullptr;
}

std::optional<Var> Expr::getVar() const {
  const Atom *atom = getAtom();
  if (atom && atom->getKind() == Atom::Variable)
    return atom->getVar();
  return std::nullopt;
}

void Expr::walk(function_ref<void(const Atom &)> visit) const {
  for (const Term &term : getTerms())
    for (const Atom &atom : term.factors) {
      if (atom.isCompound()) {
        atom.getLhs().walk(visit);
        atom.getRhs().walk(visit);
      }
      visit(atom);
    }
}

bool Expr::uses(Var var) const {
  bool found = false;
  walk([&](const Atom &atom) {
    found |= atom.getKind() == Atom::Variable && atom.getVar() == var;
  });
  return found;
}

bool Expr::uses(Var::Kind kind) const {
  bool found = false;
  walk([&](const Atom &atom) {
    found |= atom.getKind() == Atom::Variable && atom.getVar().kind == kind;
  });
  return found;
}

std::optional<Expr> Expr::getCoefficient(Var var) const {
  Expr coefficient;
  for (const Term &term : getTerms()) {
    const Atom *found = nullptr;
    for (const Atom &atom : term.factors) {
      if (atom.isCompound() &&
          (atom.getLhs().uses(var) || atom.getRhs().uses(var)))
        return std::nullopt;
      if (atom.getKind() == Atom::Variable && atom.getVar() == var &&
          std::exchange(found, &atom))
        return std::nullopt;
    }
    if (found)
      coefficient += *divideTerm(term, {1, {*found}});
  }
  return coefficient;
}

static Expr rebuild(Atom::Kind kind, const Expr &lhs, const Expr &rhs) {
  if (kind == Atom::FloorDiv)
    return lhs.floorDiv(rhs);
  return kind == Atom::Min ? Expr::min(lhs, rhs) : Expr::max(lhs, rhs);
}

Expr Expr::substitute(
    function_ref<std::optional<Expr>(const Atom &)> replace) const {
  if (isConstant())
    return *this;
  auto rewrite = [&](const Atom &atom) -> std::optional<Expr> {
    if (std::optional<Expr> value = replace(atom); value || !atom.isCompound())
      return value;
    Expr lhs = atom.getLhs().substitute(replace);
    Expr rhs = atom.getRhs().substitute(replace);
    if (lhs == atom.getLhs() && rhs == atom.getRhs())
      return std::nullopt;
    return rebuild(atom.getKind(), lhs, rhs);
  };

  int64_t newConstant = constant;
  SmallVector<Term, 2> newTerms;
  bool changed = false;
  for (const Term &term : getTerms()) {
    SmallVector<const Atom *> kept;
    Expr replaced = term.coefficient;
    for (const Atom &atom : term.factors) {
      if (std::optional<Expr> value = rewrite(atom))
        replaced *= *value;
      else
        kept.push_back(&atom);
    }
    if (kept.size() == term.factors.size()) {
      if (changed)
        newTerms.push_back(term);
      continue;
    }
    // Nothing is copied until something changes.
    if (!std::exchange(changed, true))
      newTerms.append(getTerms().begin(), &term);
    for (const Atom *atom : kept)
      replaced *= *atom;
    newConstant = saturatingAdd(newConstant, replaced.constant);
    llvm::append_range(newTerms, replaced.getTerms());
  }
  return changed ? get(newConstant, std::move(newTerms)) : *this;
}

Expr Expr::substitute(Var var, const Expr &value) const {
  return substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (atom.getKind() == Atom::Variable && atom.getVar() == var)
      return value;
    return std::nullopt;
  });
}

Expr Expr::substitute(Var::Kind kind, ArrayRef<Expr> values) const {
  return substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (atom.getKind() == Atom::Variable && atom.getVar().kind == kind &&
        atom.getVar().index < values.size())
      return values[atom.getVar().index];
    return std::nullopt;
  });
}

int64_t Expr::evaluate(function_ref<int64_t(const Atom &)> valueOf) const {
  auto evaluateAtom = [&](const Atom &atom) -> int64_t {
    if (!atom.isCompound())
      return valueOf(atom);
    int64_t lhs = atom.getLhs().evaluate(valueOf);
    int64_t rhs = atom.getRhs().evaluate(valueOf);
    if (atom.getKind() == Atom::FloorDiv)
      return rhs > 0 ? llvm::divideFloorSigned(lhs, rhs) : 0;
    return atom.getKind() == Atom::Min ? std::min(lhs, rhs)
                                       : std::max(lhs, rhs);
  };
  int64_t sum = constant;
  for (const Term &term : getTerms()) {
    int64_t value = term.coefficient;
    for (const Atom &atom : term.factors)
      value = saturatingMul(value, evaluateAtom(atom));
    sum = saturatingAdd(sum, value);
  }
  return sum;
}

//===----------------------------------------------------------------------===//
// Printing
//===----------------------------------------------------------------------===//

static void printAtom(raw_ostream &os, const Atom &atom) {
  switch (atom.getKind()) {
  case Atom::Symbol:
    os << '@' << atom.getName();
    return;
  case Atom::SignedSymbol:
    os << "signed(@" << atom.getName() << ')';
    return;
  case Atom::Variable:
    os << static_cast<char>(atom.getVar().kind) << atom.getVar().index;
    return;
  case Atom::FloorDiv:
    os << "floordiv";
    break;
  case Atom::Min:
    os << "min";
    break;
  case Atom::Max:
    os << "max";
    break;
  }
  os << '(' << atom.getLhs() << ", " << atom.getRhs() << ')';
}

void Expr::print(raw_ostream &os) const {
  if (isConstant()) {
    os << constant;
    return;
  }
  bool first = true;
  auto printSign = [&](int64_t value) {
    os << (first ? (value < 0 ? "-" : "") : (value < 0 ? " - " : " + "));
    first = false;
    return llvm::AbsoluteValue(value);
  };
  for (const Term &term : getTerms()) {
    if (uint64_t magnitude = printSign(term.coefficient); magnitude != 1)
      os << magnitude << " * ";
    llvm::interleave(
        term.factors, os, [&](const Atom &atom) { printAtom(os, atom); },
        " * ");
  }
  if (constant != 0) {
    uint64_t magnitude = printSign(constant);
    os << magnitude;
  }
}

std::string Expr::str() const {
  std::string text;
  llvm::raw_string_ostream(text) << *this;
  return text;
}

raw_ostream &nn::operator<<(raw_ostream &os, const Expr &expr) {
  expr.print(os);
  return os;
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

Expr nn::product(ArrayRef<Expr> factors) {
  Expr result = 1;
  for (const Expr &factor : factors)
    result *= factor;
  return result;
}

Expr nn::linearize(ArrayRef<Expr> indices, ArrayRef<Expr> shape) {
  Expr position;
  for (auto [index, extent] : llvm::zip_equal(indices, shape))
    position = position * extent + index;
  return position;
}

Exprs nn::delinearize(const Expr &position, ArrayRef<Expr> shape) {
  Exprs indices(shape.size());
  Expr stride = 1, rest = position;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1)
      continue;
    if (product(shape.take_front(axis)) == 1) {
      indices[axis] = rest;
      break;
    }
    stride *= shape[axis];
    Expr outer = position.floorDiv(stride);
    indices[axis] = rest - outer * shape[axis];
    rest = outer;
  }
  return indices;
}

std::optional<SmallVector<int64_t>> nn::getConstants(ArrayRef<Expr> exprs) {
  SmallVector<int64_t> values;
  for (const Expr &expr : exprs) {
    if (!expr.isConstant())
      return std::nullopt;
    values.push_back(expr.getConstantTerm());
  }
  return values;
}

int64_t nn::estimate(const Expr &expr) {
  // The prefixes come from nn-mark-symbols.
  constexpr int64_t kBatch = 1, kImageSide = 448, kLength = 128;
  return expr.evaluate([](const Atom &atom) -> int64_t {
    if (atom.getKind() != Atom::Symbol)
      return 0;
    if (atom.getName().starts_with("batch."))
      return kBatch;
    return atom.getName().starts_with("side.") ? kImageSide : kLength;
  });
}
