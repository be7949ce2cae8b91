//===- Elementwise.cpp - Arithmetic on arrays -----------------------------===//

#include "nnc/Dialect/Scalars.h"
#include "nnc/Import/Builder/Builder.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::importer {

static Type getScalarType(Type element) {
  return Tensor::get({}, element).getScalarType();
}

Array mapAll(ArrayRef<Array> operands,
             function_ref<Array(ArrayRef<Array>)> body) {
  auto tensors = llvm::make_filter_range(
      operands, [](const Array &operand) { return !!operand.value(); });
  Builder &b = tensors.begin()->builder();
  if (b.isInScalarBody())
    return body(operands);

  Exprs shape;
  for (const Array &operand : tensors)
    shape = b.broadcast(shape, operand.shape());
  auto block = std::make_unique<Block>();
  Arrays inputs, elements;
  for (const Array &operand : operands) {
    Value element;
    if (operand.value() && operand.getConstant()) {
      Builder::Scope scope(b, block.get());
      element = arith::ConstantOp::create(b, operand.peek(0)->constant);
    } else if (operand.value()) {
      inputs.push_back(operand.broadcastTo(shape));
      element = block->addArgument(operand.type().getScalarType(), b.getLoc());
    }
    elements.push_back(element ? Array(b, element, operand.element())
                               : operand);
  }

  Array result;
  {
    Builder::Scope scope(b, block.get());
    llvm::SaveAndRestore inBody(b.scalarBody, block.get());
    result = body(elements);
    YieldOp::create(b, result.value());
  }
  if (auto argument = dyn_cast<BlockArgument>(result.value()))
    if (Array input = inputs[argument.getArgNumber()];
        input.element() == result.element())
      return input;
  auto op = ElementwiseOp::create(
      b, b.getTensor(shape, result.element()),
      llvm::map_to_vector(inputs, [](const Array &x) { return x.value(); }));
  op.getBodyRegion().push_back(block.release());
  return b.finish(op, inputs);
}

Array mapWidened(const Array &x, function_ref<Array(const Array &)> body) {
  return map({x},
             [&](const Array &x) { return body(x.widened()).to(x.element()); });
}

/// Gives a literal the other side's type.
static std::pair<Array, Array> agree(const Array &lhs, const Array &rhs) {
  const Array &typed = lhs.isLiteral() ? rhs : lhs;
  check(lhs.isLiteral() || rhs.isLiteral() || lhs.element() == rhs.element(),
        "the operands have different element types, {0} and {1}", lhs.element(),
        rhs.element());
  Builder &b = typed.builder();
  return {b.scalar(lhs, typed.element()), b.scalar(rhs, typed.element())};
}

/// Picks an op by the element type. `void` means that there is none.
template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
static Array applyBinary(const Array &lhs, const Array &rhs) {
  return map({lhs, rhs}, [](const Array &left, const Array &right) {
    auto [lhs, rhs] = agree(left, right);
    auto create = [&]<typename Op>(Op *) -> Array {
      if constexpr (std::is_void_v<Op>)
        fail("is not defined on elements of type {0}", lhs.element());
      else
        return {lhs.builder(),
                Op::create(lhs.builder(), lhs.value(), rhs.value()),
                lhs.element()};
    };
    if (lhs.isFloat())
      return create(static_cast<FloatOp *>(nullptr));
    return lhs.isUnsigned() ? create(static_cast<UnsignedOp *>(nullptr))
                            : create(static_cast<SignedOp *>(nullptr));
  });
}

Array applyMath(StringRef name, const Array &x) {
  check(x.isFloat(), "expects floats, not {0}", x.element());
  return mapWidened(x, [&](const Array &x) {
    Builder &b = x.builder();
    OperationState state(b.getLoc(), name, x.value(), x.element());
    return Array(b, b.OpBuilder::create(state)->getResult(0), x.element());
  });
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

Array Array::to(Type element) const {
  if (element == elementType)
    return *this;
  return map({*this}, [&](const Array &x) -> Array {
    Builder &b = builder();
    Type scalar = getScalarType(element);
    if (element.isInteger(1))
      return notEqual(x, 0);
    if (!isFloat() || isa<FloatType>(element))
      return {b, createConversion(b, b.getLoc(), x.ir, scalar, isUnsigned()),
              element};
    if (element.isUnsignedInteger())
      return {b, arith::FPToUIOp::create(b, scalar, x.ir), element};
    return {b, arith::FPToSIOp::create(b, scalar, x.ir), element};
  });
}

Array Array::widened() const {
  bool isNarrow = ir && isFloat() && elementType.getIntOrFloatBitWidth() < 32;
  return isNarrow ? to(builder().getF32Type()) : *this;
}

Array Array::bitcast(Type element) const {
  Type byte = builder().getIntegerType(8, /*isSigned=*/false);
  if (isBool())
    return to(byte).bitcast(element);
  if (element.isInteger(1))
    return bitcast(byte).to(element);
  check(element.getIntOrFloatBitWidth() == elementType.getIntOrFloatBitWidth(),
        "cannot read the bits of {0} as {1}", elementType, element);
  return map({*this}, [&](const Array &x) -> Array {
    return {
        builder(),
        builder().createOrFold<arith::BitcastOp>(getScalarType(element), x.ir),
        element};
  });
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

Array operator+(const Array &lhs, const Array &rhs) {
  return applyBinary<arith::AddFOp, arith::AddIOp>(lhs, rhs);
}

Array operator-(const Array &lhs, const Array &rhs) {
  return applyBinary<arith::SubFOp, arith::SubIOp>(lhs, rhs);
}

Array operator*(const Array &lhs, const Array &rhs) {
  return applyBinary<arith::MulFOp, arith::MulIOp>(lhs, rhs);
}

Array operator-(const Array &x) {
  return map({x}, [](const Array &x) -> Array {
    if (!x.isFloat())
      return 0 - x;
    return {x.builder(), arith::NegFOp::create(x.builder(), x.value()),
            x.element()};
  });
}

/// Divides, keeping the divisors on which a processor traps away from it.
template <typename FloatOp, typename SignedOp, typename UnsignedOp>
static Array divide(const Array &lhs, const Array &rhs) {
  return map({lhs, rhs}, [](const Array &left, const Array &right) {
    auto [lhs, rhs] = agree(left, right);
    auto apply = applyBinary<FloatOp, SignedOp, UnsignedOp>;
    double constant = rhs.getConstant().value_or(0);
    if (lhs.isFloat() || (constant != 0 && constant != -1))
      return apply(lhs, rhs);
    Array isNonZero = notEqual(rhs, 0);
    AssertOp::create(lhs.builder(), isNonZero.value(), Fault::DivisionByZero);
    Array divisor = where(isNonZero, rhs, 1);
    if (lhs.isUnsigned())
      return apply(lhs, divisor);
    Array negates = equal(divisor, -1);
    return apply(where(negates, -lhs, lhs), where(negates, 1, divisor));
  });
}

Array operator/(const Array &lhs, const Array &rhs) {
  return divide<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(lhs, rhs);
}

Array operator%(const Array &lhs, const Array &rhs) {
  return divide<arith::RemFOp, arith::RemSIOp, arith::RemUIOp>(lhs, rhs);
}

Array floorMod(const Array &lhs, const Array &rhs) {
  return map({lhs, rhs}, [](const Array &left, const Array &right) {
    auto [lhs, rhs] = agree(left, right);
    Array rest = lhs % rhs;
    return where(where(rhs < 0, rest > 0, rest < 0), rest + rhs, rest);
  });
}

Array minimum(const Array &lhs, const Array &rhs) {
  return applyBinary<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(lhs,
                                                                        rhs);
}

Array maximum(const Array &lhs, const Array &rhs) {
  return applyBinary<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(lhs,
                                                                        rhs);
}

Array clamp(const Array &x, const Array &low, const Array &high) {
  return map({x, low, high},
             [](const Array &x, const Array &low, const Array &high) {
               Array raised = low ? maximum(x, low) : x;
               return high ? minimum(raised, high) : raised;
             });
}

Array abs(const Array &x) {
  if (x.isFloat())
    return applyMath<math::AbsFOp>(x);
  return map(
      {x}, [](const Array &x) { return x.isUnsigned() ? x : maximum(x, -x); });
}

static Array powBySquaring(const Array &base, int exponent) {
  if (exponent == 1)
    return base;
  Array half = powBySquaring(base, exponent / 2);
  return exponent % 2 ? half * half * base : half * half;
}

static Array powOfIntegers(Array base, const Array &exponent) {
  // Past 63 only 0, 1 and -1 have a power that fits, and its parity decides it.
  constexpr int kBits = 6;
  Array isUnit = equal(abs(base), 1);
  Array bits =
      where((exponent < 0) | (exponent > 63), (exponent & 1) | 62, exponent);
  Array result = base.builder().scalar(1, base.element());
  for (int bit = 0; bit < kBits; ++bit, base = base * base)
    result = where(notEqual(bits & (1 << bit), 0), result * base, result);
  return where((exponent < 0) & ~isUnit, 0, result);
}

Array pow(const Array &base, const Array &exponent) {
  constexpr double kMaxMultiplied = 8;
  return map({base, exponent}, [&](const Array &base, const Array &exponent) {
    Builder &b = base.builder();
    Array x = base.widened();
    double constant = exponent.getConstant().value_or(0);
    double magnitude = std::abs(constant);
    if (constant != 0 && magnitude <= kMaxMultiplied &&
        constant == std::floor(constant) && (constant > 0 || x.isFloat())) {
      Array power = powBySquaring(x, static_cast<int>(magnitude));
      return (constant > 0 ? power : 1 / power).to(base.element());
    }
    if (x.isFloat() && magnitude == 0.5)
      return (constant > 0 ? sqrt(x) : 1 / sqrt(x)).to(base.element());
    if (!x.isFloat() && !exponent.isLiteral() && !exponent.isFloat())
      return powOfIntegers(x, exponent);
    Type type = x.isFloat() ? x.element() : b.getF64Type();
    return applyBinary<math::PowFOp, void>(
               x.to(type), exponent.isLiteral() ? exponent : exponent.to(type))
        .to(base.element());
  });
}

//===----------------------------------------------------------------------===//
// Bits and truth
//===----------------------------------------------------------------------===//

Array operator&(const Array &lhs, const Array &rhs) {
  return applyBinary<void, arith::AndIOp>(lhs, rhs);
}

Array operator|(const Array &lhs, const Array &rhs) {
  return applyBinary<void, arith::OrIOp>(lhs, rhs);
}

Array operator^(const Array &lhs, const Array &rhs) {
  return applyBinary<void, arith::XOrIOp>(lhs, rhs);
}

Array operator~(const Array &x) { return x ^ -1; }

template <typename Op>
static Array shift(const Array &lhs, const Array &rhs) {
  return map({lhs, rhs}, [](const Array &left, const Array &right) {
    auto [lhs, rhs] = agree(left, right);
    Array kept = rhs & (lhs.element().getIntOrFloatBitWidth() - 1);
    return where(equal(kept, rhs), applyBinary<void, Op>(lhs, kept), 0);
  });
}

Array operator<<(const Array &lhs, const Array &rhs) {
  return shift<arith::ShLIOp>(lhs, rhs);
}

Array operator>>(const Array &lhs, const Array &rhs) {
  return shift<arith::ShRUIOp>(lhs, rhs);
}

using FloatTest = arith::CmpFPredicate;
using IntegerTest = arith::CmpIPredicate;

static Array compare(const Array &lhs, const Array &rhs, FloatTest onFloats,
                     IntegerTest onSigned, IntegerTest onUnsigned) {
  return map({lhs, rhs}, [&](const Array &left, const Array &right) -> Array {
    auto [lhs, rhs] = agree(left, right);
    Builder &b = lhs.builder();
    if (lhs.isFloat())
      return {b, arith::CmpFOp::create(b, onFloats, lhs.value(), rhs.value()),
              b.getI1Type()};
    return {b,
            arith::CmpIOp::create(b, lhs.isUnsigned() ? onUnsigned : onSigned,
                                  lhs.value(), rhs.value()),
            b.getI1Type()};
  });
}

Array equal(const Array &lhs, const Array &rhs) {
  return compare(lhs, rhs, FloatTest::OEQ, IntegerTest::eq, IntegerTest::eq);
}

Array notEqual(const Array &lhs, const Array &rhs) {
  return compare(lhs, rhs, FloatTest::UNE, IntegerTest::ne, IntegerTest::ne);
}

Array operator<(const Array &lhs, const Array &rhs) {
  return compare(lhs, rhs, FloatTest::OLT, IntegerTest::slt, IntegerTest::ult);
}

Array operator<=(const Array &lhs, const Array &rhs) {
  return compare(lhs, rhs, FloatTest::OLE, IntegerTest::sle, IntegerTest::ule);
}

Array operator>(const Array &lhs, const Array &rhs) { return rhs < lhs; }
Array operator>=(const Array &lhs, const Array &rhs) { return rhs <= lhs; }

Array where(const Array &condition, const Array &lhs, const Array &rhs) {
  check(condition.isBool(), "expects a condition of booleans, not {0}",
        condition.element());
  return map({condition, lhs, rhs},
             [](const Array &condition, const Array &left, const Array &right) {
               auto [lhs, rhs] = agree(left, right);
               Builder &b = lhs.builder();
               return Array(b,
                            arith::SelectOp::create(b, condition.value(),
                                                    lhs.value(), rhs.value()),
                            lhs.element());
             });
}

} // namespace nnc::importer
