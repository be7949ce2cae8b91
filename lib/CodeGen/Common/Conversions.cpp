//===- Conversions.cpp - Number conversions in plain arithmetic -----------===//

#include "nnc/CodeGen/Common/Conversions.h"

#include "nnc/Dialect/Scalars.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;
using Predicate = arith::CmpIPredicate;

namespace {
/// Arithmetic on the 32-bit words of floats shaped like one value.
class Words {
public:
  Words(ImplicitLocOpBuilder &b, Value like)
      : b(b), words(getTypeLike(like, b.getI32Type())),
        floats(getTypeLike(like, b.getF32Type())) {}

  Value get(int32_t word) { return createScalar(b, b.getLoc(), words, word); }
  Value get(Value value) { return value; }
  template <typename Op>
  Value apply(Value lhs, auto rhs) {
    return Op::create(b, lhs, get(rhs));
  }
  Value choose(Value word, Predicate predicate, int32_t limit, Value then,
               Value otherwise) {
    return arith::SelectOp::create(
        b, arith::CmpIOp::create(b, predicate, word, get(limit)), then,
        otherwise);
  }
  Value toFloat(Value word) {
    return arith::BitcastOp::create(b, floats, word);
  }
  Value toWord(Value value) {
    return arith::BitcastOp::create(b, words, value);
  }
  /// Drops the low `count` bits, rounding to nearest even.
  Value shiftRounding(Value word, int count) {
    Value odd = apply<arith::AndIOp>(apply<arith::ShRUIOp>(word, count), 1);
    Value biased = apply<arith::AddIOp>(word, (1 << (count - 1)) - 1);
    return apply<arith::ShRUIOp>(apply<arith::AddIOp>(biased, odd), count);
  }

private:
  ImplicitLocOpBuilder &b;
  Type words, floats;
};
} // namespace

static constexpr int32_t kInfinity = 0x7f800000;
/// An `f32` has this many more mantissa bits than an `f16`, and this much more
/// exponent bias.
static constexpr int kExtraBits = 13;
static constexpr int32_t kExtraBias = 112 << 23;
/// One half. Its unit in the last place is that of an `f16` subnormal, so
/// adding it converts between the subnormal's value and its bits.
static constexpr int32_t kSubnormalScale = 0x3f000000;

Value nn::emitFromHalfBits(ImplicitLocOpBuilder &b, Value bits, Type half) {
  Words w(b, bits);
  if (half.isBF16())
    return w.toFloat(w.apply<arith::ShLIOp>(bits, 16));
  Value magnitude = w.apply<arith::AndIOp>(bits, 0x7fff);
  Value sign =
      w.apply<arith::ShLIOp>(w.apply<arith::XOrIOp>(bits, magnitude), 16);
  Value shifted = w.apply<arith::ShLIOp>(magnitude, kExtraBits);
  Value scaled = w.toFloat(w.apply<arith::OrIOp>(magnitude, kSubnormalScale));
  Value subnormal = w.toWord(
      w.apply<arith::SubFOp>(scaled, w.toFloat(w.get(kSubnormalScale))));
  Value special = w.apply<arith::OrIOp>(shifted, kInfinity);
  Value word = w.apply<arith::AddIOp>(shifted, kExtraBias);
  word = w.choose(magnitude, Predicate::slt, 0x400, subnormal, word);
  word = w.choose(magnitude, Predicate::sge, 0x7c00, special, word);
  return w.toFloat(w.apply<arith::OrIOp>(word, sign));
}

Value nn::emitToHalfBits(ImplicitLocOpBuilder &b, Value value, Type half) {
  Words w(b, value);
  Value word = w.toWord(value);
  Value magnitude = w.apply<arith::AndIOp>(word, INT32_MAX);
  Value top = w.apply<arith::ShRUIOp>(word, 16);
  if (half.isBF16()) {
    Value quiet = w.apply<arith::OrIOp>(top, 0x40);
    return w.choose(magnitude, Predicate::sgt, kInfinity, quiet,
                    w.shiftRounding(word, 16));
  }
  Value scaled = w.apply<arith::AddFOp>(w.toFloat(magnitude),
                                        w.toFloat(w.get(kSubnormalScale)));
  Value subnormal = w.apply<arith::SubIOp>(w.toWord(scaled), kSubnormalScale);
  Value bits = w.shiftRounding(w.apply<arith::SubIOp>(magnitude, kExtraBias),
                               kExtraBits);
  bits = w.apply<arith::MinUIOp>(bits, 0x7c00);
  bits = w.choose(magnitude, Predicate::slt, kExtraBias + (1 << 23), subnormal,
                  bits);
  bits = w.choose(magnitude, Predicate::sgt, kInfinity, w.get(0x7e00), bits);
  return w.apply<arith::OrIOp>(bits, w.apply<arith::AndIOp>(top, 0x8000));
}

Value nn::emitFloatToInteger(ImplicitLocOpBuilder &b, Value value, Type type,
                             bool isUnsigned) {
  Type floats = value.getType();
  int bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  double limit = std::ldexp(1.0, isUnsigned ? bits : bits - 1);
  auto get = [&](Type of, double number) {
    return createScalar(b, b.getLoc(), of, number);
  };
  auto compare = [&](arith::CmpFPredicate predicate, Value other) {
    return arith::CmpFOp::create(b, predicate, value, other);
  };

  Value lowest = get(floats, isUnsigned ? 0 : -limit), zero = get(floats, 0);
  // An `f32` holds both ends of a short type exactly, so clamping is all it
  // takes.
  if (bits <= 16) {
    Value safe = emitExtremum(b, /*isMax=*/false,
                              emitExtremum(b, /*isMax=*/true, value, lowest),
                              get(floats, limit - 1));
    safe = arith::SelectOp::create(b, compare(arith::CmpFPredicate::OEQ, value),
                                   safe, zero);
    Value word =
        arith::FPToSIOp::create(b, getTypeLike(value, b.getI32Type()), safe);
    return createConversion(b, b.getLoc(), word, type);
  }
  Value tooLarge = compare(arith::CmpFPredicate::OGE, get(floats, limit));
  Value safe = arith::SelectOp::create(
      b, compare(arith::CmpFPredicate::OLT, lowest), lowest, value);
  safe = arith::SelectOp::create(
      b, compare(arith::CmpFPredicate::UGE, get(floats, limit)), zero, safe);
  Value integer = isUnsigned ? Value(arith::FPToUIOp::create(b, type, safe))
                             : Value(arith::FPToSIOp::create(b, type, safe));
  Value largest = get(type, -1);
  if (!isUnsigned)
    largest = arith::ShRUIOp::create(b, largest, get(type, 1));
  return arith::SelectOp::create(b, tooLarge, largest, integer);
}

bool nn::isNumber(Value value) {
  APFloat constant(0.0f);
  return matchPattern(value, m_ConstantFloat(&constant)) && !constant.isNaN();
}

Value nn::emitExtremum(ImplicitLocOpBuilder &b, bool isMax, Value lhs,
                       Value rhs) {
  if (isNumber(rhs))
    std::swap(lhs, rhs);
  Value wins = arith::CmpFOp::create(
      b, isMax ? arith::CmpFPredicate::OGT : arith::CmpFPredicate::OLT, lhs,
      rhs);
  if (!isNumber(lhs))
    wins = arith::OrIOp::create(b, wins, math::IsNaNOp::create(b, lhs));
  return arith::SelectOp::create(b, wins, lhs, rhs);
}
