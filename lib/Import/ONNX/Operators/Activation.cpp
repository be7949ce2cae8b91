//===- Activation.cpp - Activation functions ------------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Array importClip(Node &n) {
  if (n.opset >= 11) {
    auto bound = [&](size_t input) {
      return n.optional(input) ? n[input].item() : Array();
    };
    return clamp(n[0], bound(1), bound(2));
  }
  auto bound = [&](StringRef name) {
    return n.has(name) ? Array(n.getFloat(name)) : Array();
  };
  return clamp(n[0], bound("min"), bound("max"));
}

static Array importPRelu(Node &n) {
  Array x = n[0], slope = n[1];
  if (n.opset < 7 && slope.rank() == 1 && x.rank() > 1)
    slope = slope.placeAt(1, x.rank());
  return leakyRelu(x, slope.broadcastTo(x.shape()));
}

static Array importShrink(Node &n) {
  double bias = n.getFloat("bias"), limit = n.getFloat("lambd");
  return map({n[0]}, [&](const Array &input) {
    Array x = input.isFloat() ? input.widened() : input.to(n.b.getF64Type());
    return where(x < -limit, x + bias, where(x > limit, x - bias, 0))
        .to(input.element());
  });
}

/// Before opset 13 the axes from `axis` on count as one.
static void addAlongAxis(OperatorTable &table, StringRef name,
                         Array (*function)(const Array &, ArrayRef<int64_t>)) {
  table.add(name, [function](Node &n) {
    int64_t axis = n[0].axis(n.getInt("axis"));
    return function(n[0], n.opset < 13 ? n[0].axesFrom(axis) : Ints{axis});
  });
}

static Array hardmax(const Array &x, ArrayRef<int64_t> axes) {
  Array merged = x.mergeAxes(axes.front(), axes.size());
  return equal(argReduce(merged, Combiner::Max, axes.front(), /*last=*/false),
               x.builder().iota(merged.shape(), Var::point(axes.front())))
      .to(x.element())
      .reshape(x.shape());
}

void addActivationOperators(OperatorTable &table) {
  auto addWidened = [&](StringRef name, auto body) {
    table.add(name, [body](Node &n) {
      return mapWidened(n[0], [&](const Array &x) { return body(n, x); });
    });
  };
  addWidened("Celu", [](Node &n, const Array &x) {
    double alpha = n.getFloat("alpha");
    return maximum(x, 0) +
           minimum(applyMath<math::ExpM1Op>(x / alpha) * alpha, 0);
  });
  addWidened("HardSwish", [](Node &, const Array &x) {
    return x * hardSigmoid(x, 1.0 / 6, 0.5);
  });
  addWidened("Selu", [](Node &n, const Array &x) {
    return elu(x, n.getFloat("alpha")) * n.getFloat("gamma");
  });
  addWidened("ThresholdedRelu", [](Node &n, const Array &x) {
    return where(x > n.getFloat("alpha"), x, 0);
  });
  table.add("Clip", importClip);
  table.add("Elu", [](Node &n) { return elu(n[0], n.getFloat("alpha")); });
  table.add("Gelu", [](Node &n) {
    return gelu(
        n[0], n.choose<bool>("approximate", {{"none", false}, {"tanh", true}}));
  });
  table.add("HardSigmoid", [](Node &n) {
    return hardSigmoid(n[0], n.getFloat("alpha"), n.getFloat("beta"));
  });
  table.add("LeakyRelu",
            [](Node &n) { return leakyRelu(n[0], n.getFloat("alpha")); });
  table.add("Mish", [](Node &n) { return mish(n[0]); });
  table.add("PRelu", importPRelu);
  table.add("Relu", [](Node &n) { return maximum(n[0], 0); });
  table.add("Shrink", importShrink);
  table.add("Sigmoid", [](Node &n) { return sigmoid(n[0]); });
  table.add("Softplus", [](Node &n) { return softplus(n[0]); });
  table.add("Softsign", [](Node &n) { return softsign(n[0]); });
  table.add("Swish", [](Node &n) { return swish(n[0], n.getFloat("alpha")); });
  addAlongAxis(table, "Hardmax", hardmax);
  addAlongAxis(table, "LogSoftmax", logSoftmax);
  addAlongAxis(table, "Softmax", softmax);
}

} // namespace nnc::importer
