//===- ExprProperties.cpp - Expr and Ranges against brute force -----------===//
//
// A trial lists every point of a small loop nest over two symbols and a signed
// one. Each random expression is built together with its value at each point,
// computed with plain integers, and every claim is checked against those.
//
//===----------------------------------------------------------------------===//

#include "nnc/Support/Ranges.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <map>
#include <random>

using namespace mlir;
using namespace mlir::nn;

namespace {
using Values = std::vector<int64_t>;

struct Sample {
  Expr expr;
  Values values;
};

class Trial {
public:
  explicit Trial(unsigned seed);
  void checkOne();

private:
  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }
  size_t size() const { return leaves.front().values.size(); }
  Sample constant(int64_t value) const {
    return {value, Values(size(), value)};
  }
  Sample makeLeaf() { return leaves[pick(0, leaves.size() - 1)]; }
  Sample makeDivisor();
  Sample make(unsigned depth);
  void addAxis(const Expr &leaf, const Values &begin, const Values &end);
  Values evaluate(const Expr &expr) const;
  void expect(StringRef property, const Expr &expr, bool holds) const;

  unsigned seed;
  std::mt19937 random;
  std::vector<Sample> leaves;
  Ranges ranges;
};
} // namespace

/// How often each property was put to the test.
static std::map<StringRef, unsigned> checks;

template <typename Function>
static Sample combine(Expr expr, const Sample &lhs, const Sample &rhs,
                      Function function) {
  Values values;
  for (auto [left, right] : llvm::zip_equal(lhs.values, rhs.values))
    values.push_back(function(left, right));
  return {std::move(expr), std::move(values)};
}

static Sample operator+(const Sample &lhs, const Sample &rhs) {
  return combine(lhs.expr + rhs.expr, lhs, rhs, std::plus());
}

static Sample operator*(const Sample &lhs, const Sample &rhs) {
  return combine(lhs.expr * rhs.expr, lhs, rhs, std::multiplies());
}

void Trial::addAxis(const Expr &leaf, const Values &begin, const Values &end) {
  std::vector<Sample> grown(leaves.size() + 1);
  for (size_t point = 0; point < begin.size(); ++point)
    for (int64_t value = begin[point]; value < end[point]; ++value) {
      for (auto [to, from] : llvm::zip(grown, leaves))
        to.values.push_back(from.values[point]);
      grown.back().values.push_back(value);
    }
  for (auto [to, from] : llvm::zip(grown, leaves))
    to.expr = from.expr;
  grown.back().expr = leaf;
  leaves = std::move(grown);
}

Trial::Trial(unsigned seed) : seed(seed), random(seed) {
  addAxis(Expr::symbol("n"), {0}, {5});
  addAxis(Expr::symbol("m"), constant(0).values, constant(3).values);
  if (seed % 4 == 0)
    addAxis(Expr::signedSymbol("s"), constant(-2).values, constant(2).values);
  for (unsigned axis = 0; axis < 2; ++axis) {
    Sample begin = pick(0, 2) ? constant(0) : makeLeaf() * constant(pick(1, 2));
    Sample end = begin + (pick(0, 1) ? constant(pick(1, 6)) : leaves[axis]);
    ranges.add(Var::point(axis), begin.expr, end.expr);
    addAxis(Var::point(axis), begin.values, end.values);
  }
}

Sample Trial::makeDivisor() {
  if (pick(0, 2))
    return constant(pick(1, 8));
  return leaves[pick(0, 1)] * constant(pick(1, 2)) + constant(pick(1, 3));
}

Sample Trial::make(unsigned depth) {
  if (depth == 0)
    return pick(0, 3) ? makeLeaf() : constant(pick(-4, 9));
  Sample lhs = make(depth - 1);
  int64_t kind = pick(0, 9);
  Sample rhs = kind < 4 ? makeDivisor() : make(pick(0, depth - 1));
  const Expr &a = lhs.expr, &b = rhs.expr;
  switch (kind) {
  case 0:
    return combine(a.floorDiv(b), lhs, rhs,
                   llvm::divideFloorSigned<int64_t, int64_t>);
  case 1:
    return combine(a.ceilDiv(b), lhs, rhs,
                   llvm::divideCeilSigned<int64_t, int64_t>);
  case 2:
    return combine(a.mod(b), lhs, rhs, llvm::mod<int64_t, int64_t>);
  case 3:
    return lhs * rhs + makeLeaf();
  case 4:
    return combine(Expr::min(a, b), lhs, rhs, std::ranges::min);
  case 5:
    return combine(Expr::max(a, b), lhs, rhs, std::ranges::max);
  case 6:
    return combine(a - b, lhs, rhs, std::minus());
  case 7:
    return lhs * makeLeaf();
  default:
    return lhs * constant(pick(-2, 4)) + rhs;
  }
}

Values Trial::evaluate(const Expr &expr) const {
  Values values;
  for (size_t point = 0; point < size(); ++point)
    values.push_back(expr.evaluate([&](const Atom &atom) {
      return llvm::find_if(leaves,
                           [&](const Sample &leaf) {
                             return *leaf.expr.getAtom() == atom;
                           })
          ->values[point];
    }));
  return values;
}

void Trial::expect(StringRef property, const Expr &expr, bool holds) const {
  ++checks[property];
  if (holds)
    return;
  llvm::outs() << "seed " << seed << ": " << property << " is wrong for "
               << expr << "\n";
  std::exit(1);
}

void Trial::checkOne() {
  auto [expr, values] = make(pick(1, 4));
  auto [least, most] = std::ranges::minmax(values);
  expect("construction", expr, evaluate(expr) == values);
  expect("simplify", expr, evaluate(ranges.simplify(expr)) == values);

  Ranges::Interval interval = ranges.getInterval(expr);
  expect("getInterval", expr, interval.low <= least && most <= interval.high);
  // These are false by the least amount, and so the likeliest to be proved.
  expect("a false bound", expr,
         !ranges.isNonNegative(expr - least - 1) &&
             !ranges.isNonNegative(most - 1 - expr));
  if (std::optional<bool> holds = ranges.decide(expr))
    expect("decide", expr, *holds ? least >= 0 : most < 0);

  Sample other = make(pick(0, 2));
  if (std::optional<bool> below = ranges.decideLessEqual(expr, other.expr))
    expect("decideLessEqual", expr,
           *below ? llvm::equal(values, other.values, std::less_equal())
                  : llvm::equal(values, other.values, std::greater_equal()));
  Expr sum = expr + other.expr, swapped = other.expr + expr;
  expect("canonical form", expr,
         sum == swapped && hash_value(sum) == hash_value(swapped) &&
             sum - other.expr == expr);

  Sample divisor = makeDivisor();
  if (std::optional<Expr> quotient = expr.divideExactly(divisor.expr))
    expect("divideExactly", expr, evaluate(*quotient * divisor.expr) == values);
  Var inner = Var::point(1);
  if (std::optional<Expr> slope = expr.getCoefficient(inner))
    expect("getCoefficient", expr,
           !slope->uses(inner) &&
               evaluate(*slope * inner + expr.substitute(inner, 0)) == values);

  Values substituted = evaluate(expr.substitute(inner, other.expr));
  std::swap(leaves.back().values, other.values);
  expect("substitute", expr, evaluate(expr) == substituted);
  std::swap(leaves.back().values, other.values);
}

int main(int argc, char **argv) {
  unsigned trials = argc > 1 ? std::stoul(argv[1]) : 500;
  for (unsigned seed = 0; seed < trials; ++seed) {
    Trial trial(seed);
    for (unsigned n = 0; n < 20; ++n)
      trial.checkOne();
  }
  for (auto [property, count] : checks)
    llvm::outs() << property << ": " << count << "\n";
}
