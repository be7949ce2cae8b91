//===- WidenStorage.cpp - Fewer conversions in a 16-bit model -------------===//

#include "Dot.h"
#include "Passes.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_WIDENSTORAGEPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

/// Lets the loads of a fold do its conversions.
static void mergeConversions(FoldOp fold) {
  for (auto widen : llvm::make_early_inc_range(fold.getOps<arith::ExtFOp>()))
    if (auto load = widen.getIn().getDefiningOp<LoadOp>();
        load && load->hasOneUse() && widen.getType().isF32() &&
        load.getType() == load.getBuffer().getType().getScalarType()) {
      load.getResult().setType(widen.getType());
      widen.replaceAllUsesWith(load.getResult());
      widen.erase();
    }
}

/// Whether `user` loads the rows or the panel of a matrix product.
static bool readsFactor(Operation *user) {
  return Contraction::around(user) && estimateReuse(*Access::get(user)) > 1;
}

namespace {
struct WidenStoragePass
    : OnTarget<WidenStoragePass, cpu::impl::WidenStoragePassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    getOperation().walk(mergeConversions);
    bool hasDot = DotInstruction::find(target, DotInstruction::BF16);
    getOperation().walk([&](AllocOp alloc) {
      Type element = alloc.getType().getElementType();
      if (isHalf(element) && isOnlyLoadedAndStored(alloc) &&
          !(hasDot && element.isBF16() &&
            llvm::any_of(alloc->getUsers(), readsFactor)))
        alloc.getResult().setType(
            alloc.getType().withElementType(Float32Type::get(&getContext())));
    });
  }
};
} // namespace
