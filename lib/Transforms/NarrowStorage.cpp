//===- NarrowStorage.cpp - Keep tensors in 16 bits ------------------------===//
//
// Every `f32` buffer and weight is narrowed unless one of these holds.
//
// It is not *signal*: nothing in it comes from a float input, an embedding or a
// product, other than through a reduction. That leaves out masks, positions,
// sizes, and statistics such as means and variances.
//
// It is *unbounded*: it holds an exponential, a square, or a constant too large
// for `f16`, and nothing has divided or squashed that since.
//
// It is a *coordinate*: it goes on to be rounded to an integer.
//
//===----------------------------------------------------------------------===//

#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/Passes.h"
#include "nnc/Transforms/VectorAxis.h"

#include "mlir/IR/Iterators.h"
#include "llvm/Support/GlobPattern.h"

namespace mlir::nn {
#define GEN_PASS_DEF_NARROWSTORAGEPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

static constexpr float kLargestHalf = 65504;
/// Weights that are all below this would lose bits as subnormals.
static constexpr float kSmallestScale = 0x1p-10F;

namespace {
class NarrowStoragePass
    : public nn::impl::NarrowStoragePassBase<NarrowStoragePass> {
public:
  using Base::Base;
  void runOnOperation() override;

private:
  LogicalResult keepNamedNodes();
  void propagateForward(Operation *op);
  void propagateBackward(Operation *op);
  bool canNarrow(Value buffer) const;
  void narrow(ConstantOp constant, FloatType half);

  /// Each holds scalars and buffers.
  DenseSet<Value> signal, unbounded, coordinates, kept;
};
} // namespace

static bool isF32Tensor(Value value) {
  auto type = dyn_cast<Tensor>(value.getType());
  return type && type.getElementType().isF32();
}

/// The greatest finite magnitude in a constant.
static float getScale(ConstantOp constant) {
  ConstantData data(constant);
  float scale = 0;
  for (size_t at = 0; at < data.getBytes().size() / sizeof(float); ++at)
    if (float size = std::abs(data.get<float>(at)); std::isfinite(size))
      scale = std::max(scale, size);
  return scale;
}

static bool isTooLarge(Operation *op) {
  if (auto constant = dyn_cast<ConstantOp>(op))
    return isF32Tensor(constant) && getScale(constant) > kLargestHalf;
  FloatAttr number;
  return matchPattern(op, m_Constant(&number)) &&
         number.getValue().isFinite() &&
         std::abs(number.getValueAsDouble()) > kLargestHalf;
}

static bool grows(Operation *op) {
  return isa<math::ExpOp, math::ExpM1Op, math::PowFOp, math::SinhOp,
             math::CoshOp>(op) ||
         (isa<arith::MulFOp>(op) && op->getOperand(0) == op->getOperand(1));
}

static bool squashes(Operation *op) {
  return isa<arith::DivFOp, arith::CmpFOp, math::TanhOp, math::ErfOp,
             math::SqrtOp, math::RsqrtOp, math::LogOp, math::Log1pOp,
             math::SinOp, math::CosOp, math::AtanOp>(op);
}

/// Whether `value` is the result of a `max` fold, perhaps by way of a buffer.
static bool isMaximum(Value value) {
  if (auto load = value.getDefiningOp<LoadOp>())
    for (Operation *user : load.getBuffer().getUsers())
      if (auto store = dyn_cast<StoreOp>(user))
        value = store.getValue();
  auto fold = value.getDefiningOp<FoldOp>();
  return fold && fold.getCombiner() == Combiner::Max;
}

/// Whether `op` is a softmax's `exp(x - max)`, which is at most one.
static bool isShiftedExponential(Operation *op) {
  auto shift = isa<math::ExpOp>(op)
                   ? op->getOperand(0).getDefiningOp<arith::SubFOp>()
                   : nullptr;
  return shift && isMaximum(shift.getRhs());
}

/// Whether the fold gives a statistic, rather than a layer's activations.
static bool isReduction(FoldOp fold) {
  auto slides = [](const Expr &index) {
    return index.uses(Var::Point) && index.uses(Var::Fold);
  };
  return !Contraction::match(fold) &&
         llvm::none_of(getAccesses(fold), [&](const Access &access) {
           return llvm::any_of(access.indices, slides);
         });
}

/// Whether `op` looks an element up in a table of embeddings.
static bool readsEmbedding(Operation *op) {
  constexpr int64_t kSmallestTable = 1 << 14;
  auto load = dyn_cast<LoadOp>(op);
  return load && !load.getLookups().empty() &&
         load.getBuffer().getDefiningOp<ConstantOp>() &&
         estimate(load.getBuffer().getType().getNumElements()) >=
             kSmallestTable;
}

/// Whether `op` loads a factor of a product whose other factor has many rows
/// or columns to meet each element.
static bool readsMatrix(Operation *op) {
  auto product = Contraction::around(op);
  return product &&
         estimateReuse(product->lhs.op == op ? product->rhs : product->lhs) > 1;
}

/// Whether statistics are taken along the rows of `buffer`, and no product
/// reads it.
static bool isNormalized(Value buffer) {
  return llvm::none_of(buffer.getUsers(), Contraction::around) &&
         llvm::any_of(buffer.getUsers(), [](Operation *user) {
           auto fold = dyn_cast<FoldOp>(user->getParentOp());
           return fold && isReduction(fold) && getDepthAxis(*Access::get(user));
         });
}

void NarrowStoragePass::propagateForward(Operation *op) {
  auto fold = dyn_cast<FoldOp>(op);
  auto hasOperandIn = [&](const DenseSet<Value> &set) {
    if (fold)
      return set.contains(fold.getYieldedValue());
    return llvm::any_of(op->getOperands(),
                        [&](Value operand) { return set.contains(operand); });
  };
  bool isSignal = hasOperandIn(signal), isUnbounded = hasOperandIn(unbounded);
  if (auto store = dyn_cast<StoreOp>(op)) {
    if (isSignal)
      signal.insert(store.getBuffer());
    if (isUnbounded)
      unbounded.insert(store.getBuffer());
    return;
  }
  bool isProduct = Contraction::match(fold).has_value();
  if (isProduct || readsEmbedding(op) ||
      (isSignal && !(fold && isReduction(fold))))
    signal.insert_range(op->getResults());
  // The limit of a clip says nothing of the values.
  if (isa<arith::ConstantOp>(op) &&
      llvm::all_of(op->getUsers(),
                   llvm::IsaPred<arith::MinimumFOp, arith::MaximumFOp>))
    return;
  if (isShiftedExponential(op))
    return;
  if (isTooLarge(op) || grows(op) || (isUnbounded && !squashes(op)))
    unbounded.insert_range(op->getResults());
}

void NarrowStoragePass::propagateBackward(Operation *op) {
  auto store = dyn_cast<StoreOp>(op);
  Value result = op->getNumResults() ? op->getResult(0) : nullptr;
  if (isa<arith::FPToSIOp, arith::FPToUIOp, arith::BitcastOp>(op) ||
      coordinates.contains(store ? store.getBuffer() : result))
    coordinates.insert_range(op->getOperands());
}

LogicalResult NarrowStoragePass::keepNamedNodes() {
  for (const std::string &text : keep) {
    llvm::Expected<llvm::GlobPattern> pattern = llvm::GlobPattern::create(text);
    if (!pattern)
      return emitError(UnknownLoc::get(&getContext()), "bad pattern '")
             << text << "': " << llvm::toString(pattern.takeError());
    bool found = false;
    getOperation().walk([&](StageOp stage) {
      if (llvm::none_of(getNodeNames(stage.getLoc()),
                        [&](StringRef name) { return pattern->match(name); }))
        return;
      found = true;
      for (const Access &access : getAccesses(stage))
        kept.insert(access.buffer);
    });
    if (!found)
      return emitError(UnknownLoc::get(&getContext()),
                       "no node that computes anything matches '")
             << text << "'";
  }
  return success();
}

bool NarrowStoragePass::canNarrow(Value buffer) const {
  return isF32Tensor(buffer) && isOnlyLoadedAndStored(buffer) &&
         !kept.contains(buffer) && !coordinates.contains(buffer) &&
         (bfloat || !unbounded.contains(buffer));
}

/// Rounds to nearest even. Weights are too many for `APFloat`.
static uint16_t roundToHalf(float value, bool bfloat) {
  auto bits = llvm::bit_cast<uint32_t>(value);
  auto shiftRounding = [](uint32_t word, int count) {
    return (word + (1 << (count - 1)) - 1 + (word >> count & 1)) >> count;
  };
  if (std::isnan(value))
    return INT16_MAX;
  if (bfloat)
    return shiftRounding(bits, 16);
  uint32_t sign = bits >> 16 & 0x8000;
  if (float size = std::abs(value); size < 0x1p-14F)
    return sign | std::lrint(size * 0x1p24F);
  return sign |
         std::min(shiftRounding((bits & INT32_MAX) - (112 << 23), 13), 0x7c00u);
}

void NarrowStoragePass::narrow(ConstantOp constant, FloatType half) {
  ConstantData data(constant);
  size_t count = data.getBytes().size() / sizeof(float);
  // A depthwise filter's taps often cancel, as in an edge detector, so that
  // rounding them would be most of a model's error.
  bool isWeights = llvm::any_of(constant->getUsers(), [](Operation *user) {
    return readsEmbedding(user) || readsMatrix(user);
  });
  if (data.isSplat() || !isWeights ||
      (!bfloat && getScale(constant) < kSmallestScale))
    return;
  OpBuilder builder(constant);
  constant.replaceAllUsesWith(
      createConstant(builder, constant.getLoc(),
                     constant.getType().withElementType(half),
                     [&](MutableArrayRef<char> bytes) {
                       auto *out = reinterpret_cast<uint16_t *>(bytes.data());
                       for (size_t at = 0; at < count; ++at)
                         out[at] = roundToHalf(data.get<float>(at), bfloat);
                     })
          .getResult());
  eraseIfUnusedConstant(constant);
}

void NarrowStoragePass::runOnOperation() {
  func::FuncOp model = getOperation();
  signal = unbounded = coordinates = kept = {};
  if (failed(keepNamedNodes()))
    return signalPassFailure();
  for (Value input : model.getArguments())
    if (isa<FloatType>(getTensorType(input).getElementType()))
      signal.insert(input);
  model.walk([&](Operation *op) { propagateForward(op); });
  model.walk<WalkOrder::PostOrder, ReverseIterator>(
      [&](Operation *op) { propagateBackward(op); });

  Builder builder(model);
  FloatType half = bfloat ? builder.getBF16Type() : builder.getF16Type();
  model.walk([&](AllocOp alloc) {
    if (!weightsOnly && signal.contains(alloc) && canNarrow(alloc) &&
        !(keepRows && isNormalized(alloc)))
      alloc.getResult().setType(alloc.getType().withElementType(half));
  });
  SmallVector<ConstantOp> constants;
  model.walk([&](ConstantOp constant) { constants.push_back(constant); });
  for (ConstantOp constant : constants)
    if (canNarrow(constant))
      narrow(constant, half);
}
