//===- Arithmetic.cpp - Scalar operations on a GPU ------------------------===//

#include "Arithmetic.h"

#include "nnc/CodeGen/Common/Conversions.h"
#include "nnc/CodeGen/Common/MathExpansion.h"
#include "nnc/Dialect/Scalars.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

static bool isNarrow(Type type) {
  return type.isInteger(8) || type.isInteger(16);
}

Value Arithmetic::get(Value like, double value) {
  return createScalar(b, b.getLoc(), like.getType(), value);
}

//===----------------------------------------------------------------------===//
// 64-bit integers
//===----------------------------------------------------------------------===//

Value Arithmetic::emitIsNegative(Value value) {
  return arith::CmpIOp::create(b, CmpIPredicate::slt, value, get(value, 0));
}

Value Arithmetic::negateIf(Value condition, Value value) {
  Value negated = isa<FloatType>(value.getType())
                      ? Value(arith::NegFOp::create(b, value))
                      : Value(arith::SubIOp::create(b, get(value, 0), value));
  return arith::SelectOp::create(b, condition, negated, value);
}

/// One bit of the quotient at a time, as by hand.
Value Arithmetic::emitLongDivision(Value lhs, Value rhs, bool isSigned,
                                   bool remainder) {
  if (isSigned) {
    Value negative = emitIsNegative(lhs), negativeDivisor = emitIsNegative(rhs);
    lhs = negateIf(negative, lhs);
    rhs = negateIf(negativeDivisor, rhs);
    if (!remainder)
      negative = arith::XOrIOp::create(b, negative, negativeDivisor);
    return negateIf(negative, emitLongDivision(lhs, rhs, false, remainder));
  }
  // The dividend leaves at the top as the quotient enters at the bottom.
  auto step = [&](const Expr &, ValueRange state) {
    Value bits = state[0], rest = state[1];
    auto shiftIn = [&](Value value, Value bit) -> Value {
      Value doubled = arith::AddIOp::create(b, value, value);
      return arith::OrIOp::create(
          b, doubled, arith::ExtUIOp::create(b, value.getType(), bit));
    };
    Value overflows = emitIsNegative(rest);
    rest = shiftIn(rest, emitIsNegative(bits));
    Value fits = arith::OrIOp::create(
        b, overflows, arith::CmpIOp::create(b, CmpIPredicate::uge, rest, rhs));
    Value less = arith::SubIOp::create(b, rest, rhs);
    return Values{shiftIn(bits, fits),
                  arith::SelectOp::create(b, fits, less, rest)};
  };
  return emitter.emitLoop(0, 64, {lhs, get(lhs, 0)}, step)[remainder];
}

/// Converts to `f32` with one rounding: the top 32 bits in use are converted,
/// with their last one set if any below them is.
Value Arithmetic::emitLongToFloat(Value value, bool isUnsigned) {
  if (!isUnsigned) {
    Value negative = emitIsNegative(value);
    return negateIf(negative, emitLongToFloat(negateIf(negative, value), true));
  }
  Type i32 = b.getI32Type(), f32 = b.getF32Type();
  Value high = words.encode(value, value.getType()).back();
  Value excess = arith::AddIOp::create(
      b, spirv::GLFindUMsbOp::create(b, i32, high), words.get(1));
  Value shift = arith::ExtUIOp::create(b, value.getType(), excess);
  Value top = arith::ShRUIOp::create(b, value, shift);
  Value inexact = arith::CmpIOp::create(b, CmpIPredicate::ne, value,
                                        arith::ShLIOp::create(b, top, shift));
  top = arith::TruncIOp::create(b, i32, top);
  top = arith::OrIOp::create(b, top, arith::ExtUIOp::create(b, i32, inexact));
  return spirv::GLLdexpOp::create(b, f32, arith::UIToFPOp::create(b, f32, top),
                                  excess);
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

/// Each bit of the exponent picks a repeated square or square root of the base,
/// so a power that is an integer comes out exactly.
Value Arithmetic::emitDoublePower(Value base, Value exponent) {
  auto test = [&](CmpFPredicate predicate, Value value, double limit) -> Value {
    return arith::CmpFOp::create(b, predicate, value, get(value, limit));
  };
  auto select = [&](Value condition, Value chosen, Value otherwise) -> Value {
    return arith::SelectOp::create(b, condition, chosen, otherwise);
  };
  auto multiply = [&](Value lhs, Value rhs) -> Value {
    return arith::MulFOp::create(b, lhs, rhs);
  };
  auto split = [&](Value value) -> std::pair<Value, Value> {
    Value whole = math::FloorOp::create(b, value);
    return {whole, arith::SubFOp::create(b, value, whole)};
  };
  constexpr int kBits = 64;
  Value one = get(base, 1), size = math::AbsFOp::create(b, exponent);
  auto [whole, fraction] =
      split(emitExtremum(b, /*isMax=*/false, size, get(size, 0x1p63)));
  auto step = [&](const Expr &, ValueRange state) {
    Value result = state[0], square = state[1];
    Value root = math::SqrtOp::create(b, state[2]);
    auto [higher, isOdd] = split(multiply(state[3], get(base, 0.5)));
    auto [isHalf, lower] = split(multiply(state[4], get(base, 2)));
    for (auto [bit, factor] : {std::pair(isOdd, square), {isHalf, root}})
      result = select(test(CmpFPredicate::OGT, bit, 0),
                      multiply(result, factor), result);
    return Values{result, multiply(square, square), root, higher, lower};
  };
  Value magnitude = math::AbsFOp::create(b, base);
  Value isFractional = test(CmpFPredicate::OGT, fraction, 0);
  Value result = emitter.emitLoop(
      0, kBits,
      {one, select(isFractional, magnitude, base), magnitude, whole, fraction},
      step)[0];
  result = select(test(CmpFPredicate::OLT, exponent, 0),
                  arith::DivFOp::create(b, one, result), result);
  Value isComplex = arith::AndIOp::create(
      b, isFractional,
      arith::AndIOp::create(b, test(CmpFPredicate::OLT, base, 0),
                            test(CmpFPredicate::OGT, base, -INFINITY)));
  Value isUndefined =
      arith::OrIOp::create(b, isComplex, math::IsNaNOp::create(b, exponent));
  return select(test(CmpFPredicate::OEQ, base, 1), one,
                select(isUndefined, get(base, NAN), result));
}

/// SPIR-V's own minimum and maximum may drop a NaN.
Value Arithmetic::emitCombine(Combiner combiner, Value accumulator,
                              Value value) {
  if (isa<FloatType>(value.getType()) &&
      (combiner == Combiner::Max || combiner == Combiner::Min))
    return emitExtremum(b, combiner == Combiner::Max, value, accumulator);
  if (value.getType().isInteger(1) && combiner == Combiner::MaxUnsigned)
    return arith::OrIOp::create(b, accumulator, value);
  if (value.getType().isInteger(1) && combiner == Combiner::MinUnsigned)
    return arith::AndIOp::create(b, accumulator, value);
  return createCombine(b, b.getLoc(), combiner, accumulator, value);
}

Value Arithmetic::emitHalfMultiplyAdd(Value lhs, Value rhs, Value sum) {
  constexpr unsigned kLongestPartialSum = 8;
  Type f16 = b.getF16Type();
  auto narrow = [&](Value value) {
    return emitter.getOrEmit(
        {{value.getAsOpaquePointer(), f16.getAsOpaquePointer()}},
        [&] { return arith::TruncFOp::create(b, f16, value); });
  };
  lhs = narrow(lhs);
  rhs = narrow(rhs);
  PartialSum next = partialSums.lookup(sum);
  if (next.count % kLongestPartialSum == 0)
    next = {sum, arith::MulFOp::create(b, lhs, rhs), 1};
  else
    next = {next.base, math::FmaOp::create(b, lhs, rhs, next.partial),
            next.count + 1};
  // If another product follows, nothing uses this.
  Value result = arith::AddFOp::create(
      b, next.base, arith::ExtFOp::create(b, sum.getType(), next.partial));
  partialSums[result] = next;
  return result;
}

Value Arithmetic::emitFloatConversion(Operation *op, Value value, Type type) {
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  bool isUnsigned = isa<arith::UIToFPOp>(op);
  // The factors of a sum of products are left to the device.
  if (from.isF16() && words.isHalf(value) && !isa<FoldOp>(op->getParentOp()))
    value = words.decodeExactly(words.encodeExactly(value, from), from);
  if (from.isInteger(64) && type.isF32())
    value = emitLongToFloat(value, isUnsigned);
  else
    value = createConversion(b, b.getLoc(), value, type, isUnsigned);
  return isHalf(to) ? words.decodeExactly(words.encodeExactly(value, to), to)
                    : value;
}

//===----------------------------------------------------------------------===//
// Any operation
//===----------------------------------------------------------------------===//

Value Arithmetic::emitCopy(Operation *op, ValueRange operands, Type type) {
  if (Value expanded = expandMath(b, op, operands, MathTarget::GPU))
    return expanded;
  return b
      .create(b.getLoc(), op->getName().getIdentifier(), operands, type,
              op->getAttrs())
      ->getResult(0);
}

Value Arithmetic::emitOnRegisters(Operation *op, ValueRange operands,
                                  Type type) {
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  Value first = operands.front(), last = operands.back();
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::UIToFPOp>(
          [&](auto) { return emitFloatConversion(op, first, type); })
      .Case<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::IndexCastOp,
            arith::IndexCastUIOp>([&](auto) -> Value {
        if (from.isInteger(1) && isa<arith::ExtSIOp>(op))
          return arith::ExtSIOp::create(b, type, first);
        return createConversion(b, b.getLoc(), first, type,
                                isa<arith::ExtUIOp, arith::IndexCastUIOp>(op));
      })
      .Case<arith::FPToSIOp, arith::FPToUIOp>([&](auto) -> Value {
        bool isUnsigned = isa<arith::FPToUIOp>(op);
        Value value = emitFloatToInteger(b, first, type, isUnsigned);
        if (!isNarrow(to))
          return value;
        int32_t limit = 1 << (to.getIntOrFloatBitWidth() - !isUnsigned);
        if (isUnsigned)
          return arith::MinUIOp::create(b, value, words.get(limit - 1));
        value = arith::MinSIOp::create(b, value, words.get(limit - 1));
        return arith::MaxSIOp::create(b, value, words.get(-limit));
      })
      .Case([&](arith::BitcastOp) {
        if (isHalf(from))
          return words.decode(words.encodeExactly(first, from), 0, to);
        Values bits = words.encode(first, from);
        return isHalf(to) ? words.decodeExactly(bits.front(), to)
                          : words.decode(bits, 0, to);
      })
      .Case<arith::MaximumFOp, arith::MinimumFOp>([&](auto) {
        return emitExtremum(b, isa<arith::MaximumFOp>(op), first, last);
      })
      .Case<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
          [&](auto) {
            if (!type.isInteger(64))
              return emitCopy(op, operands, type);
            return emitLongDivision(first, last,
                                    isa<arith::DivSIOp, arith::RemSIOp>(op),
                                    isa<arith::RemSIOp, arith::RemUIOp>(op));
          })
      .Case(
          [&](math::AbsIOp) { return negateIf(emitIsNegative(first), first); })
      .Case([&](math::PowFOp) {
        return type.isF64() ? emitDoublePower(first, last)
                            : emitCopy(op, operands, type);
      })
      .Case([&](math::TruncOp) -> Value {
        Value negative =
            arith::CmpFOp::create(b, CmpFPredicate::OLT, first, get(first, 0));
        Value up = math::CeilOp::create(b, first);
        return arith::SelectOp::create(b, negative, up,
                                       math::FloorOp::create(b, first));
      })
      .Default([&](Operation *) { return emitCopy(op, operands, type); });
}

Value Arithmetic::emit(Operation *op, ValueRange operands, Type type) {
  // A fold leaves the upper bits of a narrow sum as they fall.
  bool isUnsigned =
      isa<arith::DivUIOp, arith::RemUIOp, arith::ShRUIOp, arith::ExtUIOp,
          arith::UIToFPOp, arith::IndexCastUIOp>(op);
  Values inputs = operands;
  for (auto [input, original] : llvm::zip_equal(inputs, op->getOperands())) {
    Type narrow = original.getType();
    if (isNarrow(narrow) && isUnsigned)
      input = words.zeroExtend(input, narrow.getIntOrFloatBitWidth());
    else if (isNarrow(narrow) && original.getDefiningOp<FoldOp>())
      input = words.signExtend(input, narrow.getIntOrFloatBitWidth());
  }
  Value result = emitOnRegisters(op, inputs, type);
  Type to = op->getResult(0).getType();
  return isNarrow(to) ? words.signExtend(result, to.getIntOrFloatBitWidth())
                      : result;
}
