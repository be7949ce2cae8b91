//===- Windows.cpp - Convolutions, pools and borders ----------------------===//

#include "nnc/Import/Builder/Layers.h"

namespace nnc::importer {

Window Window::withDefaults(Builder &b, size_t rank) const {
  Window result = *this;
  auto complete = [&](auto &list, int64_t fallback, StringRef name) {
    if (list.empty())
      list.assign(rank, fallback);
    check(list.size() == rank, "has {0} {1} for {2} spatial axes", list.size(),
          name, rank);
    for (const Expr &value : list)
      b.require({value - (fallback ? 1 : -kMaxExtent), kMaxExtent - value},
                "has {0} among its {1}", value, name);
  };
  complete(result.size, 1, "kernel extents");
  complete(result.strides, 1, "strides");
  complete(result.dilations, 1, "dilations");
  complete(result.low, 0, "leading pads");
  complete(result.high, 0, "trailing pads");
  return result;
}

static void sharePadding(Window &window, size_t axis, const Expr &total) {
  Expr half = total.floorDiv(2);
  window.low[axis] = window.padding == Window::SameUpper ? half : total - half;
  window.high[axis] = total - window.low[axis];
}

Window Window::place(Builder &b, ArrayRef<Expr> input) const {
  Window result = withDefaults(b, input.size());
  result.output.clear();
  for (auto [axis, extent, stride] : llvm::enumerate(input, result.strides)) {
    Expr span = result.getSpan(axis), count = extent.ceilDiv(stride);
    if (padding != Explicit) {
      sharePadding(result, axis,
                   b.max((count - 1) * stride + span - extent, 0));
    } else {
      const Expr &low = result.low[axis];
      Expr room = extent + low + result.high[axis] - span;
      count = room.floorDiv(stride) + 1;
      // A window that rounding adds must start before the trailing pad.
      if (roundUp)
        count = b.min(room.ceilDiv(stride) + 1,
                      b.max(count, (extent + low).ceilDiv(stride)));
      b.require(
          count - 1,
          "a window of {0} does not fit the padded extent {1} of axis {2}",
          span, room + span, axis + 2);
    }
    result.output.push_back(b.settle(count));
  }
  result.padding = Explicit;
  return result;
}

Window Window::placeTransposed(Builder &b, ArrayRef<Expr> input,
                               ArrayRef<int64_t> outputPadding) const {
  Window result = withDefaults(b, input.size());
  check(outputPadding.empty() || outputPadding.size() == input.size(),
        "has {0} output pads for {1} spatial axes", outputPadding.size(),
        input.size());
  check(output.empty() || output.size() == input.size(),
        "has {0} output extents for {1} spatial axes", output.size(),
        input.size());
  result.output.resize(input.size());
  for (auto [axis, extent, stride, count] :
       llvm::enumerate(input, result.strides, result.output)) {
    Expr whole = (extent - 1) * stride + result.getSpan(axis) +
                 (outputPadding.empty() ? 0 : outputPadding[axis]);
    if (output.empty())
      count = padding == Explicit ? whole - result.low[axis] - result.high[axis]
                                  : extent * stride;
    b.require(count, "the output's extent {0} is negative", count);
    // An output that is larger than the taps reach grows at its end.
    if (!output.empty() || padding != Explicit)
      sharePadding(result, axis, b.max(whole - count, 0));
  }
  return result;
}

static Exprs getWindowedShape(const Array &x, const Expr &channels,
                              ArrayRef<Expr> spatial) {
  Exprs shape{x.dim(0), channels};
  llvm::append_range(shape, spatial);
  return shape;
}

//===----------------------------------------------------------------------===//
// Convolution
//===----------------------------------------------------------------------===//

/// Checks what a convolution shares with its transpose; sets the window's size.
static void checkFilter(const Array &x, const Array &filter, int64_t groups,
                        Window &window) {
  x.expectMinRank(3, "input");
  filter.expectRank(x.rank(), "weights");
  check(groups > 0 && groups <= kMaxExtent, "cannot have {0} groups", groups);
  ArrayRef<Expr> taps = filter.shape().drop_front(2);
  check(window.size.empty() || window.size.size() == taps.size(),
        "has {0} kernel extents for the weights {1}", window.size.size(),
        filter);
  for (auto [stated, actual] : llvm::zip(window.size, taps))
    x.builder().unify(stated, actual,
                      "the kernel's extent {0} does not fit the weights {1}",
                      stated, filter);
  window.size.assign(taps);
}

static Array createConv(const Array &x, const Array &filter, int64_t groups,
                        const Window &window, Type element) {
  Builder &b = x.builder();
  Tensor type =
      b.getTensor(getWindowedShape(x, filter.dim(0), window.output), element);
  return b.finish(ConvOp::create(b, type, x.value(), filter.value(), groups,
                                 window.strides, window.dilations, window.low));
}

Array conv(const Array &x, const Array &filter, int64_t groups, Window window,
           Type element) {
  Builder &b = x.builder();
  checkFilter(x, filter, groups, window);
  check(element || x.element() == filter.element(),
        "cannot convolve {0} with {1}", x, filter);
  Expr inputs = filter.dim(1) * groups;
  Expr outputs = filter.dim(0).floorDiv(groups) * groups;
  b.require({inputs - x.dim(1), x.dim(1) - inputs, outputs - filter.dim(0)},
            "the channels of the input {0} do not fit the weights {1} in {2} "
            "group(s)",
            x, filter, groups);
  return createConv(x.expectShape(x.shapeWith(1, inputs), "input"),
                    filter.expectShape(filter.shapeWith(0, outputs), "weights"),
                    groups, window.place(b, x.shape().drop_front(2)),
                    element ? element : x.element());
}

/// Output position `q * stride + phase` sees the taps `t * stride + phase` at
/// the inputs `q - t`. So each phase is a convolution with stride 1, and all of
/// them are one, whose output channels are (group, phase..., channel).
Array convTranspose(const Array &x, const Array &filter, int64_t groups,
                    Window window, ArrayRef<int64_t> outputPadding) {
  Builder &b = x.builder();
  checkFilter(x, filter, groups, window);
  check(x.element() == filter.element(), "cannot convolve {0} with {1}", x,
        filter);
  window = window.placeTransposed(b, x.shape().drop_front(2), outputPadding);
  int64_t rank = x.rank() - 2;

  // Becomes [group, input, output, (tap, phase)...].
  Array weights = filter.splitAxis(0, groups);
  Window phased;
  phased.strides.assign(rank, 1);
  for (auto [axis, stride] : llvm::enumerate(window.strides)) {
    int64_t taps = 3 + 2 * axis, dilation = window.dilations[axis];
    if (stride > 1)
      weights = weights.unsqueeze(taps + 1)
                    .padAxis(taps + 1, 0, std::exchange(dilation, 1) - 1)
                    .mergeAxes(taps, 2)
                    .slice(taps, 0, window.getSpan(axis));
    Expr count = weights.dim(taps).ceilDiv(stride);
    weights = weights.padAxis(taps, 0, count * stride - weights.dim(taps))
                  .reshapeAxes(taps, 1, {count, stride})
                  .flip(taps);
    Expr first = window.low[axis].floorDiv(stride);
    phased.dilations.push_back(dilation);
    phased.low.push_back((count - 1) * dilation - first);
    phased.output.push_back(
        (window.low[axis] + window.output[axis]).ceilDiv(stride) - first);
  }
  Ints toFilter{0}, toSpace{0, 1, rank + 2};
  for (int64_t axis : llvm::seq(rank)) {
    toFilter.push_back(4 + 2 * axis);
    toSpace.append({rank + 3 + axis, 2 + axis});
  }
  toFilter.append({2, 1});
  for (int64_t axis : llvm::seq(rank))
    toFilter.push_back(3 + 2 * axis);
  weights = weights.transpose(toFilter);

  Array result =
      createConv(x.expectShape(x.shapeWith(1, weights.dim(rank + 2) * groups),
                               "input"),
                 weights.mergeAxes(0, rank + 2), groups, phased, x.element())
          .reshapeAxes(1, 1, weights.shape().take_front(rank + 2))
          .transpose(toSpace)
          .mergeAxes(1, 2);
  for (auto [axis, stride] : llvm::enumerate(window.strides))
    result =
        result.mergeAxes(2 + axis, 2)
            .slice(2 + axis, window.low[axis].mod(stride), window.output[axis]);
  return result;
}

Array addChannelBias(const Array &x, const Array &bias) {
  return bias ? x + perChannel(bias, x, "bias") : x;
}

//===----------------------------------------------------------------------===//
// Pooling
//===----------------------------------------------------------------------===//

Array pool(const Array &x, Combiner combiner, const Window &window) {
  Builder &b = x.builder();
  Window placed =
      window.place(b, x.expectMinRank(3, "input").shape().drop_front(2));
  Tensor type =
      b.getTensor(getWindowedShape(x, x.dim(1), placed.output), x.element());
  return b.finish(PoolOp::create(b, type, x.adapt(combiner), x.value(),
                                 *getConstants(placed.size), placed.strides,
                                 placed.dilations, placed.low));
}

Array averagePool(const Array &x, const Window &window, bool countPadding) {
  Builder &b = x.builder();
  Array total = pool(x.widened(), Combiner::Add, window);
  Window placed = window.place(b, x.shape().drop_front(2));
  Exprs shape(total.rank(), 1);
  Expr count = 1;
  for (auto [axis, size, dilation] :
       llvm::enumerate(placed.size, placed.dilations)) {
    Expr begin = countPadding ? -placed.low[axis] : 0;
    Expr end = x.dim(axis + 2) + (countPadding ? placed.high[axis] : 0);
    Expr start = placed.getSource(axis, Var::point(axis + 2), 0);
    Expr firstTap = 0, endTap = size;
    if (!b.holds(-placed.low[axis] - begin))
      firstTap = Expr::max((begin - start).ceilDiv(dilation), 0);
    if (!b.holds(end - 1 -
                 placed.getSource(axis, placed.output[axis] - 1, size - 1)))
      endTap = Expr::min((end - start).ceilDiv(dilation), size);
    count *= Expr::max(endTap - firstTap, 1);
    if (count.uses(Var::point(axis + 2)))
      shape[axis + 2] = total.dim(axis + 2);
  }
  return (total * (1 / b.iota(shape, count, total.element()))).to(x.element());
}

Array localResponseNorm(const Array &x, int64_t size, double alpha, double beta,
                        double bias) {
  Window window;
  window.size.assign(x.expectMinRank(2, "input").rank() - 1, 1);
  window.low.resize(x.rank() - 1);
  window.high.resize(x.rank() - 1);
  window.size[0] = size;
  window.low[0] = (window.size[0] - 1).floorDiv(2);
  window.high[0] = size / 2;
  Array squares = pow(x.widened(), 2).unsqueeze(1);
  return map({x, pool(squares, Combiner::Add, window).squeeze(1)},
             [&](const Array &x, const Array &sum) {
               return (x.widened() / pow(sum * (alpha / size) + bias, beta))
                   .to(x.element());
             });
}

//===----------------------------------------------------------------------===//
// Rearrangements
//===----------------------------------------------------------------------===//

static Expr mapIntoExtent(Builder &b, const Expr &position, const Expr &extent,
                          const Expr &overhang, Border border) {
  Expr last = extent - 1;
  if (border == Border::Edge)
    return Expr::min(Expr::max(position, 0), last);
  if (border == Border::Wrap)
    return position.mod(extent);
  Expr folded = b.holds(last - overhang) ? Expr::max(position, -position)
                                         : position.mod(b.max(2 * last, 1));
  return Expr::min(folded, 2 * last - folded);
}

Array padBorder(const Array &x, ArrayRef<Expr> low, ArrayRef<Expr> high,
                Border border) {
  Builder &b = x.builder();
  Indices indices = Index::identity(x.rank());
  Exprs shape(x.shape());
  for (auto [index, extent, before, after] :
       llvm::zip_equal(indices, shape, low, high)) {
    if (before == 0 && after == 0)
      continue;
    // Negative pads crop first, and the border is that of what remains.
    Expr start = b.max(-before, 0), kept = extent - start - b.max(-after, 0);
    b.require({kept - 1, kMaxExtent - before},
              "cannot pad an axis of {0} by {1} and {2} with its own elements",
              x, before, after);
    index.expr = b.settle(start) +
                 mapIntoExtent(b, index.expr - b.settle(b.max(before, 0)),
                               b.settle(kept), b.max(before, after), border);
    extent = b.settle(extent + before + after);
  }
  return gather(x, indices, shape);
}

Array foldColumns(const Array &columns, ArrayRef<Expr> image, Window window) {
  Builder &b = columns.builder();
  window = window.place(b, image);
  Array x = columns.expectRank(3, "input");
  x = x.expectShape(x.shapeWith(2, product(window.output)), "input")
          .splitAxis(1, product(window.size));
  x = x.reshapeAxes(3, 1, window.output)
          .reshapeAxes(1, 2, {x.dim(2), x.dim(1)})
          .reshapeAxes(2, 1, window.size);
  Exprs shape(x.shape().take_front(2));
  Indices indices = Index::identity(2);
  for (auto [axis, extent, low, high] :
       llvm::enumerate(image, window.low, window.high)) {
    shape.push_back(low + extent + high);
    indices.push_back(
        low + window.getSource(axis, Var::point(2 + image.size() + axis),
                               Var::point(2 + axis)));
  }
  Array result =
      scatter(b.full(shape, 0, x.element()), indices, x, Combiner::Add);
  for (auto [axis, extent, low] : llvm::enumerate(image, window.low))
    result = result.slice(2 + axis, low, extent);
  return result;
}

Array depthToSpace(const Array &x, int64_t block, bool channelsFirst) {
  x.expectRank(4, "input");
  check(block > 0, "the block size {0} is not positive", block);
  Array blocks = x.splitAxis(1, Expr(block) * block);
  blocks = channelsFirst
               ? blocks.reshapeAxes(1, 2, {blocks.dim(2), block, block})
                     .transpose({0, 1, 4, 2, 5, 3})
               : blocks.reshapeAxes(1, 1, {block, block})
                     .transpose({0, 3, 4, 1, 5, 2});
  return blocks.mergeAxes(4, 2).mergeAxes(2, 2);
}

Array spaceToDepth(const Array &x, int64_t block, bool channelsFirst) {
  x.expectRank(4, "input");
  check(block > 0, "the block size {0} is not positive", block);
  Array blocks = x;
  for (int64_t axis : {3, 2}) {
    blocks = blocks.splitAxis(axis, block);
    blocks = blocks.reshapeAxes(axis, 2, {blocks.dim(axis + 1), block});
  }
  return (channelsFirst ? blocks.transpose({0, 1, 3, 5, 2, 4})
                        : blocks.transpose({0, 3, 5, 1, 2, 4}))
      .mergeAxes(1, 3);
}

} // namespace nnc::importer
