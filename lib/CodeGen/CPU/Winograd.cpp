//===- Winograd.cpp - Convolutions in fewer multiplications ---------------===//
//
// Winograd's algorithm, along one axis of three taps or nested for two, turns a
// convolution into three stages: transform each tile of the input, multiply by
// the transformed filter once for each point, and transform back. The last
// stage takes over the convolution's epilogue. Any other taps stay in the
// product. With a dilation of d, every d-th pixel belongs to the same tiles.
//
// For two axes F(4, 3) needs a quarter of the multiplications but four times
// the weights, so a small image with many channels does better with F(2, 3), or
// as it is.
//
//===----------------------------------------------------------------------===//

#include "Dot.h"
#include "Passes.h"
#include "Rewriting.h"
#include "WinogradTransform.h"

#include "nnc/CodeGen/Common/PackWeights.h"
#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SmallSet.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_WINOGRADPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

using Line = WinogradTransform::Line;

static constexpr int64_t kTaps = 3;

/// Applies `transform` to each column of a `size` by `size` square that
/// `getElement` makes, then to each row, whose elements `use` gets. Both count
/// in row-major order. Unless `isSquare`, there is only one row.
static void transformTile(bool isSquare, int64_t size,
                          function_ref<Line(const Line &)> transform,
                          function_ref<Value(int64_t)> getElement,
                          function_ref<void(int64_t, Value)> use) {
  SmallVector<Line> rows;
  for (int64_t x = 0; x < size; ++x) {
    Line column;
    for (int64_t y = 0; y < (isSquare ? size : 1); ++y)
      column.push_back(getElement(y * size + x));
    if (isSquare)
      column = transform(column);
    rows.resize(column.size());
    for (auto [row, value] : llvm::zip_equal(rows, column))
      row.push_back(value);
  }
  int64_t at = 0;
  for (const Line &row : rows)
    for (Value value : transform(row))
      use(at++, value);
}

namespace {
/// A point axis and a fold axis that everything sees only in one sum.
struct Window {
  unsigned axis, tap;
  int64_t taps, dilation;

  int64_t getHalo() const { return (taps - 1) * dilation; }
};

/// A dense convolution of stride 1, whose fold ends with the channels.
class Convolution {
public:
  static std::optional<Convolution> match(StageOp stage);
  /// The best m, or 0 to leave the convolution as it is.
  int64_t chooseOutputs(const Target &target, bool isBrain);
  void rewrite(const WinogradTransform &transform, unsigned lanes);

private:
  Convolution(StageOp stage, const Contraction &operands)
      : stage(stage), fold(getAnchor(stage)), input(operands.lhs),
        filter(operands.rhs) {}

  Expr getInputs() { return fold.getExtents().back(); }
  Expr getOutputs() { return stage.getEnd()[outputAxis]; }
  bool isSquare() const { return tiled.size() == 2; }
  /// The extents of the product's fold.
  Exprs getSteps();
  std::optional<Window> findWindow(unsigned tap);
  Value transformFilter(OpBuilder &builder, const WinogradTransform &transform);
  void cloneEpilogue(OpBuilder &builder, Value sum, ArrayRef<Expr> point);

  StageOp stage;
  FoldOp fold;
  Access input, filter;
  unsigned outputAxis = 0;
  /// The one or two windows that are transformed, and perhaps one more.
  SmallVector<Window, 2> tiled;
  std::optional<Window> kept;
};
} // namespace

//===----------------------------------------------------------------------===//
// The choice
//===----------------------------------------------------------------------===//

static bool hasThreeTaps(FoldOp fold) {
  return Contraction::match(fold) && !fold.getExtents().empty() &&
         llvm::is_contained(fold.getExtents().drop_back(), kTaps);
}

std::optional<Window> Convolution::findWindow(unsigned tap) {
  Var step = Var::fold(tap);
  auto index = llvm::find_if(input.indices,
                             [&](const Expr &expr) { return expr.uses(step); });
  std::optional<int64_t> taps = fold.getExtents()[tap].getConstant();
  if (index == input.indices.end() || !taps)
    return std::nullopt;
  int64_t dilation = estimate(index->getCoefficient(step).value_or(0));
  for (unsigned axis = 0; axis < stage.getRank() && dilation > 0; ++axis) {
    Var position = Var::point(axis);
    Expr sum = position + Expr(step) * dilation;
    if (llvm::all_of(
            llvm::concat<const Expr>(input.indices, fold.getConditions()),
            [&](const Expr &expr) {
              return expr.substitute(step, 0).substitute(position, sum) == expr;
            }))
      return Window{axis, tap, *taps, dilation};
  }
  return std::nullopt;
}

std::optional<Convolution> Convolution::match(StageOp stage) {
  FoldOp fold = getAnchor(stage);
  if (!hasThreeTaps(fold) || !llvm::hasNItems(*fold.getBody(), 4) ||
      !fold.getType().isF32() || !stage.getOps<AssertOp>().empty())
    return std::nullopt;
  Convolution conv(stage, *Contraction::match(fold));
  auto filterAxes =
      llvm::filter_to_vector(llvm::seq(stage.getRank()), [&](unsigned axis) {
        return conv.filter.getOffset().uses(Var::point(axis));
      });
  unsigned channels = fold.getExtents().size() - 1;
  if (filterAxes.size() != 1 || !canPack(conv.filter) ||
      !conv.input.lookups.empty() || !conv.input.conditions.empty() ||
      conv.input.getOffset().uses(Var::point(filterAxes[0])) ||
      !conv.getInputs().isConstant() ||
      getStride(conv.input, Var::fold(channels)) != 1)
    return std::nullopt;
  conv.outputAxis = filterAxes[0];

  llvm::SmallSet<unsigned, 4> axes;
  for (unsigned tap = channels; tap-- > 0;) {
    std::optional<Window> window = conv.findWindow(tap);
    if (!window || !axes.insert(window->axis).second)
      return std::nullopt;
    if (window->taps == kTaps && !conv.isSquare())
      conv.tiled.insert(conv.tiled.begin(), *window);
    else if (std::exchange(conv.kept, window))
      return std::nullopt;
  }
  return conv;
}

Exprs Convolution::getSteps() {
  return kept ? Exprs{kept->taps, getInputs()} : Exprs{getInputs()};
}

int64_t Convolution::chooseOutputs(const Target &target, bool isBrain) {
  // Weights come from memory, and mostly behind the arithmetic.
  constexpr double kExposed = 0.3;
  /// To load, transform and store one vector, and to start two more kernels.
  constexpr double kTransformCycles = 4, kKernelCycles = 1000;
  double lanes = target.getLanes();
  double inputs = estimate(product(getSteps()));
  double inputVectors = std::ceil(estimate(getInputs()) / lanes);
  double outputVectors = std::ceil(estimate(getOutputs()) / lanes);
  // A model's own bf16 weights would be rounded twice, or lose their speed.
  bool wasBrain = filter.getType().getElementType().isBF16();
  const DotInstruction *dot =
      isBrain || wasBrain ? DotInstruction::find(target, DotInstruction::BF16)
                          : nullptr;
  if (dot && (wasBrain || dot->getMatrixIntrinsic(target)))
    return 0;
  double rate = dot ? 4 : 2;
  // `f16` chooses as `f32` does, so that it halves the weights.
  double bytes = isBrain ? target.vectorBytes / 2 : target.vectorBytes;
  auto price = [&](double products, double taps) {
    double arithmetic = products * inputs * outputVectors / rate;
    double memory = std::pow(taps, tiled.size()) * inputs * outputVectors *
                    bytes / target.memoryBytesPerCycle;
    return std::max(arithmetic, memory) +
           kExposed * std::min(arithmetic, memory);
  };
  // Multiplies what each window needs by the extents of the other axes.
  auto countProducts = [&](function_ref<double(double, double)> along) {
    double count = 1;
    for (auto [axis, extent] : llvm::enumerate(stage.getEnd())) {
      // Large weights cost a small image more than small tiles cost a large
      // one.
      double side =
          extent.isConstant() ? estimate(extent) : (estimate(extent) + 1) / 2;
      auto *window = llvm::find_if(
          tiled, [&](const Window &window) { return window.axis == axis; });
      if (window != tiled.end())
        count *= along(side, window->dilation);
      else if (axis != outputAxis)
        count *= side;
    }
    return count;
  };

  bool isPadded = !fold.getConditions().empty();
  double lowest = price(countProducts([&](double side, double dilation) {
                          return kTaps * side -
                                 (isPadded ? 2 * std::min(dilation, side) : 0);
                        }),
                        kTaps);
  int64_t best = 0;
  // F(4, 3) magnifies its factors' rounding more than eight bits can bear.
  for (int64_t outputs = 2; outputs <= (isBrain ? 2 : 4); outputs *= 2) {
    double points = outputs + kTaps - 1;
    double products = countProducts([&](double side, double dilation) {
      return points * std::ceil(side / (outputs * dilation)) * dilation;
    });
    double cost = price(products, points) + kKernelCycles +
                  products * kTransformCycles * (inputVectors + outputVectors);
    if (cost < lowest) {
      lowest = cost;
      best = outputs;
    }
  }
  return best;
}

//===----------------------------------------------------------------------===//
// The rewrite
//===----------------------------------------------------------------------===//

/// The filter as `[point, steps..., output]`.
Value Convolution::transformFilter(OpBuilder &builder,
                                   const WinogradTransform &transform) {
  Exprs order, inner = getSteps(), shape(tiled.size(), kTaps);
  for (const Window &window : tiled)
    order.push_back(Var::fold(window.tap));
  if (kept)
    order.push_back(Var::fold(kept->tap));
  order.append({Var::fold(order.size()), Var::point(outputAxis)});
  inner.push_back(getOutputs());
  shape.append(inner);
  std::vector<float> taps = readWeights(filter, order, shape);

  auto matrix = transform.getFilterMatrix();
  int64_t points = matrix.size(), count = estimate(product(inner));
  int64_t height = isSquare() ? points : 1;
  inner.insert(inner.begin(), height * points);
  return createConstant(
      builder, stage.getLoc(), Tensor::get(inner, builder.getF32Type()),
      [&](MutableArrayRef<char> bytes) {
        auto *out = reinterpret_cast<float *>(bytes.data());
        constexpr int64_t kBlock = 256;
        double row[kTaps][kBlock];
        for (int64_t first = 0; first < count; first += kBlock) {
          int64_t size = std::min(kBlock, count - first);
          for (int64_t y = 0; y < height; ++y) {
            auto down = matrix[y];
            for (int64_t x = 0; x < kTaps; ++x)
              for (int64_t at = 0; at < size; ++at) {
                auto tap = [&](int64_t ky) -> double {
                  return taps[(kTaps * ky + x) * count + first + at];
                };
                row[x][at] = height == 1 ? tap(0)
                                         : down[0] * tap(0) + down[1] * tap(1) +
                                               down[2] * tap(2);
              }
            for (auto [x, across] : llvm::enumerate(matrix))
              for (int64_t at = 0; at < size; ++at)
                out[(y * points + x) * count + first + at] =
                    across[0] * row[0][at] + across[1] * row[1][at] +
                    across[2] * row[2][at];
          }
        }
      });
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
      for (const Window &window : tiled)
        if (Var position = Var::point(window.axis);
            access->getOffset().uses(position))
          conditions.push_back(stage.getEnd()[window.axis] - 1 - position);
      copy->setAttr("conditions", builder.getAttr<ExprArrayAttr>(conditions));
    }
    substituteVariables(copy, Var::Point, point);
  }
}

void Convolution::rewrite(const WinogradTransform &transform, unsigned lanes) {
  ImplicitLocOpBuilder b(stage.getLoc(), stage);
  int64_t size = transform.getPoints(), step = transform.outputs;
  int64_t points = isSquare() ? size * size : size;

  // The new stages run over `tiles`, then the channels. `corner` is a tile's
  // first point in the old one.
  Exprs tiles, corner;
  auto addAxis = [&](const Expr &extent) -> Expr {
    tiles.push_back(extent);
    return Var::point(tiles.size() - 1);
  };
  for (auto [axis, extent] : llvm::enumerate(stage.getEnd())) {
    auto *window = llvm::find_if(
        tiled, [&](const Window &window) { return window.axis == axis; });
    if (window == tiled.end()) {
      corner.push_back(axis == outputAxis ? 0 : addAxis(extent));
      continue;
    }
    int64_t period = step * window->dilation;
    corner.push_back(addAxis(extent.ceilDiv(period)) * period);
    if (window->dilation > 1)
      corner.back() += addAxis(window->dilation);
  }
  Exprs tile = Expr::vars(Var::Point, tiles.size());
  Expr channel = corner[outputAxis] = Var::point(tiles.size());
  auto getPixel = [&](int64_t at, int64_t side) {
    Exprs pixel = corner;
    for (const Window &window : llvm::reverse(tiled))
      pixel[window.axis] +=
          std::exchange(at, at / side) % side * window.dilation;
    return pixel;
  };

  // A tile's points lie together. The extra vector keeps the same point of
  // consecutive tiles out of the same cache set.
  auto allocate = [&](ArrayRef<Expr> rows, const Expr &pitch) -> Value {
    return AllocOp::create(
        b,
        Tensor::get({product(rows), pitch * points + lanes}, b.getF32Type()));
  };
  auto align = [&](const Expr &channels) -> Expr {
    uint64_t count = estimate(channels);
    return llvm::alignTo(count,
                         std::min<uint64_t>(lanes, llvm::bit_ceil(count)));
  };
  // A kept window runs over a whole line of each point, halo included.
  Exprs inputTiles = tiles, inputRows = tiles, inputRow = tile;
  Expr inputPitch = align(getInputs()), outputPitch = align(getOutputs());
  Expr inLine;
  if (kept) {
    unsigned axis = corner[kept->axis].getVar()->index;
    inputTiles[axis] += kept->getHalo();
    inputPitch = inputTiles[axis] * getInputs();
    inLine = std::exchange(inputRow[axis], 0) * getInputs();
    inputRows[axis] = 1;
  }
  auto locateInput = [&](const Expr &point, const Expr &at) {
    return Exprs{linearize(inputRow, inputRows),
                 point * inputPitch + inLine + at};
  };
  auto locateOutput = [&](const Expr &point, const Expr &at) {
    return Exprs{linearize(tile, tiles), point * outputPitch + at};
  };

  Value weights = transformFilter(b, transform);
  Value inputs = allocate(inputRows, inputPitch);
  Value products = allocate(tiles, outputPitch);
  buildStage(b, join(inputTiles, getInputs()), [&] {
    Exprs firstTap(fold.getExtents().size());
    firstTap.back() = channel;
    auto load = [&](int64_t at) -> Value {
      Exprs pixel = getPixel(at, size);
      auto translate = [&](const Expr &expr) {
        return expr.substitute(Var::Point, pixel)
            .substitute(Var::Fold, firstTap);
      };
      Exprs conditions(llvm::map_range(fold.getConditions(), translate));
      for (const Window &window : tiled)
        conditions.push_back(stage.getEnd()[window.axis] + window.getHalo() -
                             1 - pixel[window.axis]);
      return LoadOp::create(b, b.getF32Type(), input.buffer,
                            Exprs(llvm::map_range(input.indices, translate)),
                            conditions, ValueRange());
    };
    transformTile(
        isSquare(), size,
        [&](const Line &line) { return transform.input(b, line); }, load,
        [&](int64_t point, Value value) {
          StoreOp::create(b, value, inputs, locateInput(point, channel));
        });
  });
  buildStage(b, join(tiles, {points, getOutputs()}), [&] {
    Expr point = channel, output = Var::point(tiles.size() + 1);
    Exprs steps = getSteps(), indices = Expr::vars(Var::Fold, steps.size());
    Expr at = indices.back();
    if (kept)
      at += indices.front() * kept->dilation * getInputs();
    indices.insert(indices.begin(), point);
    indices.push_back(output);
    Value sum = FoldOp::create(b, Combiner::Add, steps, Exprs(), [&] {
      Value lhs = LoadOp::create(b, inputs, locateInput(point, at));
      return arith::MulFOp::create(b, lhs, LoadOp::create(b, weights, indices));
    });
    StoreOp::create(b, sum, products, locateOutput(point, output));
  });
  buildStage(b, join(tiles, getOutputs()), [&] {
    transformTile(
        isSquare(), size,
        [&](const Line &line) { return transform.output(b, line); },
        [&](int64_t point) -> Value {
          return LoadOp::create(b, products, locateOutput(point, channel));
        },
        [&](int64_t at, Value value) {
          cloneEpilogue(b, value, getPixel(at, step));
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
      std::optional<Convolution> conv = Convolution::match(stage);
      // A fused reshape may have split an axis.
      if (FoldOp fold = getAnchor(stage);
          !conv && hasThreeTaps(fold) &&
          getStride(Contraction::match(fold)->lhs,
                    Var::fold(fold.getExtents().size() - 1)) == 1) {
        coalesceAxes(stage);
        conv = Convolution::match(stage);
      }
      if (int64_t outputs = conv ? conv->chooseOutputs(target, bfloat) : 0)
        conv->rewrite(WinogradTransform(outputs), target.getLanes());
    });
  }
};
} // namespace
