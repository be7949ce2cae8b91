//===- Contractions.cpp - Folding neighbours into conv, matmul and pool ---===//

#include "Simplify.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Support/Ranges.h"

#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

/// Bounds the search from an elementwise op back to a contraction.
static constexpr unsigned kMaxChain = 4;

namespace {
/// `x * scale + shift`, with a scale and a shift for each channel.
class ChannelAffine {
public:
  ChannelAffine(unsigned axis, int64_t channels)
      : scales(channels, 1), shifts(channels, 0), axis(axis) {}

  /// Appends what `op` does to `input`; fails unless it has this form.
  LogicalResult append(ElementwiseOp op, Value input);
  /// Whether the chain is anything more than one bias.
  bool isWorthFolding() const { return steps > 1 || isScaled; }

  SmallVector<double> scales, shifts;
  bool isScaled = false;

private:
  FailureOr<SmallVector<double>> getChannelValues(ElementwiseOp op,
                                                  Value scalar) const;

  unsigned axis, steps = 0;
};
} // namespace

FailureOr<SmallVector<double>>
ChannelAffine::getChannelValues(ElementwiseOp op, Value scalar) const {
  if (FloatAttr constant; matchPattern(scalar, m_Constant(&constant)))
    return SmallVector<double>(scales.size(), constant.getValueAsDouble());
  auto argument = dyn_cast<BlockArgument>(scalar);
  std::optional<KnownTensor> known;
  if (argument)
    known = KnownTensor::get(op.getInputs()[argument.getArgNumber()]);
  Position position(op.getType().getRank());
  if (!known || llvm::any_of(llvm::seq(position.size()), [&](unsigned other) {
        return other != axis && known->variesAlong(other);
      }))
    return failure();
  SmallVector<double> values;
  for (; position[axis] < scales.size(); ++position[axis])
    values.push_back((*known)[position].real);
  return values;
}

LogicalResult ChannelAffine::append(ElementwiseOp op, Value input) {
  Value current = op.getBody()->getArgument(llvm::find(op.getInputs(), input) -
                                            op.getInputs().begin());
  for (Operation &step : op.getBody()->without_terminator()) {
    if (isa<arith::ConstantOp>(step))
      continue;
    if (!isa<arith::MulFOp, arith::AddFOp, arith::SubFOp>(step))
      return failure();
    Value lhs = step.getOperand(0), rhs = step.getOperand(1);
    if (rhs == current && !isa<arith::SubFOp>(step))
      std::swap(lhs, rhs);
    FailureOr<SmallVector<double>> values = getChannelValues(op, rhs);
    if (lhs != current || failed(values))
      return failure();
    for (auto [scale, shift, value] :
         llvm::zip_equal(scales, shifts, *values)) {
      if (isa<arith::MulFOp>(step)) {
        scale *= value;
        shift *= value;
      } else {
        shift += isa<arith::AddFOp>(step) ? value : -value;
      }
      if (!std::isfinite(static_cast<float>(scale)) ||
          !std::isfinite(static_cast<float>(shift)))
        return failure();
    }
    isScaled |= isa<arith::MulFOp>(step);
    ++steps;
    current = step.getResult(0);
  }
  return success(current == op.getBody()->back().getOperand(0));
}

/// `input` combined by `Op` with one of `values` for each index along `axis`.
template <typename Op>
static Value createChannelwise(OpBuilder &builder, Location loc, Value input,
                               unsigned axis, ArrayRef<double> values) {
  Tensor type = getTensorType(input);
  Exprs shape(type.getRank(), 1);
  shape[axis] = type.getDim(axis);
  Value constant = createConstant(
      builder, loc, type.withShape(shape), [&](MutableArrayRef<char> bytes) {
        llvm::copy(values, reinterpret_cast<float *>(bytes.data()));
      });
  Value operand = BroadcastOp::create(builder, loc, type, constant);
  return ElementwiseOp::create(
      builder, loc, type, ValueRange{input, operand},
      [](OpBuilder &b, Location loc, ValueRange scalars) -> Value {
        return Op::create(b, loc, scalars[0], scalars[1]);
      });
}

/// Whether `weights` are constant and nothing else reads them, so that a scaled
/// copy takes their place in memory.
static bool ownsConstant(Value weights) {
  while (weights.hasOneUse() && isView(weights.getDefiningOp()))
    weights = weights.getDefiningOp()->getOperand(0);
  auto constant = weights.getDefiningOp<ConstantOp>();
  // Inline constants are small, and CSE shares them.
  return constant && constant.getType().getElementType().isF32() &&
         (weights.hasOneUse() || isa<DenseElementsAttr>(constant.getValue()));
}

/// The input of `op` that is not known, if there is just one.
static Value getVariableInput(ElementwiseOp op) {
  auto variable = llvm::filter_to_vector(
      op.getInputs(), [](Value input) { return !KnownTensor::get(input); });
  return variable.size() == 1 ? variable.front() : nullptr;
}

/// Turns the constant scales and shifts after a contraction into scaled weights
/// and one bias. Elsewhere they stay, since `(x - mean) * scale` is more exact
/// than its expansion.
static LogicalResult foldChannelAffine(ElementwiseOp last,
                                       PatternRewriter &rewriter) {
  Tensor type = last.getType();
  SmallVector<std::pair<ElementwiseOp, Value>, kMaxChain> chain;
  Operation *producer = last;
  while (auto op = dyn_cast_if_present<ElementwiseOp>(producer)) {
    Value input = getVariableInput(op);
    if (!input || !input.hasOneUse() || input.getType() != type ||
        chain.size() == kMaxChain)
      return failure();
    chain.emplace_back(op, input);
    producer = input.getDefiningOp();
  }
  if (!isa_and_present<ConvOp, MatMulOp>(producer) ||
      !type.getElementType().isF32())
    return failure();

  bool isConv = isa<ConvOp>(producer);
  unsigned axis = isConv ? 1 : type.getRank() - 1;
  std::optional<KnownTensor> weights =
      KnownTensor::get(producer->getOperand(1));
  std::optional<int64_t> channels = type.getDim(axis).getConstant();
  if (!weights || !channels || *channels > weights->getNumStored())
    return failure();
  ChannelAffine affine(axis, *channels);
  for (auto [op, input] : llvm::reverse(chain))
    if (failed(affine.append(op, input)))
      return failure();
  if (!affine.isWorthFolding() ||
      (affine.isScaled && !ownsConstant(producer->getOperand(1))))
    return failure();

  if (affine.isScaled) {
    OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPoint(producer);
    Value scaled = createChannelwise<arith::MulFOp>(
        rewriter, producer->getLoc(), producer->getOperand(1),
        isConv ? 0 : axis, affine.scales);
    rewriter.modifyOpInPlace(producer,
                             [&] { producer->setOperand(1, scaled); });
  }
  rewriter.replaceOp(last, createChannelwise<arith::AddFOp>(
                               rewriter, last.getLoc(), producer->getResult(0),
                               axis, affine.shifts));
  for (auto [op, input] : llvm::drop_begin(chain))
    rewriter.eraseOp(op);
  return success();
}

/// A sum leaves out what is outside its input, which is the same as adding
/// zeros. A pad that crops hides elements that a window would then see.
template <typename Op>
static LogicalResult foldZeroPad(Op op, PatternRewriter &rewriter) {
  if constexpr (std::is_same_v<Op, PoolOp>)
    if (op.getCombiner() != Combiner::Add)
      return failure();
  auto pad = op.getInput().template getDefiningOp<PadOp>();
  if (!pad)
    return failure();
  std::optional<KnownTensor> fill = KnownTensor::get(pad.getFill());
  if (!fill || (*fill)[{}].integer != 0)
    return failure();

  Exprs pads(op.getPads());
  for (auto [axis, low, from, to] :
       llvm::enumerate(pad.getLow(), getShape(pad.getInput()), getShape(pad))) {
    if (axis < 2 ? low != 0 || from != to
                 : !Ranges().isNonNegative(low) ||
                       !Ranges().isNonNegative(to - from - low))
      return failure();
    if (axis >= 2)
      pads[axis - 2] += low;
  }
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(pad.getInput());
    op.setPads(pads);
  });
  return success();
}

/// The constant that `op` multiplies its only input by, if that is all it does.
static std::optional<double> getUniformScale(ElementwiseOp op) {
  auto product =
      op.getBody()->back().getOperand(0).getDefiningOp<arith::MulFOp>();
  if (!product || op.getInputs().size() != 1)
    return std::nullopt;
  FloatAttr scale;
  for (unsigned side : {0, 1})
    if (isa<BlockArgument>(product.getOperand(side)) &&
        matchPattern(product.getOperand(1 - side), m_Constant(&scale)))
      return scale.getValueAsDouble();
  return std::nullopt;
}

/// Whether `value` is a view or a map of a constant.
static bool isWeights(Value value) {
  Operation *op = value.getDefiningOp();
  while (op && op->getNumOperands() && (isView(op) || isa<ElementwiseOp>(op)))
    op = op->getOperand(0).getDefiningOp();
  return isa_and_present<ConstantOp>(op);
}

/// Scales a product instead of its factor. That is free in an epilogue, and
/// leaves the queries and keys of an attention as views.
static LogicalResult sinkScale(MatMulOp op, PatternRewriter &rewriter) {
  // A scale far from one may be what keeps the sum in range.
  constexpr int kLargestExponent = 10;
  if (!op.getType().getElementType().isF32())
    return failure();
  for (Value factor : op->getOperands()) {
    while (factor.hasOneUse() &&
           isa_and_present<ReshapeOp, TransposeOp, BroadcastOp>(
               factor.getDefiningOp()))
      factor = factor.getDefiningOp()->getOperand(0);
    auto scaling = factor.getDefiningOp<ElementwiseOp>();
    std::optional<double> scale =
        scaling && factor.hasOneUse() ? getUniformScale(scaling) : std::nullopt;
    if (!scale || isWeights(factor) ||
        !(std::abs(std::logb(*scale)) <= kLargestExponent))
      continue;
    rewriter.setInsertionPointAfter(op);
    auto scaled = ElementwiseOp::create(
        rewriter, scaling.getLoc(), op.getType(), op.getResult(),
        [&](OpBuilder &b, Location loc, ValueRange scalars) -> Value {
          return arith::MulFOp::create(
              b, loc, scalars[0], createScalar(b, loc, b.getF32Type(), *scale));
        });
    rewriter.replaceAllUsesExcept(op, scaled, scaled);
    rewriter.replaceOp(scaling, scaling.getInputs());
    return success();
  }
  return failure();
}

/// Whether `op` only adds a constant for each channel to its first input.
static bool isBiasAddition(ElementwiseOp op) {
  auto sum = op.getBody()->back().getOperand(0).getDefiningOp<arith::AddFOp>();
  if (!sum || !llvm::equal(sum.getOperands(), op.getBody()->getArguments()))
    return false;
  std::optional<KnownTensor> bias = KnownTensor::get(op.getInputs()[1]);
  return bias &&
         llvm::none_of(llvm::seq<unsigned>(2, op.getType().getRank()),
                       [&](unsigned axis) { return bias->variesAlong(axis); });
}

/// The sum over a static image that `op` divides by the number of pixels.
static ReduceOp matchImageMean(ElementwiseOp op) {
  auto sum = op.getInputs().size() == 1
                 ? op.getInputs()[0].getDefiningOp<ReduceOp>()
                 : nullptr;
  if (!sum || sum.getCombiner() != Combiner::Add ||
      op.getType().getRank() < 3 ||
      !llvm::equal(sum.getAxes(),
                   llvm::seq<int64_t>(2, op.getType().getRank())))
    return nullptr;
  double pixels =
      product(getShape(sum.getInput()).drop_front(2)).getConstant().value_or(0);
  auto quotient =
      op.getBody()->back().getOperand(0).getDefiningOp<arith::DivFOp>();
  FloatAttr divisor;
  bool divides = quotient && isa<BlockArgument>(quotient.getLhs()) &&
                 matchPattern(quotient.getRhs(), m_Constant(&divisor)) &&
                 divisor.getValueAsDouble() == pixels;
  return pixels > 1 && (divides || getUniformScale(op) == 1 / pixels) ? sum
                                                                      : nullptr;
}

/// Averages the input of a widening pointwise convolution, not its result. In a
/// squeeze-and-excite, that result is then gated before it is ever stored.
static LogicalResult hoistImageMean(ElementwiseOp op,
                                    PatternRewriter &rewriter) {
  Tensor type = op.getType();
  ReduceOp sum = matchImageMean(op);
  if (!sum || !type.getElementType().isF32())
    return failure();
  auto bias = sum.getInput().getDefiningOp<ElementwiseOp>();
  Value source =
      bias && isBiasAddition(bias) ? bias.getInputs()[0] : sum.getInput();
  auto conv = source.getDefiningOp<ConvOp>();
  if (!conv)
    return failure();
  Tensor input = getTensorType(conv.getInput());
  auto isOne = [](const Expr &extent) { return extent == 1; };
  if (!llvm::all_of(getShape(conv.getFilter()).drop_front(2), isOne) ||
      !llvm::all_of(conv.getStrides(), isOne) ||
      input.getShape().drop_front(2) != getShape(conv).drop_front(2) ||
      llvm::any_of(conv.getPads(), [](const Expr &pad) { return pad != 0; }) ||
      input.getElementType() != type.getElementType() ||
      estimate(input.getDim(1)) >= estimate(type.getDim(1)))
    return failure();

  auto redo = [&](Operation *old, Tensor result, ValueRange leading) -> Value {
    Operation *copy = rewriter.clone(*old);
    copy->setOperands(0, leading.size(), leading);
    copy->getResult(0).setType(result);
    return copy->getResult(0);
  };
  Exprs shape(type.getShape());
  shape[1] = input.getDim(1);
  Tensor narrow = type.withShape(shape);
  Value mean =
      redo(conv, type, redo(op, narrow, redo(sum, narrow, conv.getInput())));
  if (bias) {
    Value addend =
        SliceOp::create(rewriter, bias.getLoc(), type, bias.getInputs()[1],
                        Exprs(shape.size()), Exprs(shape.size(), 1));
    mean = redo(bias, type, {mean, addend});
  }
  rewriter.replaceOp(op, mean);
  return success();
}

void nn::populateContractionPatterns(RewritePatternSet &patterns) {
  patterns.add(hoistImageMean);
  patterns.add(foldChannelAffine);
  patterns.add(sinkScale);
  patterns.add(foldZeroPad<ConvOp>);
  patterns.add(foldZeroPad<PoolOp>);
}
