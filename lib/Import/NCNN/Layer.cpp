//===- Layer.cpp - What several ncnn layers share -------------------------===//

#include "Layer.h"

namespace nnc::importer::ncnn {

Array Layer::input(size_t index, bool anyType) const {
  check(index < inputs.size(), "needs {0} inputs, but has {1}", index + 1,
        inputs.size());
  if (!anyType && !inputs[index].element().isF32())
    refuse("cannot take the input {0}", inputs[index]);
  return inputs[index];
}

Array Layer::readPerChannel(int64_t count, const Array &x) const {
  Array values = weights.readFloats({count});
  if (count > 1)
    b.unify(count, x.dim(0), "has {0} values for the channels of {1}", count,
            x);
  return values.placeAt(0, x.rank());
}

Array activate(const Layer &l, const Array &x, unsigned id) {
  auto argument = [&](size_t index) {
    check(index < l.getFloats(id + 1).size(),
          "its activation lacks an argument");
    return l.getFloats(id + 1)[index];
  };
  switch (l.getInt(id)) {
  case 0:
    return x;
  case 1:
    return maximum(x, 0);
  case 2:
    return leakyRelu(x, argument(0));
  case 3:
    return clamp(x, argument(0), argument(1));
  case 4:
    return sigmoid(x);
  case 5:
    return mish(x);
  case 6:
    return x * hardSigmoid(x, argument(0), argument(1));
  default:
    refuse("activation {0} is not supported", l.getInt(id));
  }
}

Ints getStatedShape(const LayerLine &line, int64_t absent) {
  Ints shape;
  for (unsigned number : {0, 1, 2}) {
    int64_t extent = line.getInt(number, absent);
    if (extent == absent)
      return shape;
    shape.insert(shape.begin(), extent);
  }
  if (int64_t depth = line.getInt(11, absent); depth != absent)
    shape.insert(shape.begin() + 1, depth);
  return shape;
}

std::optional<int64_t> findAxis(int64_t rank, char name) {
  size_t axis =
      StringRef(rank == 4 ? "cdhw" : "chw").take_back(rank).find(name);
  return axis == StringRef::npos ? std::nullopt : std::optional<int64_t>(axis);
}

/// Reads one term, such as `7`, `1h` (the height of input 1) or `*(0w,2)`. The
/// batch, `n`, is 1 like any other axis that a blob lacks.
static Expr evaluateTerm(const Layer &l, StringRef &text, unsigned depth) {
  constexpr unsigned kMaxDepth = 64;
  if (int32_t number; !text.consumeInteger(10, number)) {
    if (text.empty() || !StringRef("whdcn").contains(text.front()))
      return number;
    Array x = l.input(static_cast<uint32_t>(number), /*anyType=*/true);
    std::optional<int64_t> axis = findAxis(x.rank(), text.front());
    text = text.drop_front();
    return axis ? x.dim(*axis) : 1;
  }
  StringRef name;
  std::tie(name, text) = text.split('(');
  check(depth < kMaxDepth && !text.empty(), "cannot read a size from '{0}'",
        name);
  Exprs operands;
  do
    operands.push_back(evaluateTerm(l, text, depth + 1));
  while (text.consume_front(","));
  check(text.consume_front(")"), "expected ')' in a size, not '{0}'", text);

  const Expr &lhs = operands.front(), &rhs = operands.back();
  if (operands.size() == 1 && name == "neg")
    return -lhs;
  if (operands.size() == 1 &&
      llvm::is_contained({"trunc", "floor", "ceil", "round"}, name))
    return lhs;
  if (operands.size() != 2 ||
      !llvm::is_contained({"+", "-", "*", "//", "min", "max"}, name))
    refuse("'{0}' in a size is not supported", name);
  if (name == "//") {
    l.b.require(rhs - 1, "a size is divided by {0}", rhs);
    return lhs.floorDiv(rhs);
  }
  if (name == "min" || name == "max")
    return l.b.settle(name == "min" ? l.b.min(lhs, rhs) : l.b.max(lhs, rhs),
                      true);
  return l.b.settle(name == "*"   ? lhs * rhs
                    : name == "+" ? lhs + rhs
                                  : lhs - rhs,
                    true);
}

Exprs Layer::evaluate(unsigned id) const {
  StringRef text = getText(id);
  if (text.empty())
    return Exprs(ArrayRef<int64_t>(getInts(id)));
  Exprs values;
  do
    values.push_back(evaluateTerm(*this, text, 0));
  while (text.consume_front(","));
  if (!text.empty())
    refuse("'{0}' in a size is not supported", text);
  return values;
}

} // namespace nnc::importer::ncnn
