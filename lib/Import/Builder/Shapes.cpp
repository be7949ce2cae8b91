//===- Shapes.cpp - Shapes, views and joins of arrays ---------------------===//

#include "nnc/Import/Builder/Builder.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"

namespace nnc::importer {

std::string formatShape(ArrayRef<Expr> shape) {
  auto extents = llvm::map_range(shape, [](const Expr &e) { return e.str(); });
  return "[" + llvm::join(extents, ", ") + "]";
}

raw_ostream &operator<<(raw_ostream &os, const Array &array) {
  return os << array.element() << formatShape(array.shape());
}

static int64_t normalizeAxis(int64_t axis, int64_t rank) {
  check(axis >= -rank && axis < rank,
        "axis {0} is outside a tensor of rank {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

int64_t Array::axis(int64_t axis) const { return normalizeAxis(axis, rank()); }

Ints Array::axes(ArrayRef<int64_t> axes) const {
  Ints result = llvm::map_to_vector(axes, [&](int64_t a) { return axis(a); });
  llvm::sort(result);
  result.erase(llvm::unique(result), result.end());
  return result;
}

Ints Array::axesFrom(int64_t first) const {
  return llvm::to_vector(llvm::seq(std::min(first, rank()), rank()));
}

int64_t Array::staticDim(int64_t index) const {
  if (!dim(index).isConstant())
    refuse("axis {0} of {1} must have a fixed extent; give it one with --shape "
           "or --dim",
           axis(index), *this);
  return dim(index).getConstantTerm();
}

Exprs Array::shapeWith(int64_t index, const Expr &extent) const {
  Exprs result(shape());
  result[axis(index)] = extent;
  return result;
}

Array Array::expectRank(int64_t expected, StringRef name) const {
  check(rank() == expected, "'{0}' must have rank {1}, but is {2}", name,
        expected, *this);
  return *this;
}

Array Array::expectMinRank(int64_t least, StringRef name) const {
  check(rank() >= least, "'{0}' must have rank {1} or more, but is {2}", name,
        least, *this);
  return *this;
}

/// Spells the extents of `x` as the equal ones of `shape`. Unlike a reshape, a
/// slice keeps each index as it is.
static Array respell(const Array &x, ArrayRef<Expr> shape) {
  if (x.shape() == shape)
    return x;
  Builder &b = x.builder();
  return b.finish(SliceOp::create(b, b.getTensor(shape, x.element()), x.value(),
                                  Exprs(x.rank(), 0), Exprs(x.rank(), 1)),
                  x);
}

Array Array::expectShape(ArrayRef<Expr> expected, StringRef name) const {
  if (shape() == expected)
    return *this;
  Exprs conditions{rank() == expected.size() ? 0 : -1};
  for (auto [extent, other] : llvm::zip(shape(), expected))
    conditions.append({extent - other, other - extent});
  builder().require(conditions, "'{0}' must have the shape {1}, but is {2}",
                    name, formatShape(expected), *this);
  return respell(*this, expected);
}

//===----------------------------------------------------------------------===//
// Reshaping
//===----------------------------------------------------------------------===//

Array Array::reshape(ArrayRef<Expr> target) const {
  if (shape() == target)
    return *this;
  Builder &b = builder();
  Tensor result = b.getTensor(target, elementType);
  Expr difference = result.getNumElements() - size();
  if (difference != 0)
    b.require({difference, -difference}, "cannot reshape {0} to {1}", *this,
              formatShape(target));
  return b.finish(ReshapeOp::create(b, result, ir), *this);
}

Array Array::reshapeAxes(int64_t first, int64_t count,
                         ArrayRef<Expr> extents) const {
  expectMinRank(first + count, "input");
  Exprs target(shape().take_front(first));
  llvm::append_range(target, extents);
  llvm::append_range(target, shape().drop_front(first + count));
  return reshape(target);
}

Array Array::mergeAxes(int64_t first, int64_t count) const {
  expectMinRank(first + count, "input");
  return reshapeAxes(first, count, product(shape().slice(first, count)));
}

Array Array::splitAxis(int64_t index, const Expr &count) const {
  Expr each = dim(index).floorDiv(count), rest = dim(index) - each * count;
  builder().require({count - 1, -rest},
                    "cannot divide axis {0} of {1} into {2} equal parts",
                    axis(index), *this, count);
  return respell(*this, shapeWith(index, count * each))
      .reshapeAxes(axis(index), 1, {count, each});
}

Array Array::unsqueeze(int64_t axis) const {
  return reshapeAxes(normalizeAxis(axis, rank() + 1), 0, Expr(1));
}

Array Array::squeeze(ArrayRef<int64_t> dropped) const {
  Exprs ones(shape()), kept(shape());
  Ints sorted = axes(dropped);
  for (int64_t axis : llvm::reverse(sorted)) {
    ones[axis] = builder().unify(1, dim(axis), "cannot squeeze axis {0} of {1}",
                                 axis, *this);
    kept.erase(kept.begin() + axis);
  }
  return respell(*this, ones).reshape(kept);
}

Array Array::placeAt(int64_t first, int64_t total) const {
  check(first >= 0 && first <= total - rank(),
        "cannot broadcast {0} to a tensor of rank {1}", *this, total);
  Exprs target(total, 1);
  llvm::copy(shape(), target.begin() + first);
  return reshape(target);
}

Array Array::transpose(ArrayRef<int64_t> permutation) const {
  Ints order =
      llvm::map_to_vector(permutation, [&](int64_t a) { return axis(a); });
  check(order.size() == rank() && isPermutationVector(order),
        "[{0}] is not a permutation of the axes of {1}",
        llvm::make_range(permutation.begin(), permutation.end()), *this);
  if (isIdentityPermutation(order))
    return *this;
  return builder().finish(TransposeOp::create(builder(), ir, order), *this);
}

Array Array::moveAxis(int64_t from, int64_t to) const {
  Ints order = axesFrom(0);
  order.erase(order.begin() + axis(from));
  order.insert(order.begin() + axis(to), axis(from));
  return transpose(order);
}

Array Array::broadcastTo(ArrayRef<Expr> target) const {
  Builder &b = builder();
  Tensor result = b.getTensor(target, elementType);
  Array x = withRank(target.size());
  Exprs source(x.shape()), conditions;
  for (auto [from, to] : llvm::zip_equal(source, target)) {
    if (from == 1 || from == to)
      continue;
    if (to == 1 || b.cannotStretch(from, to)) {
      conditions.append({from - to, to - from});
      from = to;
    } else {
      conditions.push_back(b.isZero(from - 1) + b.isZero(from - to) - 1);
    }
  }
  if (!conditions.empty())
    b.require(conditions, "cannot broadcast {0} to {1}", *this,
              formatShape(target));
  x = respell(x, source);
  if (x.type() == result)
    return x;
  return b.finish(BroadcastOp::create(b, result, x.ir), x);
}

//===----------------------------------------------------------------------===//
// Cutting, padding and joining
//===----------------------------------------------------------------------===//

Array Array::slice(int64_t index, const Expr &start, const Expr &count,
                   const Expr &step) const {
  if (start == 0 && step == 1 && count == dim(index))
    return *this;
  Exprs starts(rank(), 0), steps(rank(), 1);
  starts[axis(index)] = start;
  steps[axis(index)] = count == 1 ? 1 : step;
  Builder &b = builder();
  Tensor result = b.getTensor(shapeWith(index, count), elementType);
  return b.finish(SliceOp::create(b, result, ir, starts, steps), *this);
}

Array Array::at(int64_t index, const Expr &position) const {
  builder().require({position, dim(index) - 1 - position},
                    "index {0} is outside axis {1} of {2}", position,
                    axis(index), *this);
  return slice(index, position, 1).squeeze(index);
}

Array Array::flip(int64_t axis) const {
  return slice(axis, dim(axis) - 1, dim(axis), -1);
}

Arrays Array::split(int64_t index, ArrayRef<Expr> sizes) const {
  Builder &b = builder();
  Expr rest = dim(index) - llvm::sum_of(sizes, Expr());
  Exprs conditions(sizes);
  conditions.append({rest, -rest});
  b.require(conditions, "cannot split axis {0} of {1} into {2}", axis(index),
            *this, formatShape(sizes));
  Arrays parts;
  Expr start;
  for (const Expr &size : sizes) {
    parts.push_back(slice(index, b.settle(start), b.settle(size)));
    start += parts.back().dim(index);
  }
  return parts;
}

Arrays Array::chunks(int64_t axis, int64_t count) const {
  return split(axis, Exprs(count, dim(axis).floorDiv(count)));
}

Array Array::pad(ArrayRef<Expr> low, ArrayRef<Expr> high,
                 const Array &fill) const {
  Builder &b = builder();
  Exprs target, offsets;
  for (auto [extent, before, after] : llvm::zip_equal(shape(), low, high)) {
    Expr padded = extent + before + after;
    if (padded != extent || before != 0)
      b.require({padded, before + kMaxExtent, kMaxExtent - before},
                "cannot pad an axis of {0} by {1} and {2}", *this, before,
                after);
    target.push_back(b.settle(padded));
    offsets.push_back(b.settle(before, /*isSigned=*/true));
  }
  if (shape() == ArrayRef(target) && llvm::count(offsets, 0) == rank())
    return *this;
  Array value = b.scalar(fill, elementType).item();
  return b.finish(
      PadOp::create(b, b.getTensor(target, elementType), ir, value.ir, offsets),
      {*this, value});
}

Array Array::padAxis(int64_t index, const Expr &low, const Expr &high,
                     const Array &fill) const {
  Exprs lows(rank()), highs(rank());
  lows[axis(index)] = low;
  highs[axis(index)] = high;
  return pad(lows, highs, fill);
}

Array concat(ArrayRef<Array> arrays, int64_t axis) {
  check(!arrays.empty(), "has nothing to join");
  // Exporters join empty lists of any rank, and runtimes let them.
  Arrays parts = llvm::filter_to_vector(arrays, [](const Array &part) {
    return part.shape() != ArrayRef(Expr(0));
  });
  const Array first = parts.empty() ? arrays.front() : parts.front();
  Builder &b = first.builder();
  axis = first.axis(axis);
  Exprs shape(first.shape());
  for (const Array &part : parts) {
    const char *message = "cannot join {0} and {1} along axis {2}";
    check(part.rank() == first.rank() && part.element() == first.element(),
          message, first, part, axis);
    for (auto [index, extent] : llvm::enumerate(shape))
      if (index != axis)
        extent = b.unify(extent, part.dim(index), message, first, part, axis);
  }
  llvm::erase_if(parts, [&](const Array &part) { return part.dim(axis) == 0; });
  SmallVector<Value> values;
  for (Array &part : parts) {
    shape[axis] = part.dim(axis);
    part = respell(part, shape);
    values.push_back(part.value());
  }
  if (parts.size() <= 1)
    return parts.empty() ? first : parts.front();
  return b.finish(ConcatOp::create(b, values, axis), parts);
}

Array stack(ArrayRef<Array> arrays, int64_t axis) {
  return concat(llvm::map_to_vector(
                    arrays, [&](const Array &x) { return x.unsqueeze(axis); }),
                axis);
}

} // namespace nnc::importer
