//===- Region.cpp - ncnn's layers that pool a region of interest ----------===//

#include "../Layer.h"

#include "nnc/Import/Builder/Regions.h"

namespace nnc::importer::ncnn {

static Array getFeatures(const Layer &l) { return l[0].expectRank(3, "input"); }

/// `[1, 4]`. Of several boxes, ncnn pools the first.
static Array getBox(const Layer &l) {
  l.b.require(l[1].size() - 4, "needs a box, but has {0}", l[1]);
  return l[1].flatten().slice(0, 0, 4).unsqueeze(0);
}

static Array importROIAlign(Layer &l) {
  return alignRegions(getFeatures(l).unsqueeze(0), l.b.ints({0}),
                      getBox(l) * l.getFloat(2, 1),
                      {.height = l.getCount(1),
                       .width = l.getCount(0),
                       .samples = l.getInt(3),
                       .halfPixel = l.getInt(4) != 0,
                       .clipsBins = l.choose(5, {true, false})})
      .squeeze(0);
}

static Array importROIPooling(Layer &l) {
  return maxPoolRegions(getFeatures(l).unsqueeze(0),
                        getBox(l) * l.getFloat(2, 1), l.getCount(1),
                        l.getCount(0))
      .squeeze(0);
}

/// Each bin averages channels of its own.
static Array importPSROIPooling(Layer &l) {
  // All are [output, row of bins, column of bins, row, column].
  Array x = getFeatures(l).reshapeAxes(
      0, 1, {l.getCount(3), l.getCount(1, 7), l.getCount(0, 7)});
  Array box = getBox(l).squeeze(0), isInside = l.b.scalar(1, l.b.getI1Type());
  double scale = l.getFloat(2, 0.0625);
  for (int64_t axis : {1, 2}) {
    Array start = roundCorners(box.at(0, 2 - axis)) * scale;
    Array end = roundCorners(box.at(0, 4 - axis) + 1) * scale;
    Array bin =
        maximum(end - start, 0.1) / l.b.number(x.dim(axis), x.element());
    Array cell = l.b.range(x.dim(axis), x.element()).placeAt(axis, 5);
    Array position =
        l.b.range(x.dim(axis + 2), x.element()).placeAt(axis + 2, 5);
    isInside = isInside & (position >= floor(start + cell * bin)) &
               (position < ceil(start + (cell + 1) * bin));
  }
  Array area = isInside.to(x.element()).sum({3, 4});
  return (where(isInside, x, 0).sum({3, 4}) / maximum(area, 1)).squeeze({3, 4});
}

void addRegionLayers(LayerTable &table) {
  table.add("PSROIPooling", ids(0, 3), importPSROIPooling);
  table.add("ROIAlign", ids(0, 5), importROIAlign);
  table.add("ROIPooling", ids(0, 2), importROIPooling);
}

} // namespace nnc::importer::ncnn
