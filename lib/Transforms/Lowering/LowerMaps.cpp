//===- LowerMaps.cpp - Ops that compute each element from a few others ----===//

#include "Lowering.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Dialect/Scalars.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::nn;

void nn::buildStage(ImplicitLocOpBuilder &b, ArrayRef<Expr> extents,
                    StageBody body) {
  auto stage = StageOp::create(b, extents);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(stage.getBody());
  body(Expr::vars(Var::Point, extents.size()));
}

void nn::buildMap(ImplicitLocOpBuilder &b, Value output, ElementBody body) {
  buildStage(b, getShape(output), [&](ArrayRef<Expr> point) {
    StoreOp::create(b, body(point), output, point);
  });
}

void nn::buildCopy(ImplicitLocOpBuilder &b, Value input, Value output,
                   ArrayRef<Expr> origin) {
  buildStage(b, getShape(input), [&](ArrayRef<Expr> point) {
    Exprs target(point);
    for (auto [index, offset] : llvm::zip(target, origin))
      index += offset;
    StoreOp::create(b, LoadOp::create(b, input, point), output, target);
  });
}

static Value buildIsNonNegative(ImplicitLocOpBuilder &b, Value index) {
  return arith::CmpIOp::create(b, arith::CmpIPredicate::sge, index,
                               arith::ConstantIndexOp::create(b, 0));
}

SmallVector<Value> nn::buildLookups(ImplicitLocOpBuilder &b, Value indexed,
                                    ArrayRef<Expr> indices, ValueRange lookups,
                                    ArrayRef<Expr> point, Exprs &conditions,
                                    ValueRange counters) {
  SmallVector<Value> values(counters);
  values.resize(counters.size() + lookups.size());
  for (auto [index, extent] : llvm::zip_equal(indices, getShape(indexed))) {
    std::optional<Var> var = index.getVar();
    if (!var || var->kind != Var::Operand || var->index < counters.size())
      continue;
    // Compared at full width: a GPU's `index` has 32 bits.
    Value lookup = lookups[var->index - counters.size()];
    Value wide = createConversion(
        b, b.getLoc(), LoadOp::create(b, lookup, point, Exprs(), counters),
        b.getI64Type(),
        getTensorType(lookup).getElementType().isUnsignedInteger());
    Value limit = createConversion(b, b.getLoc(), IndexOp::create(b, extent),
                                   b.getI64Type());
    AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, wide, limit),
        Fault::IndexOutOfRange);
    values[var->index] =
        createConversion(b, b.getLoc(), wide, b.getIndexType());
    conditions.append({index, extent - 1 - index});
  }
  for (Value &unused : values)
    if (!unused)
      unused = arith::ConstantIndexOp::create(b, 0);
  return values;
}

void nn::lower(ImplicitLocOpBuilder &b, IotaOp op, Value output) {
  buildMap(b, output, [&](ArrayRef<Expr>) {
    return createConversion(b, b.getLoc(), IndexOp::create(b, op.getValue()),
                            op.getType().getScalarType());
  });
}

void nn::lower(ImplicitLocOpBuilder &b, ConcatOp op, Value output) {
  Exprs origin(op.getType().getRank());
  for (Value input : op.getInputs()) {
    buildCopy(b, input, output, origin);
    origin[op.getAxis()] += getShape(input)[op.getAxis()];
  }
}

void nn::lower(ImplicitLocOpBuilder &b, PadOp op, Value output) {
  buildMap(b, output, [&](ArrayRef<Expr> point) -> Value {
    Exprs indices, conditions;
    for (auto [index, low, from, to] :
         llvm::zip_equal(point, op.getLow(), getShape(op.getInput()),
                         op.getType().getShape())) {
      indices.push_back(index - low);
      if (low != 0 || from != to)
        conditions.append({indices.back(), from - 1 - indices.back()});
    }
    Value value = LoadOp::create(b, op.getInput(), indices, conditions);
    auto constantFill = op.getFill().getDefiningOp<ConstantOp>();
    if (constantFill && llvm::all_of(ConstantData(constantFill).getBytes(),
                                     [](char byte) { return byte == 0; }))
      return value;
    Value fill = LoadOp::create(b, op.getFill(), Exprs());
    for (const Expr &condition : conditions)
      value = arith::SelectOp::create(
          b, buildIsNonNegative(b, IndexOp::create(b, condition)), value, fill);
    return value;
  });
}

void nn::lower(ImplicitLocOpBuilder &b, GatherOp op, Value output) {
  buildMap(b, output, [&](ArrayRef<Expr> point) {
    Exprs conditions;
    SmallVector<Value> lookups = buildLookups(
        b, op.getInput(), op.getIndices(), op.getLookups(), point, conditions);
    return LoadOp::create(b, op.getInput(), op.getIndices(), conditions,
                          lookups);
  });
}

void nn::lower(ImplicitLocOpBuilder &b, ElementwiseOp op, Value output) {
  buildMap(b, output, [&](ArrayRef<Expr> point) {
    IRMapping mapping;
    for (auto [input, argument] :
         llvm::zip_equal(op.getInputs(), op.getBody()->getArguments()))
      mapping.map(argument, LoadOp::create(b, input, point));
    for (Operation &scalar : op.getBody()->without_terminator())
      b.clone(scalar, mapping);
    return mapping.lookup(op.getBody()->back().getOperand(0));
  });
}
