//===- Reductions.cpp - Sums, products and normalisations -----------------===//

#include "nnc/Import/Builder/Layers.h"

namespace nnc::importer {

Combiner Array::adapt(Combiner combiner) const {
  if (!isUnsigned())
    return combiner;
  if (combiner == Combiner::Max || (isBool() && combiner == Combiner::Add))
    return Combiner::MaxUnsigned;
  return combiner == Combiner::Min ? Combiner::MinUnsigned : combiner;
}

Array Array::reduce(Combiner combiner, ArrayRef<int64_t> reduced) const {
  Ints sorted = axes(reduced);
  if (llvm::all_of(sorted, [&](int64_t axis) { return dim(axis) == 1; }))
    return *this;
  return builder().finish(
      ReduceOp::create(builder(), adapt(combiner), ir, sorted), *this);
}

Array Array::mean(ArrayRef<int64_t> reduced) const {
  Expr count = 1;
  for (int64_t axis : axes(reduced))
    count *= dim(axis);
  Array total = widened().sum(reduced);
  return (total / builder().number(count, total.element())).to(elementType);
}

Array Array::scan(Combiner combiner, int64_t index) const {
  return builder().finish(
      ScanOp::create(builder(), type(), adapt(combiner), ir, axis(index)));
}

Array matmul(Array lhs, Array rhs, Type element) {
  Builder &b = lhs.builder();
  const char *message = "cannot multiply {0} by {1}";
  check(lhs.rank() > 0 && rhs.rank() > 0 &&
            (element || lhs.element() == rhs.element()),
        message, lhs, rhs);
  if (lhs.rank() == 1)
    return matmul(lhs.unsqueeze(0), rhs, element)
        .squeeze(rhs.rank() == 1 ? -1 : -2);
  if (rhs.rank() == 1)
    return matmul(lhs, rhs.unsqueeze(1), element).squeeze(-1);

  Expr depth = b.unify(lhs.dim(-1), rhs.dim(-2), message, lhs, rhs);
  Exprs batch = b.broadcast(lhs.shape().drop_back(2), rhs.shape().drop_back(2));
  auto batched = [&](const Expr &rows, const Expr &columns) {
    Exprs shape = batch;
    shape.append({rows, columns});
    return shape;
  };
  lhs = lhs.broadcastTo(batched(lhs.dim(-2), depth));
  rhs = rhs.broadcastTo(batched(depth, rhs.dim(-1)));
  Tensor type = b.getTensor(batched(lhs.dim(-2), rhs.dim(-1)),
                            element ? element : lhs.element());
  return b.finish(MatMulOp::create(b, type, lhs.value(), rhs.value()));
}

Array softmax(const Array &x, ArrayRef<int64_t> axes) {
  Array powers = map({x, x.reduce(Combiner::Max, axes)},
                     [](const Array &x, const Array &peak) {
                       return exp(x.widened() - peak.widened());
                     });
  return (powers * (1 / powers.sum(axes))).to(x.element());
}

Array logSoftmax(const Array &x, ArrayRef<int64_t> axes) {
  Array shifted = x.widened() - x.reduce(Combiner::Max, axes).widened();
  return (shifted - log(exp(shifted).sum(axes))).to(x.element());
}

Array argReduce(const Array &x, Combiner combiner, int64_t axis, bool last) {
  Builder &b = x.builder();
  axis = x.axis(axis);
  b.require(x.dim(axis) - 1, "axis {0} of {1} is empty", axis, x);
  Array positions = b.iota(x.shape(), Var::point(axis), b.getI32Type());
  // As in NumPy, a NaN is the extreme.
  return map({x, x.reduce(combiner, axis), positions},
             [&](const Array &x, const Array &extreme, const Array &position) {
               Array hit = equal(x, extreme);
               return where(x.isFloat() ? hit | notEqual(x, x) : hit, position,
                            last ? 0 : kMaxExtent);
             })
      .reduce(last ? Combiner::Max : Combiner::Min, axis)
      .to(b.getI64Type());
}

Normalized normalize(const Array &x, ArrayRef<int64_t> axes, double epsilon,
                     bool subtractMean) {
  Normalized result;
  Array centred = x.widened();
  if (subtractMean) {
    result.mean = centred.mean(axes);
    centred = centred - result.mean;
  }
  result.variance = pow(centred, 2).mean(axes);
  result.inverseDeviation = mapWidened(
      result.variance, [&](const Array &v) { return 1 / sqrt(v + epsilon); });
  result.value = centred * result.inverseDeviation;
  return result;
}

Array scaleAndShift(const Array &x, const Array &scale, const Array &shift,
                    Type element) {
  Type wide = isa<Float64Type>(element) ? element : x.builder().getF32Type();
  auto fit = [&](const Array &term) {
    return term ? term.to(wide).broadcastTo(x.shape()) : term;
  };
  return map({x, fit(scale), fit(shift)},
             [&](const Array &x, const Array &scale, const Array &shift) {
               Array scaled = scale ? x.to(wide) * scale : x.to(wide);
               return (shift ? scaled + shift : scaled).to(element);
             });
}

Array perChannel(const Array &values, const Array &x, StringRef name) {
  if (!values)
    return values;
  return values.expectShape(x.dim(1), name).placeAt(1, x.rank());
}

Array batchNorm(const Array &x, const Array &scale, const Array &bias,
                const Array &mean, const Array &variance, double epsilon) {
  Type wide = x.element().isF64() ? x.element() : x.builder().getF32Type();
  Array factor = scale.to(wide) / sqrt(variance.to(wide) + epsilon);
  return scaleAndShift(x, factor, bias.to(wide) - mean.to(wide) * factor,
                       x.element());
}

Array groupNorm(const Array &x, const Expr &groups, double epsilon) {
  Array grouped = x.splitAxis(1, groups);
  return normalize(grouped, grouped.axesFrom(2), epsilon)
      .value.mergeAxes(1, 2)
      .expectShape(x.shape(), "input");
}

} // namespace nnc::importer
