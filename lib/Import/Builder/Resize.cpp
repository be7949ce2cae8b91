//===- Resize.cpp - Resizing as gathers -----------------------------------===//
//
// Each axis is resized on its own. Its indices and weights are computed on the
// output's extent alone, so they are constants when the sizes are.
//
//===----------------------------------------------------------------------===//

#include "nnc/Import/Builder/Layers.h"

#include "nnc/Support/Ranges.h"

namespace nnc::importer {

Array getTapWeight(const Array &distance, Interpolation interpolation,
                   double cubicCoefficient) {
  return mapWidened(distance, [&](const Array &signedDistance) {
    Array d = abs(signedDistance);
    if (interpolation == Interpolation::Linear)
      return maximum(1 - d, 0);
    double a = cubicCoefficient;
    Array near = (d * (a + 2) - (a + 3)) * d * d + 1;
    Array far = ((d - 5) * d + 8) * d * a - 4 * a;
    return where(d <= 1, near, where(d < 2, far, 0));
  });
}

namespace {
class AxisResizer {
public:
  AxisResizer(const Array &x, const Resize &options, const Resize::Axis &axis);

  bool isIdentity() const;
  Index getNearest() const;
  Array interpolate(const Array &x) const;
  /// Whether each output position falls within the input.
  Array isInside() const;

  const int64_t axis;
  const Expr inputSize, outputSize;

private:
  std::optional<int64_t> getWholeFactor() const;
  std::optional<Expr> getExactNearest() const;
  /// Where each output position falls in the input.
  Array getCoordinates() const;
  Array toFloat(const Expr &value) const {
    return b.number(value, b.getF32Type());
  }
  Array toIndex(const Array &position) const {
    return clamp(position.to(b.getI32Type()), 0,
                 b.number(inputSize - 1, b.getI32Type()));
  }

  Builder &b;
  const Resize &options;
  const Resize::Axis &request;
  int64_t rank;
  Array scale;
};
} // namespace

AxisResizer::AxisResizer(const Array &x, const Resize &options,
                         const Resize::Axis &request)
    : axis(x.axis(request.axis)), inputSize(x.dim(axis)),
      outputSize(request.size), b(x.builder()), options(options),
      request(request), rank(x.rank()),
      scale(request.scale ? request.scale
                          : toFloat(outputSize) / toFloat(inputSize)) {
  if (!isIdentity())
    b.require(inputSize - 1, "cannot resize the empty axis {0} of {1}", axis,
              x);
}

std::optional<int64_t> AxisResizer::getWholeFactor() const {
  std::optional<Expr> factor =
      outputSize == inputSize ? 1 : outputSize.divideExactly(inputSize);
  if (!factor || !factor->isConstant() || factor->getConstantTerm() < 1 ||
      (request.scale && scale.getConstant() != factor->getConstantTerm()))
    return std::nullopt;
  return factor->getConstant();
}

bool AxisResizer::isIdentity() const {
  if (options.mapping == Resize::Crop &&
      (request.start.getConstant() != 0 || request.end.getConstant() != 1))
    return false;
  return getWholeFactor() == 1;
}

Array AxisResizer::getCoordinates() const {
  Array position = b.range(outputSize, b.getF32Type());
  Array last = toFloat(inputSize - 1),
        steps = toFloat(b.max(outputSize - 1, 1));
  Array isSingle = toFloat(outputSize) <= 1;
  switch (options.mapping) {
  case Resize::Asymmetric:
    return position / scale;
  case Resize::HalfPixel:
    return (position + 0.5) / scale - 0.5;
  case Resize::HalfPixelSymmetric: {
    Array kept = toFloat(outputSize) / (scale * toFloat(inputSize));
    return toFloat(inputSize) / 2 * (1 - kept) + (position + 0.5) / scale - 0.5;
  }
  case Resize::HalfPixelOrFirst:
    return where(isSingle, 0, (position + 0.5) / scale - 0.5);
  case Resize::HalfPixelForward:
    return (position + 0.5) / scale;
  case Resize::AlignCorners:
    return position * last / steps;
  case Resize::Crop:
    return where(isSingle, (request.start + request.end) * 0.5 * last,
                 request.start * last +
                     position * (request.end - request.start) * last / steps);
  }
  llvm_unreachable("unknown mapping");
}

/// With a whole factor, floats would compute the coordinates without error.
std::optional<Expr> AxisResizer::getExactNearest() const {
  std::optional<int64_t> factor = getWholeFactor();
  if (!factor || options.mapping == Resize::AlignCorners ||
      options.mapping == Resize::Crop)
    return std::nullopt;
  // The coordinate is `twice / (2 * factor)`.
  Expr twice = 2 * Expr(Var::point(axis));
  if (options.mapping != Resize::Asymmetric)
    twice += options.mapping == Resize::HalfPixelForward ? 1 : 1 - *factor;
  std::array<int64_t, 4> lifts{0, 2 * *factor - 1, *factor - 1, *factor};
  Expr index = (twice + lifts[options.rounding]).floorDiv(2 * *factor);
  Ranges ranges;
  ranges.add(Var::point(axis), 0, outputSize);
  return ranges.simplify(Expr::min(Expr::max(index, 0), inputSize - 1));
}

Index AxisResizer::getNearest() const {
  if (std::optional<Expr> exact = getExactNearest())
    return *exact;
  Array x = getCoordinates();
  Array rounded = options.rounding == Resize::Floor      ? floor(x)
                  : options.rounding == Resize::Ceil     ? ceil(x)
                  : options.rounding == Resize::HalfDown ? ceil(x - 0.5)
                                                         : floor(x + 0.5);
  return toIndex(rounded).placeAt(axis, rank);
}

Array AxisResizer::interpolate(const Array &x) const {
  int64_t radius = options.interpolation == Interpolation::Linear ? 1 : 2;
  Expr reach = radius;
  Array stretch = b.scalar(1, b.getF32Type());
  if (options.antialias) {
    stretch = minimum(scale, 1);
    reach = b.settle(
        b.readOne(ceil(radius / stretch).to(b.getI64Type()), "filter_radius"));
  }
  // These are [tap, output position].
  Array coordinates = getCoordinates();
  Array taps =
      floor(coordinates) +
      b.iota({2 * reach, 1}, Var::point(0) + 1 - reach, b.getF32Type());
  Array weights = getTapWeight((taps - coordinates) * stretch,
                               options.interpolation, options.cubicCoefficient);
  if (options.excludeOutside)
    weights = where((taps >= 0) & (taps < toFloat(inputSize)), weights, 0);
  if (options.excludeOutside || options.antialias)
    weights = weights / weights.sum(0);
  weights = weights.to(x.element());
  Array indices = toIndex(taps);

  if (reach != radius)
    return (take(x, indices, axis) * weights.placeAt(axis, rank + 1))
        .sum(axis)
        .squeeze(axis);
  Array result;
  for (int64_t tap : llvm::seq(2 * radius)) {
    Array term = take(x, indices.at(0, tap), axis) *
                 weights.at(0, tap).placeAt(axis, rank);
    result = result ? result + term : term;
  }
  return result;
}

Array AxisResizer::isInside() const {
  Array x = getCoordinates();
  return ((x >= 0) & (x <= toFloat(inputSize - 1))).placeAt(axis, rank);
}

Array resize(const Array &x, const Resize &options) {
  SmallVector<AxisResizer, 2> resizers;
  for (const Resize::Axis &request : llvm::reverse(options.axes))
    if (AxisResizer resizer(x, options, request); !resizer.isIdentity())
      resizers.push_back(resizer);
  if (resizers.empty())
    return x;

  Array result;
  if (options.interpolation == Interpolation::Nearest) {
    Indices indices = Index::identity(x.rank());
    Exprs shape(x.shape());
    for (const AxisResizer &resizer : resizers) {
      indices[resizer.axis] = resizer.getNearest();
      shape[resizer.axis] = resizer.outputSize;
    }
    result = gather(x, indices, shape);
  } else {
    result = x.isFloat() ? x.widened() : x.to(x.builder().getF32Type());
    for (const AxisResizer &resizer : resizers)
      result = resizer.interpolate(result);
    result = (x.isFloat() ? result : roundEven(result)).to(x.element());
  }
  if (options.mapping == Resize::Crop)
    for (const AxisResizer &resizer : resizers)
      result = where(resizer.isInside(), result, options.fill);
  return result;
}

} // namespace nnc::importer
