//===- Detection.cpp - ncnn's anchor boxes and detection outputs ----------===//
//
// A detection is a row of label, score, left, top, right and bottom. The output
// has one for each object that was found, best first.
//
//===----------------------------------------------------------------------===//

#include "../Layer.h"

#include "nnc/Import/Builder/Regions.h"

#include <bit>
#include <cmath>

namespace nnc::importer::ncnn {

static Array toFloat(Builder &b, const Expr &value) {
  return b.number(value, b.getF32Type());
}

/// `[x, y]` along a last axis.
static Array makePair(const Array &x, const Array &y) {
  Exprs shape = x.builder().broadcast(x.shape(), y.shape());
  return stack({x.broadcastTo(shape), y.broadcastTo(shape)}, std::ssize(shape));
}

/// `[h, w, 2]`: the column and row of each cell of `features`.
static Array getCells(const Array &features) {
  Builder &b = features.builder();
  return makePair(b.range(features.dim(-1), b.getF32Type()),
                  b.range(features.dim(-2), b.getF32Type()).unsqueeze(1));
}

static Array getSize(const Array &features) {
  Builder &b = features.builder();
  return makePair(toFloat(b, features.dim(-1)), toFloat(b, features.dim(-2)));
}

static Array toCorners(const Array &centre, const Array &size) {
  return concat({centre - size * 0.5, centre + size * 0.5}, -1);
}

static Array getPairs(Builder &b, ArrayRef<double> values) {
  return b.floats(values, b.getF32Type()).reshape({std::ssize(values) / 2, 2});
}

static Array getVariances(const Layer &l, unsigned first) {
  return l.b.floats({l.getFloat(first, 0.1), l.getFloat(first + 1, 0.1),
                     l.getFloat(first + 2, 0.2), l.getFloat(first + 3, 0.2)},
                    l.b.getF32Type());
}

/// The width and height of each box of one cell.
static Array getPriorSizes(const Layer &l, bool isMxnet) {
  ArrayRef<double> least = l.getFloats(0), most = l.getFloats(1);
  ArrayRef<double> ratios = l.getFloats(2);
  check(!least.empty() && (most.empty() || most.size() == least.size()) &&
            least.size() * ratios.size() < 4096,
        "its sizes and ratios do not fit each other");
  SmallVector<double> sizes;
  auto add = [&](double side, double ratio) {
    sizes.append({side * std::sqrt(ratio), side / std::sqrt(ratio)});
  };
  for (auto [index, side] : llvm::enumerate(least)) {
    add(side, 1);
    if (!most.empty())
      add(std::sqrt(side * most[index]), 1);
    for (double ratio : isMxnet ? ArrayRef<double>() : ratios) {
      add(side, ratio);
      if (l.getInt(7, 1))
        add(side, 1 / ratio);
    }
  }
  for (size_t index = 1; isMxnet && index < ratios.size(); ++index)
    add(least.front(), ratios[index]);
  return getPairs(l.b, sizes);
}

static Array importPriorBox(Layer &l) {
  Builder &b = l.b;
  Array features = l[0].expectRank(3, "input"), grid = getSize(features);
  bool isMxnet = l.inputs.size() == 1 && l.getInt(9) == kUnset &&
                 l.getInt(10) == kUnset && l.getFloats(1).empty();
  // MXNet's sizes are fractions of the image's height.
  Array sizes = getPriorSizes(l, isMxnet), image = getPairs(b, {1, 1});
  if (isMxnet) {
    sizes = sizes * (grid.at(0, 1) / grid);
  } else {
    auto getExtent = [&](unsigned id, int64_t axis) {
      return toFloat(b,
                     l.getInt(id) == kUnset ? l[1].dim(axis) : l.getCount(id));
    };
    image = makePair(getExtent(9, -1), getExtent(10, -2));
  }
  Array stated = getPairs(b, {l.getFloat(11, kUnset), l.getFloat(12, kUnset)});
  Array step = where(equal(stated, kUnset),
                     l.getInt(14) ? ceil(image / grid) : image / grid, stated);
  Array centres = getCells(features).unsqueeze(2) * step +
                  (l.getInt(15) ? step - 1 : step) * l.getFloat(13);
  Array boxes = toCorners(centres / image, sizes / image);
  boxes = l.getInt(8) ? clamp(boxes, 0, 1) : boxes;
  if (isMxnet)
    return boxes.flatten();
  return stack({boxes.flatten(),
                getVariances(l, 3).broadcastTo(boxes.shape()).flatten()},
               0);
}

/// The best `count` of `[..., N, 6]` detections.
static Array takeBest(const Array &detections, const Expr &count) {
  Array order = topK(detections.slice(-1, 1, 1), -2, count, /*largest=*/true);
  return takeAlongAxis(detections, order.broadcastTo(order.shapeWith(-1, 6)),
                       -2);
}

/// Those `candidates` among `[G, N, 6]` sorted detections that no better one of
/// their group overlaps by more than `threshold`.
static Array suppress(const Array &detections, const Array &candidates,
                      double threshold) {
  return take(detections.mergeAxes(0, 2),
              suppressOverlaps(detections.slice(2, 2, 4), candidates, threshold,
                               candidates.dim(1)),
              0);
}

static Array importDetectionOutput(Layer &l) {
  Builder &b = l.b;
  bool isMxnet = l.getInt(0) == kUnset;
  Array priors = isMxnet ? l[2] : l[2].at(0, 0);
  Expr count = priors.size().floorDiv(4);
  Expr classes = isMxnet ? l[1].dim(0) : l.getCount(0);
  b.require(classes - 2, "needs a class beside the background");
  Array variances = isMxnet ? getVariances(l, 5)
                            : l[2].expectShape({2, 4 * count}, "priors")
                                  .at(0, 1)
                                  .reshape({count, 4});
  Arrays corners = priors.reshape({count, 4}).chunks(1, 2);
  Arrays deltas = (l[0].reshape({count, 4}) * variances).chunks(1, 2);
  Array size = corners[1] - corners[0];
  Array boxes = toCorners(deltas[0] * size + (corners[0] + corners[1]) * 0.5,
                          exp(deltas[1]) * size);

  // Class 0 is the background.
  Array scores = (isMxnet ? l[1].reshape({classes, count})
                          : l[1].reshape({count, classes}).transposed())
                     .slice(0, 1, classes - 1);
  // Few boxes pass the threshold, and only so many need sorting.
  Array passes = scores > l.getFloat(4, 0.5);
  Expr most = b.readOne(
      passes.to(b.getI32Type()).sum(1).reduce(Combiner::Max, 0), "candidates");
  Array order =
      topK(scores, 1, b.clamp(most, 0, b.min(count, l.getCount(2, 300))), true);
  scores = takeAlongAxis(scores, order, 1);
  Array labels =
      b.iota(scores.shape(), Expr(Var::point(0)) + 1, b.getF32Type());
  Array found =
      suppress(concat({makePair(labels, scores), take(boxes, order, 0)}, 2),
               scores > l.getFloat(4, 0.5), l.getFloat(1, 0.05));
  return takeBest(found, b.min(found.dim(0), l.getCount(3, 100)));
}

/// The `[boxes, 2]` anchors of input `index` of a YOLOv3 head, as fractions.
static Array getMaskedAnchors(const Layer &l, size_t index, int64_t boxes) {
  ArrayRef<double> sizes = l.getFloats(4), mask = l.getFloats(5);
  check(mask.size() >= (index + 1) * boxes && index < l.getFloats(6).size(),
        "lacks a mask or a scale for input {0}", index);
  SmallVector<double> chosen;
  for (double entry : mask.slice(index * boxes, boxes)) {
    // ncnn's own tools print these floats' bits as integers.
    if (entry >= 0x1p23 && entry < 0x1p31)
      entry = std::bit_cast<float>(static_cast<uint32_t>(entry));
    check(entry >= 0 && 2 * entry + 2 <= static_cast<double>(sizes.size()),
          "has no anchor {0}", entry);
    llvm::append_range(chosen, sizes.slice(2 * static_cast<size_t>(entry), 2));
  }
  return getPairs(l.b, chosen) /
         floor(getSize(l[index]) * l.getFloats(6)[index]);
}

/// A detection for each anchor and cell of input `index`.
static Array decodeYolo(const Layer &l, size_t index, bool isV3) {
  int64_t classes = l.getCount(0, 20), boxes = l.getCount(1, 5);
  Array grid = getSize(l[index].expectRank(3, "input"));
  Array x = l[index].reshapeAxes(0, 1, {boxes, classes + 5}).moveAxis(1, 3);
  Arrays parts = x.split(3, {2, 2, 1, classes});
  Array best = parts[3].reduce(Combiner::Max, 3), anchors, score;
  if (isV3) {
    anchors = getMaskedAnchors(l, index, boxes);
    // This is ncnn's formula, though not the product of two sigmoids.
    score = 1 / (1 + exp(-parts[2]) * (1 + exp(-best)));
  } else {
    anchors = getPairs(l.b, l.getFloats(4).take_front(2 * boxes))
                  .expectShape({boxes, 2}, "anchors") /
              grid;
    score = sigmoid(parts[2]) / exp(parts[3] - best).sum(3);
  }
  Array label = argReduce(parts[3], Combiner::Max, 3, /*last=*/false) + 1;
  Array corners = toCorners((getCells(l[index]) + sigmoid(parts[0])) / grid,
                            exp(parts[1]) * anchors.reshape({boxes, 1, 1, 2}));
  return concat({label.to(x.element()), score, corners}, 3).mergeAxes(0, 3);
}

static Array importYolo(Layer &l, bool isV3) {
  Arrays heads = {decodeYolo(l, 0, isV3)};
  while (heads.size() < l.inputs.size())
    heads.push_back(decodeYolo(l, heads.size(), isV3));
  Array all = concat(heads, 0);
  Array likely = take(all, findTrue(all.at(1, 1) >= l.getFloat(2, 0.01)), 0);
  Expr count = likely.dim(0);
  return suppress(takeBest(likely, count).unsqueeze(0),
                  l.b.full({1, count}, 1, l.b.getI1Type()),
                  l.getFloat(3, 0.45));
}

/// `[9, 2]`: Faster R-CNN's three shapes of anchor, each in three sizes.
static Array getProposalSizes(Builder &b, double side) {
  SmallVector<double> sizes;
  for (double ratio : {0.5, 1., 2.}) {
    double width = std::round(side / std::sqrt(ratio));
    for (double scale : {8, 16, 32})
      sizes.append({width * scale, std::round(width * ratio) * scale});
  }
  return getPairs(b, sizes);
}

/// Returns `[N, 1, 4]` boxes, and their `[N, 1, 1]` scores.
static Arrays importProposal(Layer &l) {
  Builder &b = l.b;
  double side = l.getFloat(1, 16);
  Array sizes = getProposalSizes(b, side).reshapeAxes(1, 0, {1, 1});
  Expr anchors = sizes.dim(0);
  // The first half scores the background.
  Array scores =
      l[0].expectRank(3, "scores").reshapeAxes(0, 1, {2, anchors}).at(0, 1);
  Arrays deltas = l[1].expectShape(scores.shapeWith(0, 4 * anchors), "deltas")
                      .splitAxis(0, anchors)
                      .moveAxis(1, 3)
                      .chunks(3, 2);
  // The image's height, width and scale.
  Array image = l[2].flatten();
  b.require(image.size() - 3, "cannot read the image's size from {0}", l[2]);
  Array last = makePair(image.at(0, 1), image.at(0, 0)) - 1;
  Array centres = getCells(scores) * l.getFloat(0, 16) + side / 2;
  Array boxes = toCorners(centres + sizes * deltas[0], sizes * exp(deltas[1]));
  boxes = maximum(minimum(boxes, concat({last, last}, 0)), 0).mergeAxes(0, 3);

  Arrays corners = boxes.chunks(1, 2);
  Array shortest = (corners[1] - corners[0] + 1).reduce(Combiner::Min, 1);
  Array large = findTrue(shortest >= image.at(0, 2) * l.getFloat(5, 16));
  int64_t most = l.getInt(2, 6000);
  Expr count = most > 0 ? b.min(large.dim(0), most) : large.dim(0);
  Array order = take(
      large, topK(take(scores.flatten(), large, 0), 0, count, /*largest=*/true),
      0);
  Array kept = take(order,
                    suppressOverlaps(take(boxes, order, 0).unsqueeze(0),
                                     b.full({1, count}, 1, b.getI1Type()),
                                     l.getFloat(4, 0.7),
                                     b.min(count, l.getCount(3, 300))),
                    0);
  return {take(boxes, kept, 0).unsqueeze(1),
          take(scores.flatten(), kept, 0).placeAt(0, 3)};
}

void addDetectionLayers(LayerTable &table) {
  table.add("DetectionOutput", ids(0, 8), importDetectionOutput);
  table.add("PriorBox", ids(0, 15), importPriorBox);
  table.add("Proposal", ids(0, 5), importProposal);
  table.add("YoloDetectionOutput", ids(0, 4),
            [](Layer &l) { return importYolo(l, /*isV3=*/false); });
  table.add("Yolov3DetectionOutput", ids(0, 6),
            [](Layer &l) { return importYolo(l, /*isV3=*/true); });
}

} // namespace nnc::importer::ncnn
