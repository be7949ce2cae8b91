//===- LowerToStages.cpp - From graph ops to stages on storage ------------===//

#include "Lowering.h"

#include "nnc/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::nn {
#define GEN_PASS_DEF_LOWERTOSTAGESPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// Replaces `op` by new storage, which `fill` writes.
static void replaceByStorage(ImplicitLocOpBuilder &b, Operation *op,
                             function_ref<void(Value)> fill) {
  Value output = AllocOp::create(b, op->getResult(0).getType());
  fill(output);
  op->getResult(0).replaceAllUsesWith(output);
  op->erase();
}

static void lowerOp(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  TypeSwitch<Operation *>(op)
      .Case<ReshapeOp, TransposeOp, BroadcastOp, SliceOp>([&](auto view) {
        replaceByStorage(b, op, [&](Value output) {
          buildMap(b, output, [&](ArrayRef<Expr>) {
            return LoadOp::create(b, view.getInput(), view.getInputIndices());
          });
        });
      })
      .Case<IotaOp, ConcatOp, PadOp, GatherOp, ElementwiseOp, MatMulOp, ConvOp,
            PoolOp, ReduceOp, ScatterOp, ScanOp, TopKOp, SuppressOp>(
          [&](auto typed) {
            replaceByStorage(b, op,
                             [&](Value output) { lower(b, typed, output); });
          })
      .Case<nn::CallOp, IfOp, LoopOp>([&](auto typed) {
        op->replaceAllUsesWith(lower(b, typed));
        op->erase();
      });
}

/// Gives each result of the model storage that no other result shares.
static void separateResults(func::FuncOp model) {
  Operation *terminator = model.getBody().front().getTerminator();
  ImplicitLocOpBuilder b(terminator->getLoc(), terminator);
  DenseSet<Value> seen;
  for (OpOperand &result : terminator->getOpOperands()) {
    if (result.get().getDefiningOp<AllocOp>() &&
        seen.insert(result.get()).second)
      continue;
    Value copy = AllocOp::create(b, result.get().getType());
    buildCopy(b, result.get(), copy);
    result.set(copy);
  }
}

namespace {
struct LowerToStagesPass : nn::impl::LowerToStagesPassBase<LowerToStagesPass> {
  void runOnOperation() override {
    getOperation().walk(lowerOp);
    separateResults(getOperation());
  }
};
} // namespace
