//===- Simplify.cpp - Making the graph smaller ----------------------------===//
//
// Patterns run in program order, so that a chain of ops on constants folds link
// by link and each link's memory is free before the next is made.
//
//===----------------------------------------------------------------------===//

#include "Simplify.h"

#include "nnc/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::nn {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// From here on, a copy of a weight costs time that is worth saving.
static constexpr int64_t kLargeWeight = 4096;

/// Whether `value` ends up only as weights, whose packing absorbs any view.
static bool isOnlyPacked(Value value, unsigned depth = 3) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isView(user))
      return depth && isOnlyPacked(user->getResult(0), depth - 1);
    return isa<MatMulOp, ConvOp>(user) && use.getOperandNumber() == 1;
  });
}

/// Gives a constant the shape that its only user wants, without a copy.
static LogicalResult reshapeConstant(ReshapeOp op, PatternRewriter &rewriter) {
  auto constant = op.getInput().getDefiningOp<ConstantOp>();
  if (!constant || !constant->hasOneUse() || !op.getType().hasStaticShape() ||
      !constant.getType().getLayout().isRowMajor())
    return failure();
  rewriter.modifyOpInPlace(constant,
                           [&] { constant.getResult().setType(op.getType()); });
  rewriter.replaceOp(op, constant);
  return success();
}

namespace {
struct FoldConstants : RewritePattern {
  explicit FoldConstants(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/2, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    // These two cost nothing where they are used.
    if (isa<BroadcastOp, IotaOp>(op) || (isView(op) && staysView(op)))
      return failure();
    ConstantOp constant = evaluateToConstant(rewriter, op);
    if (!constant)
      return failure();
    rewriter.replaceOp(op, constant);
    return success();
  }

  static bool staysView(Operation *view) {
    Value result = view->getResult(0);
    std::optional<KnownTensor> known = KnownTensor::get(result);
    int64_t count = getTensorType(result).getNumElements().getConstantTerm();
    return !known || count > known->getNumStored() ||
           (count >= kLargeWeight && isOnlyPacked(result));
  }
};

struct ReleaseErasedConstants : RewriterBase::Listener {
  void notifyOperationErased(Operation *op) override {
    if (auto constant = dyn_cast<ConstantOp>(op))
      releaseConstant(constant);
  }
};

llvm::hash_code hashBody(ElementwiseOp op) {
  llvm::hash_code hash(0);
  for (Operation &scalar : *op.getBody())
    hash = llvm::hash_combine(hash, scalar.getName(), scalar.hashProperties());
  return hash;
}

struct SimplifyPass : nn::impl::SimplifyPassBase<SimplifyPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add<FoldConstants>(context);
    set.add(reshapeConstant, /*benefit=*/3);
    populateElementwisePatterns(set);
    populateContractionPatterns(set);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    func::FuncOp model = getOperation();
    ReleaseErasedConstants listener;
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal()
        .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
        .setListener(&listener);
    (void)applyPatternsGreedily(model, patterns, config);

    bool changed = false;
    IRRewriter rewriter(&getContext(), &listener);
    DominanceInfo dominance;
    // CSE's hash ignores regions, so ops that differ only there would collide.
    constexpr StringLiteral kBodyHash = "nn.body_hash";
    model.walk([&](ElementwiseOp op) {
      op->setAttr(kBodyHash, rewriter.getI64IntegerAttr(hashBody(op)));
    });
    eliminateCommonSubExpressions(rewriter, dominance, model, &changed);
    model.walk([&](ElementwiseOp op) { op->removeAttr(kBodyHash); });
    changed |= simplifyHostOps(model);
    if (changed)
      (void)applyPatternsGreedily(model, patterns, config);
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
