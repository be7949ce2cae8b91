//===- Signal.cpp - ncnn's spectrograms -----------------------------------===//

#include "../Layer.h"

#include <cmath>
#include <numbers>

namespace nnc::importer::ncnn {

static int64_t getHop(const Layer &l) {
  return l.getCount(2, l.getCount(0) / 4);
}

/// The window, in the middle of a frame.
static Array getWindow(const Layer &l) {
  int64_t length = l.getCount(0), size = l.getCount(3, length);
  check(size <= length, "its window is longer than a frame");
  double level = l.choose(4, {1., 0.5, 0.54});
  Array angle =
      l.b.range(size, l.b.getF32Type()) * (2 * std::numbers::pi / size);
  int64_t before = (length - size) / 2;
  return (level - cos(angle) * (1 - level))
      .padAxis(0, before, length - size - before);
}

/// What the forward transform is divided by.
static Array getNorm(const Layer &l, const Array &window) {
  return l.choose<Array>(
      7, {1, std::sqrt(l.getCount(0)), sqrt((window * window).sum(0))});
}

/// From `[samples]` to `[bins, frames]`, with a last axis of 2 if complex.
static Array importSpectrogram(Layer &l) {
  Array x = l[0].expectRank(1, "input"), window = getWindow(l);
  int64_t length = l.getCount(0), hop = getHop(l);
  if (l.getInt(5, 1)) {
    Expr half = length / 2;
    x = l.getInt(6, 2) == 0
            ? x.padAxis(0, half, half)
            : padBorder(x, half, half,
                        l.getInt(6, 2) == 1 ? Border::Edge : Border::Reflect);
  }
  l.b.require(x.size() - length, "the signal {0} is shorter than a frame", x);
  Array frames = gather(x, Index(Var::point(0) * Expr(hop) + Var::point(1)),
                        {(x.size() - length).floorDiv(hop) + 1, length});
  Array bins =
      fourierTransform((frames * (window / getNorm(l, window))).unsqueeze(2),
                       l.getInt(8, 1) ? length / 2 + 1 : length, -1)
          .moveAxis(0, 1);
  Array power = (bins * bins).sum(2).squeeze(2);
  return l.choose<Array>(1, {bins, sqrt(power), power});
}

static Array importInverseSpectrogram(Layer &l) {
  Array bins = l[0].expectRank(3, "input").moveAxis(0, 1),
        window = getWindow(l);
  int64_t length = l.getCount(0), hop = getHop(l);
  if (bins.dim(1) == length / 2 + 1 && length > 2) {
    Array mirrored = bins.slice(1, 1, (length - 1) / 2).flip(1);
    bins = concat({bins, mirrored * l.b.floats({1, -1}, bins.element())}, 1);
  }
  Expr frames = bins.dim(0), total = (frames - 1) * hop + length;
  bins = bins.expectShape({frames, length, 2}, "spectrum");
  Array samples = fourierTransform(bins, length, 1) *
                  (window * getNorm(l, window) / length).unsqueeze(1);

  Window overlap;
  overlap.size = {length};
  overlap.strides = {hop};
  auto addUp = [&](const Array &parts) {
    return foldColumns(parts.transpose({2, 1, 0}), total, overlap)
        .squeeze(1)
        .transposed();
  };
  Array weight =
      addUp((window * window).unsqueeze(1).broadcastTo({frames, length, 1}));
  Array signal = addUp(samples) / where(equal(weight, 0), 1, weight);
  if (l.getInt(5, 1))
    signal = signal.slice(0, length / 2, total - length / 2 * 2);
  return l.choose<Array>(1, {signal, signal.at(1, 0), signal.at(1, 1)});
}

void addSignalLayers(LayerTable &table) {
  table.add("InverseSpectrogram", ids(0, 7), importInverseSpectrogram);
  table.add("Spectrogram", ids(0, 8), importSpectrogram);
}

} // namespace nnc::importer::ncnn
