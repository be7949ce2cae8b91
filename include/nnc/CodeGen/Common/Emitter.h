//===- Emitter.h - Expressions, conditions and loops as IR ------*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_EMITTER_H
#define NNC_CODEGEN_COMMON_EMITTER_H

#include "nnc/Dialect/NN.h"
#include "nnc/Support/Ranges.h"

#include <unordered_map>

namespace mlir::nn {

using Values = SmallVector<Value>;

/// The lanes of a vector of `width`, of which the first `count` are in use. In
/// an expression, `getVar()` stands for the lane's number.
struct Lanes {
  unsigned width = 1, count = 1;

  bool isScalar() const { return width == 1; }
  Var getVar() const { return Var::local(kFirstVar + width * 256 + count); }
  /// `element`, or a vector of it.
  Type getType(Type element) const {
    return isScalar() ? element : VectorType::get(width, element);
  }

  static constexpr unsigned kFirstVar = 1 << 24;
};

/// Emits `arith`, `vector` and `scf` ops while tracking what is known at the
/// insertion point: the range of each variable, and the values that dominate
/// it. Nothing is emitted twice, and nothing that the ranges decide.
class Emitter {
public:
  /// Identifies a computation, so that its value can be found again.
  struct Key {
    SmallVector<const void *, 4> handles;
    SmallVector<Expr, 1> exprs;
    bool operator==(const Key &) const = default;
  };

  /// Forgets, when it ends, all that was bound or emitted during its life.
  class Scope {
  public:
    explicit Scope(Emitter &emitter);
    ~Scope();
    Scope(const Scope &) = delete;

  private:
    Emitter &emitter;
    size_t keys, variables;
  };

  explicit Emitter(ImplicitLocOpBuilder &b) : b(b) {}

  /// Gives a symbol or a variable its `index` value, a scalar or a vector.
  void bind(const Expr &atom, Value value);
  /// A new variable for `value`, which lies in [begin, end).
  Var bindFresh(Value value, const Expr &begin, const Expr &end);
  /// A variable for `value`, about which nothing is known.
  Var getVariable(Value value);
  /// States that `var` lies in [begin, end).
  void assume(Var var, const Expr &begin, const Expr &end);
  /// Makes `lanes.getVar()` usable.
  void bindLanes(Lanes lanes);
  const Ranges &getRanges() const { return ranges; }
  /// Whether the value of `expr` differs between lanes.
  bool isVector(const Expr &expr) const;

  Value lookup(const Key &key) const;
  void remember(const Key &key, Value value);
  Value getOrEmit(const Key &key, function_ref<Value()> emit);

  Value emit(const Expr &expr);
  Value emitConstant(TypedAttr value);
  /// `value` in every lane, unless it is a vector already.
  Value emitSplat(Value value, unsigned width);
  /// Whether all `conditions` hold, as `i1` or a vector of it; null for none.
  Value emitConditions(ArrayRef<Expr> conditions);
  /// The lanes in use where `conditions` hold; null if that is all of them.
  Value emitMask(Lanes lanes, ArrayRef<Expr> conditions);

  /// Simplifies `conditions` and drops those that hold. Fails if one cannot.
  LogicalResult resolve(Exprs &conditions) const;

  /// Runs `body` for each value in [begin, end), passing `carried` along. No
  /// loop is emitted for at most one trip.
  Values emitLoop(const Expr &begin, const Expr &end, ValueRange carried,
                  function_ref<Values(const Expr &, ValueRange)> body);
  /// The values of `body` if `condition`, which may be null, else `otherwise`.
  Values emitIf(Value condition, ValueRange otherwise,
                function_ref<Values()> body);

  ImplicitLocOpBuilder &b;

private:
  struct KeyHash {
    size_t operator()(const Key &key) const;
  };

  Value emitAtom(const Atom &atom);
  Value emitTerm(const Term &term);
  template <typename Op>
  Value emitBinary(Value lhs, Value rhs);
  unsigned getDepth(const Term &term) const;

  std::unordered_map<Key, Value, KeyHash> known;
  /// The keys of `known`, oldest first.
  SmallVector<const Key *> history;
  Ranges ranges;
  size_t variableCount = 0;
  unsigned nextLocal = 0;
  DenseMap<Value, Var> variableOf;
};

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_EMITTER_H
