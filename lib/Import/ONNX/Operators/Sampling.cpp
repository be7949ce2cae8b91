//===- Sampling.cpp - Warps, regions and boxes ----------------------------===//

#include "nnc/Import/Builder/Sampling.h"

#include "Window.h"

namespace nnc::importer {

static Array importGridSample(Node &n) {
  bool alignCorners = n.getFlag("align_corners");
  Sampling sampling;
  sampling.interpolation =
      n.choose<Interpolation>("mode", {{"linear", Interpolation::Linear},
                                       {"bilinear", Interpolation::Linear},
                                       {"nearest", Interpolation::Nearest},
                                       {"cubic", Interpolation::Cubic},
                                       {"bicubic", Interpolation::Cubic}});
  sampling.outside = n.choose<Sampling::Outside>(
      "padding_mode",
      {{"zeros", Sampling::Zero},
       {"border", Sampling::Edge},
       {"reflection", alignCorners ? Sampling::Reflect : Sampling::Symmetric}});
  return gridSample(n[0], n[1], alignCorners, sampling);
}

static Array importAffineGrid(Node &n) {
  Builder &b = n.b;
  Exprs size = n.readShape(1);
  check(size.size() > 2, "'size' has no spatial axes");
  int64_t rank = size.size() - 2;
  Array theta = n[0].expectShape({size[0], rank, rank + 1}, "theta").widened();
  auto column = [&](int64_t index) {
    return theta.at(2, index).reshapeAxes(1, 0, Exprs(rank, 1));
  };
  Array result = column(rank);
  for (auto [axis, extent] : llvm::enumerate(ArrayRef(size).drop_front(2))) {
    Array twice = b.iota(extent, 2 * Expr(Var::point(0)), theta.element());
    Array unit = n.getFlag("align_corners")
                     ? twice / b.number(b.max(extent - 1, 1), theta.element())
                     : (twice + 1) / b.number(extent, theta.element());
    result = result +
             (unit - 1).placeAt(1 + axis, rank + 2) * column(rank - 1 - axis);
  }
  return result.to(n[0].element());
}

static Array importRoiAlign(Node &n) {
  Builder &b = n.b;
  Array x = n[0].expectRank(4, "X");
  Array rois = n[1].expectShape({n[1].dim(0), 4}, "rois").widened();
  Type real = rois.element();
  bool isAligned =
      n.choose<bool>("coordinate_transformation_mode",
                     {{"output_half_pixel", false}, {"half_pixel", true}});
  rois = rois * n.getFloat("spatial_scale") - (isAligned ? 0.5 : 0);
  int64_t ratio = n.getInt("sampling_ratio");

  // All are [region, channel, row, column, sample row, sample column].
  Exprs shape{rois.dim(0),
              x.dim(1),
              n.getInt("output_height"),
              n.getInt("output_width"),
              ratio,
              ratio};
  Arrays coordinates;
  Array count = 1, isSample = b.scalar(1, b.getI1Type()), isInside = isSample;
  for (int64_t axis : {0, 1}) {
    Array start = rois.at(1, 1 - axis).placeAt(0, 6);
    Array length = rois.at(1, 3 - axis).placeAt(0, 6) - start;
    Array bin = (isAligned ? length : maximum(length, 1)) /
                b.number(shape[2 + axis], real);
    Array samples = ratio > 0 ? b.number(ratio, real) : maximum(ceil(bin), 0);
    if (ratio <= 0)
      shape[4 + axis] = b.settle(
          b.max(b.readOne(samples.to(b.getI32Type()).reduce(Combiner::Max, 0),
                          "samples"),
                1));
    Array step = b.range(shape[4 + axis], real).placeAt(4 + axis, 6);
    Array position = start +
                     b.range(shape[2 + axis], real).placeAt(2 + axis, 6) * bin +
                     (step + 0.5) * bin / maximum(samples, 1);
    coordinates.push_back(position);
    isSample = isSample & (step < samples);
    isInside = isInside & (position >= -1) &
               (position <= b.number(x.dim(2 + axis), real));
    count = count * samples;
  }
  Array images = n[2].expectShape(rois.dim(0), "batch_indices").placeAt(0, 6);
  Array values = where(isInside,
                       sample(x, {images, Expr(Var::point(1))}, coordinates,
                              shape, {Interpolation::Linear, Sampling::Edge}),
                       0);
  Array result =
      n.choose<bool>("mode", {{"avg", false}, {"max", true}})
          ? where(isSample, values, -std::numeric_limits<double>::infinity())
                .reduce(Combiner::Max, {4, 5})
          : where(isSample, values, 0).sum({4, 5}) / count;
  return where(count > 0, result, 0).squeeze({4, 5}).to(x.element());
}

static Array importMaxRoiPool(Node &n) {
  Builder &b = n.b;
  Array rois = n[1].expectShape({n[1].dim(0), 5}, "rois").widened();
  Array x = take(n[0].expectRank(4, "X"), rois.at(1, 0).to(b.getI32Type()), 0);
  Ints pooled = n.getInts("pooled_shape");
  check(pooled.size() == 2, "'pooled_shape' must have two elements");
  auto corner = [&](int64_t column) {
    Array exact =
        rois.at(1, column).placeAt(0, 5) * n.getFloat("spatial_scale");
    return where(exact < 0, ceil(exact - 0.5), floor(exact + 0.5));
  };
  constexpr double kEmpty = -std::numeric_limits<double>::infinity();
  for (int64_t axis : {2, 3}) {
    Array start = corner(4 - axis);
    Array bin = maximum(corner(6 - axis) - start + 1, 1) /
                static_cast<double>(pooled[axis - 2]);
    Array cell = b.range(pooled[axis - 2], rois.element()).placeAt(axis, 5);
    Array offset =
        b.range(x.dim(axis), rois.element()).placeAt(axis + 1, 5) - start;
    x = where((offset >= floor(cell * bin)) & (offset < ceil((cell + 1) * bin)),
              x.unsqueeze(axis), kEmpty)
            .reduce(Combiner::Max, axis + 1)
            .squeeze(axis + 1);
  }
  return where(equal(x, kEmpty), 0, x);
}

static Array importNonMaxSuppression(Node &n) {
  Builder &b = n.b;
  Array scores = n[1].expectRank(3, "scores");
  Expr batch = scores.dim(0), classes = scores.dim(1), count = scores.dim(2);
  Arrays halves = n[0].expectShape({batch, count, 4}, "boxes").chunks(2, 2);
  if (n.getFlag("center_point_box"))
    halves = {halves[0] - halves[1] / 2, halves[0] + halves[1] / 2};
  Array boxes =
      concat({minimum(halves[0], halves[1]), maximum(halves[0], halves[1])}, 2);

  Array order = topK(scores, 2, count, /*largest=*/true);
  Array sorted =
      gather(boxes,
             {Expr(Var::point(0)), order.unsqueeze(3), Expr(Var::point(3))},
             {batch, classes, count, 4})
          .mergeAxes(0, 2);
  Array candidates = n.optional(4)
                         ? takeAlongAxis(scores, order, 2) > n[4].item()
                         : b.full(scores.shape(), 1, b.getI1Type());
  candidates = candidates.mergeAxes(0, 2);
  Array threshold = b.scalar(n.optional(3) ? n[3].item() : 0, boxes.element());
  Expr limit = n.optional(2) ? b.settle(b.clamp(n.readOne(2), 0, count)) : 0;
  Array kept = findTrue(b.finish(
      SuppressOp::create(b, candidates.type(), sorted.value(),
                         candidates.value(), threshold.value(), limit)));
  Arrays position = unravel(kept, scores.shape());
  return stack({position[0], position[1], take(order.flatten(), kept, 0)}, 1);
}

void addSamplingOperators(OperatorTable &table) {
  table.add("AffineGrid", importAffineGrid);
  table.add("DeformConv", [](Node &n) {
    return addChannelBias(deformConv(n[0], n[1], n[2], n.optional(4),
                                     n.getInt("group"),
                                     n.getInt("offset_group"), getWindow(n)),
                          n.optional(3));
  });
  table.add("GridSample", importGridSample);
  table.add("MaxRoiPool", importMaxRoiPool);
  table.add("NonMaxSuppression", importNonMaxSuppression);
  table.add("RoiAlign", importRoiAlign);
}

} // namespace nnc::importer
