//===- CrossProducts.cpp - Three products in two multiplications ----------===//
//
// Winograd's inner product (1968) trades a multiplication for two additions:
//
//   x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1
//
// The last two terms depend on one factor each, so a matrix product sums them
// once for each row and once for each column. Where additions have their own
// ports, crossing two terms of every three keeps all the ports busy.
//
// Adding a weight to an activation is exact enough only if both have the same
// size. So the weights are balanced at compile time and each row is divided by
// its largest element at run time, all by powers of two. Every other pair
// changes sign, which keeps positive activations from piling up in the sum. The
// error then follows the norms of the row and the column, as a plain product's
// does when the weights are dense and of both signs. Others are left alone.
//
//===----------------------------------------------------------------------===//

#include "BalancedWeights.h"
#include "Passes.h"
#include "RegisterTile.h"
#include "Rewriting.h"

#include "nnc/CodeGen/Common/PackWeights.h"
#include "nnc/Dialect/Constants.h"
#include "nnc/Dialect/Scalars.h"
#include "nnc/Evaluate/KnownTensor.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/MemoryPlan.h"
#include "nnc/Transforms/VectorAxis.h"

#include <numbers>

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_CROSSPRODUCTSPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

static constexpr int64_t kTerms = FoldOp::kCrossedTerms;

namespace {
/// A product of rows and constant weights. Some of the rows' axes may be a
/// batch, with weights for each.
class Product {
public:
  static std::optional<Product> match(StageOp stage, const Target &target);
  bool gainsByCrossing(const Target &target);
  /// Makes the constants, unless the weights do not suit.
  LogicalResult prepareWeights();
  void prepareRows(unsigned lanes);
  void cross();

private:
  Product(StageOp stage, const MatrixProduct &factors, Var column);

  /// Term n of a run lies n times this far into the row. The last third takes
  /// what is left over, which the others overlap with weights of zero.
  int64_t getThird() const { return depth / kTerms; }
  int64_t getRuns() const { return getThird() + depth % kTerms; }
  Value createTable(ArrayRef<Expr> inner, ArrayRef<float> values);
  void buildRowStage(ArrayRef<Expr> inner, function_ref<void()> body);
  Value loadBalanced(ArrayRef<Expr> step);

  StageOp stage;
  FoldOp fold;
  MatrixProduct factors;
  ImplicitLocOpBuilder b;
  /// The stage's variables, and their extents.
  Exprs row, rowExtents, batch, batchExtents;
  Var column;
  int64_t depth = 0, width = 0;
  Value weights, stepScales, columnScales, columnExcess;
  Value scaledRows, rowScales, rowExcess;
};
} // namespace

Product::Product(StageOp stage, const MatrixProduct &factors, Var column)
    : stage(stage), fold(getAnchor(stage)), factors(factors),
      b(stage.getLoc(), stage), column(column),
      depth(estimate(product(fold.getExtents()))),
      width(estimate(stage.getEnd()[column.index])) {
  for (auto [axis, extent] : llvm::enumerate(stage.getEnd())) {
    if (axis == column.index)
      continue;
    row.push_back(Var::point(axis));
    rowExtents.push_back(extent);
    if (factors.isRowAxis(axis))
      continue;
    batch.push_back(row.back());
    batchExtents.push_back(extent);
  }
}

std::optional<Product> Product::match(StageOp stage, const Target &target) {
  FoldOp fold = getAnchor(stage);
  if (!Contraction::match(fold) || !fold.getType().isF32() ||
      !llvm::hasNItems(*fold.getBody(), 4) || fold.getExtents().empty())
    return std::nullopt;
  std::optional<Var> column = getVectorAxis(stage, target);
  std::optional<MatrixProduct> factors = MatrixProduct::match(stage, column);
  if (!factors || !canPack(factors->panel) ||
      !isa<Float32Type, Float16Type>(
          factors->panel.getType().getElementType()) ||
      !factors->rows.lookups.empty() || !getConstants(fold.getExtents()) ||
      llvm::any_of(
          llvm::concat<const Expr>(factors->rows.conditions,
                                   fold.getConditions()),
          [&](const Expr &condition) { return condition.uses(*column); }))
    return std::nullopt;
  // Weights that some steps share would have to be repeated.
  for (unsigned axis = 0; axis < fold.getExtents().size(); ++axis)
    if (!factors->panel.getOffset().uses(Var::fold(axis)))
      return std::nullopt;
  return Product(stage, *factors, *column);
}

bool Product::gainsByCrossing(const Target &target) {
  int64_t lanes = target.getLanes(), run = estimate(fold.getExtents().back());
  if (getStride(factors.rows, Var::fold(fold.getExtents().size() - 1)) != 1 ||
      width < lanes || depth < kTerms * lanes)
    return false;
  double matrices = estimate(product(batchExtents));
  double rows = estimate(product(rowExtents)) / matrices;
  // Few rows lose more by crossing than many gain, and a batch has fewest.
  if (!product(rowExtents).isConstant())
    rows /= batch.empty() ? 4 : 16;
  double vectors = llvm::divideCeil(width, lanes);
  // Beside the arithmetic, weights come slower than they could.
  constexpr double kContention = 1.3;
  double bytes =
      depth * vectors * lanes * factors.panel.getType().getElementBytes();
  auto price = [&](double steps, double passes) {
    return std::max(rows * steps * vectors / 2,
                    kContention * passes * bytes / target.memoryBytesPerCycle);
  };
  // Weights that leave the cache come again for each block of scaled rows.
  double block = target.level2Bytes / 2.0 / (depth * sizeof(float));
  double passes =
      bytes > target.level2Bytes / 2.0 ? std::ceil(rows / block) : 1;

  // Cycles for each run of a row, each row, each result, the stages, and each
  // vector of a row, which in a batch lies far from the next row.
  constexpr double kRun = 4, kRow = 7, kResult = 1.2, kStages = 3000;
  double scaling = batch.empty() ? 3 : 9;
  double extra = kRow + vectors * kResult +
                 depth / run * (kRun + llvm::divideCeil(run, lanes) * scaling);
  double saved =
      price(depth, 1) - price(kCrossedCost * kTerms * getRuns(), passes);
  return matrices * (saved - rows * extra) > kStages;
}

//===----------------------------------------------------------------------===//
// The weights
//===----------------------------------------------------------------------===//

Value Product::createTable(ArrayRef<Expr> inner, ArrayRef<float> values) {
  return createConstant(
      b, b.getLoc(), Tensor::get(join(batchExtents, inner), b.getF32Type()),
      [&](MutableArrayRef<char> bytes) {
        std::memcpy(bytes.data(), values.data(), bytes.size());
      });
}

LogicalResult Product::prepareWeights() {
  Exprs order = join(batch, Expr::vars(Var::Fold, fold.getExtents().size()));
  std::vector<float> values =
      readWeights(factors.panel, join(order, Expr(column)),
                  join(batchExtents, join(fold.getExtents(), Expr(width))));
  std::vector<float> steps, columns;
  int64_t matrices = estimate(product(batchExtents)), third = getThird();
  // A row's largest element will be near 1.4, and its root mean square anywhere
  // from that down to 1.4 / sqrt(depth). The weights lie halfway, by ratio.
  double size = std::numbers::sqrt2 / std::pow(depth, 0.25);
  auto getStep = [&](int64_t matrix, int64_t step) {
    return values.data() + (matrix * depth + step) * width;
  };
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    std::optional<Balance> balance = balanceWeights(
        {getStep(matrix, 0), getStep(matrix + 1, 0)}, width, size);
    if (!balance)
      return failure();
    for (int64_t step = 1; step < third; step += 2) {
      balance->steps[step] *= -1;
      for (float &weight : MutableArrayRef(getStep(matrix, step), width))
        weight = -weight;
    }
    llvm::append_range(steps, balance->steps);
    llvm::append_range(columns, balance->columns);
  }

  // Scaled by a power of two, a narrow weight is still one, or is negligible.
  Type stored = factors.panel.getType().getElementType();
  NumberFormat format(stored);
  std::vector<float> excess;
  auto fill = [&](MutableArrayRef<char> bytes) {
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
      std::vector<double> sums(width);
      for (int64_t run = 0; run < third; ++run)
        for (int64_t at = 0; at < width; ++at)
          sums[at] += double(getStep(matrix, run)[at]) *
                      getStep(matrix, run + third)[at];
      llvm::append_range(excess, sums);
      for (int64_t step = 0; step < depth; ++step) {
        int64_t term = std::min(step / third, kTerms - 1);
        int64_t run = matrix * getRuns() + step - term * third;
        int64_t first = (run * kTerms + term) * width;
        ArrayRef<float> from(getStep(matrix, step), width);
        if (stored.isF32())
          llvm::copy(from, reinterpret_cast<float *>(bytes.data()) + first);
        else
          llvm::transform(
              from, reinterpret_cast<uint16_t *>(bytes.data()) + first,
              [&](float weight) { return format.encode({.real = weight}); });
      }
    }
  };
  weights = createConstant(
      b, b.getLoc(),
      Tensor::get(join(batchExtents, {getRuns(), kTerms, width}), stored),
      fill);
  stepScales = createTable(fold.getExtents(), steps);
  columnScales = createTable(Expr(width), columns);
  columnExcess = createTable(Expr(width), excess);
  return success();
}

//===----------------------------------------------------------------------===//
// The rows
//===----------------------------------------------------------------------===//

/// `body` uses the product's variables for the row, and those after the last of
/// the product's for `inner`.
void Product::buildRowStage(ArrayRef<Expr> inner, function_ref<void()> body) {
  Exprs extents = join(stage.getEnd(), inner);
  extents[column.index] = 1;
  StageOp built = buildStage(b, extents, body);
  // Tasks divide a batch and its rows apart, so these must not merge.
  if (batch.empty())
    coalesceAxes(built);
  else
    linearizeAxes(built);
}

/// The row's element at `step`, times what was taken out of its weights.
Value Product::loadBalanced(ArrayRef<Expr> step) {
  auto atStep = [&](ArrayRef<Expr> exprs) {
    return Exprs(llvm::map_range(exprs, [&](const Expr &expr) {
      return expr.substitute(Var::Fold, step);
    }));
  };
  const Access &rows = factors.rows;
  Value element = LoadOp::create(
      b, b.getF32Type(), rows.buffer, atStep(rows.indices),
      atStep(join(rows.conditions, fold.getConditions())), ValueRange());
  return arith::MulFOp::create(
      b, element, LoadOp::create(b, stepScales, join(batch, step)));
}

/// Makes the `kRowStages`: the rows' scales, the scaled rows and their excess.
void Product::prepareRows(unsigned lanes) {
  Type f32 = b.getF32Type(), i32 = b.getI32Type();
  auto getInteger = [&](int32_t value) {
    return createScalar(b, b.getLoc(), i32, value);
  };
  // An odd number of vectors keeps the rows out of each other's cache sets.
  int64_t pitch = (llvm::divideCeil(depth, lanes) | 1) * lanes;
  rowScales = AllocOp::create(b, Tensor::get(rowExtents, f32));
  scaledRows =
      AllocOp::create(b, Tensor::get(join(rowExtents, Expr(pitch)), f32));
  rowExcess = AllocOp::create(b, Tensor::get(rowExtents, f32));
  ArrayRef<Expr> steps = fold.getExtents();
  // The bits of 2^127. Taking a power of two's from them gives its inverse.
  constexpr int32_t kLargestPower = 0x7f000000, kExponentMask = 0x7f800000;

  buildRowStage({}, [&] {
    Value bits = FoldOp::create(b, Combiner::Max, steps, Exprs(), [&] {
      Value element = loadBalanced(Expr::vars(Var::Fold, steps.size()));
      return arith::AndIOp::create(b, arith::BitcastOp::create(b, i32, element),
                                   getInteger(kExponentMask));
    });
    // Those of 2^126 keep the inverse a normal number.
    bits = arith::MinSIOp::create(b, bits, getInteger(0x7e800000));
    StoreOp::create(b, arith::BitcastOp::create(b, f32, bits), rowScales, row);
  });

  buildRowStage(steps, [&] {
    Exprs step = Expr::vars(Var::Point, stage.getRank() + steps.size());
    step.erase(step.begin(), step.begin() + stage.getRank());
    Value bits =
        arith::BitcastOp::create(b, i32, LoadOp::create(b, rowScales, row));
    Value inverse = arith::BitcastOp::create(
        b, f32, arith::SubIOp::create(b, getInteger(kLargestPower), bits));
    StoreOp::create(b, arith::MulFOp::create(b, loadBalanced(step), inverse),
                    scaledRows, join(row, linearize(step, steps)));
  });

  buildRowStage({}, [&] {
    Value sum = FoldOp::create(b, Combiner::Add, Expr(getRuns()), Exprs(), [&] {
      Expr run = Var::fold(0);
      Value first = LoadOp::create(b, scaledRows, join(row, run));
      return arith::MulFOp::create(
          b, first, LoadOp::create(b, scaledRows, join(row, run + getThird())));
    });
    StoreOp::create(b, sum, rowExcess, row);
  });
}

//===----------------------------------------------------------------------===//
// The product
//===----------------------------------------------------------------------===//

void Product::cross() {
  b.setInsertionPoint(fold);
  Expr run = Var::fold(0), term = Var::fold(1);
  auto crossed =
      FoldOp::create(b, Combiner::Add, Exprs{getRuns(), kTerms}, Exprs(), [&] {
        Value lhs =
            LoadOp::create(b, scaledRows, join(row, term * getThird() + run));
        Value rhs = LoadOp::create(b, b.getF32Type(), weights,
                                   join(batch, {run, term, column}), Exprs(),
                                   ValueRange());
        return arith::MulFOp::create(b, lhs, rhs);
      });
  crossed.setCrossed(true);

  Exprs inColumn = join(batch, Expr(column));
  Value sum = crossed;
  sum = arith::SubFOp::create(b, sum, LoadOp::create(b, rowExcess, row));
  sum =
      arith::SubFOp::create(b, sum, LoadOp::create(b, columnExcess, inColumn));
  sum =
      arith::MulFOp::create(b, sum, LoadOp::create(b, columnScales, inColumn));
  sum = arith::MulFOp::create(b, sum, LoadOp::create(b, rowScales, row));

  Value original = factors.panel.buffer;
  fold.replaceAllUsesWith(sum);
  fold.erase();
  eraseIfUnusedConstant(original);
  coalesceAxes(stage);
}

namespace {
struct CrossProductsPass
    : OnTarget<CrossProductsPass, cpu::impl::CrossProductsPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    // Several variants share one copy of the weights, as the model has them.
    if (!target.hasSpareAdders || getOperation()->hasAttr(kAtLoadAttr))
      return;
    getOperation().walk([&](StageOp stage) {
      std::optional<Product> product = Product::match(stage, target);
      if (!product || !product->gainsByCrossing(target) ||
          failed(product->prepareWeights()))
        return;
      product->prepareRows(target.getLanes());
      product->cross();
    });
  }
};
} // namespace
