//===- Activations.cpp - Shorter forms of spelled-out activations ---------===//

#include "Activations.h"

#include "nnc/Dialect/Scalars.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

/// An exponential ends with an exact product, which a sum can take in.
static Value addToExponential(ImplicitLocOpBuilder &b, arith::AddFOp op,
                              ValueRange operands) {
  for (unsigned side : {0, 1})
    if (auto scaled = operands[side].getDefiningOp<arith::MulFOp>();
        scaled && op->getOperand(side).getDefiningOp<math::ExpOp>())
      return math::FmaOp::create(b, scaled.getLhs(), scaled.getRhs(),
                                 operands[1 - side]);
  return nullptr;
}

/// One division does for the reciprocal of such a sum, if it is used once.
static Value multiplyBySigmoid(ImplicitLocOpBuilder &b, arith::MulFOp op,
                               ValueRange operands) {
  for (unsigned side : {0, 1})
    if (auto quotient = operands[side].getDefiningOp<arith::DivFOp>();
        quotient && matchPattern(quotient.getLhs(), m_OneFloat()) &&
        op->getOperand(side).hasOneUse() &&
        quotient.getRhs().getDefiningOp<math::FmaOp>())
      return arith::DivFOp::create(b, operands[1 - side], quotient.getRhs());
  return nullptr;
}

/// `min(x, 6) / 6`, alone or times something, multiplies by a sixth as ONNX's
/// own HardSwish does. Other quotients may be floored, and must stay exact.
static Value divideRamp(ImplicitLocOpBuilder &b, arith::DivFOp op,
                        ValueRange operands) {
  constexpr double kTop = 6;
  auto isTop = [&](Value value) {
    APFloat number(0.0);
    return matchPattern(value, m_ConstantFloat(&number)) &&
           number.isExactlyValue(kTop);
  };
  auto isRamp = [&](Value value) {
    auto minimum = value.getDefiningOp<arith::MinimumFOp>();
    return minimum && isTop(minimum.getRhs());
  };
  auto product = op.getLhs().getDefiningOp<arith::MulFOp>();
  if (!op.getType().isF32() || !isTop(op.getRhs()) ||
      !(product ? llvm::any_of(product.getOperands(), isRamp)
                : isRamp(op.getLhs())))
    return nullptr;
  return arith::MulFOp::create(
      b, operands[0],
      createScalar(b, b.getLoc(), operands[0].getType(), 1 / kTop));
}

Value cpu::shortenActivation(ImplicitLocOpBuilder &b, Operation *op,
                             ValueRange operands) {
  return TypeSwitch<Operation *, Value>(op)
      .Case(
          [&](arith::AddFOp sum) { return addToExponential(b, sum, operands); })
      .Case([&](arith::MulFOp product) {
        return multiplyBySigmoid(b, product, operands);
      })
      .Case([&](arith::DivFOp quotient) {
        return divideRamp(b, quotient, operands);
      })
      .Default(Value());
}
