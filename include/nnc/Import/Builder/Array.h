//===- Array.h - Tensors with NumPy's manners -------------------*- C++ -*-===//
//
// Every function here checks its operands, and either throws an ImportError or
// leaves an `nn.require` for what only a run can tell. An axis may count from
// the end.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_IMPORT_BUILDER_ARRAY_H
#define NNC_IMPORT_BUILDER_ARRAY_H

#include "nnc/Dialect/NN.h"
#include "nnc/Import/Builder/Error.h"

namespace nnc::importer {
using namespace mlir;
using namespace mlir::nn;

class Array;
class Builder;
using Arrays = SmallVector<Array, 2>;
using Ints = SmallVector<int64_t>;

/// An element that is known without running a kernel: a constant, or else a
/// fraction whose numerator uses symbols.
struct Number {
  TypedAttr constant;
  Expr numerator;
  int64_t denominator = 1;
};

/// A tensor under construction; or, inside the body of a `map`, one element; or
/// a literal, which takes the type of what it is combined with; or null.
class Array {
public:
  Array() = default;
  Array(double literal) : literal(literal) {}
  Array(Builder &builder, Value value, Type element)
      : owner(&builder), ir(value), elementType(element) {}
  Array(Builder &builder, Value tensor)
      : Array(builder, tensor, getTensorType(tensor).getElementType()) {}

  explicit operator bool() const { return ir || literal; }
  bool isLiteral() const { return literal.has_value(); }
  Builder &builder() const { return *owner; }
  Value value() const { return ir; }

  Type element() const { return elementType; }
  bool isFloat() const { return isa<FloatType>(elementType); }
  bool isBool() const { return elementType.isInteger(1); }
  bool isUnsigned() const {
    return isBool() || elementType.isUnsignedInteger();
  }

  Tensor type() const { return getTensorType(ir); }
  ArrayRef<Expr> shape() const { return type().getShape(); }
  int64_t rank() const { return type().getRank(); }
  Expr size() const { return type().getNumElements(); }
  /// `axis`, counted from the front.
  int64_t axis(int64_t axis) const;
  /// The same for a set of axes, in ascending order.
  Ints axes(ArrayRef<int64_t> axes) const;
  Ints axesFrom(int64_t first) const;
  Expr dim(int64_t index) const { return shape()[axis(index)]; }
  int64_t staticDim(int64_t index) const;
  Exprs shapeWith(int64_t axis, const Expr &extent) const;
  /// Each returns this array, which a message calls `name`.
  Array expectRank(int64_t rank, StringRef name) const;
  Array expectMinRank(int64_t rank, StringRef name) const;
  Array expectShape(ArrayRef<Expr> shape, StringRef name) const;

  /// The element at a row-major position, if it is known.
  std::optional<Number> peek(int64_t offset) const;
  /// The value of a literal, or of a constant with one element.
  std::optional<double> getConstant() const;
  /// The elements, if they are known integers.
  std::optional<Exprs> getExprs() const;

  Array to(Type element) const;
  /// In `f32`, if it is a narrower float.
  Array widened() const;
  Array bitcast(Type element) const;

  Array reshape(ArrayRef<Expr> shape) const;
  Array flatten() const { return reshape(size()); }
  /// The one element, with rank 0.
  Array item() const { return reshape({}); }
  /// Replaces `count` axes from `first` on by `extents`.
  Array reshapeAxes(int64_t first, int64_t count, ArrayRef<Expr> extents) const;
  Array mergeAxes(int64_t first, int64_t count) const;
  /// Cuts an axis into `count` equal parts, which a new axis before it counts.
  Array splitAxis(int64_t axis, const Expr &count) const;
  Array unsqueeze(int64_t axis) const;
  Array squeeze(ArrayRef<int64_t> axes) const;
  /// Adds axes of extent 1, so that the first axis becomes `first` of `rank`.
  Array placeAt(int64_t first, int64_t rank) const;
  Array withRank(int64_t total) const { return placeAt(total - rank(), total); }

  Array transpose(ArrayRef<int64_t> permutation) const;
  Array moveAxis(int64_t from, int64_t to) const;
  /// Swaps the last two axes.
  Array transposed() const { return moveAxis(-1, -2); }
  Array broadcastTo(ArrayRef<Expr> shape) const;

  /// The caller sees to it that the elements exist.
  Array slice(int64_t axis, const Expr &start, const Expr &count,
              const Expr &step = 1) const;
  /// One position along an axis, which is dropped.
  Array at(int64_t axis, const Expr &index) const;
  Array flip(int64_t axis) const;
  Arrays split(int64_t axis, ArrayRef<Expr> sizes) const;
  Arrays chunks(int64_t axis, int64_t count) const;
  /// Pads may be negative.
  Array pad(ArrayRef<Expr> low, ArrayRef<Expr> high, const Array &fill) const;
  Array padAxis(int64_t axis, const Expr &low, const Expr &high,
                const Array &fill = 0) const;

  /// The combiner to use on these elements, given the one for signed numbers.
  Combiner adapt(Combiner combiner) const;
  /// Reduced axes keep extent 1.
  Array reduce(Combiner combiner, ArrayRef<int64_t> axes) const;
  Array sum(ArrayRef<int64_t> axes) const {
    return reduce(Combiner::Add, axes);
  }
  Array mean(ArrayRef<int64_t> axes) const;
  Array scan(Combiner combiner, int64_t axis) const;

private:
  friend class Builder;

  Builder *owner = nullptr;
  Value ir;
  Type elementType;
  std::optional<double> literal;
  /// The elements of a small tensor that is known, but is not a constant.
  std::shared_ptr<const std::vector<Number>> numbers;
};

/// Prints the type, such as "f32[1, 3]".
raw_ostream &operator<<(raw_ostream &os, const Array &array);
std::string formatShape(ArrayRef<Expr> shape);

//===----------------------------------------------------------------------===//
// Elementwise arithmetic, with broadcasting
//===----------------------------------------------------------------------===//

Array mapAll(ArrayRef<Array> operands,
             function_ref<Array(ArrayRef<Array>)> body);

/// One `nn.elementwise` for all that `body` does to an element of each operand.
template <size_t N, typename Body>
Array map(const Array (&operands)[N], Body body) {
  return mapAll(operands, [&](ArrayRef<Array> elements) {
    return [&]<size_t... I>(std::index_sequence<I...>) -> Array {
      return body(elements[I]...);
    }(std::make_index_sequence<N>());
  });
}

/// `map` over floats, with 16-bit ones computed in `f32`.
Array mapWidened(const Array &x, function_ref<Array(const Array &)> body);

Array operator+(const Array &lhs, const Array &rhs);
Array operator-(const Array &lhs, const Array &rhs);
Array operator*(const Array &lhs, const Array &rhs);
/// As in C, except that an integer divisor of zero fails the run.
Array operator/(const Array &lhs, const Array &rhs);
Array operator%(const Array &lhs, const Array &rhs);
/// The remainder that has the divisor's sign.
Array floorMod(const Array &lhs, const Array &rhs);
Array operator-(const Array &x);

Array operator&(const Array &lhs, const Array &rhs);
Array operator|(const Array &lhs, const Array &rhs);
Array operator^(const Array &lhs, const Array &rhs);
Array operator~(const Array &x);
/// Logical shifts, which give zero from the type's width on.
Array operator<<(const Array &lhs, const Array &rhs);
Array operator>>(const Array &lhs, const Array &rhs);

Array equal(const Array &lhs, const Array &rhs);
Array notEqual(const Array &lhs, const Array &rhs);
Array operator<(const Array &lhs, const Array &rhs);
Array operator<=(const Array &lhs, const Array &rhs);
Array operator>(const Array &lhs, const Array &rhs);
Array operator>=(const Array &lhs, const Array &rhs);
Array where(const Array &condition, const Array &lhs, const Array &rhs);

Array minimum(const Array &lhs, const Array &rhs);
Array maximum(const Array &lhs, const Array &rhs);
Array clamp(const Array &x, const Array &low, const Array &high);
Array abs(const Array &x);
Array pow(const Array &base, const Array &exponent);

/// An op of the `math` dialect with one float operand.
Array applyMath(StringRef name, const Array &x);
template <typename Op>
Array applyMath(const Array &x) {
  return applyMath(Op::getOperationName(), x);
}
inline Array exp(const Array &x) { return applyMath<math::ExpOp>(x); }
inline Array log(const Array &x) { return applyMath<math::LogOp>(x); }
inline Array sqrt(const Array &x) { return applyMath<math::SqrtOp>(x); }
inline Array sin(const Array &x) { return applyMath<math::SinOp>(x); }
inline Array cos(const Array &x) { return applyMath<math::CosOp>(x); }
inline Array tanh(const Array &x) { return applyMath<math::TanhOp>(x); }
inline Array floor(const Array &x) { return applyMath<math::FloorOp>(x); }
inline Array ceil(const Array &x) { return applyMath<math::CeilOp>(x); }
inline Array roundEven(const Array &x) {
  return applyMath<math::RoundEvenOp>(x);
}

//===----------------------------------------------------------------------===//
// Joining and indexing
//===----------------------------------------------------------------------===//

Array concat(ArrayRef<Array> arrays, int64_t axis);
Array stack(ArrayRef<Array> arrays, int64_t axis);

struct Index;
using Indices = SmallVector<Index, 4>;

/// Where to read or write along one axis: an expression of the position, or
/// integers that broadcast to the shape that is iterated.
struct Index {
  Index(const Expr &expr) : expr(expr) {}
  Index(const Array &lookup) : lookup(lookup) {}
  /// `i0`, `i1`, ...
  static Indices identity(int64_t rank);

  Expr expr;
  Array lookup;
};

Array gather(const Array &x, ArrayRef<Index> indices, ArrayRef<Expr> shape);
Array scatter(const Array &x, ArrayRef<Index> indices, const Array &updates,
              std::optional<Combiner> combiner = std::nullopt,
              bool distinct = false);
/// Adds `extent` to the negative indices.
Array wrapIndices(const Array &indices, const Expr &extent);
/// As in NumPy, for indices that are not negative.
Array take(const Array &x, const Array &indices, int64_t axis);
Array takeAlongAxis(const Array &x, const Array &indices, int64_t axis);
/// Reverses the first `lengths` elements along `axis`; `lengths` broadcasts.
Array reverseWithin(const Array &x, int64_t axis, const Array &lengths);
/// The positions of the `count` largest or smallest elements, best first.
Array topK(const Array &x, int64_t axis, const Expr &count, bool largest);
/// The row-major positions where `mask` is true.
Array findTrue(const Array &mask);
/// The index along each axis of row-major positions in `shape`.
Arrays unravel(Array positions, ArrayRef<Expr> shape);

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_ARRAY_H
