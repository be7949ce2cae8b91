//===- Activations.cpp - Activation functions -----------------------------===//

#include "nnc/Import/Builder/Layers.h"

#include <numbers>

namespace nnc::importer {

Array sigmoid(const Array &x) {
  return mapWidened(x, [](const Array &x) { return 1 / (1 + exp(-x)); });
}

Array hardSigmoid(const Array &x, double alpha, double beta) {
  return mapWidened(
      x, [&](const Array &x) { return clamp(x * alpha + beta, 0, 1); });
}

Array leakyRelu(const Array &x, const Array &slope) {
  return map({x, slope}, [](const Array &x, const Array &slope) {
    return where(x < 0, x * slope, x);
  });
}

Array elu(const Array &x, double alpha) {
  return mapWidened(x, [&](const Array &x) {
    return where(x < 0, applyMath<math::ExpM1Op>(x) * alpha, x);
  });
}

Array softplus(const Array &x) {
  return mapWidened(x, [](const Array &x) {
    return maximum(x, 0) + applyMath<math::Log1pOp>(exp(-abs(x)));
  });
}

Array softsign(const Array &x) {
  return mapWidened(x, [](const Array &x) { return x / (1 + abs(x)); });
}

Array mish(const Array &x) {
  return mapWidened(x, [](const Array &x) { return x * tanh(softplus(x)); });
}

Array swish(const Array &x, double alpha) {
  return mapWidened(x, [&](const Array &x) {
    return x * sigmoid(alpha == 1 ? x : x * alpha);
  });
}

Array gelu(const Array &x, bool approximate) {
  using namespace std::numbers;
  return mapWidened(x, [&](const Array &x) {
    Array shape = approximate
                      ? tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi))
                      : applyMath<math::ErfOp>(x * (1 / sqrt2));
    return x * 0.5 * (1 + shape);
  });
}

} // namespace nnc::importer
