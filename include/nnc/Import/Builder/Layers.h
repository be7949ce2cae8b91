//===- Layers.h - Layers made of a few nn ops -------------------*- C++ -*-===//

#ifndef NNC_IMPORT_BUILDER_LAYERS_H
#define NNC_IMPORT_BUILDER_LAYERS_H

#include "nnc/Import/Builder/Builder.h"

namespace nnc::importer {

//===----------------------------------------------------------------------===//
// Activations
//===----------------------------------------------------------------------===//

Array sigmoid(const Array &x);
Array hardSigmoid(const Array &x, double alpha, double beta);
Array leakyRelu(const Array &x, const Array &slope);
Array elu(const Array &x, double alpha);
Array softplus(const Array &x);
Array softsign(const Array &x);
Array mish(const Array &x);
Array swish(const Array &x, double alpha = 1);
Array gelu(const Array &x, bool approximate);

//===----------------------------------------------------------------------===//
// Products and normalisations
//===----------------------------------------------------------------------===//

/// As in NumPy. `element` defaults to that of `lhs`.
Array matmul(Array lhs, Array rhs, Type element = {});

Array einsum(std::string equation, ArrayRef<Array> inputs);
/// The first `count` bins of `x`, which is `[..., length, 1 or 2]`. `sign` is
/// that of the exponent: -1 goes forward. Nothing is scaled.
Array fourierTransform(const Array &x, const Expr &count, double sign);

Array softmax(const Array &x, ArrayRef<int64_t> axes);
Array logSoftmax(const Array &x, ArrayRef<int64_t> axes);
/// The first or last position of the extreme; the axis keeps extent 1.
Array argReduce(const Array &x, Combiner combiner, int64_t axis, bool last);

/// These are all in `f32` or wider.
struct Normalized {
  Array value, mean, variance, inverseDeviation;
};
Normalized normalize(const Array &x, ArrayRef<int64_t> axes, double epsilon,
                     bool subtractMean = true);
/// `x * scale + shift`, as `element`. Either may be null; neither widens `x`.
Array scaleAndShift(const Array &x, const Array &scale, const Array &shift,
                    Type element);
/// A value for each position of axis 1, shaped to broadcast against `x`.
Array perChannel(const Array &values, const Array &x, StringRef name);
Array batchNorm(const Array &x, const Array &scale, const Array &bias,
                const Array &mean, const Array &variance, double epsilon);
/// Normalises each of `groups` runs of channels, without scale or shift.
Array groupNorm(const Array &x, const Expr &groups, double epsilon);

//===----------------------------------------------------------------------===//
// Sliding windows, over `[N, C, spatial...]`
//===----------------------------------------------------------------------===//

/// An empty list stands for ones, or for no padding.
struct Window {
  enum Padding { Explicit, SameUpper, SameLower };

  /// Fills in the defaults, and works out the pads and `output`.
  Window place(Builder &b, ArrayRef<Expr> input) const;
  /// The same for the transpose, whose `output` may be given already.
  Window placeTransposed(Builder &b, ArrayRef<Expr> input,
                         ArrayRef<int64_t> outputPadding) const;
  /// The distance from the first tap to the last, plus one.
  Expr getSpan(size_t axis) const {
    return (size[axis] - 1) * dilations[axis] + 1;
  }
  /// The input position that a tap of an output position reads.
  Expr getSource(size_t axis, const Expr &position, const Expr &tap) const {
    return position * strides[axis] + tap * dilations[axis] - low[axis];
  }

  Exprs size;
  Ints strides, dilations;
  Exprs low, high;
  Padding padding = Explicit;
  /// Keeps a last window that hangs over the padding's end.
  bool roundUp = false;
  Exprs output;

private:
  Window withDefaults(Builder &b, size_t rank) const;
};

/// `filter` is `[O, C / groups, taps...]`, and gives the window its size.
Array conv(const Array &x, const Array &filter, int64_t groups, Window window,
           Type element = {});
/// `filter` is `[C, O / groups, taps...]`.
Array convTranspose(const Array &x, const Array &filter, int64_t groups,
                    Window window, ArrayRef<int64_t> outputPadding = {});
/// `bias` may be null.
Array addChannelBias(const Array &x, const Array &bias);
Array pool(const Array &x, Combiner combiner, const Window &window);
Array averagePool(const Array &x, const Window &window, bool countPadding);
/// Divides by `(bias + alpha * mean of nearby channels' squares) ^ beta`.
Array localResponseNorm(const Array &x, int64_t size, double alpha, double beta,
                        double bias);

enum class Border { Edge, Reflect, Wrap };
/// Pads with the tensor's own elements.
Array padBorder(const Array &x, ArrayRef<Expr> low, ArrayRef<Expr> high,
                Border border);
/// Sums `[N, C * taps, positions]` into the `[N, C, image...]` they cover.
Array foldColumns(const Array &columns, ArrayRef<Expr> image, Window window);
/// With `channelsFirst`, the channels of one block lie together.
Array depthToSpace(const Array &x, int64_t block, bool channelsFirst);
Array spaceToDepth(const Array &x, int64_t block, bool channelsFirst);

//===----------------------------------------------------------------------===//
// Resampling
//===----------------------------------------------------------------------===//

enum class Interpolation { Nearest, Linear, Cubic };

struct Resize {
  enum Mapping {
    Asymmetric,
    HalfPixel,
    HalfPixelSymmetric,
    /// Half pixel, except that a single output reads position 0.
    HalfPixelOrFirst,
    /// Half pixel on the output's side only.
    HalfPixelForward,
    AlignCorners,
    Crop,
  };
  enum Rounding { Floor, Ceil, HalfDown, HalfUp };
  struct Axis {
    int64_t axis;
    Expr size;
    /// Floats of rank 0. A null scale is the ratio of the sizes. `Crop` keeps
    /// the part from `start` to `end`, as fractions of the input.
    Array scale, start, end;
  };

  SmallVector<Axis, 2> axes;
  Interpolation interpolation = Interpolation::Nearest;
  Mapping mapping = HalfPixel;
  Rounding rounding = Floor;
  double cubicCoefficient = -0.75;
  bool antialias = false;
  /// Gives taps outside the input no weight, instead of the edge's value.
  bool excludeOutside = false;
  /// What `Crop` finds outside the input.
  double fill = 0;
};

Array resize(const Array &x, const Resize &options);
/// The weight of a tap at `distance` under linear or cubic interpolation.
Array getTapWeight(const Array &distance, Interpolation interpolation,
                   double cubicCoefficient = -0.75);

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_LAYERS_H
