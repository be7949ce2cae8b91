//===- Symbolic.cpp - Elements that use symbols ---------------------------===//
//
// The arithmetic with which lib/Evaluate follows shapes. An integer is an
// expression and a truth value is one that is 0 or 1. A float is followed only
// while it is exact: an expression over a power of two, and then perhaps one
// division whose quotient is rounded to a whole number.
//
//===----------------------------------------------------------------------===//

#include "Symbolic.h"

#include "nnc/Evaluate/Evaluate.h"
#include "nnc/Evaluate/OpEvaluator.h"

namespace nnc::importer {

/// Enough for the pads of a tensor of the highest rank, twice over.
static constexpr int64_t kMaxElements = 4 * kMaxRank;
static constexpr size_t kMaxAtoms = 128;
/// Leaves 16 of a float's 24 bits for the extent that a factor multiplies.
static constexpr int64_t kMaxExactFactor = 256;

using MaybeNumber = std::optional<Number>;

size_t countAtoms(const Expr &expr) {
  size_t count = 0;
  expr.walk([&](const Atom &) { ++count; });
  return count;
}

Number makeNumber(const Expr &value, Type type) {
  std::optional<int64_t> constant = value.getConstant();
  if (!constant)
    return {nullptr, value};
  if (auto floatType = dyn_cast<FloatType>(type)) {
    APFloat result(floatType.getFloatSemantics());
    result.convertFromAPInt(APInt(64, *constant), /*IsSigned=*/true,
                            APFloat::rmNearestTiesToEven);
    return {FloatAttr::get(type, result)};
  }
  return {IntegerAttr::get(
      type, APInt(64, *constant).trunc(type.getIntOrFloatBitWidth()))};
}

Expr getInteger(const Number &number, bool isUnsigned) {
  if (!number.constant)
    return number.numerator;
  APInt value = cast<IntegerAttr>(number.constant).getValue();
  if (isUnsigned || value.getBitWidth() == 1)
    return value.getLimitedValue(INT64_MAX);
  return value.getSExtValue();
}

static MaybeNumber getFraction(const Number &number) {
  if (!number.constant)
    return number;
  double value = cast<FloatAttr>(number.constant).getValueAsDouble();
  for (int64_t denominator = 1; denominator <= kMaxExactFactor;
       denominator *= 2) {
    double scaled = value * denominator;
    double limit = denominator == 1 ? UINT16_MAX : kMaxExactFactor;
    if (scaled == std::floor(scaled) && std::abs(scaled) <= limit)
      return Number{nullptr, static_cast<int64_t>(scaled), denominator};
  }
  return std::nullopt;
}

static Expr divideTowardZero(Builder &b, const Expr &lhs, const Expr &rhs) {
  if (std::optional<Expr> exact = lhs.divideExactly(rhs))
    return *exact;
  return b.max(lhs, 0).floorDiv(rhs) - b.max(-lhs, 0).floorDiv(rhs);
}

static MaybeNumber evaluateFloats(Builder &b, Operation *op,
                                  ArrayRef<Number> operands) {
  MaybeNumber lhs = getFraction(operands.front());
  MaybeNumber rhs = getFraction(operands.back());
  Type type = op->getResult(0).getType();
  if (!lhs || !rhs || type.getIntOrFloatBitWidth() < 32)
    return std::nullopt;
  const Expr &p = lhs->numerator, &r = rhs->numerator;
  int64_t q = lhs->denominator, s = rhs->denominator;
  if (isa<math::FloorOp>(op))
    return makeNumber(p.floorDiv(q), type);
  if (isa<math::CeilOp>(op))
    return makeNumber(p.ceilDiv(q), type);
  if (isa<arith::FPToSIOp>(op))
    return makeNumber(divideTowardZero(b, p, q), type);

  auto fraction = [&](const Expr &top, int64_t bottom) -> MaybeNumber {
    if (std::optional<Expr> whole = top.divideExactly(bottom))
      return makeNumber(*whole, type);
    if (top.isConstant() || bottom > UINT16_MAX)
      return std::nullopt;
    return Number{nullptr, top, bottom};
  };
  if (!llvm::isPowerOf2_64(q * s))
    return std::nullopt;
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return lhs;
  if (isa<arith::AddFOp>(op))
    return fraction(p * s + r * q, q * s);
  if (isa<arith::SubFOp>(op))
    return fraction(p * s - r * q, q * s);
  if (isa<arith::MulFOp>(op))
    return fraction(p * r, q * s);
  if (!isa<arith::DivFOp>(op) || !b.holds(r - 1))
    return std::nullopt;
  if (std::optional<int64_t> divisor = r.getConstant())
    return fraction(p * s, q * *divisor);
  if (std::optional<Expr> quotient = p.divideExactly(r))
    return fraction(*quotient * s, q);
  return std::nullopt;
}

static std::optional<Expr> compare(Builder &b, arith::CmpIPredicate predicate,
                                   const Expr &difference) {
  switch (predicate) {
  case arith::CmpIPredicate::eq:
    return b.isZero(difference);
  case arith::CmpIPredicate::ne:
    return 1 - b.isZero(difference);
  case arith::CmpIPredicate::slt:
    return b.indicator(-difference - 1);
  case arith::CmpIPredicate::sle:
    return b.indicator(-difference);
  default:
    return std::nullopt;
  }
}

static std::optional<Expr> evaluateIntegers(Builder &b, Operation *op,
                                            ArrayRef<Number> operands) {
  Expr lhs = getInteger(operands.front()), rhs = getInteger(operands.back());
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(b, comparison.getPredicate(), lhs - rhs);
  if (isa<arith::SelectOp>(op))
    return rhs + lhs * (getInteger(operands[1]) - rhs);
  if (op->getOperand(0).getType().isInteger(1)) {
    if (isa<arith::ExtUIOp, arith::UIToFPOp>(op))
      return lhs;
    if (isa<arith::AndIOp>(op))
      return b.min(lhs, rhs);
    if (isa<arith::OrIOp>(op))
      return b.max(lhs, rhs);
    if (isa<arith::XOrIOp>(op))
      return lhs + rhs - 2 * lhs * rhs;
  }
  // An extent fits 32 bits; narrower types would wrap or round it.
  if (op->getResult(0).getType().getIntOrFloatBitWidth() < 32)
    return std::nullopt;
  if (isa<arith::ExtSIOp, arith::TruncIOp, arith::SIToFPOp>(op))
    return lhs;
  if (isa<arith::AddIOp>(op))
    return lhs + rhs;
  if (isa<arith::SubIOp>(op))
    return lhs - rhs;
  if (isa<arith::MulIOp>(op))
    return lhs * rhs;
  if (isa<arith::MinSIOp>(op))
    return b.min(lhs, rhs);
  if (isa<arith::MaxSIOp>(op))
    return b.max(lhs, rhs);
  if (isa<arith::DivSIOp>(op) && b.holds(rhs))
    return divideTowardZero(b, lhs, rhs);
  if (isa<arith::RemSIOp>(op) && b.holds(rhs))
    return lhs - divideTowardZero(b, lhs, rhs) * rhs;
  return std::nullopt;
}

static MaybeNumber evaluateScalar(Builder &b, Operation *op,
                                  ArrayRef<Number> operands) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return Number{constant.getValue()};
  if (isa<arith::SelectOp>(op) && operands[0].constant)
    return operands[getInteger(operands[0]) == 0 ? 2 : 1];

  auto constants = llvm::map_to_vector(
      operands, [](const Number &number) { return number.constant; });
  if (!llvm::is_contained(constants, nullptr)) {
    TypedAttr result = nn::evaluateScalar(op, constants);
    return result ? MaybeNumber({result}) : std::nullopt;
  }
  if (isa<FloatType>(op->getOperands().back().getType()))
    return evaluateFloats(b, op, operands);
  if (std::optional<Expr> result = evaluateIntegers(b, op, operands))
    return makeNumber(*result, op->getResult(0).getType());
  return std::nullopt;
}

static MaybeNumber evaluateBody(Builder &b, Block &body,
                                ArrayRef<Array> operands, int64_t offset) {
  llvm::SmallDenseMap<Value, Number, 16> values;
  for (auto [argument, operand] : llvm::zip(body.getArguments(), operands))
    values[argument] = *operand.peek(offset);
  for (Operation &op : body.without_terminator()) {
    if (auto assertion = dyn_cast<AssertOp>(op)) {
      Number &condition = values[assertion.getCondition()];
      b.require(getInteger(condition) - 1, "divides an integer by zero");
      condition = {b.getBoolAttr(true)};
      continue;
    }
    MaybeNumber result = evaluateScalar(
        b, &op, llvm::map_to_vector<3>(op.getOperands(), [&](Value value) {
          return values[value];
        }));
    if (!result || countAtoms(result->numerator) > kMaxAtoms)
      return std::nullopt;
    values[op.getResult(0)] = *result;
  }
  return values[body.back().getOperand(0)];
}

namespace {
/// The elements of one op's operands and of its result, for an OpEvaluator.
struct SymbolicElements {
  Number load(unsigned operand, ArrayRef<int64_t> position) const {
    const Array &array = operands[operand];
    return *array.peek(getOffset(position, getStaticShape(array.value())));
  }
  std::optional<int64_t> loadIndex(unsigned operand,
                                   ArrayRef<int64_t> position) const {
    return getInteger(load(operand, position), operands[operand].isUnsigned())
        .getConstant();
  }
  void store(int64_t offset, const Number &number) { results[offset] = number; }
  bool combine(Combiner combiner, Number &total, const Number &next) const;
  LogicalResult compute(Operation *op);

  Builder &b;
  ArrayRef<Array> operands;
  std::vector<Number> results;
};
} // namespace

bool SymbolicElements::combine(Combiner combiner, Number &total,
                               const Number &next) const {
  const Array &input = operands.front();
  if (!input.element().isSignlessInteger() ||
      input.size().getConstantTerm() > kMaxElements * results.size())
    return false;
  Expr lhs = getInteger(total), rhs = getInteger(next);
  Expr result = combiner == Combiner::Add                ? lhs + rhs
                : combiner == Combiner::Mul              ? lhs * rhs
                : combiner == input.adapt(Combiner::Max) ? b.max(lhs, rhs)
                                                         : b.min(lhs, rhs);
  total = makeNumber(result, input.element());
  return countAtoms(result) <= kMaxAtoms &&
         llvm::AbsoluteValue(result.getConstantTerm()) < INT64_MAX;
}

static MaybeNumber evaluateIota(IotaOp iota, int64_t offset) {
  Tensor type = iota.getType();
  Expr value = iota.getValue().substitute(Var::Point,
                                          delinearize(offset, type.getShape()));
  if (!value.isConstant() && type.getElementBytes() < 4 &&
      !type.getElementType().isInteger(1))
    return std::nullopt;
  return makeNumber(value, type.getScalarType());
}

LogicalResult SymbolicElements::compute(Operation *op) {
  for (auto [offset, result] : llvm::enumerate(results)) {
    MaybeNumber number;
    if (auto iota = dyn_cast<IotaOp>(op))
      number = evaluateIota(iota, offset);
    else if (auto map = dyn_cast<ElementwiseOp>(op))
      number = evaluateBody(b, *map.getBody(), operands, offset);
    if (!number)
      return failure();
    result = *number;
  }
  return success();
}

std::optional<std::vector<Number>> evaluate(Builder &b, Operation *op,
                                            ArrayRef<Array> operands) {
  std::optional<int64_t> count =
      getTensorType(op->getResult(0)).getNumElements().getConstant();
  auto isKnown = [](const Array &operand) {
    return operand.type().hasStaticShape() &&
           (operand.size() == 0 || operand.peek(0));
  };
  if (!count || *count > kMaxElements ||
      !getTensorType(op->getResult(0)).hasStaticShape() ||
      (*count != 0 && (operands.size() != op->getNumOperands() ||
                       !llvm::all_of(operands, isKnown))))
    return std::nullopt;
  SymbolicElements elements{b, operands, std::vector<Number>(*count)};
  if (*count != 0 && failed(OpEvaluator(op, elements).run()))
    return std::nullopt;
  return std::move(elements.results);
}

} // namespace nnc::importer
