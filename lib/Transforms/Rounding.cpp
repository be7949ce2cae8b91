//===- Rounding.cpp - Weights in 16 bits ----------------------------------===//
//
// A layer's inputs are mostly positive, so the sum of a channel's rounding
// errors shifts all its results alike, and no later layer averages that away.
// A few weights that lie near a tie therefore round the other way, to bring the
// sum near zero.
//
//===----------------------------------------------------------------------===//

#include "nnc/Transforms/Rounding.h"

#include "nnc/Dialect/Constants.h"

using namespace mlir;
using namespace mlir::nn;

namespace {
/// Conversions on bits, since weights are too many for `APFloat`.
struct HalfFormat {
  /// To nearest even.
  uint16_t round(float value) const;
  /// An `f16` that is not finite gives a value beyond the largest.
  float widen(uint16_t bits) const;

  bool isBfloat;
};

/// A constant in memory, as `[any, terms, channels]`.
struct Sums {
  static Sums of(const Access &load);

  int64_t terms = 1, channels = 1;
};
} // namespace

uint16_t HalfFormat::round(float value) const {
  auto bits = llvm::bit_cast<uint32_t>(value);
  auto shiftRounding = [](uint32_t word, int count) {
    return (word + (1 << (count - 1)) - 1 + (word >> count & 1)) >> count;
  };
  if (std::isnan(value))
    return INT16_MAX;
  if (isBfloat)
    return shiftRounding(bits, 16);
  uint32_t sign = bits >> 16 & 0x8000;
  if (float size = std::abs(value); size < 0x1p-14F)
    return sign | std::lrint(size * 0x1p24F);
  return sign |
         std::min(shiftRounding((bits & INT32_MAX) - (112 << 23), 13), 0x7c00u);
}

float HalfFormat::widen(uint16_t bits) const {
  uint32_t word = bits;
  if (isBfloat)
    return llvm::bit_cast<float>(word << 16);
  return llvm::bit_cast<float>((word & 0x8000) << 16 | (word & 0x7fff) << 13) *
         0x1p112F;
}

/// Each element is a sum by itself unless the fold's axes lie together.
Sums Sums::of(const Access &load) {
  Layout layout = load.getType().getLayout();
  Exprs indices = layout.getStorageIndices(load.indices);
  Exprs shape = layout.getStorageShape(load.getType().getShape());
  Sums sums;
  bool isPast = false;
  for (auto [index, extent] : llvm::reverse(llvm::zip_equal(indices, shape))) {
    if (index.uses(Var::Fold)) {
      if (isPast || index.uses(Var::Point))
        return {};
      sums.terms *= extent.getConstantTerm();
    } else if (sums.terms == 1) {
      sums.channels *= extent.getConstantTerm();
    } else {
      isPast |= extent != 1;
    }
  }
  return sums;
}

static int64_t countElements(const ConstantData &data) {
  return data.getBytes().size() / sizeof(float);
}

float nn::getScale(ConstantOp constant) {
  ConstantData data(constant);
  float scale = 0;
  for (int64_t at : llvm::seq(countElements(data)))
    if (float size = std::abs(data.get<float>(at)); std::isfinite(size))
      scale = std::max(scale, size);
  return scale;
}

bool nn::fitsInHalves(ConstantOp weights) {
  constexpr float kSmallestScale = 0x1p-10F;
  float scale = getScale(weights);
  return scale >= kSmallestScale && scale <= kLargestHalf;
}

bool nn::isSmallLayer(const Access &load) {
  constexpr int64_t kMostTerms = 32, kMostWeights = 1 << 13;
  return estimate(product(load.getFold().getExtents())) <= kMostTerms &&
         estimate(load.getType().getNumElements()) <= kMostWeights;
}

/// Moves `bits` to the other side of `value` if that serves the `total` of its
/// sum's errors. An error that is not finite moves nothing.
static void balance(HalfFormat format, float value, uint16_t &bits,
                    float &total) {
  // The inputs' variance, over the square of their mean.
  constexpr float kSpread = 4;
  float near = format.widen(bits), error = near - value;
  uint16_t other = bits + (std::abs(near) < std::abs(value)) -
                   (std::abs(near) > std::abs(value));
  float step = format.widen(other) - near;
  // The change in the expected square of the sum's error.
  float change = step * (2 * total + step + kSpread * (2 * error + step));
  if (change < 0 && std::isfinite(change)) {
    bits = other;
    total += step;
  }
}

static ConstantOp createHalves(ConstantOp source, Tensor type,
                               function_ref<void(uint16_t *)> fill) {
  OpBuilder builder(source);
  return createConstant(builder, source.getLoc(), type,
                        [&](MutableArrayRef<char> bytes) {
                          fill(reinterpret_cast<uint16_t *>(bytes.data()));
                        });
}

ConstantOp nn::createRounded(const Access &load, FloatType half) {
  auto weights = load.buffer.getDefiningOp<ConstantOp>();
  ConstantData data(weights);
  HalfFormat format{half.isBF16()};
  Sums sums = Sums::of(load);
  auto fill = [&](uint16_t *out) {
    std::vector<float> totals;
    for (int64_t first = 0; first < countElements(data);
         first += sums.terms * sums.channels) {
      auto visit = [&](auto &&step) {
        for (int64_t term = 0, at = first; term < sums.terms; ++term)
          for (float &total : totals) {
            step(data.get<float>(at), out[at], total);
            ++at;
          }
      };
      totals.assign(sums.channels, 0);
      visit([&](float value, uint16_t &bits, float &total) {
        bits = format.round(value);
        total += format.widen(bits) - value;
      });
      if (sums.terms > 1)
        visit([&](float value, uint16_t &bits, float &total) {
          balance(format, value, bits, total);
        });
    }
  };
  return createHalves(weights, weights.getType().withElementType(half), fill);
}

ConstantOp nn::createHalfPairs(ConstantOp weights) {
  ConstantData data(weights);
  HalfFormat format{/*isBfloat=*/false};
  int64_t count = countElements(data);
  auto fill = [&](uint16_t *out) {
    for (int64_t at = 0; at < count; ++at) {
      float value = data.get<float>(at);
      out[at] = format.round(value);
      if (std::isfinite(value))
        out[count + at] = format.round(value - format.widen(out[at]));
    }
  };
  return createHalves(
      weights, Tensor::get({2, count}, Float16Type::get(weights.getContext())),
      fill);
}
