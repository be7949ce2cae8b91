//===- Sampling.cpp - Warps, regions and boxes ----------------------------===//

#include "nnc/Import/Builder/Sampling.h"
#include "nnc/Import/Builder/Regions.h"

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
  Array rois = n[1].expectShape({n[1].dim(0), 4}, "rois").widened();
  return alignRegions(
      n[0].expectRank(4, "X"), n[2].expectShape(rois.dim(0), "batch_indices"),
      rois * n.getFloat("spatial_scale"),
      {.height = n.getInt("output_height"),
       .width = n.getInt("output_width"),
       .samples = n.getInt("sampling_ratio"),
       .halfPixel =
           n.choose<bool>("coordinate_transformation_mode",
                          {{"output_half_pixel", false}, {"half_pixel", true}}),
       .takesMaximum =
           n.choose<bool>("mode", {{"avg", false}, {"max", true}})});
}

static Array importMaxRoiPool(Node &n) {
  Array rois = n[1].expectShape({n[1].dim(0), 5}, "rois").widened();
  Array x =
      take(n[0].expectRank(4, "X"), rois.at(1, 0).to(n.b.getI32Type()), 0);
  Ints pooled = n.getInts("pooled_shape");
  check(pooled.size() == 2, "'pooled_shape' must have two elements");
  return maxPoolRegions(x, rois.slice(1, 1, 4) * n.getFloat("spatial_scale"),
                        pooled[0], pooled[1]);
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
  Expr limit = n.optional(2) ? b.settle(b.clamp(n.readOne(2), 0, count)) : 0;
  Array kept = suppressOverlaps(sorted, candidates.mergeAxes(0, 2),
                                n.optional(3) ? n[3].item() : 0, limit);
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
