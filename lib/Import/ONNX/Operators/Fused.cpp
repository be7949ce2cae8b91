//===- Fused.cpp - What ONNX Runtime's optimiser fuses --------------------===//

#include "Window.h"

namespace nnc::importer {

static Array addOptional(const Array &x, const Array &term) {
  return term ? x + term : x;
}

static Normalized normalizeFeatures(Node &n, const Array &x,
                                    bool subtractMean) {
  return normalize(x, -1, n.getFloat("epsilon", 1e-12), subtractMean);
}

static void importSkipNormalization(Node &n, bool isSimplified) {
  Array sum = addOptional(n[0] + n[1], n.optional(isSimplified ? 3 : 4));
  Normalized result = normalizeFeatures(n, sum, !isSimplified);
  n.setAll(
      {scaleAndShift(result.value, n[2], isSimplified ? Array() : n.optional(3),
                     sum.element()),
       result.mean, result.inverseDeviation, sum});
}

static void importEmbedLayerNormalization(Node &n) {
  Builder &b = n.b;
  Array ids = n[0].expectRank(2, "input_ids");
  Array sum = take(n[2], ids, 0) +
              take(n[3], n.optional(8) ? n[8] : b.range(ids.dim(1)), 0);
  if (n.optional(1))
    sum = sum + take(n[4], n[1], 0);
  Array lengths = n.optional(7)
                      ? equal(n[7], 1).to(b.getI32Type()).sum(1).squeeze(1)
                      : b.full(ids.dim(0), 0, b.getI32Type());
  n.setAll({scaleAndShift(normalizeFeatures(n, sum, true).value, n[5], n[6],
                          sum.element()),
            lengths, sum});
}

static Array importFusedMatMul(Node &n) {
  auto operand = [&](size_t input, const std::string &letter) {
    Array x = n[input];
    if (n.getFlag("transBatch" + letter))
      x = x.moveAxis(0, -2);
    return n.getFlag("trans" + letter) && x.rank() > 1 ? x.transposed() : x;
  };
  Array result = matmul(operand(0, "A"), operand(1, "B"));
  return n.getFloat("alpha", 1) == 1 ? result : result * n.getFloat("alpha");
}

static Array activate(Node &n, const Array &x, ArrayRef<double> parameters) {
  StringRef name = n.getString("activation", "");
  auto parameter = [&](size_t index) {
    check(index < parameters.size(), "{0} lacks a parameter", name);
    return parameters[index];
  };
  if (name.empty())
    return x;
  if (name == "Relu")
    return maximum(x, 0);
  if (name == "Tanh")
    return tanh(x);
  if (name == "Sigmoid")
    return sigmoid(x);
  if (name == "LeakyRelu")
    return leakyRelu(x, parameter(0));
  if (name == "Clip")
    return clamp(x, parameter(0), parameter(1));
  if (name == "HardSigmoid")
    return hardSigmoid(x, parameter(0), parameter(1));
  refuse("the activation '{0}' is not supported", name);
}

static Array importFusedConv(Node &n) {
  Array result = addChannelBias(
      conv(n[0], n[1], n.getInt("group", 1), getWindow(n)), n.optional(2));
  return activate(n, addOptional(result, n.optional(3)),
                  n.getFloats("activation_params"));
}

static Array importFusedGemm(Node &n) {
  (*OperatorTable::find("Gemm"))(n);
  SmallVector<double> parameters;
  for (StringRef name : {"activation_alpha", "activation_beta"})
    if (n.has(name))
      parameters.push_back(n.getFloat(name));
  return activate(n, n.outputs.front().tensor, parameters);
}

void addFusedOperators(OperatorTable &table) {
  auto add = [&](const std::string &name, auto import) {
    table.add("com.microsoft." + name, import);
  };
  add("BiasGelu",
      [](Node &n) { return gelu(n[0] + n[1], /*approximate=*/false); });
  add("EmbedLayerNormalization", importEmbedLayerNormalization);
  add("FastGelu", [](Node &n) {
    return gelu(addOptional(n[0], n.optional(1)), /*approximate=*/true);
  });
  add("FusedConv", importFusedConv);
  add("FusedGemm", importFusedGemm);
  add("FusedMatMul", importFusedMatMul);
  add("Gelu", [](Node &n) { return gelu(n[0], /*approximate=*/false); });
  add("QuickGelu",
      [](Node &n) { return swish(n[0], n.getFloat("alpha", 1.702)); });
  add("SkipLayerNormalization",
      [](Node &n) { importSkipNormalization(n, false); });
  add("SkipSimplifiedLayerNormalization",
      [](Node &n) { importSkipNormalization(n, true); });
}

} // namespace nnc::importer
