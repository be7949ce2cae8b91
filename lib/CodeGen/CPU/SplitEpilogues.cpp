//===- SplitEpilogues.cpp - Vectors for what follows a horizontal sum -----===//

#include "Passes.h"
#include "RegisterTile.h"

#include "nnc/Transforms/Axes.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_SPLITEPILOGUESPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

static bool hasLongScalarEpilogue(StageOp stage, const Target &target) {
  // Fewer would not repay another stage.
  constexpr int64_t kFewestPoints = 1024;
  if (!getAnchor(stage) || estimate(product(stage.getEnd())) < kFewestPoints ||
      llvm::none_of(*stage.getBody(),
                    llvm::IsaPred<math::ExpOp, math::TanhOp, math::ErfOp>))
    return false;
  std::optional<Var> axis = getVectorAxis(stage, target);
  return axis && axis->kind == Var::Fold;
}

static void splitEpilogue(StageOp stage) {
  ImplicitLocOpBuilder b(stage.getLoc(), stage);
  FoldOp fold = getAnchor(stage);
  Exprs point = Expr::vars(Var::Point, stage.getRank());
  Value sums = AllocOp::create(b, Tensor::get(stage.getEnd(), fold.getType()));
  auto first = cast<StageOp>(b.clone(*stage));

  b.setInsertionPoint(fold);
  fold.replaceAllUsesWith(LoadOp::create(b, sums, point).getResult());
  fold.erase();
  simplifyStage(stage);

  for (Operation &op : llvm::make_early_inc_range(*first.getBody()))
    if (isa<StoreOp, AssertOp>(op))
      op.erase();
  b.setInsertionPointToEnd(first.getBody());
  StoreOp::create(b, getAnchor(first), sums, point);
  simplifyStage(first);
}

namespace {
struct SplitEpiloguesPass
    : OnTarget<SplitEpiloguesPass, cpu::impl::SplitEpiloguesPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    getOperation().walk([&](StageOp stage) {
      if (hasLongScalarEpilogue(stage, target) &&
          getAnchor(stage).getType().isF32())
        splitEpilogue(stage);
    });
  }
};
} // namespace
