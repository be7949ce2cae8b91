//===- MathExpansion.cpp - Math functions as plain arithmetic -------------===//
//
// Each function reduces its argument to a short interval and evaluates a
// polynomial or a quotient of two there. The coefficients are minimax fits of
// the relative error over the interval that is named beside them.
//
//===----------------------------------------------------------------------===//

#include "nnc/CodeGen/Common/MathExpansion.h"

#include "Formula.h"

#include "mlir/IR/Matchers.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::nn;

namespace mlir::nn::formula {

using std::numbers::ln2;
using std::numbers::pi;

/// The high part is short, so that its product with an exponent is exact.
static constexpr double kLn2High = 0x1.62e4p-1, kLn2Low = ln2 - kLn2High;
static constexpr int kMantissaBits = 23, kBias = 127;
static constexpr int kImplicitBit = 1 << kMantissaBits;

//===----------------------------------------------------------------------===//
// Exponentials
//===----------------------------------------------------------------------===//

/// Splits `exp(x)` into `exp(r) * 2^n` with `|r| <= ln2 / 2`, and returns `r`
/// and `2^(n + shift)`, which is zero for the exponent -127.
static std::pair<Lanes, Lanes> reduceExp(Lanes x, int shift,
                                         MathTarget target) {
  double rounder = kRounder + kBias + shift;
  Lanes n = x, sum = x;
  if (target == MathTarget::CPU) {
    sum = fma(x, std::numbers::log2e, rounder);
    n = sum - rounder;
  } else {
    n = (x * std::numbers::log2e).apply<math::RoundEvenOp>();
    sum = n + rounder;
  }
  Lanes r = fma(n, -kLn2Low, fma(n, -kLn2High, x));
  return {r, bitcast(bitcast(sum) << kMantissaBits)};
}

/// `2 * exp(r)` for `|r| <= ln2 / 2`. With the factor here, the power of two
/// is finite wherever the result is.
static Lanes twiceExp(Lanes r) {
  return polynomial(r, {2, 2 * 0.999999702, 2 * 0.499991447, 2 * 0.166676402,
                        2 * 0.0418983884, 2 * 0.00829022937});
}

/// At these limits `exp` gives infinity and zero.
static Lanes clampExponent(Lanes x) { return atLeast(atMost(x, 89), -87.3); }

static Lanes exp(Lanes x, MathTarget target) {
  auto [r, scale] = reduceExp(clampExponent(x), -1, target);
  return twiceExp(r) * scale;
}

/// `exp(x) / 2` for `x >= 0`.
static Lanes halfExp(Lanes x, MathTarget target) {
  auto [r, scale] = reduceExp(atMost(x, 89.7), -2, target);
  return twiceExp(r) * scale;
}

static Lanes expm1(Lanes x, MathTarget target) {
  auto [r, half] = reduceExp(atLeast(atMost(x, 89), -20), -1, target);
  Lanes small = r * polynomial(r, {1, 0.49999997, 0.166665435, 0.0416672006,
                                   0.00836658012, 0.00138825097});
  Lanes result = fma(small, half, half - 0.5) * 2;
  return select(abs(x) < 0x1p-25, x, result);
}

static Lanes cosh(Lanes x, MathTarget target) {
  Lanes half = halfExp(abs(x), target);
  return half + 0.25 / half;
}

static Lanes sinh(Lanes x, MathTarget target) {
  Lanes half = halfExp(abs(x), target);
  Lanes large = flipSign(half - 0.25 / half, signBit(x));
  Lanes small =
      x * polynomial(x * x, {1, 0.166667163, 0.00833028369, 0.000203721938});
  return select(abs(x) < 1, small, large);
}

/// `x * P(x^2) / Q(x^2)` for an odd function that is 1 once `x^2` is `limit`.
/// From there the quotient grows with `x`, so the result is exactly 1.
static Lanes saturatingQuotient(Lanes x, double limit,
                                ArrayRef<double> numerator,
                                ArrayRef<double> denominator) {
  Lanes square = atMost(x * x, limit);
  Lanes dividend = x * polynomial(square, numerator);
  return atLeast(atMost(dividend / polynomial(square, denominator), 1), -1);
}

static Lanes tanh(Lanes x) {
  return saturatingQuotient(
      x, 72, {1, 0.13416785, 0.00353818806, 2.13182193e-05, 1.43606327e-08},
      {1, 0.467501104, 0.026038684, 0.000335560966, 8.1828415e-07});
}

static Lanes erf(Lanes x) {
  return saturatingQuotient(x, 14.5,
                            {1.12837911, 0.186502382, 0.0523362271,
                             0.00362403179, 0.000286364579, 2.14423312e-06},
                            {1, 0.498616368, 0.112589292, 0.0146851251,
                             0.00113665534, 3.91363865e-05});
}

//===----------------------------------------------------------------------===//
// Logarithms
//===----------------------------------------------------------------------===//

/// Splits a positive `x` into `m * 2^e` with `m` between `sqrt(1/2)` and
/// `sqrt(2)`, and returns `m` and `e`.
static std::pair<Lanes, Lanes> reduceLog(Lanes x) {
  constexpr int kRootHalf = 0x3f3504f3, kOne = kBias << kMantissaBits;
  Lanes subnormal = x < 0x1p-126;
  Lanes bits = bitcast(select(subnormal, x * 0x1p23, x)) + (kOne - kRootHalf);
  Lanes bias = select(subnormal, x.like(kBias + 23), kBias);
  return {bitcast((bits & (kImplicitBit - 1)) + kRootHalf),
          toFloat(bits >> kMantissaBits) - bias};
}

/// `log(x)`, where a positive and finite `x` is `(1 + f) * 2^e`.
static Lanes finishLog(Lanes x, Lanes f, Lanes e) {
  Lanes tail =
      polynomial(f, {-0.499999911, 0.333339512, -0.250017554, 0.199620724,
                     -0.165705085, 0.149179742, -0.143075228, 0.0873484388});
  Lanes result = fma(e, ln2, fma(f * f, tail, f));
  result = select(x < INFINITY, result, x);
  return select(x > 0, result, select(equal(x, 0), x.like(-INFINITY), NAN));
}

static Lanes log(Lanes x) {
  auto [m, e] = reduceLog(x);
  return finishLog(x, m - 1, e);
}

static Lanes log1p(Lanes x) {
  Lanes sum = x + 1;
  auto [m, e] = reduceLog(sum);
  Lanes result = finishLog(sum, select(equal(e, 0), x, m - 1), e);
  return select(equal(x, 0), x, result);
}

/// `log1p(argument)`, or `log(2 * x)` where `x` is too large to be squared.
static Lanes inverseHyperbolic(Lanes x, Lanes argument) {
  Lanes large = x > 0x1p28;
  Lanes result = log1p(select(large, x, argument));
  return select(large, result + ln2, result);
}

static Lanes asinh(Lanes x) {
  Lanes a = abs(x), square = a * a;
  Lanes result = inverseHyperbolic(a, a + square / (sqrt(square + 1) + 1));
  return flipSign(result, signBit(x));
}

static Lanes acosh(Lanes x) {
  Lanes t = x - 1;
  return select(x < 1, NAN, inverseHyperbolic(x, t + sqrt(t * (x + 1))));
}

static Lanes atanh(Lanes x) {
  Lanes a = abs(x);
  return flipSign(log1p(a * 2 / (1 - a)) * 0.5, signBit(x));
}

//===----------------------------------------------------------------------===//
// Circular functions
//===----------------------------------------------------------------------===//

/// The upper word of the product of two unsigned words.
static Lanes multiplyHigh(Lanes a, Lanes b) {
  Lanes aLow = a & 0xffff, aHigh = a >> 16, bLow = b & 0xffff, bHigh = b >> 16;
  Lanes first = ((aLow * bLow) >> 16) + aHigh * bLow;
  Lanes second = (first & 0xffff) + aLow * bHigh;
  Lanes carries = first >> 16;
  carries = carries + (second >> 16);
  return aHigh * bHigh + carries;
}

/// Splits `|x|` into `r + q * pi / 2` with `|r| <= pi / 4`, and returns `r` and
/// `q mod 4`. As Payne and Hanek showed, `x * 2 / pi` modulo 4 depends only on
/// a window of the bits of `2 / pi`, which the exponent places.
static std::pair<Lanes, Lanes> reduceAngle(Lanes x) {
  constexpr uint32_t kTwoOverPi[] = {0,          0xa2f9836e, 0x4e441529,
                                     0xfc2757d1, 0xf534ddc0, 0xdb629599,
                                     0x3c439041, 0xfe5163ab};
  Lanes a = abs(x), bits = bitcast(a);
  Lanes mantissa = (bits & (kImplicitBit - 1)) | kImplicitBit;
  Lanes start = (bits >> kMantissaBits) - (kBias - 7);
  Lanes index = start >> 5, shift = start & 31;
  SmallVector<Lanes> words, window;
  for (unsigned n = 0; n < 4; ++n) {
    words.push_back(bits.like(kTwoOverPi[n]));
    for (unsigned skip = 1; skip <= 4; ++skip)
      words[n] = select(equal(index, skip), kTwoOverPi[n + skip], words[n]);
  }
  for (unsigned n = 0; n < 3; ++n) {
    Lanes upper = words[n] << shift;
    window.push_back(upper | (words[n + 1] >> 1 >> (shift ^ 31)));
  }

  // The product has two bits before the point. Its low word counts as signed.
  Lanes below = multiplyHigh(mantissa, window[2]);
  Lanes low = mantissa * window[1] + below;
  Lanes high = multiplyHigh(mantissa, window[1]);
  high = high + mantissa * window[0];
  Lanes carry = low.create<arith::CmpIOp>(arith::CmpIPredicate::ult,
                                          low.getValue(), below.getValue());
  high = select(carry, high + 1, high) + (low >> 31);
  Lanes quadrant = (high + (1 << 29)) >> 30;
  Lanes whole = toFloat(high - (quadrant << 30));
  Lanes r = fma(toFloat(low), 0x1p-32, whole) * (pi / 2 * 0x1p-30);

  Lanes small = a < pi / 4;
  return {select(small, a, select(a < INFINITY, r, NAN)),
          select(small, 0, quadrant)};
}

/// `sin(r + quadrant * pi / 2)` for `|r| <= pi / 4`.
static Lanes sinInQuadrant(Lanes r, Lanes quadrant) {
  Lanes square = r * r;
  Lanes sine =
      r * polynomial(square, {1, -0.166666538, 0.00833214913, -0.000195136206});
  Lanes cosine = polynomial(
      square, {1, -0.5, 0.0416666195, -0.00138866587, 2.43814102e-05});
  Lanes magnitude = select(equal(quadrant & 1, 0), sine, cosine);
  return flipSign(magnitude, (quadrant & 2) << 30);
}

static Lanes sin(Lanes x) {
  auto [r, quadrant] = reduceAngle(x);
  return flipSign(sinInQuadrant(r, quadrant), signBit(x));
}

static Lanes cos(Lanes x) {
  auto [r, quadrant] = reduceAngle(x);
  return sinInQuadrant(r, quadrant + 1);
}

static Lanes tan(Lanes x) {
  auto [r, quadrant] = reduceAngle(x);
  Lanes sine = flipSign(sinInQuadrant(r, quadrant), signBit(x));
  return sine / sinInQuadrant(r, quadrant + 1);
}

static Lanes atan2(Lanes y, Lanes x) {
  Lanes rise = abs(y), run = abs(x), steep = rise > run;
  Lanes t = select(steep, run, rise) / select(steep, rise, run);
  // Two zeros or two infinities have an angle, though no quotient.
  t = select(equal(rise, run), select(equal(rise, 0), rise, 1), t);
  Lanes angle =
      t * polynomial(t * t, {1, -0.333331525, 0.199937731, -0.142110556,
                             0.106660046, -0.0755221471, 0.0432118624,
                             -0.0163679291, 0.00292069255});
  angle = select(steep, pi / 2 - angle, angle);
  return flipSign(select(bitcast(x) < 0, pi - angle, angle), signBit(y));
}

static Lanes atan(Lanes x) { return atan2(x, x.like(1)); }

/// Whether `|x| > 1/2`, and then half of `acos(|x|)`, otherwise `asin(|x|)`.
static std::pair<Lanes, Lanes> reduceArc(Lanes x) {
  Lanes a = abs(x), large = a > 0.5;
  Lanes square = select(large, fma(a, -0.5, 0.5), a * a);
  Lanes sine = select(large, sqrt(square), a);
  Lanes angle =
      sine * polynomial(square, {1, 0.166667521, 0.0749529749, 0.0454703756,
                                 0.0241795145, 0.0421663076});
  // The root of a negative number is undefined on a GPU.
  return {large, select(a > 1, NAN, angle)};
}

static Lanes asin(Lanes x) {
  auto [large, angle] = reduceArc(x);
  return flipSign(select(large, fma(angle, -2, pi / 2), angle), signBit(x));
}

static Lanes acos(Lanes x) {
  auto [large, angle] = reduceArc(x);
  Lanes nearEnd = select(x < 0, fma(angle, -2, pi), angle * 2);
  return select(large, nearEnd, pi / 2 - flipSign(angle, signBit(x)));
}

//===----------------------------------------------------------------------===//
// Power and remainder
//===----------------------------------------------------------------------===//

/// The first 12 bits of `x`. The product of two such numbers is exact.
static Lanes head(Lanes x) { return bitcast(bitcast(x) & 0xfffff000); }

/// The logarithm of a positive finite `x`, as a head and the rest. The error of
/// one float would grow by the size of the exponent that it is part of.
static std::pair<Lanes, Lanes> extendedLog(Lanes x) {
  // log(m) = 2 * atanh(s), where s = (m - 1) / (m + 1).
  auto [m, e] = reduceLog(x);
  Lanes f = m - 1, sum = m + 1, s = f / sum;
  Lanes sHead = head(s), sumHead = head(sum), sumRest = m - (sumHead - 1);
  Lanes residue = f - sHead * sumHead;
  Lanes sRest = (residue - sHead * sumRest) / sum;
  Lanes square = s * s;
  Lanes series = polynomial(square, {2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11});
  Lanes rest = fma(s * square, series, fma(e, kLn2Low, sRest * 2));
  Lanes whole = e * kLn2High, twice = sHead * 2;
  Lanes high = head(whole + twice + rest);
  return {high, whole - high + twice + rest};
}

static Lanes pow(Lanes x, Lanes y) {
  Lanes a = abs(x), rough = y * log(a);
  auto [logHead, logRest] = extendedLog(a);
  Lanes yHead = head(y), high = yHead * logHead;
  Lanes low = fma(y - yHead, logHead, y * logRest);
  Lanes sum = high + low, error = low - (sum - high);
  Lanes inRange = abs(rough) < 100;
  auto [r, scale] = reduceExp(clampExponent(select(inRange, sum, rough)), -1,
                              MathTarget::GPU);
  Lanes result = twiceExp(r + select(inRange, error, 0)) * scale;
  result = select(equal(a, 1) & equal(y, y), 1, result);

  auto isFraction = [](Lanes value) {
    return differ(value.apply<math::RoundEvenOp>(), value);
  };
  Lanes fraction = isFraction(y), odd = isFraction(y * 0.5) ^ fraction;
  result = select(odd & (abs(y) > 0.5), flipSign(result, signBit(x)), result);
  result = select(fraction & (x < 0) & (a < INFINITY), NAN, result);
  return select(equal(y, 0) | equal(x, 1), 1, result);
}

/// Long division of the mantissas, eight bits at a time, which is exact.
static Lanes remainder(Lanes x, Lanes y) {
  auto split = [](Lanes magnitude) -> std::pair<Lanes, Lanes> {
    Lanes bits = bitcast(magnitude);
    Lanes exponent = atLeast(bits >> kMantissaBits, 1);
    return {bits - ((exponent - 1) << kMantissaBits), exponent};
  };
  Lanes a = abs(x), b = abs(y);
  auto [rest, dividendExponent] = split(a);
  auto [mantissa, exponent] = split(b);
  Lanes divisor = atLeast(mantissa, 1);
  Lanes gap = atLeast(dividendExponent - exponent, 0);
  for (unsigned step = 0; step < 256 / 8; ++step) {
    Lanes shift = atMost(gap, 8);
    rest = (rest << shift) % divisor;
    gap = gap - shift;
  }
  Lanes fraction = toFloat(rest) * 0x1p-23;
  Lanes magnitude = fraction * bitcast(exponent << kMantissaBits);
  Lanes result = select(a < b, x, flipSign(magnitude, signBit(x)));
  return select((a < INFINITY) & (b > 0), result, NAN);
}

using Expansion = std::function<Lanes(ArrayRef<Lanes>)>;

static Expansion getExpansion(Operation *op, MathTarget target) {
#define NNC_EXPAND(Op, result)                                                 \
  if (isa<Op>(op))                                                             \
  return [=](ArrayRef<Lanes> x) { return result; }
  NNC_EXPAND(math::ExpOp, exp(x[0], target));
  NNC_EXPAND(math::ExpM1Op, expm1(x[0], target));
  NNC_EXPAND(math::SinhOp, sinh(x[0], target));
  NNC_EXPAND(math::CoshOp, cosh(x[0], target));
  NNC_EXPAND(math::TanhOp, tanh(x[0]));
  NNC_EXPAND(math::ErfOp, erf(x[0]));
  NNC_EXPAND(math::LogOp, log(x[0]));
  NNC_EXPAND(math::Log1pOp, log1p(x[0]));
  NNC_EXPAND(math::AsinhOp, asinh(x[0]));
  NNC_EXPAND(math::AcoshOp, acosh(x[0]));
  NNC_EXPAND(math::AtanhOp, atanh(x[0]));
  NNC_EXPAND(math::SinOp, sin(x[0]));
  NNC_EXPAND(math::CosOp, cos(x[0]));
  NNC_EXPAND(math::TanOp, tan(x[0]));
  NNC_EXPAND(math::AsinOp, asin(x[0]));
  NNC_EXPAND(math::AcosOp, acos(x[0]));
  NNC_EXPAND(math::AtanOp, atan(x[0]));
  NNC_EXPAND(math::Atan2Op, atan2(x[0], x[1]));
  // The C library is slow, but gives whole powers exactly.
  APFloat exponent(0.0f);
  if (target == MathTarget::GPU ||
      (isa<math::PowFOp>(op) &&
       matchPattern(op->getOperand(1), m_ConstantFloat(&exponent)) &&
       !exponent.isInteger())) {
    NNC_EXPAND(math::PowFOp, pow(x[0], x[1]));
    NNC_EXPAND(arith::RemFOp, remainder(x[0], x[1]));
  }
#undef NNC_EXPAND
  return nullptr;
}

} // namespace mlir::nn::formula

Value nn::expandMath(OpBuilder &builder, Operation *op, ValueRange operands,
                     MathTarget target) {
  formula::Expansion expansion = formula::getExpansion(op, target);
  if (!expansion || getElementTypeOrSelf(operands.front()).isF64())
    return {};
  ImplicitLocOpBuilder b(op->getLoc(), builder);
  Type type = operands.front().getType(), wide = b.getF32Type();
  if (auto vector = dyn_cast<VectorType>(type))
    wide = vector.clone(wide);
  SmallVector<formula::Lanes, 2> arguments;
  for (Value operand : operands)
    arguments.emplace_back(b, createConversion(b, b.getLoc(), operand, wide));
  return createConversion(b, b.getLoc(), expansion(arguments).getValue(), type);
}
