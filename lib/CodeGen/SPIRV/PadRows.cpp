//===- PadRows.cpp - Start each row on a 16-byte boundary -----------------===//

#include "Passes.h"
#include "Workgroup.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_PADROWSPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

static void padRows(AllocOp alloc) {
  Tensor type = alloc.getType();
  Layout layout = type.getLayout();
  if (layout.isPacked() || type.getRank() == 0 ||
      !llvm::all_of(alloc->getUsers(), llvm::IsaPred<LoadOp, StoreOp>))
    return;
  layout.packedAxis =
      layout.order.empty() ? type.getRank() - 1 : layout.order.back();
  const Expr &length = type.getDim(layout.packedAxis);
  // Padding would multiply the size of very short rows.
  layout.packWidth = std::min<uint64_t>(
      getChunkElements(type),
      llvm::bit_ceil<uint64_t>(length.getConstant().value_or(kMaxExtent)));
  if (layout.isPacked() && !length.divideExactly(int64_t{layout.packWidth}))
    alloc.getResult().setType(type.withLayout(layout));
}

namespace {
struct PadRowsPass : vulkan::impl::PadRowsPassBase<PadRowsPass> {
  void runOnOperation() override { getOperation().walk(padRows); }
};
} // namespace
