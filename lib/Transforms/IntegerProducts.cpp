//===- IntegerProducts.cpp - Factors that a dot product takes -------------===//
//
// The importer leaves `product(x - zero, weights)`, in which the difference
// needs nine bits. That equals `product(x, weights) - zero * sum(weights)`, and
// flipping the top bit of `x` and `zero` gives bytes of either signedness.
//
//===----------------------------------------------------------------------===//

#include "nnc/Dialect/Scalars.h"
#include "nnc/Evaluate/KnownTensor.h"
#include "nnc/Support/Ranges.h"
#include "nnc/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::nn {
#define GEN_PASS_DEF_INTEGERPRODUCTSPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
/// A factor that is `bytes` less a zero point, seen through `views`.
struct Rows {
  static std::optional<Rows> match(Value factor);

  Value bytes;
  /// The zero point is the one element of `zeroTensor`, if there is one.
  int64_t zero = 0;
  Value zeroTensor;
  /// The last first.
  SmallVector<Operation *> views;
};

/// For each column, the sums of the weights that a position may meet.
struct WeightSums {
  Exprs shape;
  /// Where a position of the product finds its sum.
  Exprs indices;
  std::vector<int32_t> values;
};
} // namespace

static bool isByte(Value tensor) {
  return getTensorType(tensor).getScalarType().isInteger(8);
}

static bool isUnsigned(Value tensor) {
  return getTensorType(tensor).getElementType().isUnsignedInteger();
}

std::optional<Rows> Rows::match(Value factor) {
  Rows rows;
  for (; isView(factor.getDefiningOp());
       factor = rows.views.back()->getOperand(0))
    rows.views.push_back(factor.getDefiningOp());
  rows.bytes = factor;
  if (isByte(factor))
    return rows;

  auto op = factor.getDefiningOp<ElementwiseOp>();
  auto difference =
      op ? op.getBody()->back().getOperand(0).getDefiningOp<arith::SubIOp>()
         : nullptr;
  if (!difference || isUnsigned(factor))
    return std::nullopt;
  auto getWidened = [&](Value scalar) -> Value {
    Operation *cast = scalar.getDefiningOp();
    auto argument = isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(cast)
                        ? dyn_cast<BlockArgument>(cast->getOperand(0))
                        : nullptr;
    Value input = argument ? op.getInputs()[argument.getArgNumber()] : nullptr;
    return input && isByte(input) &&
                   isUnsigned(input) == isa<arith::ExtUIOp>(cast)
               ? input
               : nullptr;
  };
  rows.bytes = getWidened(difference.getLhs());
  if (!rows.bytes)
    return std::nullopt;
  constexpr int64_t kLargestZero = UINT8_MAX;
  if (APInt zero; matchPattern(difference.getRhs(), m_ConstantInt(&zero))) {
    rows.zero = zero.getSExtValue();
    return zero.abs().ule(kLargestZero) ? std::optional(rows) : std::nullopt;
  }
  Value zero = getWidened(difference.getRhs());
  auto broadcast = zero ? zero.getDefiningOp<BroadcastOp>() : nullptr;
  if (!broadcast || broadcast.getInput().getType().getNumElements() != 1)
    return std::nullopt;
  rows.zeroTensor = broadcast.getInput();
  return rows;
}

//===----------------------------------------------------------------------===//
// The weights
//===----------------------------------------------------------------------===//

/// Calls `visit` with each position along the axes that `weights` vary along or
/// that are not a batch's, and the weight there.
static void forEachWeight(Operation *product, const KnownTensor &weights,
                          function_ref<void(const Position &, int64_t)> visit) {
  Value tensor = product->getOperand(1);
  Position shape, position(getShape(tensor).size());
  for (auto [axis, extent] : llvm::enumerate(getShape(tensor)))
    shape.push_back(isa<MatMulOp>(product) && axis + 2 < position.size()
                        ? 1
                        : extent.getConstantTerm());
  NumberFormat format(getTensorType(tensor).getScalarType());
  bool zeroExtends = isUnsigned(tensor);
  do {
    Number weight = weights[position];
    visit(position, zeroExtends ? format.asUnsigned(weight) : weight.integer);
  } while (advance(position, shape));
}

/// The weights of `product`, if they are one constant matrix or filter.
static std::optional<KnownTensor> getWeights(Operation *product) {
  Tensor type = getTensorType(product->getOperand(1));
  std::optional<KnownTensor> weights = KnownTensor::get(product->getOperand(1));
  unsigned batchAxes = isa<MatMulOp>(product) ? type.getRank() - 2 : 0;
  if (!weights || !weights->getSource() || type.getElementBytes() > 2 ||
      llvm::any_of(llvm::seq(batchAxes), [&](unsigned axis) {
        return type.getDim(axis) != 1 && weights->variesAlong(axis);
      }))
    return std::nullopt;
  int64_t count = nn::product(type.getShape().drop_front(batchAxes))
                      .getConstant()
                      .value_or(0);
  return count > 0 && count <= weights->getNumStored() ? weights : std::nullopt;
}

static WeightSums sumColumns(MatMulOp op, const KnownTensor &weights) {
  WeightSums sums{{op.getType().getShape().back()},
                  {Var::point(op.getType().getRank() - 1)}};
  sums.values.resize(sums.shape[0].getConstantTerm());
  forEachWeight(op, weights, [&](const Position &position, int64_t weight) {
    sums.values[position.back()] += weight;
  });
  return sums;
}

/// The table has two axes for each of the window's: how many taps are missing
/// at its start, and how many at its end. Fails if it would be large.
static std::optional<WeightSums> sumFilters(ConvOp op,
                                            const KnownTensor &weights) {
  Position filter = *getConstants(getShape(op.getFilter()));
  ArrayRef<int64_t> window = ArrayRef(filter).drop_front(2);
  Ranges ranges;
  ranges.add(Var::Point, op.getType().getShape());
  WeightSums sums;
  for (auto [axis, taps, stride, dilation, pad, extent] :
       llvm::enumerate(window, op.getStrides(), op.getDilations(), op.getPads(),
                       getShape(op.getInput()).drop_front(2))) {
    Expr first = Expr(Var::point(2 + axis)) * stride - pad;
    for (const Expr &overhang :
         {-first, first + (taps - 1) * dilation - extent + 1}) {
      int64_t most = 0;
      while (most < taps && !ranges.isNonNegative(most * dilation - overhang))
        ++most;
      sums.shape.push_back(most + 1);
      sums.indices.push_back(ranges.simplify(
          Expr::max(0, Expr::min(overhang.ceilDiv(dilation), most))));
    }
  }
  Position borders = *getConstants(sums.shape), border(borders.size());
  constexpr int64_t kMostBorders = 1024;
  if (estimate(product(sums.shape)) > kMostBorders)
    return std::nullopt;
  sums.shape.push_back(filter[0]);
  sums.indices.push_back(Var::point(1));

  std::vector<int32_t> byTap(llvm::product_of(window) * filter[0]);
  forEachWeight(op, weights, [&](const Position &position, int64_t weight) {
    int64_t tap = 0;
    for (auto [axis, taps] : llvm::enumerate(window))
      tap = tap * taps + position[2 + axis];
    byTap[tap * filter[0] + position[0]] += weight;
  });
  do {
    sums.values.resize(sums.values.size() + filter[0]);
    auto row = MutableArrayRef(sums.values).take_back(filter[0]);
    Position tap(window.size());
    for (auto at = byTap.begin(); at != byTap.end();
         at += filter[0], advance(tap, window))
      if (llvm::all_of(llvm::seq(window.size()), [&](size_t axis) {
            return tap[axis] >= border[2 * axis] &&
                   tap[axis] < window[axis] - border[2 * axis + 1];
          }))
        std::transform(row.begin(), row.end(), at, row.begin(), std::plus());
  } while (advance(border, borders));
  return sums;
}

//===----------------------------------------------------------------------===//
// The rewrite
//===----------------------------------------------------------------------===//

static Value createMap(ImplicitLocOpBuilder &b, ValueRange inputs, Type element,
                       function_ref<Value(ValueRange)> body) {
  return ElementwiseOp::create(
      b, getTensorType(inputs[0]).withElementType(element), inputs,
      [&](OpBuilder &inner, Location, ValueRange scalars) {
        OpBuilder::InsertionGuard guard(b);
        b.restoreInsertionPoint(inner.saveInsertionPoint());
        return body(scalars);
      });
}

static Value convert(ImplicitLocOpBuilder &b, Value tensor, Type element) {
  if (getTensorType(tensor).getElementType() == element)
    return tensor;
  return createMap(b, tensor, element, [&](ValueRange x) {
    return createConversion(b, b.getLoc(), x[0], element, isUnsigned(tensor));
  });
}

/// Puts `tensor`, of another element type, in the place of `rows.bytes`.
static Value applyViews(OpBuilder &builder, const Rows &rows, Value tensor) {
  for (Operation *view : llvm::reverse(rows.views)) {
    Operation *copy = builder.clone(*view);
    copy->setOperand(0, tensor);
    copy->getResult(0).setType(
        getTensorType(copy->getResult(0))
            .withElementType(getTensorType(tensor).getElementType()));
    tensor = copy->getResult(0);
  }
  return tensor;
}

/// Subtracts `sums` times the zero point of `rows` plus `shift` from `product`.
static void subtractZero(ImplicitLocOpBuilder &b, Value product,
                         const Rows &rows, int64_t shift,
                         const WeightSums &sums) {
  Type i32 = b.getI32Type();
  Tensor type = Tensor::get(sums.shape, i32);
  SmallVector<Value> inputs = {
      createConstant(b, b.getLoc(), type, [&](MutableArrayRef<char> bytes) {
        llvm::copy(sums.values, reinterpret_cast<int32_t *>(bytes.data()));
      })};
  if (rows.zeroTensor)
    inputs.push_back(BroadcastOp::create(
        b, type,
        ReshapeOp::create(b, type.withShape(Exprs(type.getRank(), 1)),
                          convert(b, rows.zeroTensor, i32))));
  Value table = createMap(b, inputs, i32, [&](ValueRange x) {
    Value zero = createScalar(b, b.getLoc(), i32, -rows.zero - shift);
    if (rows.zeroTensor)
      zero = arith::SubIOp::create(b, zero, x[1]);
    return arith::MulIOp::create(b, x[0], zero);
  });
  Value correction =
      GatherOp::create(b, product.getType(), table, sums.indices, ValueRange());
  Value result = createMap(b, {product, correction}, i32, [&](ValueRange x) {
    return arith::AddIOp::create(b, x[0], x[1]);
  });
  product.replaceAllUsesExcept(result, result.getDefiningOp());
}

namespace {
struct IntegerProductsPass
    : nn::impl::IntegerProductsPassBase<IntegerProductsPass> {
  using Base::Base;
  void runOnOperation() override;
  LogicalResult rewrite(Operation *product);
  LogicalResult useBytes(Operation *product, const Rows &rows,
                         const KnownTensor &weights);
};
} // namespace

LogicalResult IntegerProductsPass::useBytes(Operation *product,
                                            const Rows &rows,
                                            const KnownTensor &weights) {
  ImplicitLocOpBuilder b(product->getLoc(), product);
  constexpr int64_t kTopBit = 128;
  int64_t shift = isUnsigned(rows.bytes) != signedRows ? 0
                  : signedRows                         ? -kTopBit
                                                       : kTopBit;
  if (rows.zeroTensor || rows.zero + shift != 0) {
    auto conv = dyn_cast<ConvOp>(product);
    std::optional<WeightSums> sums =
        conv ? sumFilters(conv, weights)
             : sumColumns(cast<MatMulOp>(product), weights);
    if (!sums)
      return failure();
    b.setInsertionPointAfter(product);
    subtractZero(b, product->getResult(0), rows, shift, *sums);
    b.setInsertionPoint(product);
  }
  Value bytes = rows.bytes;
  if (shift)
    bytes = createMap(
        b, bytes, signedRows ? b.getI8Type() : b.getIntegerType(8, false),
        [&](ValueRange x) {
          return arith::XOrIOp::create(
              b, x[0], createScalar(b, b.getLoc(), b.getI8Type(), -kTopBit));
        });
  product->setOperand(0, applyViews(b, rows, bytes));
  return success();
}

LogicalResult IntegerProductsPass::rewrite(Operation *product) {
  // A depthwise window has no neighbouring channels to sum.
  auto conv = dyn_cast<ConvOp>(product);
  if (!getTensorType(product->getResult(0)).getScalarType().isInteger(32) ||
      (conv && getShape(conv.getFilter())[1] == 1))
    return failure();
  std::optional<Rows> rows = Rows::match(product->getOperand(0));
  std::optional<KnownTensor> weights = getWeights(product);
  if (!rows || !weights)
    return failure();
  Type stored = getTensorType(product->getOperand(1)).getElementType();
  bool fitsBytes = true, fitsWords = true;
  if (!stored.isSignlessInteger(8))
    forEachWeight(product, *weights, [&](const Position &, int64_t weight) {
      fitsBytes &= llvm::isInt<8>(weight);
      fitsWords &= llvm::isInt<16>(weight);
    });
  if (!fitsWords)
    return failure();

  ImplicitLocOpBuilder b(product->getLoc(), product);
  if ((rowBits != 8 || !fitsBytes ||
       failed(useBytes(product, *rows, *weights))) &&
      isByte(product->getOperand(0)))
    product->setOperand(
        0, applyViews(b, *rows, convert(b, rows->bytes, b.getI16Type())));
  product->setOperand(1, convert(b, product->getOperand(1),
                                 b.getIntegerType(fitsBytes ? 8 : 16)));
  return success();
}

void IntegerProductsPass::runOnOperation() {
  SmallVector<Operation *> products;
  getOperation().walk([&](Operation *op) {
    if (isa<ConvOp, MatMulOp>(op))
      products.push_back(op);
  });
  bool changed = false;
  for (Operation *product : products)
    changed |= succeeded(rewrite(product));
  OpPassManager cleanUp(func::FuncOp::getOperationName());
  cleanUp.addPass(createSimplifyPass());
  if (changed && failed(runPipeline(cleanUp, getOperation())))
    signalPassFailure();
}
