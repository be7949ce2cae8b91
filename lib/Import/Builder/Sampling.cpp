//===- Sampling.cpp - Reading between the elements ------------------------===//

#include "nnc/Import/Builder/Sampling.h"

namespace nnc::importer {

static constexpr int64_t kMaxTaps = 256;

namespace {
/// One neighbour along one axis. The weight and the mask may be null.
struct Tap {
  Array index, weight, isInside;
};
} // namespace

static Tap getTap(const Array &position, const Expr &extent,
                  Sampling::Outside outside) {
  Builder &b = position.builder();
  Array last = b.number(extent - 1, position.element());
  Tap tap;
  if (outside == Sampling::Zero)
    tap.isInside = (position >= 0) & (position <= last);
  Array folded = map({position, last}, [&](const Array &x, const Array &last) {
    if (outside != Sampling::Reflect && outside != Sampling::Symmetric)
      return x;
    double gap = outside == Sampling::Symmetric;
    Array period = maximum((last + gap) * 2, 1);
    Array phase = x - floor(x / period) * period;
    return minimum(phase, period - gap - phase);
  });
  tap.index =
      clamp(folded.to(b.getI32Type()), 0, b.number(extent - 1, b.getI32Type()));
  return tap;
}

static std::vector<Tap> getTaps(const Array &coordinate, const Expr &extent,
                                Sampling sampling) {
  if (sampling.interpolation == Interpolation::Nearest)
    return {getTap(roundEven(coordinate), extent, sampling.outside)};
  int radius = sampling.interpolation == Interpolation::Linear ? 1 : 2;
  std::vector<Tap> taps;
  for (int offset = 1 - radius; offset <= radius; ++offset) {
    Array position = floor(coordinate) + offset;
    taps.push_back(getTap(position, extent, sampling.outside));
    taps.back().weight =
        getTapWeight(position - coordinate, sampling.interpolation);
  }
  return taps;
}

Array sample(const Array &x, ArrayRef<Index> leading,
             ArrayRef<Array> coordinates, ArrayRef<Expr> shape,
             Sampling sampling) {
  std::vector<std::vector<Tap>> taps;
  int64_t count = 1;
  for (auto [coordinate, extent] :
       llvm::zip_equal(coordinates, x.shape().drop_front(leading.size()))) {
    taps.push_back(getTaps(coordinate, extent, sampling));
    if ((count *= taps.back().size()) > kMaxTaps)
      refuse("interpolation passes the limit of {0} neighbours", kMaxTaps);
  }
  Indices indices(leading);
  auto interpolate = [&](auto &self, size_t axis) -> Array {
    if (axis == taps.size())
      return gather(x, indices, shape).to(coordinates.front().element());
    Array total;
    for (const Tap &tap : taps[axis]) {
      indices.push_back(tap.index);
      Array term = self(self, axis + 1);
      indices.pop_back();
      if (tap.weight)
        term = term * tap.weight;
      if (tap.isInside)
        term = where(tap.isInside, term, 0);
      total = total ? total + term : term;
    }
    return total;
  };
  return interpolate(interpolate, 0);
}

Array gridSample(const Array &x, const Array &grid, bool alignCorners,
                 Sampling sampling) {
  Builder &b = x.builder();
  int64_t rank = x.expectMinRank(3, "input").rank() - 2;
  Exprs shape = grid.expectRank(x.rank(), "grid").shapeWith(0, x.dim(0));
  shape.back() = rank;
  Array points = grid.expectShape(shape, "grid").widened();
  if (x.element().isF64())
    points = points.to(x.element());
  Arrays coordinates;
  for (int64_t axis : llvm::seq(rank)) {
    Array unit = points.at(-1, rank - 1 - axis).unsqueeze(1) + 1;
    Array extent = b.number(x.dim(2 + axis), unit.element());
    coordinates.push_back(alignCorners ? unit / 2 * (extent - 1)
                                       : (unit * extent - 1) / 2);
  }
  shape.pop_back();
  shape.insert(shape.begin() + 1, x.dim(1));
  return sample(x, Index::identity(2), coordinates, shape, sampling)
      .to(x.element());
}

Array deformConv(const Array &x, const Array &filter, const Array &offsets,
                 const Array &mask, int64_t groups, int64_t offsetGroups,
                 Window window) {
  Builder &b = x.builder();
  int64_t rank = x.expectMinRank(3, "input").rank() - 2;
  window.size.assign(
      filter.expectRank(x.rank(), "weights").shape().drop_front(2));
  window = window.place(b, x.shape().drop_front(2));
  Array grouped = x.splitAxis(1, offsetGroups);
  Expr taps = product(window.size);

  // The patches are [N, offset group, channel, tap, output...].
  Exprs shape(grouped.shape().take_front(3));
  shape.push_back(taps);
  llvm::append_range(shape, window.output);
  auto perTap = [&](const Array &values, int64_t count, StringRef name) {
    Exprs expected{x.dim(0), taps * offsetGroups * count};
    llvm::append_range(expected, window.output);
    return values.expectShape(expected, name)
        .widened()
        .reshapeAxes(1, 1, {offsetGroups, 1, taps, count});
  };
  Array shifts = perTap(offsets, rank, "offsets");
  Exprs tap = delinearize(Var::point(0), window.size);
  Arrays coordinates;
  for (int64_t axis : llvm::seq(rank))
    coordinates.push_back(
        shifts.at(4, axis) +
        b.iota(ArrayRef(shape).drop_front(3),
               window.getSource(axis, Var::point(1 + axis), tap[axis]),
               shifts.element()));
  Array patches = sample(grouped, Index::identity(3), coordinates, shape, {});
  if (mask)
    patches = patches * perTap(mask, 1, "mask").squeeze(4);
  return matmul(filter.mergeAxes(1, rank + 1).splitAxis(0, groups),
                patches.to(x.element())
                    .mergeAxes(4, rank)
                    .mergeAxes(1, 3)
                    .splitAxis(1, groups))
      .reshapeAxes(3, 1, window.output)
      .mergeAxes(1, 2);
}

} // namespace nnc::importer
