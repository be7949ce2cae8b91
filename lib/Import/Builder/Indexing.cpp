//===- Indexing.cpp - Gathering, scattering and selecting -----------------===//

#include "nnc/Import/Builder/Builder.h"

namespace nnc::importer {

Indices Index::identity(int64_t rank) {
  return Indices(ArrayRef(Expr::vars(Var::Point, rank)));
}

namespace {
/// Indices in the form that `nn.gather` and `nn.scatter` take.
struct Addressing {
  Addressing(ArrayRef<Index> indices, ArrayRef<Expr> shape) {
    for (const Index &index : indices) {
      exprs.push_back(index.lookup ? Var::operand(values.size()) : index.expr);
      if (!index.lookup)
        continue;
      check(!index.lookup.isFloat() && !index.lookup.isBool(),
            "indices must be integers, but are {0}", index.lookup);
      lookups.push_back(index.lookup.broadcastTo(shape));
      values.push_back(lookups.back().value());
    }
  }

  Exprs exprs;
  Arrays lookups;
  SmallVector<Value> values;
};
} // namespace

Array gather(const Array &x, ArrayRef<Index> indices, ArrayRef<Expr> shape) {
  Builder &b = x.builder();
  Addressing addressing(indices, shape);
  auto op = GatherOp::create(b, b.getTensor(shape, x.element()), x.value(),
                             addressing.exprs, addressing.values);
  addressing.lookups.insert(addressing.lookups.begin(), x);
  return b.finish(op, addressing.lookups);
}

Array scatter(const Array &x, ArrayRef<Index> indices, const Array &updates,
              std::optional<Combiner> combiner, bool distinct) {
  Builder &b = x.builder();
  check(x.element() == updates.element(), "cannot update {0} with {1}", x,
        updates);
  Addressing addressing(indices, updates.shape());
  CombinerAttr attribute;
  if (combiner)
    attribute = CombinerAttr::get(b.getContext(), x.adapt(*combiner));
  auto op = ScatterOp::create(b, x.type(), x.value(), updates.value(),
                              addressing.exprs, addressing.values, attribute,
                              distinct);
  addressing.lookups.insert(addressing.lookups.begin(), {x, updates});
  return b.finish(op, addressing.lookups);
}

Array wrapIndices(const Array &indices, const Expr &extent) {
  return map({indices, indices.builder().number(extent, indices.element())},
             [](const Array &index, const Array &extent) {
               return where(index < 0, index + extent, index);
             });
}

/// The slice that known, evenly spaced indices amount to, or null.
static Array takeAsSlice(const Array &x, const Array &indices, int64_t axis) {
  std::optional<Exprs> known = indices.getExprs();
  if (!known || known->empty())
    return {};
  Expr step = known->size() > 1 ? (*known)[1] - known->front() : 1;
  for (auto [position, index] : llvm::enumerate(*known))
    if (step == 0 || index != known->front() + step * position)
      return {};
  Builder &b = x.builder();
  for (const Expr &index : {known->front(), known->back()})
    b.require({index, x.dim(axis) - 1 - index},
              "index {0} is outside axis {1} of {2}", index, axis, x);
  return x.slice(axis, known->front(), known->size(), step)
      .reshapeAxes(axis, 1, indices.shape());
}

Array take(const Array &x, const Array &indices, int64_t axis) {
  axis = x.axis(axis);
  if (Array slice = takeAsSlice(x, indices, axis))
    return slice;
  Exprs shape(x.shape().take_front(axis));
  llvm::append_range(shape, indices.shape());
  Indices source = Index::identity(axis);
  source.push_back(indices.placeAt(axis, x.rank() + indices.rank() - 1));
  for (const Expr &extent : x.shape().drop_front(axis + 1)) {
    source.push_back(Expr(Var::point(shape.size())));
    shape.push_back(extent);
  }
  return gather(x, source, shape);
}

Array takeAlongAxis(const Array &x, const Array &indices, int64_t axis) {
  Indices source = Index::identity(x.rank());
  source[x.axis(axis)] = indices;
  return gather(x, source, indices.shape());
}

Array reverseWithin(const Array &x, int64_t axis, const Array &lengths) {
  Array steps = x.builder()
                    .range(x.dim(axis), lengths.element())
                    .placeAt(x.axis(axis), x.rank());
  return takeAlongAxis(
      x,
      where(steps < lengths, lengths - 1 - steps, steps).broadcastTo(x.shape()),
      axis);
}

Array topK(const Array &x, int64_t axis, const Expr &count, bool largest) {
  Builder &b = x.builder();
  b.require({count, x.dim(axis) - count},
            "cannot take {0} elements from axis {1} of {2}", count, axis, x);
  Tensor type = b.getTensor(x.shapeWith(axis, b.settle(count)), b.getI64Type());
  return b.finish(TopKOp::create(b, type, x.value(), x.axis(axis), largest));
}

Array findTrue(const Array &mask) {
  Builder &b = mask.builder();
  Array flat = mask.flatten();
  if (std::optional<Exprs> known = flat.getExprs();
      known && getConstants(*known)) {
    Exprs positions;
    for (auto [position, value] : llvm::enumerate(*known))
      if (value != 0)
        positions.push_back(position);
    return b.ints(positions);
  }
  Array ones = flat.to(b.getI32Type());
  Expr count = b.settle(b.readOne(ones.sum(0), "count"));
  // The other positions fill the end backwards, so that no two share a slot.
  Array positions = b.range(flat.size());
  Array seen = ones.scan(Combiner::Add, 0).to(b.getI64Type());
  Array slots = where(flat, seen, b.number(flat.size()) - positions + seen) - 1;
  return scatter(positions, Index(slots), positions, std::nullopt,
                 /*distinct=*/true)
      .slice(0, 0, count);
}

Arrays unravel(Array positions, ArrayRef<Expr> shape) {
  Builder &b = positions.builder();
  Arrays indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    Array extent = b.number(b.max(shape[axis], 1));
    indices[axis] = axis == 0 ? positions : positions % extent;
    positions = positions / extent;
  }
  return indices;
}

} // namespace nnc::importer
