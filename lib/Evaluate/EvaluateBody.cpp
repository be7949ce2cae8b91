//===- EvaluateBody.cpp - An interpreter for elementwise bodies -----------===//
//
// Each op runs on a column of elements, so the cost of dispatch is shared.
// Floats are computed in double and rounded to their type after every op.
//
//===----------------------------------------------------------------------===//

#include "nnc/Evaluate/Evaluate.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

namespace {
/// The operands of one op at one element.
struct Operands {
  Number values[3];
  /// That of the first operand.
  NumberFormat format;

  double real(unsigned n) const { return values[n].real; }
  int64_t asSigned(unsigned n) const { return values[n].integer; }
  uint64_t asUnsigned(unsigned n) const { return format.asUnsigned(values[n]); }
  APInt bits(unsigned n) const { return {format.getWidth(), asUnsigned(n)}; }
};

/// Gives nothing where the result is undefined.
using Function = std::function<std::optional<Number>(const Operands &)>;
} // namespace

static std::optional<Number> wrap(double value) {
  return Number{.real = value};
}
template <std::integral T>
static std::optional<Number> wrap(T value) {
  return Number{.integer = static_cast<int64_t>(value)};
}

/// Converts as the generated code does: to the nearest end, and NaN to zero.
template <std::integral T>
static T saturate(double value, Type type) {
  unsigned spare = 64 - type.getIntOrFloatBitWidth();
  T low = std::numeric_limits<T>::min() >> spare;
  T high = std::numeric_limits<T>::max() >> spare;
  return value <= static_cast<double>(low)    ? low
         : value >= static_cast<double>(high) ? high
         : std::isnan(value)                  ? 0
                                              : static_cast<T>(value);
}

static Function getLibraryFunction(Operation *op) {
  using Unary = double (*)(double);
  using Binary = double (*)(double, double);
  StringRef name = op->getName().getStringRef();
  if (Unary unary = llvm::StringSwitch<Unary>(name)
                        .Case("math.absf", std::fabs)
                        .Case("math.acos", std::acos)
                        .Case("math.acosh", std::acosh)
                        .Case("math.asin", std::asin)
                        .Case("math.asinh", std::asinh)
                        .Case("math.atan", std::atan)
                        .Case("math.atanh", std::atanh)
                        .Case("math.ceil", std::ceil)
                        .Case("math.cos", std::cos)
                        .Case("math.cosh", std::cosh)
                        .Case("math.erf", std::erf)
                        .Case("math.exp", std::exp)
                        .Case("math.expm1", std::expm1)
                        .Case("math.floor", std::floor)
                        .Case("math.log", std::log)
                        .Case("math.log1p", std::log1p)
                        .Case("math.round", std::round)
                        .Case("math.roundeven", std::nearbyint)
                        .Case("math.sin", std::sin)
                        .Case("math.sinh", std::sinh)
                        .Case("math.sqrt", std::sqrt)
                        .Case("math.tan", std::tan)
                        .Case("math.tanh", std::tanh)
                        .Case("math.trunc", std::trunc)
                        .Default(nullptr))
    return [=](const Operands &x) { return wrap(unary(x.real(0))); };
  if (Binary binary = llvm::StringSwitch<Binary>(name)
                          .Case("arith.maxnumf", std::fmax)
                          .Case("arith.minnumf", std::fmin)
                          .Case("arith.remf", std::fmod)
                          .Case("math.atan2", std::atan2)
                          .Case("math.copysign", std::copysign)
                          .Case("math.powf", std::pow)
                          .Default(nullptr))
    return
        [=](const Operands &x) { return wrap(binary(x.real(0), x.real(1))); };
  return nullptr;
}

static Function getFunction(Operation *op) {
#define NNC_PARTIAL(Op, defined, result)                                       \
  Case([](Op typed) -> Function {                                              \
    return [=](const Operands &x) mutable {                                    \
      (void)typed;                                                             \
      return (defined) ? wrap(result) : std::nullopt;                          \
    };                                                                         \
  })
#define NNC_TOTAL(Op, result) NNC_PARTIAL(Op, true, result)
  using namespace arith;
  // clang-format off
  return TypeSwitch<Operation *, Function>(op)
      .NNC_TOTAL(AddFOp, x.real(0) + x.real(1))
      .NNC_TOTAL(SubFOp, x.real(0) - x.real(1))
      .NNC_TOTAL(MulFOp, x.real(0) * x.real(1))
      .NNC_TOTAL(DivFOp, x.real(0) / x.real(1))
      .NNC_TOTAL(NegFOp, -x.real(0))
      .NNC_TOTAL(MaximumFOp, llvm::maximum(APFloat(x.real(0)),
                                           APFloat(x.real(1))).convertToDouble())
      .NNC_TOTAL(MinimumFOp, llvm::minimum(APFloat(x.real(0)),
                                           APFloat(x.real(1))).convertToDouble())
      .NNC_TOTAL(CmpFOp, applyCmpPredicate(typed.getPredicate(),
                                           APFloat(x.real(0)), APFloat(x.real(1))))
      .NNC_TOTAL(math::FmaOp, std::fma(x.real(0), x.real(1), x.real(2)))
      .NNC_TOTAL(math::RsqrtOp, 1 / std::sqrt(x.real(0)))
      .NNC_TOTAL(math::AbsIOp, x.bits(0).abs().getZExtValue())
      .NNC_TOTAL(AddIOp, x.asUnsigned(0) + x.asUnsigned(1))
      .NNC_TOTAL(SubIOp, x.asUnsigned(0) - x.asUnsigned(1))
      .NNC_TOTAL(MulIOp, x.asUnsigned(0) * x.asUnsigned(1))
      .NNC_TOTAL(AndIOp, x.asUnsigned(0) & x.asUnsigned(1))
      .NNC_TOTAL(OrIOp, x.asUnsigned(0) | x.asUnsigned(1))
      .NNC_TOTAL(XOrIOp, x.asUnsigned(0) ^ x.asUnsigned(1))
      .NNC_TOTAL(MaxSIOp, std::max(x.asSigned(0), x.asSigned(1)))
      .NNC_TOTAL(MinSIOp, std::min(x.asSigned(0), x.asSigned(1)))
      .NNC_TOTAL(MaxUIOp, std::max(x.asUnsigned(0), x.asUnsigned(1)))
      .NNC_TOTAL(MinUIOp, std::min(x.asUnsigned(0), x.asUnsigned(1)))
      .NNC_TOTAL(ShLIOp, x.bits(0).shl(x.bits(1)).getZExtValue())
      .NNC_TOTAL(ShRUIOp, x.bits(0).lshr(x.bits(1)).getZExtValue())
      .NNC_TOTAL(ShRSIOp, x.bits(0).ashr(x.bits(1)).getZExtValue())
      .NNC_TOTAL(CmpIOp, applyCmpPredicate(typed.getPredicate(), x.bits(0),
                                           x.bits(1)))
      .NNC_PARTIAL(DivSIOp, x.asSigned(1), x.bits(0).sdiv(x.bits(1)).getZExtValue())
      .NNC_PARTIAL(RemSIOp, x.asSigned(1), x.bits(0).srem(x.bits(1)).getZExtValue())
      .NNC_PARTIAL(DivUIOp, x.asSigned(1), x.asUnsigned(0) / x.asUnsigned(1))
      .NNC_PARTIAL(RemUIOp, x.asSigned(1), x.asUnsigned(0) % x.asUnsigned(1))
      .NNC_TOTAL(ExtFOp, x.real(0))
      .NNC_TOTAL(TruncFOp, x.real(0))
      .NNC_TOTAL(ExtSIOp, x.asSigned(0))
      .NNC_TOTAL(ExtUIOp, x.asUnsigned(0))
      .NNC_TOTAL(TruncIOp, x.asSigned(0))
      .NNC_TOTAL(SIToFPOp, static_cast<double>(x.asSigned(0)))
      .NNC_TOTAL(UIToFPOp, static_cast<double>(x.asUnsigned(0)))
      .NNC_TOTAL(FPToSIOp, saturate<int64_t>(x.real(0), typed.getType()))
      .NNC_TOTAL(FPToUIOp, saturate<uint64_t>(x.real(0), typed.getType()))
      // clang-format on
      .Case([](SelectOp) -> Function {
        return
            [](const Operands &x) { return x.values[x.asSigned(0) ? 1 : 2]; };
      })
      .Case([](BitcastOp cast) -> Function {
        return [to = NumberFormat(cast.getType())](const Operands &x) {
          return to.decode(x.format.encode(x.values[0]));
        };
      })
      .Default(getLibraryFunction);
#undef NNC_TOTAL
#undef NNC_PARTIAL
}

TypedAttr nn::evaluateScalar(Operation *op, ArrayRef<TypedAttr> operands) {
  Function function = getFunction(op);
  if (!function)
    return {};
  Operands numbers{{}, NumberFormat(operands.front().getType())};
  for (auto [number, operand] : llvm::zip(numbers.values, operands))
    number = numbers.format.fromAttribute(operand);
  std::optional<Number> result = function(numbers);
  Type type = op->getResult(0).getType();
  NumberFormat format(type);
  return result ? format.toAttribute(format.narrow(*result), type) : nullptr;
}

FailureOr<Column>
nn::evaluateBody(Block &body, MutableArrayRef<Column> arguments, size_t count) {
  DenseMap<Value, Column> columns;
  for (auto [argument, column] :
       llvm::zip_equal(body.getArguments(), arguments))
    columns[argument] = std::move(column);

  for (Operation &op : body.without_terminator()) {
    if (auto check = dyn_cast<AssertOp>(op)) {
      if (llvm::any_of(columns[check.getCondition()],
                       [](Number holds) { return !holds.integer; }))
        return failure();
      continue;
    }
    if (op.getNumResults() != 1 ||
        !op.getResult(0).getType().isIntOrIndexOrFloat())
      return failure();
    NumberFormat format(op.getResult(0).getType());
    Column &result = columns[op.getResult(0)];
    if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
      result.assign(count, format.fromAttribute(constant.getValue()));
      continue;
    }
    Function function = getFunction(&op);
    if (!function)
      return failure();
    auto inputs = llvm::map_to_vector<3>(op.getOperands(), [&](Value operand) {
      return columns.at(operand).data();
    });
    Operands operands{{}, NumberFormat(op.getOperand(0).getType())};
    result.resize_for_overwrite(count);
    for (size_t at = 0; at < count; ++at) {
      for (size_t n = 0; n < inputs.size(); ++n)
        operands.values[n] = inputs[n][at];
      std::optional<Number> value = function(operands);
      if (!value)
        return failure();
      result[at] = format.narrow(*value);
    }
  }
  return std::move(columns[body.back().getOperand(0)]);
}
