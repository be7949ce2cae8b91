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
#include "nnc/Transforms/Rounding.h"
#include "nnc/Transforms/VectorAxis.h"

#include "mlir/IR/Iterators.h"
#include "llvm/Support/GlobPattern.h"

namespace mlir::nn {
#define GEN_PASS_DEF_NARROWSTORAGEPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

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
  bool wantsHalves(Operation *op) const;
  void narrow(ConstantOp constant, FloatType half);

  /// Each holds scalars and buffers.
  DenseSet<Value> signal, unbounded, coordinates, kept;
};
} // namespace

static bool isF32Tensor(Value value) {
  auto type = dyn_cast<Tensor>(value.getType());
  return type && type.getElementType().isF32();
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

/// The factor that meets what `op` loads, if `op` is in a product.
static std::optional<Access> getOtherFactor(Operation *op) {
  std::optional<Contraction> product = Contraction::around(op);
  if (!product)
    return std::nullopt;
  return product->lhs.op == op ? product->rhs : product->lhs;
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

/// Whether `op` loads weights that gain more from 16 bits than they lose.
bool NarrowStoragePass::wantsHalves(Operation *op) const {
  std::optional<Access> other = getOtherFactor(op);
  // A depthwise filter's taps often cancel, as in an edge detector, so that
  // rounding them would be most of a model's error.
  if (!other || estimateReuse(*other) <= 1)
    return readsEmbedding(op);
  // Dot instructions need `bf16` weights, and it is by its `f16` weights that a
  // first layer may run on matrices.
  return bfloat || isa<BlockArgument>(other->buffer) ||
         !isSmallLayer(*Access::get(op));
}

void NarrowStoragePass::narrow(ConstantOp constant, FloatType half) {
  auto reader = llvm::find_if(constant->getUsers(),
                              [&](Operation *op) { return wantsHalves(op); });
  if (ConstantData(constant).isSplat() || reader == constant->user_end() ||
      (!bfloat && !fitsInHalves(constant)))
    return;
  constant.replaceAllUsesWith(
      createRounded(*Access::get(*reader), half).getResult());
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
