//===- Signal.cpp - Fourier transforms and filter banks -------------------===//

#include "../Node.h"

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

/// The first `count` bins of `x`, which is `[..., length, 1 or 2]`.
static Array transform(const Array &x, const Expr &count, double sign) {
  Builder &b = x.builder();
  Expr length = x.dim(-2);
  int64_t axis = x.axis(-2), parts = getMiddleDivisor(length);
  if (parts > 1) {
    // One step of Cooley and Tukey.
    Expr each = length.floorDiv(parts);
    Array inner =
        transform(x.splitAxis(axis, each).moveAxis(axis, axis + 1), each, sign);
    Array roots = getRoots(b, parts, each, length, sign, x.element());
    Array turned =
        inner * roots.slice(-1, 0, 1) + rotate(inner) * roots.slice(-1, 1, 1);
    return transform(turned.moveAxis(axis, axis + 1), parts, sign)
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

static Array getSignal(Node &n) {
  Array x = n[0].expectMinRank(2, n.getInputName(0));
  check(llvm::is_contained({1, 2}, x.staticDim(-1)),
        "the last axis of {0} must have the extent 1 or 2", x);
  return x.widened();
}

static Expr readLength(Node &n, size_t input) {
  Expr length = n.readOne(input);
  n.b.require({length - 1, kMaxExtent - length}, "'{0}' is out of range",
              n.getInputName(input));
  return n.b.settle(length);
}

static Array importDFT(Node &n) {
  Builder &b = n.b;
  Array x = getSignal(n);
  Ints axes = n.optional(2) ? n.readStatic(2) : Ints{n.getInt("axis", -2)};
  check(axes.size() == 1 && x.axis(axes[0]) != x.rank() - 1,
        "'axis' must be one of the signal's axes");
  int64_t axis = x.axis(axes[0]);
  x = x.moveAxis(axis, -2);
  bool isInverse = n.getFlag("inverse"), isOneSided = n.getFlag("onesided");
  bool toReal = isInverse && isOneSided;
  Expr length = n.optional(1) ? readLength(n, 1)
                : toReal      ? 2 * (x.dim(-2) - 1)
                              : x.dim(-2);
  Expr half = length.floorDiv(2) + 1;
  if (toReal) {
    // A bin stands for its mirror image too, unless it is its own.
    Array twice = b.iota({half, 1}, 2 * Expr(Var::point(0)));
    x = x.padAxis(-2, 0, half - x.dim(-2));
    x = where(equal(twice, 0) | equal(twice, b.number(length)), x, x * 2);
  }
  x = transform(x.padAxis(-2, 0, length - x.dim(-2)),
                isOneSided && !toReal ? half : length, isInverse ? 1 : -1);
  if (isInverse)
    x = x.slice(-1, 0, toReal ? 1 : 2) / b.number(length, x.element());
  return x.moveAxis(-2, axis).to(n[0].element());
}

static Array importSTFT(Node &n) {
  Array x = n[0].rank() == 2 ? n[0].unsqueeze(2).widened()
                             : getSignal(n).expectRank(3, "signal");
  Expr step = readLength(n, 1);
  Expr length = n.optional(3) ? readLength(n, 3) : n[2].dim(0);
  n.b.require(x.dim(1) - length, "the signal {0} is shorter than a frame", x);
  Exprs at = Expr::vars(Var::Point, 4);
  Array frames = gather(
      x, {at[0], at[1] * step + at[2], at[3]},
      {x.dim(0), (x.dim(1) - length).floorDiv(step) + 1, length, x.dim(2)});
  if (n.optional(2))
    frames = frames * n[2].expectShape(length, "window").widened().unsqueeze(1);
  return transform(frames,
                   n.getFlag("onesided") ? length.floorDiv(2) + 1 : length, -1)
      .to(n[0].element());
}

/// Triangles whose corners are evenly spaced in mels, and rounded down to bins.
static Array importMelWeightMatrix(Node &n) {
  Builder &b = n.b;
  Type real = b.getF32Type();
  Expr bands = readLength(n, 0), length = readLength(n, 1);
  auto toMel = [&](size_t input) {
    return log(1 + n[input].item().to(real) / 700);
  };
  Array mels =
      toMel(3) + b.range(bands + 2, real) *
                     ((toMel(4) - toMel(3)) / b.number(bands + 2, real));
  Array corners = floor(b.number(length + 1, real) * (700 * (exp(mels) - 1)) /
                        n[2].item().to(real));
  Array left = corners.slice(0, 0, bands), peak = corners.slice(0, 1, bands);
  Array right = corners.slice(0, 2, bands);
  Array bin = b.iota({length.floorDiv(2) + 1, 1}, Var::point(0), real);
  Array slope = where(bin < peak, (bin - left) / (peak - left),
                      (right - bin) / (right - peak));
  return where(equal(bin, peak), 1, maximum(slope, 0))
      .to(n.getType("output_datatype"));
}

void addSignalOperators(OperatorTable &table) {
  table.add("DFT", importDFT);
  table.add("MelWeightMatrix", importMelWeightMatrix);
  table.add("STFT", importSTFT);
}

} // namespace nnc::importer
