//===- Builder.cpp - New tensors, and what is known of them ---------------===//

#include "Symbolic.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Support/HostTensor.h"

#include "mlir/IR/Matchers.h"

namespace nnc::importer {

/// In an extent, and in the product of a shape.
static constexpr int64_t kMaxTerms = 4096;

Tensor Builder::getTensor(ArrayRef<Expr> shape, Type element) {
  if (shape.size() > kMaxRank)
    refuse("a tensor of rank {0} passes the limit of {1}", shape.size(),
           kMaxRank);
  Tensor type = Tensor::get(shape, element);
  Expr bytes = type.getElementBytes(), terms = 1;
  for (const Expr &extent : shape) {
    terms *= extent.getTerms().size() +
             (extent.getConstantTerm() != 0 || extent.isConstant());
    if (terms.getConstantTerm() > kMaxTerms || countAtoms(extent) > kMaxTerms)
      refuse("the expressions of a shape pass the limit of {0} terms; fix some "
             "dimensions with --shape or --dim",
             kMaxTerms);
    int64_t value = extent.getConstant().value_or(1);
    if (value < 0)
      fail("the shape {0} has a negative extent", formatShape(shape));
    if (value > kMaxExtent)
      refuse("the shape {0} passes the limit of {1} for an extent",
             formatShape(shape), kMaxExtent);
    bytes *= std::max<int64_t>(value, 1);
  }
  if (bytes.getConstantTerm() > HostTensor::maxBytes)
    refuse("a tensor of shape {0} passes the limit of {1} GiB",
           formatShape(shape), HostTensor::maxBytes >> 30);
  return type;
}

Array Builder::finish(Operation *op, ArrayRef<Array> operands) {
  Array result(*this, op->getResult(0));
  Tensor type = getTensor(result.shape(), result.element());
  std::optional<std::vector<Number>> numbers = evaluate(*this, op, operands);
  if (!numbers)
    return result;
  auto constants = llvm::map_to_vector(
      *numbers, [](const Number &number) { return number.constant; });
  if (!llvm::is_contained(constants, nullptr)) {
    op->erase();
    return constant(type, constants);
  }
  if (numbers->size() == 1 && numbers->front().denominator == 1) {
    op->erase();
    result = {*this, IotaOp::create(*this, type, numbers->front().numerator)};
  }
  result.numbers = std::make_shared<std::vector<Number>>(std::move(*numbers));
  return result;
}

//===----------------------------------------------------------------------===//
// New tensors
//===----------------------------------------------------------------------===//

Array Builder::constant(Tensor type, AsmResourceBlob blob) {
  return {*this, createConstant(*this, getLoc(), type, std::move(blob))};
}

Array Builder::constant(Tensor type, ArrayRef<TypedAttr> elements) {
  size_t size = type.getElementBytes();
  auto fill = [&](MutableArrayRef<char> bytes) {
    for (auto [offset, element] : llvm::enumerate(elements)) {
      auto real = dyn_cast<FloatAttr>(element);
      uint64_t bits = (real ? real.getValue().bitcastToAPInt()
                            : cast<IntegerAttr>(element).getValue())
                          .getZExtValue();
      std::memcpy(&bytes[offset * size], &bits, size);
    }
  };
  return {*this, createConstant(*this, getLoc(), type, fill)};
}

Array Builder::scalar(const Array &value, Type element) {
  if (!value.isLiteral()) {
    check(value.element() == element, "expects a value of type {0}, not {1}",
          element, value.element());
    return value;
  }
  Tensor type = Tensor::get({}, element);
  TypedAttr attribute;
  if (isa<FloatType>(element)) {
    attribute = getFloatAttr(element, *value.literal);
  } else {
    llvm::APSInt whole(64, /*isUnsigned=*/false);
    bool exact = false;
    APFloat(*value.literal)
        .convertToInteger(whole, APFloat::rmTowardZero, &exact);
    attribute = makeNumber(whole.getExtValue(), type.getScalarType()).constant;
  }
  if (isInScalarBody())
    return {*this, arith::ConstantOp::create(*this, attribute), element};
  return constant(type, attribute);
}

Array Builder::full(ArrayRef<Expr> shape, const Array &value, Type element) {
  return scalar(value, element).item().broadcastTo(shape);
}

Array Builder::floats(ArrayRef<double> values, Type element) {
  return constant(getTensor(Expr(values.size()), element),
                  llvm::map_to_vector(values, [&](double value) -> TypedAttr {
                    return getFloatAttr(element, value);
                  }));
}

Array Builder::ints(ArrayRef<Expr> values) {
  if (!getConstants(values))
    return concat(llvm::map_to_vector(
                      values, [&](const Expr &e) { return iota(Expr(1), e); }),
                  0);
  return constant(getTensor(Expr(values.size()), getI64Type()),
                  llvm::map_to_vector(values, [&](const Expr &value) {
                    return makeNumber(value, getI64Type()).constant;
                  }));
}

Array Builder::number(const Expr &value, Type element) {
  return iota({}, value, element);
}

Array Builder::iota(ArrayRef<Expr> shape, const Expr &value, Type element) {
  Tensor type = getTensor(shape, element ? element : getI64Type());
  return finish(IotaOp::create(*this, type, value));
}

Array Builder::range(const Expr &count, Type element) {
  return iota(count, Var::point(0), element);
}

//===----------------------------------------------------------------------===//
// Known elements
//===----------------------------------------------------------------------===//

std::optional<Number> Array::peek(int64_t offset) const {
  if (numbers)
    return (*numbers)[offset];
  if (auto op = ir.getDefiningOp<ConstantOp>())
    return Number{ConstantData(op).getScalar(offset)};
  return std::nullopt;
}

std::optional<double> Array::getConstant() const {
  if (literal)
    return literal;
  Number number;
  if (!isa<Tensor>(ir.getType()))
    matchPattern(ir, m_Constant(&number.constant));
  else if (size() == 1)
    number = peek(0).value_or(Number());
  if (!number.constant)
    return std::nullopt;
  if (isFloat())
    return cast<FloatAttr>(number.constant).getValueAsDouble();
  return getInteger(number, isUnsigned()).getConstantTerm();
}

std::optional<Exprs> Array::getExprs() const {
  if (isFloat() || !size().isConstant())
    return std::nullopt;
  Exprs values;
  for (int64_t offset : llvm::seq(size().getConstantTerm())) {
    std::optional<Number> number = peek(offset);
    if (!number)
      return std::nullopt;
    values.push_back(getInteger(*number, isUnsigned()));
  }
  return values;
}

} // namespace nnc::importer
