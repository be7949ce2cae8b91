//===- Signal.cpp - Fourier transforms and filter banks -------------------===//

#include "../Node.h"

namespace nnc::importer {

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
  x = fourierTransform(x.padAxis(-2, 0, length - x.dim(-2)),
                       isOneSided && !toReal ? half : length,
                       isInverse ? 1 : -1);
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
  return fourierTransform(
             frames, n.getFlag("onesided") ? length.floorDiv(2) + 1 : length,
             -1)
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
