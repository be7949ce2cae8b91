//===- Formula.h - Writing arith ops with C++ operators ---------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_COMMON_FORMULA_H
#define NNC_LIB_CODEGEN_COMMON_FORMULA_H

#include "nnc/Dialect/Scalars.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::nn::formula {

/// An `f32`, `i32` or `i1` value, or a vector of them. Integer comparisons are
/// signed; shifts and remainders are unsigned.
class Lanes {
public:
  Lanes(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}

  Value getValue() const { return value; }
  bool isFloat() const { return isa<FloatType>(getElementTypeOrSelf(value)); }

  /// A constant of this type.
  Lanes like(double constant) const {
    if (!isFloat())
      constant = static_cast<int32_t>(static_cast<int64_t>(constant));
    return {*builder, createScalar(*builder, builder->getLoc(), value.getType(),
                                   constant)};
  }
  Lanes like(Lanes other) const { return other; }

  template <typename Op, typename... Args>
  Lanes create(Args... args) const {
    return {*builder, Op::create(*builder, args...)};
  }
  template <typename Op>
  Lanes apply() const {
    return create<Op>(value);
  }
  /// Casts a float to an integer or the reverse.
  template <typename Op>
  Lanes convert() const {
    Type type = isFloat() ? Type(builder->getI32Type()) : builder->getF32Type();
    auto vector = dyn_cast<VectorType>(value.getType());
    return create<Op>(vector ? vector.clone(type) : type, value);
  }

private:
  ImplicitLocOpBuilder *builder;
  Value value;
};

/// Two operands, of which one may be a number.
template <typename L, typename R>
concept Operands = std::same_as<L, Lanes> || std::same_as<R, Lanes>;

template <typename L, typename R>
std::pair<Lanes, Lanes> unify(L lhs, R rhs) {
  if constexpr (std::same_as<L, Lanes>)
    return {lhs, lhs.like(rhs)};
  else
    return {rhs.like(lhs), rhs};
}

#define NNC_ARITHMETIC(symbol, FloatOp, IntegerOp)                             \
  template <typename L, typename R>                                            \
    requires Operands<L, R>                                                    \
  Lanes operator symbol(L lhs, R rhs) {                                        \
    auto [a, b] = unify(lhs, rhs);                                             \
    return a.isFloat()                                                         \
               ? a.template create<arith::FloatOp>(a.getValue(), b.getValue()) \
               : a.template create<arith::IntegerOp>(a.getValue(),             \
                                                     b.getValue());            \
  }
NNC_ARITHMETIC(+, AddFOp, AddIOp)
NNC_ARITHMETIC(-, SubFOp, SubIOp)
NNC_ARITHMETIC(*, MulFOp, MulIOp)
NNC_ARITHMETIC(/, DivFOp, DivUIOp)
NNC_ARITHMETIC(%, RemFOp, RemUIOp)
NNC_ARITHMETIC(&, AndIOp, AndIOp)
NNC_ARITHMETIC(|, OrIOp, OrIOp)
NNC_ARITHMETIC(^, XOrIOp, XOrIOp)
NNC_ARITHMETIC(<<, ShLIOp, ShLIOp)
NNC_ARITHMETIC(>>, ShRUIOp, ShRUIOp)
#undef NNC_ARITHMETIC

#define NNC_COMPARISON(name, floatPredicate, integerPredicate)                 \
  template <typename R>                                                        \
  Lanes name(Lanes lhs, R rhs) {                                               \
    Value a = lhs.getValue(), b = lhs.like(rhs).getValue();                    \
    return lhs.isFloat() ? lhs.create<arith::CmpFOp>(                          \
                               arith::CmpFPredicate::floatPredicate, a, b)     \
                         : lhs.create<arith::CmpIOp>(                          \
                               arith::CmpIPredicate::integerPredicate, a, b);  \
  }
NNC_COMPARISON(operator<, OLT, slt)
NNC_COMPARISON(operator>, OGT, sgt)
NNC_COMPARISON(equal, OEQ, eq)
NNC_COMPARISON(differ, UNE, ne)
#undef NNC_COMPARISON

template <typename L, typename R>
Lanes select(Lanes condition, L ifTrue, R ifFalse) {
  auto [a, b] = unify(ifTrue, ifFalse);
  return condition.create<arith::SelectOp>(condition.getValue(), a.getValue(),
                                           b.getValue());
}

template <typename Factor, typename Addend>
Lanes fma(Lanes x, Factor factor, Addend addend) {
  Value second = x.like(factor).getValue();
  return x.create<math::FmaOp>(x.getValue(), second, x.like(addend).getValue());
}

// These two pass a NaN on, and are one instruction on x86.
inline Lanes atMost(Lanes x, double limit) {
  Lanes bound = x.like(limit);
  return select(x > bound, bound, x);
}
inline Lanes atLeast(Lanes x, double limit) {
  Lanes bound = x.like(limit);
  return select(x < bound, bound, x);
}

inline Lanes abs(Lanes x) { return x.apply<math::AbsFOp>(); }
inline Lanes sqrt(Lanes x) { return x.apply<math::SqrtOp>(); }
inline Lanes toFloat(Lanes x) { return x.convert<arith::SIToFPOp>(); }
inline Lanes bitcast(Lanes x) { return x.convert<arith::BitcastOp>(); }
inline Lanes signBit(Lanes x) { return bitcast(x) & 0x80000000; }
/// `x`, negated where `sign` is a set sign bit.
inline Lanes flipSign(Lanes x, Lanes sign) {
  return bitcast(bitcast(x) ^ sign);
}

/// Coefficients start with the constant term.
inline Lanes polynomial(Lanes x, ArrayRef<double> coefficients) {
  Lanes sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

} // namespace mlir::nn::formula

#endif // NNC_LIB_CODEGEN_COMMON_FORMULA_H
