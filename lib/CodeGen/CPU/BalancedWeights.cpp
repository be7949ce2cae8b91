//===- BalancedWeights.cpp - Weights scaled to one size throughout --------===//

#include "BalancedWeights.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn::cpu;

using Scales = std::vector<double>;

static size_t countLive(const Scales &scales) {
  return std::max<size_t>(scales.size() - llvm::count(scales, 0.0), 1);
}

static Scales invert(Scales scales) {
  for (double &scale : scales)
    scale = scale == 0 ? 0 : 1 / scale;
  return scales;
}

/// The nearest power of two to the root mean square behind each of `squares`.
static Scales toScales(Scales squares, double count) {
  for (double &sum : squares)
    sum = std::exp2(std::round(std::log2(sum / count) / 2));
  return squares;
}

static Scales measureColumns(ArrayRef<float> weights, const Scales &steps,
                             double size = 1) {
  Scales squares(weights.size() / steps.size());
  const float *weight = weights.data();
  for (double factor : invert(steps))
    for (double &sum : squares) {
      double scaled = *weight++ * factor;
      sum += scaled * scaled;
    }
  return toScales(squares, countLive(steps) * size * size);
}

static Scales measureSteps(ArrayRef<float> weights, const Scales &columns) {
  Scales squares(weights.size() / columns.size()), factors = invert(columns);
  const float *weight = weights.data();
  for (double &total : squares) {
    double sum = 0;
    for (double factor : factors) {
      double scaled = *weight++ * factor;
      sum += scaled * scaled;
    }
    total = sum;
  }
  return toScales(squares, countLive(columns));
}

/// Whether the weights look made rather than trained: a mask, a table or an
/// average, from which a model may expect exact zeros, integers or signs.
static bool hasStructure(ArrayRef<float> weights, const Scales &steps,
                         const Scales &columns) {
  enum { Positive = 1, Negative = 2, Fraction = 4, All = 7 };
  std::vector<uint8_t> kinds(columns.size());
  size_t zeros = 0;
  const float *weight = weights.data();
  for (double step : steps)
    for (size_t column = 0; column < kinds.size(); ++column, ++weight) {
      zeros += *weight == 0 && step != 0 && columns[column] != 0;
      if (kinds[column] != All)
        kinds[column] |= (*weight > 0) * Positive | (*weight < 0) * Negative |
                         (*weight != std::trunc(*weight)) * Fraction;
    }
  // Rounding to `f16` makes a few zeros by chance.
  constexpr size_t kWeightsPerZero = 100'000;
  return zeros > weights.size() / kWeightsPerZero ||
         llvm::any_of(kinds, [](uint8_t kind) { return kind && kind != All; });
}

std::optional<Balance> nn::cpu::balanceWeights(MutableArrayRef<float> weights,
                                               size_t width, double size) {
  Scales steps(weights.size() / width, 1);
  steps = measureSteps(weights, measureColumns(weights, steps));
  double largest = *llvm::max_element(steps);
  for (double &step : steps)
    step /= largest;
  Scales columns = measureColumns(weights, steps, size);
  // Beyond this, the scaling itself could overflow or underflow.
  auto isModerate = [](double scale) {
    return scale == 0 || (scale >= 0x1p-126 && scale <= 0x1p32);
  };
  if (!llvm::all_of(llvm::concat<double>(steps, columns), isModerate) ||
      hasStructure(weights, steps, columns))
    return std::nullopt;

  // Of normally distributed weights, one in forty is this small.
  float small = size / 32;
  std::vector<size_t> sizable(width);
  Scales factors = invert(columns);
  float *weight = weights.data();
  for (double factor : invert(steps))
    for (size_t column = 0; column < width; ++column, ++weight) {
      *weight *= factor * factors[column];
      sizable[column] += std::abs(*weight) >= small;
    }
  size_t fewest = countLive(steps) * 2 / 3;
  for (auto [count, scale] : llvm::zip_equal(sizable, columns))
    if (scale != 0 && count < fewest)
      return std::nullopt;
  return Balance{{steps.begin(), steps.end()},
                 {columns.begin(), columns.end()}};
}
