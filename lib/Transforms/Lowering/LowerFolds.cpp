//===- LowerFolds.cpp - Contractions, windows and reductions --------------===//

#include "Lowering.h"

#include "nnc/Dialect/Scalars.h"

using namespace mlir;
using namespace mlir::nn;

Type nn::getAccumulatorType(Type type) {
  if (isHalf(type))
    return Float32Type::get(type.getContext());
  return type;
}

namespace {
/// One factor of what a fold combines.
struct Factor {
  Value tensor;
  Exprs indices;
};
} // namespace

/// Combines the product of `factors` into an element for `output`.
static Value buildFold(ImplicitLocOpBuilder &b, Combiner combiner, Value output,
                       ArrayRef<Expr> extents, ArrayRef<Expr> conditions,
                       ArrayRef<Factor> factors) {
  Type resultType = getTensorType(output).getScalarType();
  Value result = FoldOp::create(b, combiner, extents, conditions, [&] {
    Value product;
    for (const auto &[tensor, indices] : factors) {
      Value value = createConversion(
          b, b.getLoc(), LoadOp::create(b, tensor, indices),
          getAccumulatorType(resultType),
          getTensorType(tensor).getElementType().isUnsignedInteger());
      product =
          product ? createCombine(b, b.getLoc(), Combiner::Mul, product, value)
                  : value;
    }
    return product;
  });
  return createConversion(b, b.getLoc(), result, resultType);
}

void nn::lower(ImplicitLocOpBuilder &b, MatMulOp op, Value output) {
  buildMap(b, output, [&](ArrayRef<Expr> point) {
    Exprs lhs(point), rhs(point);
    lhs.back() = rhs[rhs.size() - 2] = Var::fold(0);
    return buildFold(b, Combiner::Add, output, getShape(op.getLhs()).back(), {},
                     {{op.getLhs(), lhs}, {op.getRhs(), rhs}});
  });
}

/// Appends the input position under tap `r0`, `r1`, ... of the window at
/// `position` to `indices`, and returns the conditions for it to exist.
template <typename Op>
static Exprs appendWindowIndices(Op op, ArrayRef<Expr> position,
                                 Exprs &indices) {
  Exprs conditions;
  for (auto [axis, index, stride, dilation, pad, extent] :
       llvm::enumerate(position, op.getStrides(), op.getDilations(),
                       op.getPads(), getShape(op.getInput()).drop_front(2))) {
    indices.push_back(index * stride + Var::fold(axis) * Expr(dilation) - pad);
    conditions.append({indices.back(), extent - 1 - indices.back()});
  }
  return conditions;
}

void nn::lower(ImplicitLocOpBuilder &b, ConvOp op, Value output) {
  ArrayRef<Expr> filterShape = getShape(op.getFilter());
  int64_t groups = op.getGroups();
  buildMap(b, output, [&](ArrayRef<Expr> point) {
    ArrayRef<Expr> position = point.drop_front(2);
    Expr group =
        groups == 1 ? 0 : point[1].floorDiv(filterShape[0].floorDiv(groups));
    Expr channel = Var::fold(position.size());

    Exprs input = {point[0], group * filterShape[1] + channel};
    Exprs conditions = appendWindowIndices(op, position, input);
    Exprs filter = {point[1], channel};
    llvm::append_range(filter, Expr::vars(Var::Fold, position.size()));
    Exprs extents(filterShape.drop_front(2));
    extents.push_back(filterShape[1]);
    return buildFold(b, Combiner::Add, output, extents, conditions,
                     {{op.getInput(), input}, {op.getFilter(), filter}});
  });
}

void nn::lower(ImplicitLocOpBuilder &b, PoolOp op, Value output) {
  buildMap(b, output, [&](ArrayRef<Expr> point) {
    Exprs input(point.take_front(2));
    Exprs conditions = appendWindowIndices(op, point.drop_front(2), input);
    return buildFold(b, op.getCombiner(), output, Exprs(op.getWindow()),
                     conditions, {{op.getInput(), input}});
  });
}

void nn::lower(ImplicitLocOpBuilder &b, ReduceOp op, Value output) {
  buildMap(b, output, [&](ArrayRef<Expr> point) {
    Exprs input(point), extents;
    for (int64_t axis : op.getAxes()) {
      input[axis] = Var::fold(extents.size());
      extents.push_back(getShape(op.getInput())[axis]);
    }
    return buildFold(b, op.getCombiner(), output, extents, {},
                     {{op.getInput(), input}});
  });
}
