//===- Workgroup.cpp - How a kernel is divided among invocations ----------===//

#include "Workgroup.h"

using namespace mlir;
using namespace mlir::nn;

static constexpr StringLiteral kInvocationsAttr = "nn.invocations";
static constexpr StringLiteral kBoxAttr = "nn.box";

SmallVector<StageOp> vulkan::getLoneStages(Operation *root) {
  SmallVector<StageOp> stages;
  root->walk([&](StageOp stage) {
    if (!isa<KernelOp>(stage->getParentOp()))
      stages.push_back(stage);
  });
  return stages;
}

StageOp vulkan::getNextStage(StageOp stage) {
  Operation *op = stage;
  do
    op = op->getNextNode();
  while (isa_and_present<AllocOp, ConstantOp>(op));
  return dyn_cast_if_present<StageOp>(op);
}

KernelOp vulkan::createKernel(ArrayRef<StageOp> stages) {
  OpBuilder builder(stages.back());
  auto kernel = KernelOp::create(
      builder,
      builder.getFusedLoc(llvm::map_to_vector(
          stages, [](StageOp stage) { return stage.getLoc(); })),
      Exprs());
  for (StageOp stage : stages)
    stage->moveBefore(kernel.getBody(), kernel.getBody()->end());
  return kernel;
}

int64_t vulkan::countOps(Block &block) {
  constexpr int64_t kOpsPerFunction = 16;
  int64_t count = 0;
  for (Operation &op : block)
    if (!isa<arith::ConstantOp>(op))
      count += isa<math::MathDialect>(op.getDialect()) ? kOpsPerFunction : 1;
  return count;
}

int64_t vulkan::getInvocations(KernelOp kernel) {
  auto invocations = kernel->getAttrOfType<IntegerAttr>(kInvocationsAttr);
  return invocations ? invocations.getInt() : 1;
}

void vulkan::setInvocations(KernelOp kernel, int64_t invocations) {
  kernel->setAttr(kInvocationsAttr,
                  Builder(kernel).getI64IntegerAttr(invocations));
}

Exprs vulkan::getBox(StageOp stage) {
  auto box = stage->getAttrOfType<ExprArrayAttr>(kBoxAttr);
  return box ? Exprs(box.getValue()) : getExtents(stage);
}

void vulkan::setBox(StageOp stage, ArrayRef<Expr> sizes) {
  stage->setAttr(kBoxAttr, ExprArrayAttr::get(stage.getContext(), sizes));
}

void vulkan::cutIntoBoxes(StageOp stage, ArrayRef<Expr> sizes) {
  Exprs grid, begin(stage.getBegin()), end(stage.getEnd());
  for (auto [first, limit, size] : llvm::zip_equal(begin, end, sizes)) {
    if (size == limit)
      continue;
    first = size * Var::task(grid.size());
    grid.push_back(limit.ceilDiv(size));
    limit = limit.divideExactly(size) ? first + size
                                      : Expr::min(first + size, limit);
  }
  stage.setBegin(begin);
  stage.setEnd(end);
  setBox(stage, sizes);
  cast<KernelOp>(stage->getParentOp()).setGrid(grid);
}

void vulkan::redirect(const Access &access, Value buffer,
                      ArrayRef<Expr> indices) {
  auto update = [&](auto op) {
    op.getBufferMutable().assign(buffer);
    op.setIndices(indices);
  };
  access.isStore() ? update(cast<StoreOp>(access.op))
                   : update(cast<LoadOp>(access.op));
}
