//===- Scalars.cpp - Building the scalar bodies of nn ops -----------------===//

#include "nnc/Dialect/Scalars.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::nn;

Type nn::getTypeLike(Value like, Type element) {
  auto vector = dyn_cast<VectorType>(like.getType());
  return vector ? vector.clone(element) : element;
}

static Value createSplatOf(OpBuilder &builder, Location loc, Type type,
                           TypedAttr element) {
  if (auto vector = dyn_cast<VectorType>(type))
    element = DenseElementsAttr::get(vector, element);
  return arith::ConstantOp::create(builder, loc, element);
}

Value nn::createScalar(OpBuilder &builder, Location loc, Type type,
                       double value) {
  Type element = getElementTypeOrSelf(type);
  if (isa<FloatType>(element))
    return createSplatOf(builder, loc, type,
                         builder.getFloatAttr(element, value));
  return createSplatOf(
      builder, loc, type,
      builder.getIntegerAttr(element, static_cast<int64_t>(value)));
}

static arith::AtomicRMWKind getReductionKind(Combiner combiner, Type type) {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(getElementTypeOrSelf(type));
  switch (combiner) {
  case Combiner::Add:
    return isFloat ? Kind::addf : Kind::addi;
  case Combiner::Mul:
    return isFloat ? Kind::mulf : Kind::muli;
  case Combiner::Max:
    return isFloat ? Kind::maximumf : Kind::maxs;
  case Combiner::Min:
    return isFloat ? Kind::minimumf : Kind::mins;
  case Combiner::MaxUnsigned:
    return Kind::maxu;
  case Combiner::MinUnsigned:
    return Kind::minu;
  }
  llvm_unreachable("unknown combiner");
}

Value nn::createCombine(OpBuilder &builder, Location loc, Combiner combiner,
                        Value lhs, Value rhs) {
  return arith::getReductionOp(getReductionKind(combiner, lhs.getType()),
                               builder, loc, lhs, rhs);
}

TypedAttr nn::getIdentity(Combiner combiner, Type scalar) {
  OpBuilder builder(scalar.getContext());
  return arith::getIdentityValueAttr(getReductionKind(combiner, scalar), scalar,
                                     builder, builder.getUnknownLoc());
}

Value nn::createIdentity(OpBuilder &builder, Location loc, Combiner combiner,
                         Type type) {
  return createSplatOf(builder, loc, type,
                       getIdentity(combiner, getElementTypeOrSelf(type)));
}

Value nn::createConversion(OpBuilder &builder, Location loc, Value value,
                           Type type, bool isUnsigned) {
  Type from = getElementTypeOrSelf(value), to = getElementTypeOrSelf(type);
  auto through = [&](Type element) {
    Type middle = getTypeLike(value, element);
    return createConversion(
        builder, loc, createConversion(builder, loc, value, middle, isUnsigned),
        type);
  };
  if (from == to)
    return value;
  isUnsigned |= from.isInteger(1);
  if (from.isIndex() && isa<FloatType>(to))
    return through(builder.getI64Type());
  if (from.isIndex() || to.isIndex()) {
    if (isUnsigned)
      return arith::IndexCastUIOp::create(builder, loc, type, value);
    return arith::IndexCastOp::create(builder, loc, type, value);
  }
  unsigned fromBits = from.getIntOrFloatBitWidth();
  unsigned toBits = to.getIntOrFloatBitWidth();
  if (isa<FloatType>(from)) {
    if (fromBits == toBits)
      return through(builder.getF32Type());
    if (fromBits < toBits)
      return arith::ExtFOp::create(builder, loc, type, value);
    return arith::TruncFOp::create(builder, loc, type, value);
  }
  if (isa<FloatType>(to)) {
    if (isUnsigned)
      return arith::UIToFPOp::create(builder, loc, type, value);
    return arith::SIToFPOp::create(builder, loc, type, value);
  }
  if (fromBits > toBits)
    return arith::TruncIOp::create(builder, loc, type, value);
  if (isUnsigned)
    return arith::ExtUIOp::create(builder, loc, type, value);
  return arith::ExtSIOp::create(builder, loc, type, value);
}
