//===- Shape.cpp - Reshaping, cutting and joining -------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Array importShape(Node &n) {
  int64_t rank = n[0].rank();
  auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  int64_t start = bound(n.getInt("start", 0));
  int64_t end = std::max(bound(n.getInt("end", rank)), start);
  ArrayRef<Expr> extents = n[0].shape().slice(start, end - start);
  for (const Expr &extent : extents)
    n.b.assume(extent);
  return n.b.ints(extents);
}

/// Spells `extent` as an equal axis of `x` does, so that it divides out.
static Expr findSpelling(const Array &x, const Expr &extent) {
  if (!extent.isConstant() && !llvm::is_contained(x.shape(), extent))
    for (const Expr &own : x.shape())
      if (!own.isConstant() && x.builder().areEqual(own, extent))
        return own;
  return extent;
}

static Array importReshape(Node &n) {
  Builder &b = n.b;
  Array x = n[0];
  std::optional<Exprs> given = n.readList("shape", 1);
  check(given.has_value(), "has no shape");
  Exprs shape = *given, isInferred;
  b.getTensor(Exprs(shape.size(), 1), x.element());
  Expr known = 1;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    b.require({extent + 1, kMaxExtent - extent}, "cannot reshape {0} to {1}", x,
              formatShape(*given));
    // Another tensor's extent is taken literally, which keeps the expression
    // simple and differs only when that tensor is empty.
    if (!n.getFlag("allowzero") && (extent == 0 || !b.holds(extent))) {
      if (axis < x.rank())
        extent += b.isZero(extent) * x.dim(axis);
      else
        b.require(-b.isZero(extent), "cannot copy axis {0} of {1}", axis, x);
    }
    isInferred.push_back(b.indicator(-extent - 1));
    extent = findSpelling(x, b.settle(extent + 2 * isInferred.back()));
    known *= extent;
  }
  Expr count = llvm::sum_of(isInferred, Expr());
  if (count == 0)
    return x.reshape(shape);
  b.require({1 - count, known == 0 ? -count : 0}, "cannot reshape {0} to {1}",
            x, formatShape(*given));
  std::optional<Expr> exact = x.size().divideExactly(known);
  Expr rest = exact ? *exact : x.size().floorDiv(b.max(known, 1));
  for (auto [extent, inferred] : llvm::zip_equal(shape, isInferred))
    extent = b.settle(extent + inferred * (rest - 1));
  return x.reshape(shape);
}

static Array importFlatten(Node &n) {
  Array x = n[0];
  int64_t axis = n.getInt("axis");
  if (axis != x.rank())
    axis = x.axis(axis);
  return x.reshape({product(x.shape().take_front(axis)),
                    product(x.shape().drop_front(axis))});
}

static Array importSqueeze(Node &n) {
  Array x = n[0];
  Ints axes = n.readStaticList("axes", 1).value_or(Ints());
  if (!axes.empty())
    return x.squeeze(axes);
  for (auto [axis, extent] : llvm::enumerate(x.shape())) {
    if (extent == 1)
      axes.push_back(axis);
    else
      n.b.require(-n.b.isZero(extent - 1),
                  "axis {0} of {1} is 1 in this run, which would change the "
                  "result's rank; fix its extent when compiling",
                  axis, x);
  }
  return x.squeeze(axes);
}

static Array importUnsqueeze(Node &n) {
  Array x = n[0];
  Ints axes = n.readStaticList("axes", 1).value_or(Ints());
  Ints sorted = x.withRank(x.rank() + axes.size()).axes(axes);
  check(sorted.size() == axes.size(), "names an axis twice");
  Exprs shape(x.shape());
  for (int64_t axis : sorted)
    shape.insert(shape.begin() + axis, 1);
  return x.reshape(shape);
}

static Array importTranspose(Node &n) {
  Ints order = n.getInts("perm");
  if (order.empty())
    order = llvm::to_vector(llvm::reverse(n[0].axesFrom(0)));
  return n[0].transpose(order);
}

static Array importExpand(Node &n) {
  Exprs given = n.readShape(1), shape = n.b.broadcast(n[0].shape(), given);
  // Only for its checks.
  n.b.full(given, 0, n[0].element()).broadcastTo(shape);
  return n[0].broadcastTo(shape);
}

/// Whether a list's length depends on data, as when it was itself sliced.
static bool hasOpenLength(Node &n, size_t input) {
  return n.optional(input) && !n[input].size().isConstant();
}

/// Gives such a list the only length that the operator allows.
static void fixLength(Node &n, size_t input, const Expr &length) {
  if (hasOpenLength(n, input))
    n.inputs[input] = n[input].expectShape(length, n.getInputName(input));
}

static Array importTile(Node &n) {
  Array x = n[0];
  fixLength(n, 1, x.rank());
  Exprs repeats = n.readShape(1);
  check(repeats.size() == x.rank(), "has {0} repeats for {1}", repeats.size(),
        x);
  for (auto [axis, count] : llvm::enumerate(repeats)) {
    if (count == 1)
      continue;
    x = x.unsqueeze(axis);
    x = x.broadcastTo(x.shapeWith(axis, count)).mergeAxes(axis, 2);
  }
  return x;
}

static void importSplit(Node &n) {
  Array x = n[0];
  int64_t axis = n.getInt("axis", 0), count = n.outputs.size();
  check(n.getInt("num_outputs", count) == count,
        "'num_outputs' is not the number of outputs");
  fixLength(n, 1, count);
  if (Exprs sizes = n.readList("split", 1).value_or(Exprs()); !sizes.empty())
    return n.setAll(x.split(axis, sizes));
  if (n.opset < 18)
    return n.setAll(x.chunks(axis, count));
  Exprs sizes(count, x.dim(axis).ceilDiv(count));
  sizes.back() = x.dim(axis) - sizes.back() * (count - 1);
  n.setAll(x.split(axis, sizes));
}

static Array sliceAxis(const Array &x, int64_t axis, Expr start, Expr end,
                       Expr step) {
  Builder &b = x.builder();
  Expr extent = x.dim(axis);
  b.assume(extent);
  b.require(-b.isZero(step), "has a step of zero");
  for (Expr *value : {&start, &end, &step})
    if (!b.holds(*value))
      *value = b.settle(b.clamp(*value, -kMaxExtent - 1, kMaxExtent), true);
  step = b.min(step, kMaxExtent);
  Expr backward = b.settle(b.indicator(-step - 1));
  auto resolve = [&](const Expr &position, const Expr &least) {
    if (position.getConstant().value_or(0) >= kMaxExtent)
      return extent - backward;
    if (position.getConstant().value_or(0) < -kMaxExtent)
      return least;
    return b.settle(b.clamp(position + b.indicator(-position - 1) * extent,
                            least, extent - backward),
                    /*isSigned=*/true);
  };
  start = resolve(start, 0);
  end = resolve(end, -backward);
  Expr direction = 1 - 2 * backward;
  Expr count = b.max((end - start) * direction, 0).ceilDiv(step * direction);
  return x.slice(axis, start, b.settle(count), step);
}

/// Gives Slice's lists the length of any that has one, or else an entry for
/// every axis, with those that were left out taken whole.
static void fixSliceLengths(Node &n) {
  for (size_t known : {1, 2, 3, 4})
    if (n.optional(known) && !hasOpenLength(n, known))
      for (size_t input : {1, 2, 4})
        fixLength(n, input, n[known].size());
  if (!hasOpenLength(n, 1))
    return;
  Expr length = n[1].size(), rank = n[0].rank();
  n.b.require(rank - length, "has more starts than axes");
  for (auto [input, whole] :
       {std::pair<size_t, int64_t>{1, 0}, {2, kMaxExtent}, {4, 1}}) {
    fixLength(n, input, length);
    if (n.optional(input))
      n.inputs[input] = n[input].padAxis(0, 0, rank - length, whole);
  }
}

static Array importSlice(Node &n) {
  Array x = n[0];
  fixSliceLengths(n);
  Exprs starts = n.readList("starts", 1).value_or(Exprs());
  Exprs ends = n.readList("ends", 2).value_or(Exprs());
  Ints axes = n.readStaticList("axes", 3).value_or(
      llvm::to_vector(llvm::seq<int64_t>(starts.size())));
  Exprs steps = n.optional(4) ? n.read(4) : Exprs(starts.size(), 1);
  check(llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size(),
                         x.axes(axes).size()}),
        "needs a start, an end and a step for each of some distinct axes");
  for (auto [axis, start, end, step] : llvm::zip(axes, starts, ends, steps))
    x = sliceAxis(x, axis, start, end, step);
  return x;
}

static Array importPad(Node &n) {
  Array x = n[0];
  Ints axes = n.optional(3) ? n.readStatic(3) : x.axesFrom(0);
  fixLength(n, 1, 2 * axes.size());
  Exprs pads =
      n.readList(n.opset < 2 ? "paddings" : "pads", 1).value_or(Exprs());
  check(pads.size() == 2 * axes.size(), "has {0} pads for {1} axes",
        pads.size(), axes.size());
  Exprs low(x.rank()), high(x.rank());
  for (auto [index, axis] : llvm::enumerate(axes)) {
    low[x.axis(axis)] = pads[index];
    high[x.axis(axis)] = pads[index + axes.size()];
  }
  if (auto border =
          n.choose<std::optional<Border>>("mode", {{"constant", std::nullopt},
                                                   {"edge", Border::Edge},
                                                   {"reflect", Border::Reflect},
                                                   {"wrap", Border::Wrap}}))
    return padBorder(x, low, high, *border);
  bool hasFill = n.optional(2) && n[2].size() != 0;
  return x.pad(low, high, hasFill ? n[2] : n.getFloat("value", 0));
}

void addShapeOperators(OperatorTable &table) {
  table.add("Concat",
            [](Node &n) { return concat(n.tensors(), n.getInt("axis", 1)); });
  table.add("DepthToSpace", [](Node &n) {
    return depthToSpace(
        n[0], n.getInt("blocksize"),
        n.choose<bool>("mode", {{"DCR", false}, {"CRD", true}}));
  });
  table.add("Expand", importExpand);
  table.add("Flatten", importFlatten);
  table.add("Identity", [](Node &n) { return n.inputs.front(); });
  table.add("Pad", importPad);
  table.add("Reshape", importReshape);
  table.add("Shape", importShape);
  table.add("Size", [](Node &n) { return n.b.number(n[0].size()); });
  table.add("Slice", importSlice);
  table.add("SpaceToDepth", [](Node &n) {
    return spaceToDepth(n[0], n.getInt("blocksize"), /*channelsFirst=*/false);
  });
  table.add("Split", importSplit);
  table.add("Squeeze", importSqueeze);
  table.add("Tile", importTile);
  table.add("Transpose", importTranspose);
  table.add("Unsqueeze", importUnsqueeze);
}

} // namespace nnc::importer
