//===- Expr.h - Symbolic integers: extents, indices, addresses --*- C++ -*-===//

#ifndef NNC_SUPPORT_EXPR_H
#define NNC_SUPPORT_EXPR_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace mlir::nn {

class Expr;
using Exprs = SmallVector<Expr, 4>;

/// No axis of a tensor, and so no extent symbol, is larger than this.
constexpr int64_t kMaxExtent = INT32_MAX;

/// A loop variable, printed as its letter and number.
struct Var {
  enum Kind : char {
    Task = 't',    ///< An axis of the enclosing kernel's grid.
    Point = 'i',   ///< An axis of the enclosing stage's domain.
    Fold = 'r',    ///< An axis of the enclosing fold.
    Operand = 'v', ///< An index operand of the op that holds the expression.
    Local = 'x',   ///< Private to a pass or a code generator.
  };
  Kind kind;
  unsigned index;

  static Var task(unsigned index) { return {Task, index}; }
  static Var point(unsigned index) { return {Point, index}; }
  static Var fold(unsigned index) { return {Fold, index}; }
  static Var operand(unsigned index) { return {Operand, index}; }
  static Var local(unsigned index) { return {Local, index}; }
  auto operator<=>(const Var &) const = default;
};

/// A factor that polynomial arithmetic cannot look into.
class Atom {
public:
  enum Kind : uint8_t { Symbol, SignedSymbol, Variable, FloorDiv, Min, Max };

  Kind getKind() const { return kind; }
  bool isSymbol() const { return kind <= SignedSymbol; }
  bool isCompound() const { return kind >= FloorDiv; }
  StringRef getName() const;
  Var getVar() const { return var; }
  const Expr &getLhs() const;
  const Expr &getRhs() const;

  std::strong_ordering operator<=>(const Atom &other) const;
  bool operator==(const Atom &other) const { return (*this <=> other) == 0; }

private:
  friend class Expr;
  struct Payload;

  Kind kind = Variable;
  Var var{};
  std::shared_ptr<const Payload> payload;
};

/// A coefficient times a sorted, non-empty product of atoms.
struct Term {
  int64_t coefficient;
  SmallVector<Atom, 1> factors;
};

/// An immutable polynomial over atoms, in a canonical form: equal expressions
/// usually compare equal, and expressions that compare equal always are.
/// Constants saturate instead of wrapping, so a size check sees an overflow.
class Expr {
public:
  Expr(int64_t constant = 0) : constant(constant) {}
  Expr(Var var);
  Expr(const Atom &atom);
  Expr(const Term &term);

  /// A run-time extent, in [0, kMaxExtent].
  static Expr symbol(StringRef name);
  /// A run-time integer about which nothing is known.
  static Expr signedSymbol(StringRef name);
  /// The variables 0 to `count - 1` of one kind.
  static Exprs vars(Var::Kind kind, unsigned count);

  /// `divisor` must be positive wherever the result is used.
  Expr floorDiv(const Expr &divisor) const;
  Expr ceilDiv(const Expr &divisor) const;
  Expr mod(const Expr &divisor) const;
  static Expr min(const Expr &lhs, const Expr &rhs);
  static Expr max(const Expr &lhs, const Expr &rhs);
  /// The quotient, if `divisor` divides this whatever the atoms' values.
  std::optional<Expr> divideExactly(const Expr &divisor) const;

  bool isConstant() const { return !terms; }
  std::optional<int64_t> getConstant() const {
    return terms ? std::nullopt : std::optional(constant);
  }
  int64_t getConstantTerm() const { return constant; }
  ArrayRef<Term> getTerms() const;
  /// The atom or variable that this expression is, with nothing added.
  const Atom *getAtom() const;
  std::optional<Var> getVar() const;

  /// Visits every atom, inner ones first.
  void walk(function_ref<void(const Atom &)> visit) const;
  bool uses(Var var) const;
  bool uses(Var::Kind kind) const;
  /// The `c` for which this is `c * var + rest`, with `var` in neither.
  std::optional<Expr> getCoefficient(Var var) const;

  /// Replaces, all at once, each atom for which `replace` has a value. The
  /// operands of a compound atom are rewritten only if it has none.
  Expr
  substitute(function_ref<std::optional<Expr>(const Atom &)> replace) const;
  Expr substitute(Var var, const Expr &value) const;
  /// Replaces variable n of `kind` by `values[n]`.
  Expr substitute(Var::Kind kind, ArrayRef<Expr> values) const;
  /// The value when `valueOf` gives each symbol and variable.
  int64_t evaluate(function_ref<int64_t(const Atom &)> valueOf) const;

  void print(raw_ostream &os) const;
  std::string str() const;

  friend Expr operator+(const Expr &lhs, const Expr &rhs);
  friend Expr operator*(const Expr &lhs, const Expr &rhs);
  /// Structural order; it says nothing about the values.
  static std::strong_ordering compare(const Expr &lhs, const Expr &rhs);
  struct Less {
    bool operator()(const Expr &lhs, const Expr &rhs) const {
      return compare(lhs, rhs) < 0;
    }
  };

private:
  static Expr get(int64_t constant, SmallVector<Term, 2> terms);
  static Expr getSymbol(Atom::Kind kind, StringRef name);
  static Expr getCompound(Atom::Kind kind, const Expr &lhs, const Expr &rhs);
  /// Some `q` for which `*this - q * divisor` has no multiple of `divisor`.
  Expr extractMultiples(const Expr &divisor) const;

  int64_t constant;
  std::shared_ptr<const SmallVector<Term, 2>> terms;
};

Expr operator+(const Expr &lhs, const Expr &rhs);
Expr operator*(const Expr &lhs, const Expr &rhs);
inline Expr operator-(const Expr &operand) { return operand * -1; }
inline Expr operator-(const Expr &lhs, const Expr &rhs) { return lhs + -rhs; }
inline Expr &operator+=(Expr &lhs, const Expr &rhs) { return lhs = lhs + rhs; }
inline Expr &operator*=(Expr &lhs, const Expr &rhs) { return lhs = lhs * rhs; }
inline bool operator==(const Expr &lhs, const Expr &rhs) {
  return Expr::compare(lhs, rhs) == 0;
}
raw_ostream &operator<<(raw_ostream &os, const Expr &expr);
// NOLINTNEXTLINE(readability-identifier-naming): LLVM's hashing finds it.
llvm::hash_code hash_value(const Expr &expr);

Expr product(ArrayRef<Expr> factors);
/// The row-major position of `indices` in `shape`, and its inverse.
Expr linearize(ArrayRef<Expr> indices, ArrayRef<Expr> shape);
Exprs delinearize(const Expr &position, ArrayRef<Expr> shape);
/// The values, if all are constants.
std::optional<SmallVector<int64_t>> getConstants(ArrayRef<Expr> exprs);
/// A plausible value for cost models, which never affects a result.
int64_t estimate(const Expr &expr);

} // namespace mlir::nn

#endif // NNC_SUPPORT_EXPR_H
