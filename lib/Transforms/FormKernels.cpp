//===- FormKernels.cpp - Put every stage in a kernel ----------------------===//

#include "nnc/Transforms/Passes.h"

namespace mlir::nn {
#define GEN_PASS_DEF_FORMKERNELSPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
struct FormKernelsPass : nn::impl::FormKernelsPassBase<FormKernelsPass> {
  void runOnOperation() override {
    getOperation().walk([](StageOp stage) {
      if (isa<KernelOp>(stage->getParentOp()))
        return;
      OpBuilder builder(stage);
      Block *body =
          KernelOp::create(builder, stage.getLoc(), Exprs()).getBody();
      stage->moveBefore(body, body->end());
    });
  }
};
} // namespace
