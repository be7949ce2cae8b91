//===- Winograd.cpp - 3x3 convolutions in fewer multiplications -----------===//
//
// Winograd's F(m, 3) gets m outputs of a 3-tap filter from m + 2 products, by
// evaluating both polynomials at m + 2 points and interpolating. Nested for two
// axes, it turns a convolution into three stages: transform each tile of the
// input, multiply by the transformed filter once for each point, and transform
// back. The last stage takes over the convolution's epilogue.
//
// F(4, 3) needs a quarter of the multiplications but four times the weights, so
// a small image with many channels does better with F(2, 3), or as it is.
//
// With a dilation of d, every d-th pixel belongs to the same undilated image.
//
//===----------------------------------------------------------------------===//

#include "Dot.h"
#include "Passes.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Dialect/Scalars.h"
#include "nnc/Evaluate/KnownTensor.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_WINOGRADPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

using Line = SmallVector<Value, 6>;

//===----------------------------------------------------------------------===//
// The transforms along one axis
//===----------------------------------------------------------------------===//

namespace {
/// The points are 0, then each of `roots` and its negative, then infinity.
class Transform {
public:
  explicit Transform(int64_t outputs) : outputs(outputs) {
    // Reciprocal roots near 1 round a few times less than the usual 1 and 2.
    if (outputs == 4)
      roots = {std::sqrt(0.5), std::sqrt(2.0)};
    else
      roots = {1.0};
  }

  int64_t getPoints() const { return outputs + 2; }
  Line input(ImplicitLocOpBuilder &b, const Line &d) const;
  Line output(ImplicitLocOpBuilder &b, const Line &m) const;
  /// The weight of each tap at each point.
  SmallVector<std::array<double, 3>> getFilterMatrix() const;

  int64_t outputs;

private:
  SmallVector<double, 2> roots;
};
} // namespace

/// `base + factor * value`
static Value addScaled(ImplicitLocOpBuilder &b, Value base, double factor,
                       Value value) {
  if (factor == 1)
    return arith::AddFOp::create(b, base, value);
  if (factor == -1)
    return arith::SubFOp::create(b, base, value);
  return math::FmaOp::create(
      b, createScalar(b, b.getLoc(), value.getType(), factor), value, base);
}

Line Transform::input(ImplicitLocOpBuilder &b, const Line &d) const {
  // Each line is the polynomial that vanishes at all the other points.
  auto vanishingAtRoots = [&](unsigned first) {
    if (roots.size() == 1)
      return addScaled(b, d[first + 2], -1, d[first]);
    return addScaled(b, addScaled(b, d[first + 4], 1, d[first]),
                     -roots[0] * roots[0] - roots[1] * roots[1], d[first + 2]);
  };
  Line result = {vanishingAtRoots(0)};
  for (auto [index, root] : llvm::enumerate(roots)) {
    Value even = d[2], odd = d[1];
    if (roots.size() == 2) {
      double other = roots[1 - index] * roots[1 - index];
      even = addScaled(b, d[4], -other, even);
      odd = addScaled(b, d[3], -other, odd);
    }
    result.push_back(addScaled(b, even, root, odd));
    result.push_back(addScaled(b, even, -root, odd));
  }
  result.push_back(vanishingAtRoots(1));
  return result;
}

Line Transform::output(ImplicitLocOpBuilder &b, const Line &m) const {
  Line result(outputs);
  result.front() = m.front();
  result.back() = m.back();
  for (auto [index, root] : llvm::enumerate(roots)) {
    Value plus = m[1 + 2 * index], minus = m[2 + 2 * index];
    Value parts[] = {addScaled(b, plus, 1, minus),
                     addScaled(b, plus, -1, minus)};
    for (auto [power, sum] : llvm::enumerate(result)) {
      double factor = std::pow(root, power);
      Value part = parts[power % 2];
      sum = sum ? addScaled(b, sum, factor, part)
                : arith::MulFOp::create(
                      b, createScalar(b, b.getLoc(), part.getType(), factor),
                      part);
    }
  }
  return result;
}

SmallVector<std::array<double, 3>> Transform::getFilterMatrix() const {
  SmallVector<double> points = {0};
  for (double root : roots)
    points.append({root, -root});
  SmallVector<std::array<double, 3>> matrix;
  for (double point : points) {
    double scale = 1;
    for (double other : points)
      scale /= other == point ? 1 : point - other;
    matrix.push_back({scale, scale * point, scale * point * point});
  }
  matrix.push_back({0, 0, 1});
  return matrix;
}

/// Applies `transform` to each column of a `size` by `size` square that
/// `getElement` makes, then to each row, whose elements `use` gets.
static void transformSquare(int64_t size,
                            function_ref<Line(const Line &)> transform,
                            function_ref<Value(int64_t, int64_t)> getElement,
                            function_ref<void(int64_t, int64_t, Value)> use) {
  SmallVector<Line> rows;
  for (int64_t x = 0; x < size; ++x) {
    Line column;
    for (int64_t y = 0; y < size; ++y)
      column.push_back(getElement(y, x));
    column = transform(column);
    rows.resize(column.size());
    for (auto [row, value] : llvm::zip_equal(rows, column))
      row.push_back(value);
  }
  for (auto [y, row] : llvm::enumerate(rows))
    for (auto [x, value] : llvm::enumerate(transform(row)))
      use(y, x, value);
}

//===----------------------------------------------------------------------===//
// The rewrite
//===----------------------------------------------------------------------===//

namespace {
/// A dense 3x3 convolution of stride 1, over `[batch..., outputs, y, x]`.
class Convolution {
public:
  static std::optional<Convolution> match(StageOp stage);
  /// The best m, or 0 to leave the convolution as it is.
  int64_t chooseOutputs(const Target &target, bool isBrain, bool sumsHalves);
  void rewrite(const Transform &transform, unsigned lanes);

private:
  Convolution(StageOp stage, const Contraction &operands)
      : stage(stage), fold(getAnchor(stage)), input(operands.lhs),
        filter(operands.rhs), outputAxis(stage.getRank() - 3) {}

  Expr getInputs() { return fold.getExtents().back(); }
  Expr getOutputs() { return stage.getEnd()[outputAxis]; }
  ArrayRef<Expr> getImage() { return stage.getEnd().take_back(2); }
  Value transformFilter(OpBuilder &builder, const Transform &transform);
  void cloneEpilogue(OpBuilder &builder, Value sum, ArrayRef<Expr> point);

  StageOp stage;
  FoldOp fold;
  Access input, filter;
  unsigned outputAxis;
  std::array<int64_t, 2> dilations = {1, 1};
};
} // namespace

/// Puts the outputs, rows and columns last, whatever order a fused transpose or
/// reshape has given them.
static void sortImageAxes(StageOp stage) {
  coalesceAxes(stage);
  auto [input, filter] = *Contraction::match(getAnchor(stage));
  auto getRank = [&](unsigned axis) {
    for (unsigned tap : {0, 1})
      for (const Expr &index : input.indices)
        if (index.uses(Var::point(axis)) && index.uses(Var::fold(tap)))
          return 2 + tap;
    return unsigned(filter.getOffset().uses(Var::point(axis)));
  };
  auto order = llvm::to_vector(llvm::seq(stage.getRank()));
  llvm::stable_sort(order, [&](unsigned lhs, unsigned rhs) {
    return getRank(lhs) < getRank(rhs);
  });
  reorderAxes(stage, Var::Point, order);
}

static bool hasThreeByThreeTaps(FoldOp fold) {
  return Contraction::match(fold) && fold.getExtents().size() == 3 &&
         fold.getExtents()[0] == 3 && fold.getExtents()[1] == 3;
}

std::optional<Convolution> Convolution::match(StageOp stage) {
  FoldOp fold = getAnchor(stage);
  if (!hasThreeByThreeTaps(fold) || stage.getRank() < 3 ||
      !llvm::hasNItems(*fold.getBody(), 4) || !fold.getType().isF32() ||
      !stage.getOps<AssertOp>().empty())
    return std::nullopt;
  Convolution conv(stage, *Contraction::match(fold));
  Expr input = conv.input.getOffset(), filter = conv.filter.getOffset();
  if (!conv.filter.buffer.getDefiningOp<ConstantOp>() ||
      !conv.getInputs().isConstant() || !conv.getOutputs().isConstant() ||
      getStride(conv.input, Var::fold(2)) != 1)
    return std::nullopt;
  for (unsigned axis = 0; axis < stage.getRank(); ++axis)
    if ((axis == conv.outputAxis ? input : filter).uses(Var::point(axis)))
      return std::nullopt;

  // Everything must depend on a position and its tap through one sum.
  for (unsigned tap : {0, 1}) {
    Var position = Var::point(conv.outputAxis + 1 + tap);
    int64_t &dilation = conv.dilations[tap];
    for (const Expr &index : conv.input.indices)
      if (index.getCoefficient(position) == 1)
        dilation = std::max<int64_t>(index.getCoefficient(Var::fold(tap))
                                         .value_or(1)
                                         .getConstant()
                                         .value_or(1),
                                     1);
    for (const Expr &expr :
         llvm::concat<const Expr>(conv.input.indices, fold.getConditions()))
      if (expr.substitute(Var::fold(tap), 0)
              .substitute(position,
                          position + Expr(Var::fold(tap)) * dilation) != expr)
        return std::nullopt;
  }
  return conv;
}

int64_t Convolution::chooseOutputs(const Target &target, bool isBrain,
                                   bool sumsHalves) {
  // Weights come from memory, and mostly behind the arithmetic.
  constexpr double kExposed = 0.3;
  /// To load, transform and store one vector.
  constexpr double kTransformCycles = 4;
  double lanes = target.getLanes();
  double batch = 1;
  for (const Expr &extent : stage.getEnd().take_front(outputAxis))
    batch *= extent.getConstant().value_or(1);
  double inputs = estimate(getInputs());
  double inputVectors = std::ceil(inputs / lanes);
  double outputVectors = std::ceil(estimate(getOutputs()) / lanes);
  // A model's own bf16 weights would be rounded twice, or lose their speed.
  bool wasBrain = filter.getType().getElementType().isBF16();
  const DotInstruction *dot =
      isBrain || wasBrain ? DotInstruction::find(target, DotInstruction::BF16)
                          : nullptr;
  if (dot && (wasBrain || dot->getMatrixIntrinsic(target)))
    return 0;
  double rate = dot && dot->pairIntrinsic ? 8 : dot || sumsHalves ? 4 : 2;
  // `f16` chooses as `f32` does, so that it halves the weights.
  double bytes = isBrain ? target.vectorBytes / 2 : target.vectorBytes;
  auto price = [&](double products, double taps) {
    double arithmetic = batch * products * inputs * outputVectors / rate;
    double memory =
        taps * inputs * outputVectors * bytes / target.memoryBytesPerCycle;
    return std::max(arithmetic, memory) +
           kExposed * std::min(arithmetic, memory);
  };

  // Large weights cost a small image more than small tiles cost a large one.
  auto getSide = [](const Expr &side) -> double {
    return side.isConstant() ? estimate(side) : (estimate(side) + 1) / 2;
  };
  double height = getSide(getImage()[0]), width = getSide(getImage()[1]);
  auto countTaps = [&](double side, int64_t dilation) {
    bool isPadded = !fold.getConditions().empty();
    return 3 * side - (isPadded ? 2 * std::min<double>(dilation, side) : 0);
  };
  double lowest = price(
      countTaps(height, dilations[0]) * countTaps(width, dilations[1]), 9);
  int64_t best = 0;
  // F(4, 3) magnifies its factors' rounding more than short floats can bear.
  for (int64_t outputs = 2; outputs <= (isBrain || sumsHalves ? 2 : 4);
       outputs *= 2) {
    double points = (outputs + 2) * (outputs + 2);
    auto countTiles = [&](double side, int64_t dilation) {
      return std::ceil(side / (outputs * dilation)) * dilation;
    };
    double products = points * countTiles(height, dilations[0]) *
                      countTiles(width, dilations[1]);
    double cost = price(products, points) + batch * products *
                                                kTransformCycles *
                                                (inputVectors + outputVectors);
    if (cost < lowest) {
      lowest = cost;
      best = outputs;
    }
  }
  return best;
}

/// The filter as `[point, input, output]`.
Value Convolution::transformFilter(OpBuilder &builder,
                                   const Transform &transform) {
  Type f32 = builder.getF32Type(), stored = filter.getType().getElementType();
  Exprs order = Expr::vars(Var::Fold, 3);
  order.push_back(Var::point(outputAxis));
  ConstantOp taps = createRearranged(
      builder, stage.getLoc(),
      Tensor::get({3, 3, getInputs(), getOutputs()}, stored),
      filter.buffer.getDefiningOp<ConstantOp>(),
      llvm::map_to_vector(filter.indices, [&](const Expr &index) {
        return renameVariables(index, order);
      }));
  ConstantData data(taps);
  NumberFormat format(stored);
  auto getTap = [&](int64_t at) -> double {
    return stored == f32 ? data.get<float>(at)
                         : format.decode(data.get<uint16_t>(at)).real;
  };

  auto matrix = transform.getFilterMatrix();
  int64_t points = matrix.size(), count = estimate(getInputs() * getOutputs());
  Value result = createConstant(
      builder, stage.getLoc(),
      Tensor::get({points * points, getInputs(), getOutputs()}, f32),
      [&](MutableArrayRef<char> bytes) {
        auto *out = reinterpret_cast<float *>(bytes.data());
        constexpr int64_t kBlock = 256;
        double row[3][kBlock];
        for (int64_t first = 0; first < count; first += kBlock) {
          int64_t size = std::min(kBlock, count - first);
          for (auto [y, down] : llvm::enumerate(matrix)) {
            for (int64_t x = 0; x < 3; ++x)
              for (int64_t at = 0; at < size; ++at) {
                auto tap = [&](int64_t ky) {
                  return down[ky] * getTap((3 * ky + x) * count + first + at);
                };
                row[x][at] = tap(0) + tap(1) + tap(2);
              }
            for (auto [x, across] : llvm::enumerate(matrix))
              for (int64_t at = 0; at < size; ++at)
                out[(y * points + x) * count + first + at] =
                    across[0] * row[0][at] + across[1] * row[1][at] +
                    across[2] * row[2][at];
          }
        }
      });
  eraseIfUnusedConstant(taps);
  return result;
}

/// Copies the epilogue for one output, which may lie outside the image.
void Convolution::cloneEpilogue(OpBuilder &builder, Value sum,
                                ArrayRef<Expr> point) {
  IRMapping mapping;
  mapping.map(fold.getResult(), sum);
  for (Operation &op : *stage.getBody()) {
    if (&op == fold)
      continue;
    Operation *copy = builder.clone(op, mapping);
    if (std::optional<Access> access = Access::get(copy)) {
      Exprs conditions(access->conditions);
      for (unsigned axis : {outputAxis + 1, outputAxis + 2})
        if (access->getOffset().uses(Var::point(axis)))
          conditions.push_back(stage.getEnd()[axis] - 1 - Var::point(axis));
      copy->setAttr("conditions", builder.getAttr<ExprArrayAttr>(conditions));
    }
    substituteVariables(copy, Var::Point, point);
  }
}

void Convolution::rewrite(const Transform &transform, unsigned lanes) {
  ImplicitLocOpBuilder b(stage.getLoc(), stage);
  int64_t size = transform.getPoints(), step = transform.outputs;
  Exprs tiles(stage.getEnd().take_front(outputAxis));
  // Along each side, the first pixel of a tile.
  Exprs corner;
  for (auto [extent, dilation] : llvm::zip_equal(getImage(), dilations)) {
    corner.push_back(Expr(Var::point(tiles.size())) * step * dilation);
    tiles.push_back(extent.ceilDiv(step * dilation));
    if (dilation == 1)
      continue;
    corner.back() += Var::point(tiles.size());
    tiles.push_back(dilation);
  }
  Exprs tile = Expr::vars(Var::Point, tiles.size());
  Expr channel = Var::point(tiles.size());

  // A tile's points lie together. The extra vector keeps the same point of
  // consecutive tiles out of the same cache set.
  auto getPitch = [&](const Expr &channels) {
    return channels.ceilDiv(lanes) * lanes;
  };
  auto allocate = [&](const Expr &channels) -> Value {
    return AllocOp::create(
        b,
        Tensor::get({product(tiles), getPitch(channels) * size * size + lanes},
                    b.getF32Type()));
  };
  auto locate = [&](const Expr &channels, const Expr &point, const Expr &at) {
    return Exprs{linearize(tile, tiles), point * getPitch(channels) + at};
  };
  auto getPixel = [&](int64_t y, int64_t x) {
    Exprs point(ArrayRef(tile).take_front(outputAxis));
    point.append(
        {channel, corner[0] + y * dilations[0], corner[1] + x * dilations[1]});
    return point;
  };
  auto buildStage = [&](ArrayRef<Expr> inner, function_ref<void()> body) {
    Exprs extents = tiles;
    llvm::append_range(extents, inner);
    auto built = StageOp::create(b, extents);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(built.getBody());
    body();
    simplifyStage(built);
  };

  Value weights = transformFilter(b, transform);
  Value inputs = allocate(getInputs()), products = allocate(getOutputs());
  buildStage(getInputs(), [&] {
    auto load = [&](int64_t y, int64_t x) -> Value {
      Exprs pixel = getPixel(y, x);
      auto translate = [&](const Expr &expr) {
        return expr.substitute(Var::Point, pixel)
            .substitute(Var::Fold, {0, 0, channel});
      };
      Exprs conditions(llvm::map_range(fold.getConditions(), translate));
      for (auto [extent, dilation, at] :
           llvm::zip(getImage(), dilations, ArrayRef(pixel).take_back(2)))
        conditions.push_back(extent - 1 + 2 * dilation - at);
      return LoadOp::create(b, input.buffer,
                            Exprs(llvm::map_range(input.indices, translate)),
                            conditions);
    };
    transformSquare(
        size, [&](const Line &line) { return transform.input(b, line); }, load,
        [&](int64_t y, int64_t x, Value value) {
          StoreOp::create(b, value, inputs,
                          locate(getInputs(), y * size + x, channel));
        });
  });
  buildStage({size * size, getOutputs()}, [&] {
    Expr point = channel, output = Var::point(tiles.size() + 1);
    Value sum = FoldOp::create(b, Combiner::Add, getInputs(), Exprs(), [&] {
      Value lhs =
          LoadOp::create(b, inputs, locate(getInputs(), point, Var::fold(0)));
      return arith::MulFOp::create(
          b, lhs,
          LoadOp::create(b, weights, Exprs{point, Var::fold(0), output}));
    });
    StoreOp::create(b, sum, products, locate(getOutputs(), point, output));
  });
  buildStage(getOutputs(), [&] {
    transformSquare(
        size, [&](const Line &line) { return transform.output(b, line); },
        [&](int64_t y, int64_t x) -> Value {
          return LoadOp::create(b, products,
                                locate(getOutputs(), y * size + x, channel));
        },
        [&](int64_t y, int64_t x, Value value) {
          cloneEpilogue(b, value, getPixel(y, x));
        });
  });

  Value original = filter.buffer;
  stage.erase();
  eraseIfUnusedConstant(original);
}

namespace {
struct WinogradPass : OnTarget<WinogradPass, cpu::impl::WinogradPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    getOperation().walk([&](StageOp stage) {
      if (FoldOp fold = getAnchor(stage);
          hasThreeByThreeTaps(fold) && !Convolution::match(stage) &&
          getStride(Contraction::match(fold)->lhs, Var::fold(2)) == 1)
        sortImageAxes(stage);
      if (std::optional<Convolution> conv = Convolution::match(stage))
        if (int64_t outputs = conv->chooseOutputs(target, bfloat, sumsHalves))
          conv->rewrite(Transform(outputs), target.getLanes());
    });
  }
};
} // namespace
