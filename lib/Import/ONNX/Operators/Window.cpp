//===- Window.cpp - Convolutions and pools --------------------------------===//

#include "Window.h"

namespace nnc::importer {

Window getWindow(const Node &n) {
  Window window;
  window.size = Exprs(ArrayRef(n.getInts("kernel_shape")));
  window.strides = n.getInts("strides");
  window.dilations = n.getInts("dilations");
  window.roundUp = n.getFlag("ceil_mode");
  window.padding = n.choose<Window::Padding>(
      "auto_pad", {{"NOTSET", Window::Explicit},
                   {"", Window::Explicit},
                   {"VALID", Window::Explicit},
                   {"SAME_UPPER", Window::SameUpper},
                   {"SAME_LOWER", Window::SameLower}});
  if (n.getString("auto_pad", "") == "VALID")
    return window;
  Ints pads = n.getInts("pads");
  check(llvm::all_of(pads, [](int64_t pad) { return pad >= 0; }),
        "has a negative pad");
  window.low = Exprs(ArrayRef(pads).take_front(pads.size() / 2));
  window.high = Exprs(ArrayRef(pads).drop_front(pads.size() / 2));
  return window;
}

static Window getPoolWindow(const Node &n) {
  check(!n.getInts("kernel_shape").empty(), "has no 'kernel_shape'");
  return getWindow(n);
}

static Array importConvTranspose(Node &n) {
  Window window = getWindow(n);
  Ints output = n.getInts("output_shape");
  // Some files give the batch and the channels too.
  window.output = Exprs(ArrayRef(output).drop_front(
      output.size() > 2 && output.size() == n[0].rank() ? 2 : 0));
  return addChannelBias(convTranspose(n[0], n[1], n.getInt("group"), window,
                                      n.getInts("output_padding")),
                        n.optional(2));
}

/// Where in the flattened input each of the `maxima` first occurs.
static Array findMaxima(Node &n, const Array &maxima) {
  Builder &b = n.b;
  Array x = n[0];
  ArrayRef<Expr> spatial = x.shape().drop_front(2);
  Window window = getWindow(n).place(b, spatial);

  // These are [N, C, output..., tap...].
  Exprs shape(maxima.shape()), position;
  llvm::append_range(shape, window.size);
  Indices indices = Index::identity(2);
  Expr outside;
  for (auto [axis, extent] : llvm::enumerate(spatial)) {
    Expr source = window.getSource(axis, Var::point(2 + axis),
                                   Var::point(x.rank() + axis));
    position.push_back(Expr::min(Expr::max(source, 0), extent - 1));
    indices.push_back(position.back());
    outside += Expr::max(-source, 0) + Expr::max(source - extent + 1, 0);
  }
  Array taps = gather(x, indices, shape);
  Array hits =
      equal(b.iota(shape, outside), 0) &
      (equal(taps, maxima.placeAt(0, shape.size())) | notEqual(taps, taps));
  Ints tapAxes = taps.axesFrom(x.rank());
  Array first = where(hits, b.iota(shape, linearize(position, spatial)),
                      b.number(product(spatial)))
                    .reduce(Combiner::Min, tapAxes)
                    .squeeze(tapAxes);

  if (n.getFlag("storage_order")) {
    Arrays place = unravel(first, spatial);
    Array transposed = 0;
    for (auto [index, extent] :
         llvm::zip(llvm::reverse(place), llvm::reverse(spatial)))
      transposed = transposed * b.number(extent) + index;
    first = transposed;
  }
  Expr plane = x.dim(1) * Var::point(0) + Var::point(1);
  return first + b.iota(maxima.shape(), plane * product(spatial));
}

static void importMaxPool(Node &n) {
  Array maxima = pool(n[0], Combiner::Max, getPoolWindow(n));
  n.set(0, maxima);
  if (n.wants(1))
    n.set(1, findMaxima(n, maxima));
}

static Array importMaxUnpool(Node &n) {
  Array x = n[0].expectMinRank(3, "X");
  Exprs shape(x.shape().take_front(2));
  llvm::append_range(shape,
                     getPoolWindow(n)
                         .placeTransposed(n.b, x.shape().drop_front(2), {})
                         .output);
  if (n.optional(2))
    shape = n.readShape(2);
  return scatter(n.b.full(product(shape), 0, x.element()),
                 Index(n[1].expectShape(x.shape(), "I")), x)
      .reshape(shape);
}

/// Adds the patches into a padded image, and crops that.
static Array importCol2Im(Node &n) {
  Exprs image = n.readShape(1);
  Window window = getWindow(n);
  window.size = n.readShape(2);
  return foldColumns(n[0], image, window);
}

/// The `p`-norm over what `sum` adds up.
static Array importNormPool(Node &n, function_ref<Array(const Array &)> sum) {
  double p = n.opset < 2 ? n.getFloat("p") : n.getInt("p");
  check(p > 0, "'p' must be positive");
  return pow(sum(pow(abs(n[0].widened()), p)), 1 / p).to(n[0].element());
}

void addWindowOperators(OperatorTable &table) {
  table.add("AveragePool", [](Node &n) {
    return averagePool(n[0], getPoolWindow(n), n.getFlag("count_include_pad"));
  });
  table.add("Col2Im", importCol2Im);
  table.add("Conv", [](Node &n) {
    return addChannelBias(conv(n[0], n[1], n.getInt("group"), getWindow(n)),
                          n.optional(2));
  });
  table.add("ConvTranspose", importConvTranspose);
  table.add("GlobalAveragePool",
            [](Node &n) { return n[0].mean(n[0].axesFrom(2)); });
  table.add("GlobalLpPool", [](Node &n) {
    return importNormPool(n,
                          [](const Array &x) { return x.sum(x.axesFrom(2)); });
  });
  table.add("GlobalMaxPool", [](Node &n) {
    return n[0].reduce(Combiner::Max, n[0].axesFrom(2));
  });
  table.add("LpPool", [](Node &n) {
    return importNormPool(n, [&](const Array &x) {
      return pool(x, Combiner::Add, getPoolWindow(n));
    });
  });
  table.add("MaxPool", importMaxPool);
  table.add("MaxUnpool", importMaxUnpool);
}

} // namespace nnc::importer
