//===- Builder.h - What the model readers build with ------------*- C++ -*-===//

#ifndef NNC_IMPORT_BUILDER_BUILDER_H
#define NNC_IMPORT_BUILDER_BUILDER_H

#include "nnc/Import/Builder/Array.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringMap.h"

namespace nnc::importer {

constexpr int64_t kMaxRank = 16;

/// Creates nn ops, and keeps what is known about the symbols at the insertion
/// point. An op on small known tensors is evaluated as it is created, so shape
/// arithmetic ends as expressions and leaves only dead ops behind.
class Builder : public ImplicitLocOpBuilder {
public:
  explicit Builder(MLIRContext *context)
      : ImplicitLocOpBuilder(UnknownLoc::get(context), context) {}

  /// A tensor type, checked against the limits of rank and size.
  Tensor getTensor(ArrayRef<Expr> shape, Type element);
  /// The result of `op`, just created from `operands`, or a simpler equal.
  Array finish(Operation *op, ArrayRef<Array> operands = {});

  Array constant(Tensor type, AsmResourceBlob blob);
  Array constant(Tensor type, ArrayRef<TypedAttr> elements);
  /// `value` as a tensor of rank 0, unless it is a tensor already.
  Array scalar(const Array &value, Type element);
  Array full(ArrayRef<Expr> shape, const Array &value, Type element);
  Array floats(ArrayRef<double> values, Type element);
  Array ints(ArrayRef<Expr> values);
  /// The value of an expression, with rank 0. These default to `i64`.
  Array number(const Expr &value, Type element = {});
  Array iota(ArrayRef<Expr> shape, const Expr &value, Type element = {});
  Array range(const Expr &count, Type element = {});

  //===--------------------------------------------------------------------===//
  // Symbols. A condition holds when it is not negative.
  //===--------------------------------------------------------------------===//

  /// A new symbol, whose name is an identifier that resembles `hint`.
  Expr newSymbol(StringRef hint, bool isSigned = false);
  /// The elements of an integer tensor, read at run time if need be.
  Exprs read(const Array &array, StringRef name);
  Expr readOne(const Array &array, StringRef name);
  /// The elements of an integer tensor that decides the graph's structure.
  Ints readStatic(const Array &array, StringRef name);
  /// Lets `readStatic` take `input` to equal the constant `sample`.
  void setSample(const Array &input, const Array &sample) {
    samples[input.value()] = sample;
  }
  /// `value`, or a new symbol set to it if it is long or depends on data. Only
  /// a `signed` one may be negative.
  Expr settle(const Expr &value, bool isSigned = false);

  bool holds(const Expr &condition) const;
  std::optional<bool> decide(const Expr &condition) const;
  bool areEqual(const Expr &lhs, const Expr &rhs) const;
  void assume(const Expr &condition);
  /// Fails the import, or else the run, unless all `conditions` hold.
  template <typename... Args>
  void require(ArrayRef<Expr> conditions, const char *format,
               const Args &...args) {
    if (!llvm::all_of(conditions, [&](const Expr &c) { return holds(c); }))
      emitRequire(conditions, llvm::formatv(format, args...));
  }
  /// Requires two extents to be equal, and returns the simpler.
  template <typename... Args>
  Expr unify(const Expr &lhs, const Expr &rhs, const char *format,
             const Args &...args) {
    require({lhs - rhs, rhs - lhs}, format, args...);
    return getSimpler(lhs, rhs);
  }
  /// The shape that two shapes broadcast to.
  Exprs broadcast(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs);
  /// Whether an extent cannot be 1 unless `other` is.
  bool cannotStretch(const Expr &extent, const Expr &other) const;

  Expr min(const Expr &lhs, const Expr &rhs) const;
  Expr max(const Expr &lhs, const Expr &rhs) const;
  Expr clamp(const Expr &value, const Expr &low, const Expr &high) const {
    return min(max(value, low), high);
  }
  /// 1 if the condition holds, and 0 if not.
  Expr indicator(const Expr &condition) const;
  Expr isZero(const Expr &value) const;
  Expr choose(const Expr &condition, const Expr &lhs, const Expr &rhs) const;

  //===--------------------------------------------------------------------===//
  // Control flow. A body may be built more than once.
  //===--------------------------------------------------------------------===//

  /// If one side is invalid, the run requires the other.
  Arrays branch(const Expr &condition, function_ref<Arrays()> buildThen,
                function_ref<Arrays()> buildElse);

  struct Iteration {
    Arrays carried, stacked;
    /// Whether to go on; null means yes.
    Array proceed;
  };
  /// Runs `body` at most `limit` times, while `proceed` is null or true.
  /// Returns the last carried values, then the stacked ones.
  Arrays loop(const std::optional<Expr> &limit, const Array &proceed,
              ArrayRef<Array> inits,
              function_ref<Iteration(const Expr &, ArrayRef<Array>)> body);

  /// Builds into a block of its own, and forgets what was learnt there.
  class Scope {
  public:
    Scope(Builder &builder, Block *block);
    ~Scope();

  private:
    Builder &builder;
    InsertionGuard guard;
    Location location;
    size_t numFacts, numBroadcasts;
  };

  /// Whether the insertion point is in the body of a `map`.
  bool isInScalarBody() const { return getInsertionBlock() == scalarBody; }
  Block *scalarBody = nullptr;

private:
  struct Broadcast {
    Expr lhs, rhs, result;
  };

  static Expr getSimpler(const Expr &lhs, const Expr &rhs);
  void emitRequire(ArrayRef<Expr> conditions, const std::string &message);
  Expr broadcastExtents(const Expr &lhs, const Expr &rhs);
  /// Whether `value` uses only the first `count` symbols that were made.
  bool usesOnlyFirst(const Expr &value, size_t count) const;

  /// Each symbol's place in the order of creation.
  llvm::StringMap<size_t> symbols;
  Exprs facts;
  SmallVector<Broadcast> broadcasts;
  DenseMap<Value, Array> samples;
};

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_BUILDER_H
