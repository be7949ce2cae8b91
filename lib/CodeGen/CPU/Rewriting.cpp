//===- Rewriting.cpp - What the rewrites of products share ----------------===//

#include "Rewriting.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Evaluate/KnownTensor.h"
#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;

StageOp cpu::buildStage(ImplicitLocOpBuilder &b, ArrayRef<Expr> extents,
                        function_ref<void()> body) {
  auto stage = StageOp::create(b, extents);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(stage.getBody());
  body();
  simplifyStage(stage);
  return stage;
}

std::vector<float> cpu::readWeights(const Access &load,
                                    ArrayRef<Expr> variables,
                                    ArrayRef<Expr> extents) {
  Type stored = load.getType().getElementType();
  OpBuilder builder(load.getStage());
  ConstantOp ordered = createRearranged(
      builder, load.op->getLoc(), Tensor::get(extents, stored),
      load.buffer.getDefiningOp<ConstantOp>(),
      llvm::map_to_vector(load.indices, [&](const Expr &index) {
        return renameVariables(index, variables);
      }));
  std::vector<float> values(estimate(product(extents)));
  ConstantData data(ordered);
  NumberFormat format(stored);
  bool isWide = stored.isF32();
  for (size_t at = 0; at < values.size(); ++at)
    values[at] = isWide ? data.get<float>(at)
                        : format.decode(data.get<uint16_t>(at)).real;
  eraseIfUnusedConstant(ordered);
  return values;
}
