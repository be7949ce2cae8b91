//===- Shape.cpp - ncnn's layers that move data ---------------------------===//

#include "../Layer.h"

namespace nnc::importer::ncnn {

/// For each axis of `x`, the parameter that `numbers` gives for its name. They
/// are in the order w, h, d, c.
static Ints getPerAxis(const Layer &l, const Array &x,
                       std::array<unsigned, 4> numbers) {
  Ints values(x.rank());
  for (auto [name, number] : llvm::zip_equal(StringRef("whdc"), numbers))
    if (std::optional<int64_t> axis = findAxis(x.rank(), name))
      values[*axis] = l.getInt(number);
  return values;
}

static Expr wrap(Builder &b, const Expr &position, const Expr &extent) {
  return b.choose(position, position, position + extent);
}

/// The shape that parameters give, in which 0 stands for the input's extent.
static Exprs getStatedTarget(const Layer &l, const Array &x) {
  Exprs shape(ArrayRef<int64_t>(getStatedShape(l, kUnset)));
  for (char name : StringRef("whdc")) {
    std::optional<int64_t> to = findAxis(std::ssize(shape), name);
    std::optional<int64_t> from = findAxis(x.rank(), name);
    if (to && shape[*to] == 0)
      shape[*to] = from ? x.dim(*from) : 1;
  }
  return shape;
}

/// The same where shapes have a batch axis, and 0 goes by position.
static Exprs getBatchedTarget(const Layer &l, const Array &x) {
  Exprs shape(llvm::reverse(l.evaluate(6)));
  if (shape.empty())
    shape = Exprs(ArrayRef<int64_t>(getStatedShape(l, kUnset)));
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (extent == 0)
      extent = x.dim(static_cast<int64_t>(axis));
  return shape;
}

static Array reshape(const Layer &l, const Array &x, Exprs shape) {
  if (Expr *rest = llvm::find(shape, Expr(-1)); rest != shape.end()) {
    *rest = 1;
    Expr known = product(shape);
    l.b.require(known - 1, "cannot infer an extent beside {0}", known);
    *rest = l.b.settle(x.size().floorDiv(known));
  }
  return x.reshape(shape);
}

static Array importReshape(Layer &l) {
  constexpr int64_t kNoBatch = 233;
  int64_t from = l.getInt(12, kNoBatch), to = l.getInt(13, kNoBatch);
  if (from == kNoBatch && to == kNoBatch) {
    Exprs shape(llvm::reverse(l.evaluate(6)));
    return reshape(l, l[0], shape.empty() ? getStatedTarget(l, l[0]) : shape);
  }
  Array x = from == kNoBatch ? l[0] : l[0].unsqueeze(from);
  Array y = reshape(l, x, getBatchedTarget(l, x));
  if (to == kNoBatch)
    return y;
  if (y.dim(to).getConstant().value_or(1) != 1)
    refuse("makes a batch of {0}, and only one of 1 is supported", y.dim(to));
  return y.squeeze(to);
}

/// Orders are numbered as in a dictionary.
static Array importPermute(Layer &l) {
  Ints order = l[0].axesFrom(0);
  check(l.getInt(0) >= 0, "has a negative order");
  for (int64_t step = 0; step < l.getInt(0) && order.size() > 1; ++step)
    check(std::next_permutation(order.begin(), order.end()),
          "{0} has no order {1}", l[0], l.getInt(0));
  return l[0].transpose(order);
}

static Array crop(const Array &x, int64_t axis, const Expr &start,
                  const Expr &count) {
  Builder &b = x.builder();
  b.require({start, count - 1, x.dim(axis) - start - count},
            "cannot take {0} elements from position {1} of axis {2} of {3}",
            count, start, axis, x);
  return x.slice(axis, b.settle(start), b.settle(count));
}

static Array cropRanges(Layer &l, unsigned first) {
  Exprs starts = l.evaluate(first), ends = l.evaluate(first + 1);
  Exprs axes = l.evaluate(first + 2);
  Array x = l[0];
  if (axes.empty())
    axes = Exprs(ArrayRef<int64_t>(x.axesFrom(0)));
  check(starts.size() >= axes.size() && ends.size() >= axes.size() &&
            getConstants(axes),
        "needs a start and an end for each axis");
  for (auto [given, start, end] : llvm::zip(axes, starts, ends)) {
    int64_t axis = x.axis(given.getConstantTerm());
    Expr extent = x.dim(axis);
    Expr from = start == kUnset ? 0 : wrap(l.b, start, extent);
    Expr to = end == kUnset || end == INT32_MAX
                  ? extent
                  : l.b.min(wrap(l.b, end - 1, extent) + 1, extent);
    x = crop(x, axis, from, to - from);
  }
  return x;
}

static Array importCrop(Layer &l) {
  if (l.has(19) || !l.getFloats(9).empty())
    return cropRanges(l, l.has(19) ? 19 : 9);
  Array x = l[0];
  Ints before = getPerAxis(l, x, {0, 1, 13, 2});
  Ints sizes = getPerAxis(l, x, {3, 4, 14, 5});
  Ints after = getPerAxis(l, x, {6, 7, 15, 8});
  for (int64_t axis : x.axesFrom(0)) {
    Expr count = x.dim(axis) - before[axis] - after[axis];
    if (l.inputs.size() > 1)
      count = x.rank() - axis <= l[1].rank() ? l[1].dim(axis - x.rank())
                                             : x.dim(axis);
    else if (sizes[axis] > 0)
      count = l.b.min(count, sizes[axis]);
    x = crop(x, axis, before[axis], count);
  }
  return x;
}

static Arrays importSlice(Layer &l) {
  Array x = l[0];
  int64_t axis = x.axis(l.getInt(1)), parts = std::ssize(l.outputNames);
  Ints sizes = l.getInts(0), cuts = l.getInts(2);
  check(cuts.empty() ? std::ssize(sizes) >= parts
                     : std::ssize(cuts) >= parts - 1,
        "lacks a size for each of its {0} outputs", parts);
  Arrays results;
  Expr start = 0;
  for (int64_t part = 0; part < parts; ++part) {
    Expr count = x.dim(axis) - start;
    if (cuts.empty())
      count =
          sizes[part] == kUnset ? count.floorDiv(parts - part) : sizes[part];
    else if (part + 1 < parts)
      count = wrap(l.b, cuts[part], x.dim(axis)) - start;
    results.push_back(crop(x, axis, start, count));
    start = l.b.settle(start + count);
  }
  return results;
}

static Array importCopyTo(Layer &l) {
  Array x = l[0], patch = l[1].expectRank(x.rank(), "source");
  Exprs origin(ArrayRef<int64_t>(getPerAxis(l, x, {0, 1, 13, 2})));
  Ints axes = l.getInts(11).empty() ? x.axesFrom(0) : l.getInts(11);
  for (auto [axis, start] : llvm::zip(axes, l.getInts(9)))
    origin[x.axis(axis)] = start == kUnset ? 0 : wrap(l.b, start, x.dim(axis));
  SmallVector<Index> indices = Index::identity(x.rank());
  for (auto [index, start, count, extent] :
       llvm::zip_equal(indices, origin, patch.shape(), x.shape())) {
    l.b.require({start, extent - start - count}, "{0} does not fit into {1}",
                patch, x);
    index.expr += start;
  }
  return scatter(x, indices, patch);
}

static Array importPadding(Layer &l) {
  Array x = l[0];
  Exprs low(x.rank()), high(x.rank());
  const std::pair<unsigned, unsigned> numbers[] = {{2, 3}, {0, 1}, {7, 8}};
  for (auto [before, after, number] :
       llvm::zip(llvm::reverse(low), llvm::reverse(high), numbers)) {
    before = l.getInt(number.first);
    after = l.getInt(number.second);
    check(l.getInt(number.first) >= 0 && l.getInt(number.second) >= 0,
          "has a negative pad");
  }
  Array fills = l.getInt(6) ? l.weights.readFloats({l.getCount(6)}) : Array();
  if (l.getInt(4) != 0)
    return padBorder(x, low, high,
                     l.choose<Border>(4, {Border::Edge, Border::Reflect}, 1));
  Array padded = x.pad(low, high, l.getFloat(5));
  if (!fills || x.rank() < 3)
    return padded;
  Array inside = l.b.full(x.shape(), 1, l.b.getI1Type()).pad(low, high, 0);
  return where(inside, padded, fills.placeAt(0, x.rank()));
}

static Array importTile(Layer &l) {
  Array x = l[0];
  Ints repeats = l.getInts(2);
  if (repeats.empty()) {
    repeats.assign(x.rank(), 1);
    repeats[x.axis(l.getInt(0))] = l.getInt(1, 1);
  }
  x = x.withRank(std::max(x.rank(), std::ssize(repeats)));
  for (auto [index, count] : llvm::enumerate(repeats)) {
    int64_t axis = x.rank() - std::ssize(repeats) + index;
    x = x.unsqueeze(axis);
    x = x.broadcastTo(x.shapeWith(axis, count)).mergeAxes(axis, 2);
  }
  return x;
}

static Array importSqueeze(Layer &l) {
  Array x = l[0];
  Ints axes = x.axes(l.getInts(3));
  if (axes.empty())
    for (auto [axis, chosen] : llvm::enumerate(getPerAxis(l, x, {0, 1, 11, 2})))
      if (chosen)
        axes.push_back(static_cast<int64_t>(axis));
  llvm::erase_if(axes, [&](int64_t axis) {
    return x.dim(axis).getConstant().value_or(1) != 1;
  });
  return x.squeeze(axes);
}

static Array importExpandDims(Layer &l) {
  Array x = l[0];
  Ints axes = l.getInts(3);
  for (int64_t &axis : axes)
    axis += axis < 0 ? x.rank() + std::ssize(axes) : 0;
  llvm::sort(axes);
  for (int64_t axis : axes)
    x = x.unsqueeze(axis);
  return x;
}

static Array importShuffleChannel(Layer &l) {
  Array x = l[0].expectMinRank(3, "input");
  Expr groups = l.getCount(0, 1);
  return x.splitAxis(0, l.getInt(1) ? x.dim(0).floorDiv(groups) : groups)
      .moveAxis(0, 1)
      .mergeAxes(0, 2);
}

static Array importDiag(Layer &l) {
  Array x = l[0];
  int64_t above = std::max<int64_t>(l.getInt(0), 0);
  int64_t below = std::max<int64_t>(-l.getInt(0), 0);
  Expr row = Var::point(0), column = Var::point(1);
  if (x.rank() == 2 && x.dim(0) != 1 && x.dim(1) != 1) {
    Expr count = l.b.max(l.b.min(x.dim(0) - below, x.dim(1) - above), 0);
    return gather(x, {row + below, row + above}, l.b.settle(count));
  }
  Expr side = x.size() + above + below;
  Array distance = l.b.iota({side, side}, column - row - l.getInt(0));
  return where(equal(distance, 0), x.flatten().padAxis(0, above, below), 0);
}

template <Array (*rearrange)(const Array &, int64_t, bool)>
static Array importBlocks(Layer &l) {
  return rearrange(l[0].unsqueeze(0), l.getCount(0, 1), l.getInt(1) == 0)
      .squeeze(0);
}

static Array importMemoryData(Layer &l) {
  Exprs shape(ArrayRef<int64_t>(getStatedShape(l, 0)));
  if (shape.empty())
    return l.b.full({1}, 0, l.b.getF32Type());
  return l.getInt(21, 1) ? l.weights.readFloats(shape)
                         : l.weights.readTagged(shape);
}

void addShapeLayers(LayerTable &table) {
  constexpr uint64_t kExtents = ids(0, 2) | id(11);
  table.add("Concat", id(0),
            [](Layer &l) { return concat(l.inputs, l[0].axis(l.getInt(0))); });
  table.add("CopyTo", kExtents | id(9) | id(13), importCopyTo);
  table.add("Crop", ids(0, 11) | ids(13, 15) | ids(19, 21), importCrop);
  table.add("DeepCopy", 0, [](Layer &l) { return l[0]; });
  table.add("Diag", id(0), importDiag);
  table.add("ExpandDims", id(3), importExpandDims);
  table.add("Flatten", 0, [](Layer &l) { return l[0].flatten(); });
  table.add("Flip", id(0), [](Layer &l) {
    Array x = l[0];
    for (int64_t axis : x.axes(l.getInts(0)))
      x = x.flip(axis);
    return x;
  });
  table.add("MemoryData", kExtents | id(21), importMemoryData);
  table.add("Noop", 0, [](Layer &l) { return l.inputs; });
  table.add("Padding", ids(0, 8), importPadding);
  table.add("Permute", id(0), importPermute);
  table.add("PixelShuffle", ids(0, 1), importBlocks<depthToSpace>);
  table.add("Reorg", ids(0, 1), importBlocks<spaceToDepth>);
  table.add("Reshape", kExtents | id(6) | ids(12, 13), importReshape);
  table.add("ShuffleChannel", ids(0, 1), importShuffleChannel);
  table.add("Slice", ids(0, 2), importSlice);
  table.add("Split", 0, [](Layer &l) {
    return Arrays(l.outputNames.size(), l.input(0, /*anyType=*/true));
  });
  table.add("Squeeze", kExtents | id(3), importSqueeze);
  table.add("Tile", ids(0, 2), importTile);
}

} // namespace nnc::importer::ncnn
