//===- AssignLayout.cpp - Choose each buffer's innermost axis -------------===//
//
// Stages choose in turn: contractions first, since they have most to lose, then
// the rest in program order. Each picks the axis that it would vectorise along,
// given the layouts settled so far, and settles the other buffers that it walks
// along that axis by making it their innermost. Inputs, outputs and whatever
// the host reads are row-major from the start.
//
// Where two stages disagree, the later one's accesses are strided, which is a
// conversion folded into its loads or stores. Only an operand that a
// contraction reads many times over is copied into the layout it needs.
//
//===----------------------------------------------------------------------===//

#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/Passes.h"
#include "nnc/Transforms/VectorAxis.h"

namespace mlir::nn {
#define GEN_PASS_DEF_ASSIGNLAYOUTPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
class AssignLayoutPass
    : public nn::impl::AssignLayoutPassBase<AssignLayoutPass> {
public:
  using Base::Base;
  void runOnOperation() override;

private:
  bool isOpen(Value buffer) const;
  Layout getLayout(unsigned innermost, Tensor type) const;
  void settle(const Access &access, Var axis);
  void visit(StageOp stage);

  DenseSet<Value> settled;
};
} // namespace

/// The one axis of the buffer that `access` walks as `var` changes.
static std::optional<unsigned> findWalkedAxis(const Access &access, Var var) {
  std::optional<unsigned> found;
  for (auto [axis, index] : llvm::enumerate(access.indices)) {
    if (!index.uses(var))
      continue;
    if (found)
      return std::nullopt;
    found = axis;
  }
  return found;
}

bool AssignLayoutPass::isOpen(Value buffer) const {
  auto alloc = buffer.getDefiningOp<AllocOp>();
  return (alloc ? !alloc.getDeferred()
                : !!buffer.getDefiningOp<ConstantOp>()) &&
         !settled.contains(buffer);
}

Layout AssignLayoutPass::getLayout(unsigned innermost, Tensor type) const {
  constexpr unsigned kChannels = 1;
  if (pack != 0 && innermost == kChannels && type.getRank() >= 3)
    return {{}, kChannels, pack};
  Layout layout = Layout::withInnermost(innermost, type.getRank());
  // A dot product reads a pixel's three bytes as one word.
  if (type.getElementBytes() == 1 && type.getDim(innermost) == 3) {
    layout.packedAxis = innermost;
    layout.packWidth = 4;
  }
  return layout;
}

void AssignLayoutPass::settle(const Access &access, Var axis) {
  std::optional<unsigned> walked = findWalkedAxis(access, axis);
  if (!walked || !isOpen(access.buffer))
    return;
  Value buffer = access.buffer;
  auto constant = buffer.getDefiningOp<ConstantOp>();
  Tensor type = access.getType();
  type = type.withLayout(getLayout(*walked, type));
  if (!constant) {
    buffer.setType(type);
    settled.insert(buffer);
    return;
  }
  // The constants of a fold wait for nn-pack-weights, which knows the tiles.
  if (access.getFold() || getStride(access, axis) == 1)
    return;
  OpBuilder builder(constant);
  Value moved = createRearranged(builder, constant.getLoc(), type, constant,
                                 Expr::vars(Var::Point, type.getRank()));
  access.op->replaceUsesOfWith(buffer, moved);
  eraseIfUnusedConstant(buffer);
}

/// Makes `operand` read a copy of the elements it needs, in the order that it
/// reads them, unless that copy would be larger than the original.
static void copyOperand(const Access &operand, Var axis, unsigned lanes) {
  StageOp stage = operand.getStage();
  auto isUsed = [&](Var var) {
    return llvm::any_of(operand.indices,
                        [&](const Expr &index) { return index.uses(var); });
  };
  // A window's elements would be repeated for each tap.
  if (!operand.getFold().getConditions().empty() ||
      !operand.conditions.empty() || axis.kind != Var::Point)
    return;

  Exprs variables, shape;
  for (Var::Kind kind : {Var::Point, Var::Fold})
    for (auto [index, extent] : llvm::enumerate(getExtents(stage, kind)))
      if (Var var{kind, static_cast<unsigned>(index)};
          var != axis && isUsed(var)) {
        variables.push_back(var);
        shape.push_back(extent);
      }
  variables.push_back(axis);
  shape.push_back(stage.getEnd()[axis.index]);
  if (estimate(product(shape)) > estimate(operand.getType().getNumElements()))
    return;

  // Padded rows keep every vector of the copy aligned.
  unsigned last = shape.size() - 1;
  ImplicitLocOpBuilder b(operand.op->getLoc(), stage);
  Value copy =
      AllocOp::create(b, Tensor::get(shape, operand.getType().getElementType(),
                                     Layout{{}, last, lanes}));
  b.setInsertionPointToEnd(StageOp::create(b, shape).getBody());
  auto load = cast<LoadOp>(operand.op);
  Operation *value = b.clone(*load);
  replaceExprs(value, [&](const Expr &expr) {
    return renameVariables(expr, variables);
  });
  StoreOp::create(b, value->getResult(0), copy,
                  Expr::vars(Var::Point, shape.size()));
  load.getBufferMutable().assign(copy);
  load.setIndices(variables);
}

void AssignLayoutPass::visit(StageOp stage) {
  std::optional<Var> axis = chooseVectorAxis(
      stage, lanes, [&](Value value) { return isOpen(value); });
  if (!axis)
    return;
  stage.walk([&](Operation *op) {
    if (std::optional<Access> access = Access::get(op))
      settle(*access, *axis);
  });

  std::optional<Contraction> contraction = Contraction::match(getAnchor(stage));
  if (!contraction)
    return;
  // A broadcast operand is read along the fold's last axis, if that is long.
  // Integers go in groups, however short it is.
  if (ArrayRef<Expr> steps = getAnchor(stage).getExtents();
      !steps.empty() && (estimate(steps.back()) >= lanes / 2 ||
                         getAnchor(stage).getType().isInteger()))
    for (const Access &operand : {contraction->lhs, contraction->rhs})
      settle(operand, Var::fold(steps.size() - 1));
  if (!copy || pack > 1)
    return;
  constexpr int64_t kWorthCopying = 4;
  for (const Access &operand : {contraction->lhs, contraction->rhs}) {
    std::optional<Expr> stride = getStride(operand, *axis);
    if (stride != 0 && stride != 1 && operand.lookups.empty() &&
        !operand.buffer.getDefiningOp<ConstantOp>() &&
        estimateReuse(operand) >= kWorthCopying)
      copyOperand(operand, *axis, lanes);
  }
}

void AssignLayoutPass::runOnOperation() {
  settled.clear();
  SmallVector<StageOp> stages;
  getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto stage = dyn_cast<StageOp>(op)) {
      stages.push_back(stage);
      return WalkResult::skip();
    }
    settled.insert_range(op->getOperands());
    return WalkResult::advance();
  });
  std::stable_partition(stages.begin(), stages.end(), [](StageOp stage) {
    return Contraction::match(getAnchor(stage)).has_value();
  });
  for (StageOp stage : stages)
    visit(stage);
}
