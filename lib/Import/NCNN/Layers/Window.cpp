//===- Window.cpp - ncnn's convolutions, pools and resizing ---------------===//

#include "../Layer.h"
#include "../Quantization.h"

#include "nnc/Import/Builder/Sampling.h"

#include <cfloat>
#include <cmath>

namespace nnc::importer::ncnn {

/// A leading pad with one of these values asks for "same" padding.
static constexpr int64_t kSameUpper = -233, kSameLower = -234;

/// The parameter numbers of one setting for width, height and depth.
using Numbers = std::array<unsigned, 3>;

/// The setting for `rank` spatial axes, outermost first. The width's value is
/// the default of the others.
static Ints getSpatial(const Layer &l, int64_t rank, Numbers numbers,
                       int64_t fallback) {
  Ints values;
  for (unsigned number : llvm::reverse(ArrayRef(numbers).take_front(rank)))
    values.push_back(l.getInt(number, l.getInt(numbers[0], fallback)));
  return values;
}

static Exprs toExprs(ArrayRef<int64_t> values) { return Exprs(values); }

/// Each trailing pad defaults to the leading one.
static void setPads(Window &window, const Layer &l, int64_t rank, Numbers low,
                    Numbers high) {
  Ints leading = getSpatial(l, rank, low, 0);
  window.low = toExprs(leading);
  for (auto [axis, pad] : llvm::enumerate(leading))
    window.high.push_back(l.getInt(high[rank - 1 - axis], pad));
}

static Window getConvolutionWindow(const Layer &l, int64_t rank) {
  Window window;
  window.size = toExprs(getSpatial(l, rank, {1, 11, 21}, 0));
  window.dilations = getSpatial(l, rank, {2, 12, 22}, 1);
  window.strides = getSpatial(l, rank, {3, 13, 23}, 1);
  setPads(window, l, rank, {4, 14, 24}, {15, 16, 17});
  if (int64_t pad = l.getInt(4); pad == kSameUpper || pad == kSameLower) {
    window.padding = pad == kSameUpper ? Window::SameUpper : Window::SameLower;
    window.low = window.high = Exprs(rank);
  }
  for (const Expr &pad : llvm::concat<Expr>(window.low, window.high))
    check(pad.getConstantTerm() >= 0, "has the negative pad {0}", pad);
  return window;
}

/// Reads `[outputs, inputs / groups, taps...]`.
static Array readFilter(Layer &l, const Window &window) {
  Exprs shape = {l.getCount(0), 1};
  llvm::append_range(shape, window.size);
  int64_t total = l.getCount(6), step = product(shape).getConstantTerm();
  check(step > 0 && total % step == 0,
        "{0} weights do not fit {1} outputs and the kernel {2}", total,
        shape[0], formatShape(window.size));
  shape[1] = total / step;
  return l.weights.readTagged(shape, /*mayBeInt8=*/l.getInt(8));
}

static Array readBias(Layer &l) {
  return l.getInt(5) ? l.weights.readFloats({l.getCount(0)}) : Array();
}

/// pnnx states a count for the plain layers too, which ignore it.
static int64_t getGroups(const Layer &l) {
  return l.type.contains("DepthWise") ? l.getCount(7, 1) : 1;
}

/// The filter and the bias, from the file or, if parameter `id` is set, from
/// the layer's further inputs.
static std::pair<Array, Array> getWeights(Layer &l, Window &window,
                                          unsigned id) {
  if (!l.getInt(id)) {
    Array filter = readFilter(l, window);
    return {filter, readBias(l)};
  }
  Array filter = l[1].expectRank(std::ssize(window.size) + 2, "weights");
  window.size.assign(filter.shape().drop_front(2));
  return {filter, l.getInt(5) ? l[2].flatten() : Array()};
}

/// The input with a batch axis. A vector is the channels of one position.
static Array getImage(const Layer &l, int64_t rank) {
  Array x = l.input(0, /*anyType=*/l.getInt(8));
  check(x.rank() <= rank + 1, "cannot take the input {0}", x);
  return x.rank() == 1 && rank > 1 ? x.placeAt(1, rank + 2)
                                   : x.withRank(rank + 2);
}

/// Moves the window's pads into the tensor.
static Array applyPads(Array x, Window &window, double fill) {
  window = window.place(x.builder(), x.shape().drop_front(2));
  for (int64_t axis : llvm::seq(x.rank() - 2))
    x = x.padAxis(axis + 2, std::exchange(window.low[axis], 0),
                  std::exchange(window.high[axis], 0), fill);
  return x;
}

/// Reads the scales of an int8 layer. The sum is exact, in `i32`.
static Array convolveInt8(Layer &l, const Array &x, const Array &filter,
                          int64_t groups, const Window &window) {
  int64_t outputs = l.getCount(0), count = outputs;
  if (l.type != "Convolution")
    count = l.getInt(8) % 100 == 2 ? 1 : groups;
  Array filterScale = l.weights.readFloats({count, 1})
                          .broadcastTo({count, outputs / count})
                          .flatten();
  Array inputScale = l.weights.readFloats({1});
  Array sum = conv(quantize(x, inputScale),
                   quantize(filter, filterScale.placeAt(0, filter.rank())),
                   groups, window, l.b.getI32Type());
  return dequantize(sum, inputScale, filterScale.placeAt(1, sum.rank()));
}

static Array importConvolution(Layer &l, int64_t rank) {
  Array x = getImage(l, rank);
  Window window = getConvolutionWindow(l, rank);
  auto [filter, bias] = getWeights(l, window, 19);
  if (l.getFloat(18) != 0)
    x = applyPads(x, window, l.getFloat(18));

  int64_t groups = getGroups(l);
  Array y = l.getInt(8) ? convolveInt8(l, x, filter, groups, window)
                        : conv(x, filter, groups, window);
  y = activate(l, addChannelBias(y, bias));
  // From 101 on, the next layer gets its input quantised.
  if (l.getInt(8) > 100)
    y = quantize(y, l.weights.readFloats({1}));
  return l.inputs[0].rank() == 1 && rank > 1 ? y.flatten() : y.squeeze(0);
}

static Array importDeconvolution(Layer &l, int64_t rank) {
  Window window = getConvolutionWindow(l, rank);
  int64_t groups = getGroups(l);
  auto [filter, bias] = getWeights(l, window, 28);
  // The file has the outputs first, and a blob the inputs.
  if (!l.getInt(28))
    filter = filter.splitAxis(0, groups).moveAxis(1, 2).mergeAxes(0, 2);
  Ints sizes =
      getSpatial(l, rank, rank == 3 ? Numbers{25, 26, 27} : Numbers{20, 21}, 0);
  if (window.padding != Window::Explicit && !llvm::is_contained(sizes, 0))
    window.output = toExprs(sizes);
  else
    window.padding = Window::Explicit;
  Array y = convTranspose(getImage(l, rank), filter, groups, window,
                          getSpatial(l, rank, {18, 19, 20}, 0));
  return activate(l, addChannelBias(y, bias)).squeeze(0);
}

static Array importDeformableConvolution(Layer &l) {
  Window window = getConvolutionWindow(l, 2);
  Array filter = readFilter(l, window), bias = readBias(l);
  Array mask = l.inputs.size() > 2 ? l[2].unsqueeze(0) : Array();
  Array y =
      deformConv(getImage(l, 2), filter, l[1].unsqueeze(0), mask, 1, 1, window);
  return activate(l, addChannelBias(y, bias)).squeeze(0);
}

static Array importUnfold(Layer &l) {
  Window window = getConvolutionWindow(l, 2);
  Array x = applyPads(getImage(l, 2), window, l.getFloat(18)).squeeze(0);
  Exprs at = Expr::vars(Var::Point, 5);
  return gather(x,
                {at[0], window.getSource(0, at[3], at[1]),
                 window.getSource(1, at[4], at[2])},
                {x.dim(0), window.size[0], window.size[1], window.output[0],
                 window.output[1]})
      .mergeAxes(3, 2)
      .mergeAxes(0, 3);
}

static Array importFold(Layer &l) {
  return foldColumns(l[0].unsqueeze(0),
                     {l.getCount(21, l.getInt(20)), l.getCount(20)},
                     getConvolutionWindow(l, 2))
      .squeeze(0);
}

static Array importGridSample(Layer &l) {
  bool alignCorners = l.getInt(2);
  Sampling sampling;
  if (l.has(0))
    sampling.interpolation = l.choose(
        0,
        {Interpolation::Linear, Interpolation::Nearest, Interpolation::Cubic},
        1);
  if (l.has(1))
    sampling.outside =
        l.choose(1,
                 {Sampling::Zero, Sampling::Edge,
                  alignCorners ? Sampling::Reflect : Sampling::Symmetric},
                 1);
  Array grid = l.getInt(3) ? l[1].moveAxis(0, -1) : l[1];
  return gridSample(l[0].unsqueeze(0), grid.unsqueeze(0), alignCorners,
                    sampling)
      .squeeze(0);
}

/// Output `i` of `count` covers the inputs that its share of the axis touches.
static Array poolAdaptively(const Array &x, int64_t axis, int64_t count,
                            bool isMax) {
  if (count == kUnset)
    return x;
  check(count > 0, "cannot pool to {0} elements", count);
  Builder &b = x.builder();
  Expr extent = x.dim(axis);
  auto reduce = [&](const Array &windows) {
    return windows.reduce(isMax ? Combiner::Max : Combiner::Add, axis + 1)
        .squeeze(axis + 1);
  };
  if (std::optional<Expr> size = extent.divideExactly(count))
    return reduce(x.splitAxis(axis, count)) /
           b.number(isMax ? 1 : *size, x.element());

  b.require(extent - 1, "cannot pool the empty axis of {0}", x);
  Expr output = Var::point(0), start = (output * extent).floorDiv(count);
  Expr size = ((output + 1) * extent).ceilDiv(count) - start;
  Exprs taps = {count, extent.ceilDiv(count) + 1};
  Expr left = size - 1 - Var::point(1);
  Array windows =
      take(x, b.iota(taps, start + size - 1 - Expr::max(left, 0)), axis);
  if (isMax)
    return reduce(windows);
  Array inside = (b.iota(taps, left) >= 0).placeAt(axis, windows.rank());
  return reduce(where(inside, windows, 0)) /
         b.iota({count}, size, x.element()).placeAt(axis, x.rank());
}

static Array importPooling(Layer &l, int64_t rank) {
  bool isMax = l.choose<bool>(0, {true, false});
  if (l.getInt(4)) {
    Array x = l[0].withRank(std::max(rank + 1, l[0].rank()));
    Ints axes = x.axesFrom(1);
    return (isMax ? x.reduce(Combiner::Max, axes) : x.mean(axes)).flatten();
  }
  Array x = l[0].expectRank(rank + 1, "input").unsqueeze(0);
  if (l.getInt(7)) {
    for (auto [axis, count] :
         llvm::enumerate(getSpatial(l, rank, {8, 18, 28}, 0)))
      x = poolAdaptively(x, static_cast<int64_t>(axis) + 2, count, isMax);
    return x.squeeze(0);
  }

  Window window;
  window.size = toExprs(getSpatial(l, rank, {1, 11, 21}, 0));
  window.strides = getSpatial(l, rank, {2, 12, 22}, 1);
  window.padding = l.choose(5, {Window::Explicit, Window::Explicit,
                                Window::SameUpper, Window::SameLower});
  setPads(window, l, rank, {3, 13, 23}, {14, 15, 16});
  bool mayBeEmpty = false;
  for (auto [axis, size, stride, low, high] :
       llvm::enumerate(window.size, window.strides, window.low, window.high)) {
    check(stride > 0, "has the stride {0}", stride);
    mayBeEmpty |= !l.b.holds(size - l.b.max(low + 1, high + stride));
    // "Full" padding adds what the last window needs, even all of it.
    if (l.getInt(5) == 0)
      high += (size - x.dim(static_cast<int64_t>(axis) + 2) - low - high)
                  .mod(stride);
  }
  // The average counts "same" padding whatever parameter 6 says.
  if (!isMax)
    return averagePool(x, window,
                       l.getInt(6) || window.padding != Window::Explicit)
        .squeeze(0);
  Array y = pool(x, Combiner::Max, window).squeeze(0);
  return mayBeEmpty ? maximum(y, -FLT_MAX) : y;
}

/// `extent * scale` in `f32`, rounded down.
static Expr scaleExtent(const Expr &extent, double scale) {
  check(scale > 0 && scale < 0x1p20, "cannot scale by {0}", scale);
  if (std::optional<int64_t> known = extent.getConstant())
    return static_cast<int64_t>(static_cast<float>(*known * scale));
  constexpr int64_t kUnit = 256;
  if (scale * kUnit != std::floor(scale * kUnit))
    refuse("needs a fixed shape to scale by {0}", scale);
  return (extent * static_cast<int64_t>(scale * kUnit)).floorDiv(kUnit);
}

static Array importInterp(Layer &l) {
  Array x = l[0].rank() == 1 ? l[0].placeAt(0, 3) : l[0];
  check(x.rank() <= 3, "cannot take the input {0}", x);
  Exprs sizes = l.evaluate(9);
  if (sizes.empty() && l.getInt(5))
    sizes = {l[1].dim(-1), l[1].rank() > 1 ? l[1].dim(-2) : 1};
  if (sizes.empty() && l.getInt(4) && (l.getInt(3) || x.rank() == 2))
    sizes = {l.getCount(4), l.getInt(3)};
  check(sizes.empty() || std::ssize(sizes) >= x.rank() - 1, "lacks a height");

  Resize options;
  options.interpolation = l.choose(
      0, {Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic},
      1);
  bool isNearest = options.interpolation == Interpolation::Nearest;
  options.mapping = isNearest     ? Resize::Asymmetric
                    : l.getInt(6) ? Resize::AlignCorners
                                  : Resize::HalfPixel;
  for (int64_t axis : x.axesFrom(1)) {
    size_t fromEnd = x.rank() - 1 - axis;
    double scale = l.getFloat(2 - fromEnd, 1);
    Expr extent = x.dim(axis);
    Expr size = sizes.empty() ? scaleExtent(extent, scale) : sizes[fromEnd];
    if (!isNearest || (sizes.empty() && scale == std::floor(scale))) {
      options.axes.push_back(
          {axis, size,
           sizes.empty() ? l.b.scalar(scale, x.element()) : Array()});
      continue;
    }
    // ncnn finds these positions in `f32`, and rounding decides some of them.
    Type real = x.element();
    Array step = sizes.empty()
                     ? Array(1 / scale)
                     : l.b.number(extent, real) / l.b.number(size, real);
    Array positions = (l.b.range(size, real) * step).to(l.b.getI64Type());
    x = take(x, minimum(positions, l.b.number(extent - 1)), axis);
  }
  return resize(x, options);
}

void addWindowLayers(LayerTable &table) {
  constexpr uint64_t kCommon = ids(0, 7) | ids(9, 18) | ids(21, 24);
  for (auto [rank, suffix] : {std::pair{1, "1D"}, {2, ""}, {3, "3D"}}) {
    for (std::string kind : {"", "DepthWise"}) {
      table.add("Convolution" + kind + suffix,
                kCommon | id(19) | (rank == 2 ? id(8) : 0),
                [=](Layer &l) { return importConvolution(l, rank); });
      table.add("Deconvolution" + kind + suffix, kCommon | ids(19, 28),
                [=](Layer &l) { return importDeconvolution(l, rank); });
    }
    table.add(std::string("Pooling") + suffix,
              ids(0, 8) | ids(11, 16) | id(18) | ids(21, 23) | id(28),
              [=](Layer &l) { return importPooling(l, rank); });
  }
  constexpr uint64_t kWindow = ids(1, 4) | ids(11, 16);
  table.add("DeformableConv2D", ids(0, 6) | ids(9, 16),
            importDeformableConvolution);
  table.add("Fold", kWindow | ids(20, 21), importFold);
  table.add("GridSample", ids(0, 3), importGridSample);
  table.add("Unfold", kWindow | id(18), importUnfold);
  table.add("Interp", ids(0, 6) | id(9), importInterp);
}

} // namespace nnc::importer::ncnn
