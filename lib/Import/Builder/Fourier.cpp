//===- Fourier.cpp - Fourier transforms as matrix products ----------------===//

#include "nnc/Import/Builder/Layers.h"

#include <cmath>
#include <numbers>

namespace nnc::importer {

/// Up to here a transform is one matrix product.
static constexpr int64_t kMaxDirectLength = 1024;

/// `e^(sign * 2 pi i j k / length)` as `[j, k, 2]`.
static Array getRoots(Builder &b, const Expr &rows, const Expr &columns,
                      const Expr &length, double sign, Type real) {
  // Reduced in integers, since the product outgrows a float's precision.
  Array turns = b.iota({rows, 1}, Var::point(0)) * b.range(columns) %
                b.number(b.max(length, 1));
  Array half = b.number(length.floorDiv(2));
  Array angle = where(turns > half, turns - b.number(length), turns).to(real) *
                (sign * 2 * std::numbers::pi / b.number(length, real));
  return stack({cos(angle), sin(angle)}, 2);
}

/// Multiplies complex numbers, held along the last axis, by the imaginary unit.
static Array rotate(const Array &x) {
  return concat({-x.slice(-1, 1, 1), x.slice(-1, 0, 1)}, -1);
}

static int64_t getMiddleDivisor(const Expr &length) {
  int64_t size = length.getConstant().value_or(0);
  if (size <= kMaxDirectLength)
    return 1;
  auto divisor = static_cast<int64_t>(std::sqrt(size));
  while (size % divisor != 0)
    --divisor;
  return divisor;
}

Array fourierTransform(const Array &x, const Expr &count, double sign) {
  Builder &b = x.builder();
  Expr length = x.dim(-2);
  int64_t axis = x.axis(-2), parts = getMiddleDivisor(length);
  if (parts > 1) {
    // One step of Cooley and Tukey.
    Expr each = length.floorDiv(parts);
    Array inner = fourierTransform(
        x.splitAxis(axis, each).moveAxis(axis, axis + 1), each, sign);
    Array roots = getRoots(b, parts, each, length, sign, x.element());
    Array turned =
        inner * roots.slice(-1, 0, 1) + rotate(inner) * roots.slice(-1, 1, 1);
    return fourierTransform(turned.moveAxis(axis, axis + 1), parts, sign)
        .moveAxis(axis, axis + 1)
        .mergeAxes(axis, 2)
        .slice(axis, 0, count);
  }
  Array roots = getRoots(b, length, count, length, sign, x.element());
  if (x.staticDim(-1) == 2)
    roots = stack({roots, rotate(roots)}, 1).mergeAxes(0, 2);
  return matmul(x.mergeAxes(axis, 2), roots.mergeAxes(1, 2))
      .reshapeAxes(axis, 1, {count, 2});
}

} // namespace nnc::importer
