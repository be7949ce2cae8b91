//===- Resize.cpp - Resize and Upsample -----------------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Resize getOptions(Node &n) {
  Resize options;
  options.interpolation =
      n.choose<Interpolation>("mode", {{"nearest", Interpolation::Nearest},
                                       {"linear", Interpolation::Linear},
                                       {"bilinear", Interpolation::Linear},
                                       {"cubic", Interpolation::Cubic}});
  // The first choices are what the opsets without these attributes do.
  options.mapping = n.choose<Resize::Mapping>(
      "coordinate_transformation_mode",
      {{"asymmetric", Resize::Asymmetric},
       {"half_pixel", Resize::HalfPixel},
       {"half_pixel_symmetric", Resize::HalfPixelSymmetric},
       {"pytorch_half_pixel", Resize::HalfPixelOrFirst},
       {"tf_half_pixel_for_nn", Resize::HalfPixelForward},
       {"align_corners", Resize::AlignCorners},
       {"tf_crop_and_resize", Resize::Crop}});
  options.rounding = n.choose<Resize::Rounding>(
      "nearest_mode", {{"floor", Resize::Floor},
                       {"ceil", Resize::Ceil},
                       {"round_prefer_floor", Resize::HalfDown},
                       {"round_prefer_ceil", Resize::HalfUp}});
  options.cubicCoefficient = n.getFloat("cubic_coeff_a", -0.75);
  options.antialias = n.getFlag("antialias");
  options.excludeOutside = n.getFlag("exclude_outside");
  options.fill = n.getFloat("extrapolation_value", 0);
  return options;
}

static Array getExtent(const Array &x, int64_t axis) {
  return x.builder().number(x.dim(axis), x.builder().getF32Type());
}

static Expr readSize(const Array &size) {
  Builder &b = size.builder();
  Expr value = b.readOne(floor(size).to(b.getI64Type()), "size");
  b.require({value, kMaxExtent - value}, "the size {0} is out of range", value);
  return b.settle(value);
}

static void applyScales(const Array &x, const Array &given, Resize &options) {
  Array scales = given.expectShape(Expr(options.axes.size()), "scales");
  x.builder().require(
      x.builder().readOne((scales > 0).reduce(Combiner::Min, 0), "valid") - 1,
      "the scales must be positive");
  for (auto [index, axis] : llvm::enumerate(options.axes)) {
    axis.scale = scales.at(0, index);
    Array length = getExtent(x, axis.axis);
    if (axis.start)
      length = length * (axis.end - axis.start);
    axis.size = readSize(length * axis.scale);
  }
}

static void applySizes(Node &n, Resize &options) {
  Exprs sizes = n.readShape(3);
  check(sizes.size() == options.axes.size(), "has {0} sizes for {1} axes",
        sizes.size(), options.axes.size());
  auto pick = n.choose<Array (*)(const Array &, const Array &)>(
      "keep_aspect_ratio_policy", {{"stretch", nullptr},
                                   {"not_larger", minimum},
                                   {"not_smaller", maximum}});
  Array common;
  for (auto [axis, size] : llvm::zip_equal(options.axes, sizes)) {
    axis.size = size;
    if (!pick)
      continue;
    Array ratio =
        n.b.number(size, n.b.getF32Type()) / getExtent(n[0], axis.axis);
    common = common ? pick(common, ratio) : ratio;
  }
  if (common)
    for (Resize::Axis &axis : options.axes) {
      axis.scale = common;
      axis.size = readSize(getExtent(n[0], axis.axis) * common + 0.5);
    }
}

static Array importResize(Node &n) {
  Array x = n[0];
  Resize options = getOptions(n);
  Ints axes = n.has("axes") ? n.getInts("axes") : x.axesFrom(0);
  check(x.axes(axes).size() == axes.size(), "names an axis twice");
  for (auto [index, axis] : llvm::enumerate(axes)) {
    Resize::Axis &request = options.axes.emplace_back(axis);
    if (options.mapping != Resize::Crop)
      continue;
    Array roi =
        n[1].expectShape(Expr(2 * axes.size()), "roi").to(n.b.getF32Type());
    request.start = roi.at(0, index);
    request.end = roi.at(0, index + axes.size());
  }

  if (n.optional(3) && n[3].size() != 0)
    applySizes(n, options);
  else if (n.has("scales"))
    applyScales(x, n.b.floats(n.getFloats("scales"), n.b.getF32Type()),
                options);
  else if (n.has("height_scale"))
    applyScales(x,
                n.b.floats({1, 1, n.getFloat("height_scale"),
                            n.getFloat("width_scale")},
                           n.b.getF32Type()),
                options);
  else
    applyScales(x, n[n.inputs.size() > 2 ? 2 : 1], options);
  return resize(x, options);
}

void addResizeOperators(OperatorTable &table) {
  table.add("Resize", importResize);
  table.add("Upsample", importResize);
}

} // namespace nnc::importer
