//===- Dequantized.cpp - Float operators on quantised inputs --------------===//
//
// A file in the QDQ format dequantises each operator's inputs and quantises its
// result. These importers go back to the integers, and hand on their result in
// the same form, so that the QuantizeLinear that follows only rescales it.
//
//===----------------------------------------------------------------------===//

#include "Quantization.h"
#include "Window.h"

namespace nnc::importer {

using Importer = OperatorTable::Importer;

/// The bytes behind an input, if their scale varies along no axis but `axis`.
static std::optional<Quantized> getBytes(Node &n, size_t input,
                                         std::optional<int64_t> axis = {}) {
  const Quantized *x = n.inputs[input].source.get();
  auto suits = [&](const Array &values) {
    return !values || values.size() == 1 ||
           (axis && values.size() == values.dim(*axis));
  };
  if (!x || x->steps.type().getElementBytes() != 1 || !suits(x->scale) ||
      !suits(x->zeroPoint))
    return std::nullopt;
  return *x;
}

/// Whether each of `columns` can sum its products with `weights` in an `i32`.
static bool suitsIntegers(const Quantized &weights, int64_t columnAxis) {
  constexpr int64_t kMostTerms = INT32_MAX / (UINT8_MAX * UINT8_MAX);
  const Array &steps = weights.steps;
  return isWeights(steps) && steps.rank() >= 2 &&
         product(steps.shapeWith(columnAxis, 1))
                 .getConstant()
                 .value_or(INT64_MAX) <= kMostTerms;
}

static bool importConv(Node &n, const Importer &) {
  std::optional<Quantized> x = getBytes(n, 0), filter = getBytes(n, 1, 0);
  if (!x || !filter || !suitsIntegers(*filter, 0))
    return false;
  Array sums = conv(x->centred(), filter->centred(), n.getInt("group"),
                    getWindow(n), n.b.getI32Type());
  Array scale = x->scale * filter->scale.flatten().placeAt(1, sums.rank());
  Array bias = n.optional(2) ? perChannel(n[2], sums, "bias") : Array();
  n.set(0, Quantized{sums, scale, {}, bias}.dequantized());
  return true;
}

/// MatMul is a Gemm without its attributes and its addend.
static bool importProduct(Node &n, const Importer &) {
  bool transposes = n.getFlag("transB");
  int64_t columnAxis = transposes ? 0 : -1;
  std::optional<Quantized> x = getBytes(n, 0);
  std::optional<Quantized> weights = getBytes(n, 1, columnAxis);
  if (!x || !weights || weights->steps.rank() != 2 || x->steps.rank() < 2 ||
      !suitsIntegers(*weights, columnAxis))
    return false;
  Array lhs = x->centred(), rhs = weights->centred();
  Array sums = matmul(n.getFlag("transA") ? lhs.transposed() : lhs,
                      transposes ? rhs.transposed() : rhs, n.b.getI32Type());
  Quantized result{sums, x->scale * weights->scale.flatten() *
                             n.getFloat("alpha", 1)};
  if (n.optional(2) && n.getFloat("beta", 1) != 0)
    result.offset = (n[2] * n.getFloat("beta", 1)).broadcastTo(sums.shape());
  n.set(0, result.dequantized());
  return true;
}

/// For an operator that only picks elements of its first input.
static bool importSelection(Node &n, const Importer &import) {
  std::optional<Quantized> x = getBytes(n, 0);
  if (!x)
    return false;
  n.inputs[0] = x->steps;
  import(n);
  for (Datum &output : n.outputs)
    if (output.tensor && output.tensor.element() == x->steps.element())
      output = Quantized{output.tensor, x->scale, x->zeroPoint}.dequantized();
  return true;
}

void addDequantizedOperators(OperatorTable &table) {
  table.intercept("Conv", importConv);
  table.intercept("Gemm", [](Node &n, const Importer &import) {
    return n[0].rank() == 2 && importProduct(n, import);
  });
  table.intercept("MatMul", importProduct);
  for (StringRef name : {"DepthToSpace", "Flatten", "Gather", "Reshape",
                         "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"})
    table.intercept(name, importSelection);
  table.intercept("MaxPool", [](Node &n, const Importer &import) {
    std::optional<Quantized> x = getBytes(n, 0);
    return x && x->scale.getConstant().value_or(0) > 0 &&
           importSelection(n, import);
  });
}

} // namespace nnc::importer
