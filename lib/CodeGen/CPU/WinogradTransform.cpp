//===- WinogradTransform.cpp - F(m, 3) along one axis ---------------------===//

#include "WinogradTransform.h"

#include "nnc/Dialect/Scalars.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

using Line = WinogradTransform::Line;

/// `base + factor * value`
static Value addScaled(ImplicitLocOpBuilder &b, Value base, double factor,
                       Value value) {
  if (factor == 1)
    return arith::AddFOp::create(b, base, value);
  if (factor == -1)
    return arith::SubFOp::create(b, base, value);
  return math::FmaOp::create(
      b, createScalar(b, b.getLoc(), value.getType(), factor), value, base);
}

Line WinogradTransform::input(ImplicitLocOpBuilder &b, const Line &d) const {
  // Each line is the polynomial that vanishes at all the other points.
  auto vanishingAtRoots = [&](unsigned first) {
    if (roots.size() == 1)
      return addScaled(b, d[first + 2], -1, d[first]);
    return addScaled(b, addScaled(b, d[first + 4], 1, d[first]),
                     -roots[0] * roots[0] - roots[1] * roots[1], d[first + 2]);
  };
  Line result = {vanishingAtRoots(0)};
  for (auto [index, root] : llvm::enumerate(roots)) {
    Value even = d[2], odd = d[1];
    if (roots.size() == 2) {
      double other = roots[1 - index] * roots[1 - index];
      even = addScaled(b, d[4], -other, even);
      odd = addScaled(b, d[3], -other, odd);
    }
    result.push_back(addScaled(b, even, root, odd));
    result.push_back(addScaled(b, even, -root, odd));
  }
  result.push_back(vanishingAtRoots(1));
  return result;
}

Line WinogradTransform::output(ImplicitLocOpBuilder &b, const Line &m) const {
  Line result(outputs);
  result.front() = m.front();
  result.back() = m.back();
  for (auto [index, root] : llvm::enumerate(roots)) {
    Value plus = m[1 + 2 * index], minus = m[2 + 2 * index];
    Value parts[] = {addScaled(b, plus, 1, minus),
                     addScaled(b, plus, -1, minus)};
    for (auto [power, sum] : llvm::enumerate(result)) {
      double factor = std::pow(root, power);
      Value part = parts[power % 2];
      sum = sum ? addScaled(b, sum, factor, part)
                : arith::MulFOp::create(
                      b, createScalar(b, b.getLoc(), part.getType(), factor),
                      part);
    }
  }
  return result;
}

SmallVector<std::array<double, 3>> WinogradTransform::getFilterMatrix() const {
  SmallVector<double> points = {0};
  for (double root : roots)
    points.append({root, -root});
  SmallVector<std::array<double, 3>> matrix;
  for (double point : points) {
    double scale = 1;
    for (double other : points)
      scale /= other == point ? 1 : point - other;
    matrix.push_back({scale, scale * point, scale * point * point});
  }
  matrix.push_back({0, 0, 1});
  return matrix;
}
