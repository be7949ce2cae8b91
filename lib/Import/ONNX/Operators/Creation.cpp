//===- Creation.cpp - Operators that make tensors -------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Array importConstant(Node &n) {
  Builder &b = n.b;
  if (n.has("value_int"))
    return b.number(n.getInt("value_int"));
  if (n.has("value_ints"))
    return b.ints(Exprs(ArrayRef(n.getInts("value_ints"))));
  if (n.has("value_float"))
    return b.scalar(n.getFloat("value_float"), b.getF32Type());
  if (n.has("value_floats"))
    return b.floats(n.getFloats("value_floats"), b.getF32Type());
  if (n.has("sparse_value") || n.has("value_string") || n.has("value_strings"))
    refuse("sparse and string constants are not supported");
  return n.getTensor("value");
}

static Array importConstantOfShape(Node &n) {
  Array value =
      n.has("value") ? n.getTensor("value") : n.b.scalar(0, n.b.getF32Type());
  return value.item().broadcastTo(n.readShape(0));
}

/// Whether a value follows from shapes, which keeps it far from overflowing.
static bool usesSymbols(const Array &x) {
  return x.peek(0) && !x.getConstant();
}

/// The length of a range, or for a very long one some length past the limit.
static Array countSteps(const Array &start, const Array &limit,
                        const Array &delta) {
  Builder &b = start.builder();
  Type whole = b.getI64Type();
  if (start.isFloat())
    return ceil((limit - start) / delta).to(whole);
  Array first = start.to(whole), last = limit.to(whole), step = delta.to(whole);
  Array low = where(step < 0, last, first), high = where(step < 0, first, last);
  if (usesSymbols(high - low))
    return (maximum(high - low, 0) + abs(step) - 1) / abs(step);
  // The distance between two signed numbers always fits an unsigned one.
  Type bits = b.getIntegerType(64, /*isSigned=*/false);
  Array steps = ((high - low).to(bits) - 1) / abs(step).to(bits) + 1;
  return where(low < high, minimum(steps, kMaxExtent + 1).to(whole), 0);
}

static Array importRange(Node &n) {
  Builder &b = n.b;
  Type element = n[0].element();
  Array start = n[0].item().widened(), delta = n[2].item().widened();
  Array steps = countSteps(start, n[1].item().widened(), delta);
  Expr count = b.max(b.readOne(steps, "count"), 0);
  b.require(kMaxExtent - count, "the range has too many elements");
  count = b.settle(count);
  std::optional<Exprs> first = start.getExprs(), stride = delta.getExprs();
  // An index may have only 32 bits.
  auto isSmall = [](const Expr &value) {
    return llvm::AbsoluteValue(value.getConstantTerm()) <= UINT16_MAX;
  };
  if (first && stride && isSmall(first->front()) && stride->front() == 1)
    return b.iota(count, first->front() + Var::point(0), element);
  return (start + b.range(count, start.element()) * delta).to(element);
}

/// Whether each element of a matrix lies on or above diagonal `k`.
static Array isAboveDiagonal(const Array &matrix, const Expr &k) {
  Builder &b = matrix.builder();
  Expr offset = b.settle(b.clamp(k, -matrix.dim(-2), matrix.dim(-1)),
                         /*isSigned=*/true);
  return b.iota(matrix.shape().take_back(2),
                Expr(Var::point(1)) - Var::point(0) - offset,
                b.getI32Type()) >= 0;
}

static Array importEyeLike(Node &n) {
  Array x = n[0].expectRank(2, "input");
  Expr k = n.getInt("k");
  return (isAboveDiagonal(x, k) & ~isAboveDiagonal(x, k + 1))
      .to(n.getType("dtype", x.element()));
}

static Array importTrilu(Node &n) {
  Array x = n[0].expectMinRank(2, "input");
  Expr k = n.optional(1) ? n.readOne(1) : 0;
  return n.getFlag("upper") ? where(isAboveDiagonal(x, k), x, 0)
                            : where(isAboveDiagonal(x, k + 1), 0, x);
}

static Array importOneHot(Node &n) {
  Builder &b = n.b;
  Expr depth = b.readOne(n[1].to(b.getI64Type()), "depth");
  b.require({depth, kMaxExtent - depth}, "the depth {0} is out of range",
            depth);
  depth = b.settle(depth);
  Array indices = n[0].to(b.getI64Type()).unsqueeze(n.getInt("axis"));
  if (n.opset >= 11)
    indices = wrapIndices(indices, depth);
  Array classes =
      b.range(depth).placeAt(indices.axis(n.getInt("axis")), indices.rank());
  Array values = n[2].expectShape(Expr(2), "values");
  return where(equal(indices, classes), values.at(0, 1), values.at(0, 0));
}

void addCreationOperators(OperatorTable &table) {
  table.add("Constant", importConstant);
  table.add("ConstantOfShape", importConstantOfShape);
  table.add("EyeLike", importEyeLike);
  table.add("OneHot", importOneHot);
  table.add("Range", importRange);
  table.add("Trilu", importTrilu);
}

} // namespace nnc::importer
