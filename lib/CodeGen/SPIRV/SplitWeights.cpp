//===- SplitWeights.cpp - Exact weights on cooperative matrices -----------===//

#include "MatrixProduct.h"
#include "Passes.h"
#include "Workgroup.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/Rounding.h"
#include "nnc/Transforms/VectorAxis.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_SPLITWEIGHTSPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

static bool isWorthSplitting(const Access &load, const Access &other) {
  auto weights = load.buffer.getDefiningOp<ConstantOp>();
  return weights && load.getType().getElementType().isF32() &&
         other.getType().getElementType().isF16() && isSmallLayer(load) &&
         estimateReuse(other) > 1 && !ConstantData(weights).isSplat() &&
         fitsInHalves(weights);
}

/// Runs the fold twice, once for each half of the weights.
static void split(const Access &load) {
  StageOp stage = load.getStage();
  AxisChange change(Var::Fold, getExtents(stage, Var::Fold));
  Var half = change.insertAxis(0, 2);
  change.applyTo(stage);
  Value weights = load.buffer;
  redirect(load, createHalfPairs(weights.getDefiningOp<ConstantOp>()),
           {half, Access::get(load.op)->getOffset()});
  eraseIfUnusedConstant(weights);
}

namespace {
struct SplitWeightsPass : vulkan::impl::SplitWeightsPassBase<SplitWeightsPass> {
  void runOnOperation() override {
    for (StageOp stage : getLoneStages(getOperation())) {
      std::optional<Contraction> product = Contraction::match(getAnchor(stage));
      if (!product)
        continue;
      if (product->lhs.buffer.getDefiningOp<ConstantOp>())
        std::swap(product->lhs, product->rhs);
      if (isWorthSplitting(product->rhs, product->lhs) &&
          MatrixProduct::matchAnyTypes(stage))
        split(*Access::get(product->rhs.op));
    }
  }
};
} // namespace
