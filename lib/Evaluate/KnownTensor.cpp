//===- KnownTensor.cpp - Elements known at compile time -------------------===//

#include "nnc/Evaluate/KnownTensor.h"

#include "nnc/Support/Ranges.h"

#include "llvm/ADT/TypeSwitch.h"

#include <bit>

using namespace mlir;
using namespace mlir::nn;

/// Bounds the work of looking through a chain of views.
static constexpr unsigned kMaxViews = 8;

NumberFormat::NumberFormat(Type type)
    : kind(type.isF16()    ? Half
           : type.isBF16() ? Brain
           : type.isF32()  ? Single
           : type.isF64()  ? Double
                           : Integer),
      width(type.isIndex() ? 64 : type.getIntOrFloatBitWidth()) {}

Number NumberFormat::decode(uint64_t bits) const {
  switch (kind) {
  case Integer:
    return {.integer = llvm::SignExtend64(bits, width)};
  case Half:
    return {.real = std::bit_cast<_Float16>(static_cast<uint16_t>(bits))};
  case Brain:
    bits <<= 16;
    [[fallthrough]];
  case Single:
    return {.real = std::bit_cast<float>(static_cast<uint32_t>(bits))};
  case Double:
    return {.real = std::bit_cast<double>(bits)};
  }
  llvm_unreachable("unknown format");
}

uint64_t NumberFormat::encode(Number number) const {
  switch (kind) {
  case Integer:
    return asUnsigned(number);
  case Half:
    return std::bit_cast<uint16_t>(static_cast<_Float16>(number.real));
  case Brain: {
    APFloat value(number.real);
    bool inexact;
    value.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &inexact);
    return value.bitcastToAPInt().getZExtValue();
  }
  case Single:
    return std::bit_cast<uint32_t>(static_cast<float>(number.real));
  case Double:
    return std::bit_cast<uint64_t>(number.real);
  }
  llvm_unreachable("unknown format");
}

Number NumberFormat::fromInteger(int64_t value) const {
  return narrow(isFloat() ? Number{.real = static_cast<double>(value)}
                          : Number{.integer = value});
}

Number NumberFormat::fromAttribute(Attribute scalar) const {
  if (auto real = dyn_cast<FloatAttr>(scalar))
    return {.real = real.getValueAsDouble()};
  return {.integer = cast<IntegerAttr>(scalar).getValue().getSExtValue()};
}

TypedAttr NumberFormat::toAttribute(Number number, Type scalar) const {
  if (isFloat())
    return FloatAttr::get(scalar, number.real);
  return IntegerAttr::get(scalar, APInt(width, asUnsigned(number)));
}

KnownTensor::KnownTensor(Tensor type, ConstantOp source, Exprs indices,
                         Expr offset)
    : type(type), format(type.getElementType()),
      elementBytes(type.getElementBytes()), source(source),
      indices(std::move(indices)), offset(std::move(offset)),
      strides(Position(type.getRank())) {
  if (source)
    data.emplace(source);
  for (const Term &term : this->offset.getTerms()) {
    if (term.factors.size() != 1 || term.factors[0].isCompound()) {
      strides.reset();
      return;
    }
    (*strides)[term.factors[0].getVar().index] = term.coefficient;
  }
}

std::optional<KnownTensor> KnownTensor::get(Value value) {
  SmallVector<Operation *, kMaxViews> views;
  Operation *root = value.getDefiningOp();
  for (; isView(root) && views.size() < kMaxViews;
       root = root->getOperand(0).getDefiningOp())
    views.push_back(root);
  if (!isa_and_present<ConstantOp, IotaOp>(root))
    return std::nullopt;

  Tensor type = getTensorType(value);
  Ranges ranges;
  ranges.add(Var::Point, type.getShape());
  Exprs indices = Expr::vars(Var::Point, type.getRank());
  for (Operation *view : views) {
    Exprs inner = TypeSwitch<Operation *, Exprs>(view)
                      .Case<ReshapeOp, TransposeOp, BroadcastOp, SliceOp>(
                          [](auto typed) { return typed.getInputIndices(); });
    for (Expr &index : inner)
      index = ranges.simplify(index.substitute(Var::Point, indices));
    indices = std::move(inner);
  }

  auto source = dyn_cast<ConstantOp>(root);
  Expr offset;
  if (!source)
    offset = cast<IotaOp>(root).getValue().substitute(Var::Point, indices);
  else if (!ConstantData(source).isSplat())
    offset = source.getType().getOffset(indices);
  bool usesSymbol = false;
  offset.walk([&](const Atom &atom) { usesSymbol |= atom.isSymbol(); });
  if (usesSymbol)
    return std::nullopt;
  return KnownTensor(type, source, std::move(indices), std::move(offset));
}

int64_t KnownTensor::getNumStored() const {
  return data ? data->getBytes().size() / elementBytes : 0;
}

TypedAttr KnownTensor::getSplat() const {
  std::optional<int64_t> at = offset.getConstant();
  if (!at || (data && (*at < 0 || *at >= getNumStored())))
    return {};
  if (data)
    return data->getScalar(*at);
  return format.toAttribute(format.fromInteger(*at), type.getScalarType());
}

Number KnownTensor::operator[](ArrayRef<int64_t> position) const {
  int64_t at = offset.getConstantTerm();
  if (strides)
    for (size_t axis = 0; axis < position.size(); ++axis)
      at += position[axis] * (*strides)[axis];
  else
    at = offset.evaluate(
        [&](const Atom &atom) { return position[atom.getVar().index]; });
  if (!data)
    return format.fromInteger(at);
  switch (elementBytes) {
  case 1: {
    auto byte = data->get<uint8_t>(at);
    return format.decode(format.getWidth() == 1 ? byte != 0 : byte);
  }
  case 2:
    return format.decode(data->get<uint16_t>(at));
  case 4:
    return format.decode(data->get<uint32_t>(at));
  default:
    return format.decode(data->get<uint64_t>(at));
  }
}
