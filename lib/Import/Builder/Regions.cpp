//===- Regions.cpp - Pooling and choosing boxes ---------------------------===//

#include "nnc/Import/Builder/Regions.h"

#include "nnc/Import/Builder/Sampling.h"

namespace nnc::importer {

static constexpr double kLowest = -std::numeric_limits<double>::infinity();

Array alignRegions(const Array &x, const Array &images, const Array &boxes,
                   const RegionSampling &sampling) {
  Builder &b = x.builder();
  Type real = boxes.element();
  Array corners = boxes - (sampling.halfPixel ? 0.5 : 0);
  int64_t ratio = sampling.samples;

  // All are [box, channel, row, column, sample row, sample column].
  Exprs shape{boxes.dim(0),   x.dim(1), sampling.height,
              sampling.width, ratio,    ratio};
  Arrays coordinates;
  Array count = 1, isSample = b.scalar(1, b.getI1Type()), isInside = isSample;
  for (int64_t axis : {0, 1}) {
    Array extent = b.number(x.dim(2 + axis), real);
    Array origin = corners.at(1, 1 - axis).placeAt(0, 6);
    Array length = corners.at(1, 3 - axis).placeAt(0, 6) - origin;
    Array bin = (sampling.halfPixel ? length : maximum(length, 1)) /
                b.number(shape[2 + axis], real);
    Array cell = b.range(shape[2 + axis], real).placeAt(2 + axis, 6);
    Array start = origin + cell * bin, covered = bin;
    if (sampling.clipsBins) {
      start = clamp(start, 0, extent);
      covered = clamp(origin + (cell + 1) * bin, 0, extent) - start;
    }
    Array samples =
        ratio > 0 ? b.number(ratio, real) : maximum(ceil(covered), 0);
    if (ratio <= 0)
      shape[4 + axis] = b.settle(b.max(
          b.readOne(
              samples.to(b.getI32Type()).flatten().reduce(Combiner::Max, 0),
              "samples"),
          1));
    Array step = b.range(shape[4 + axis], real).placeAt(4 + axis, 6);
    Array position = start + (step + 0.5) * bin / maximum(samples, 1);
    coordinates.push_back(position);
    isSample = isSample & (step < samples);
    isInside = isInside &
               (sampling.clipsBins ? covered > 0
                                   : (position >= -1) & (position <= extent));
    count = count * samples;
  }
  Array values =
      where(isInside,
            sample(x, {images.placeAt(0, 6), Expr(Var::point(1))}, coordinates,
                   shape, {Interpolation::Linear, Sampling::Edge}),
            0);
  Array result =
      sampling.takesMaximum
          ? where(isSample, values, kLowest).reduce(Combiner::Max, {4, 5})
          : where(isSample, values, 0).sum({4, 5}) / count;
  return where(count > 0, result, 0).squeeze({4, 5}).to(x.element());
}

Array roundCorners(const Array &boxes) {
  return where(boxes < 0, ceil(boxes - 0.5), floor(boxes + 0.5));
}

Array maxPoolRegions(Array x, const Array &boxes, int64_t height,
                     int64_t width) {
  Builder &b = x.builder();
  Array corners = roundCorners(boxes);
  for (auto [axis, count] : {std::pair{2, height}, {3, width}}) {
    Array start = corners.at(1, 3 - axis).placeAt(0, 5);
    Array bin = maximum(corners.at(1, 5 - axis).placeAt(0, 5) - start + 1, 1) /
                static_cast<double>(count);
    Array cell = b.range(count, boxes.element()).placeAt(axis, 5);
    Array offset =
        b.range(x.dim(axis), boxes.element()).placeAt(axis + 1, 5) - start;
    x = where((offset >= floor(cell * bin)) & (offset < ceil((cell + 1) * bin)),
              x.unsqueeze(axis), kLowest)
            .reduce(Combiner::Max, axis + 1)
            .squeeze(axis + 1);
  }
  return where(equal(x, kLowest), 0, x);
}

Array suppressOverlaps(const Array &boxes, const Array &candidates,
                       const Array &threshold, const Expr &limit) {
  Builder &b = boxes.builder();
  return findTrue(b.finish(SuppressOp::create(
      b, candidates.type(), boxes.value(), candidates.value(),
      b.scalar(threshold, boxes.element()).value(), limit)));
}

} // namespace nnc::importer
