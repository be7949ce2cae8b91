//===- FuseLoops.cpp - Run a loop of small stages in one workgroup --------===//
//
// A step of a recurrent layer is a few small stages, each of which would cost a
// dispatch. Instead the iterations become the tasks of a sequential kernel. A
// loop that may be long stays around that kernel and takes many iterations at a
// time, so that a run can be cancelled and no dispatch risks a time-out.
//
//===----------------------------------------------------------------------===//

#include "Passes.h"
#include "Tiles.h"
#include "Workgroup.h"

#include "nnc/Support/Saturating.h"
#include "nnc/Transforms/Axes.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_FUSELOOPSPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// What one workgroup does in the time of a few dispatches.
static constexpr int64_t kMostSteps = 1 << 18;
static constexpr int64_t kMostIterations = 256;
/// As many as fusion gives a stage.
static constexpr size_t kMostBuffers = 24;

/// The symbols that a type depends on, or an op outside the loop that they
/// count.
static DenseSet<Attribute> findEscapingSymbols(func::FuncOp model) {
  DenseSet<Attribute> escaping;
  auto collect = [&](const Expr &expr, LoopOp owner) {
    expr.walk([&](const Atom &atom) {
      if (atom.isSymbol() && (!owner || owner.getCounter() != Expr(atom)))
        escaping.insert(ExprAttr::get(model.getContext(), atom));
    });
  };
  model.walk([&](Operation *op) {
    auto owner = dyn_cast<LoopOp>(op);
    forEachExpr(op, [&](const Expr &expr) {
      collect(expr, owner ? owner : op->getParentOfType<LoopOp>());
    });
    for (Type type : op->getResultTypes())
      if (auto tensor = dyn_cast<Tensor>(type))
        for (const Expr &extent : tensor.getShape())
          collect(extent, nullptr);
  });
  return escaping;
}

/// Whether the body is only stages of fixed sizes, which suit one workgroup.
static bool isSmall(LoopOp loop, const Target &target) {
  int64_t steps = 0, bytes = 0;
  DenseSet<Value> buffers;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (auto alloc = dyn_cast<AllocOp>(op)) {
      Expr size = alloc.getType().getStorageBytes();
      bytes = saturatingAdd(bytes, size.getConstant().value_or(INT64_MAX));
    } else if (auto stage = dyn_cast<StageOp>(op); stage && !isSerial(stage)) {
      Expr work =
          product(stage.getEnd()) * product(getExtents(stage, Var::Fold));
      steps = saturatingAdd(steps,
                            work == 0 ? INT64_MAX
                                      : work.getConstant().value_or(INT64_MAX));
      for (const Access &access : getAccesses(stage))
        buffers.insert(access.buffer);
    } else if (!isa<ConstantOp>(op)) {
      return false;
    }
  }
  return steps > 0 && steps <= kMostSteps && buffers.size() <= kMostBuffers &&
         bytes <= target.workgroupBytes / 4;
}

/// Gives the stage a first axis for `count` iterations from `first` on.
static void addIterations(StageOp stage, const Expr &counter, const Expr &first,
                          const Expr &count) {
  AxisChange change(Var::Point, stage.getEnd());
  change.begin.insert(change.begin.begin(), 0);
  change.end.insert(change.end.begin(), count);
  change.oldVariables = Expr::vars(Var::Point, change.end.size());
  change.oldVariables.erase(change.oldVariables.begin());
  change.applyTo(stage);
  auto translate = [&](const Atom &atom) -> std::optional<Expr> {
    return Expr(atom) == counter ? std::optional(first + Var::point(0))
                                 : std::nullopt;
  };
  stage.getBody()->walk([&](Operation *op) {
    replaceExprs(op,
                 [&](const Expr &expr) { return expr.substitute(translate); });
  });
}

static void fuse(LoopOp loop, Expr count, const Target &target) {
  OpBuilder builder(loop);
  SmallVector<StageOp> stages(loop.getBody()->getOps<StageOp>());
  SmallVector<AllocOp> locals(loop.getBody()->getOps<AllocOp>());
  bool isShort = Ranges().isNonNegative(kMostIterations - count);
  Expr first = isShort ? 0 : kMostIterations * loop.getCounter();
  if (isShort) {
    for (Operation &op :
         llvm::make_early_inc_range(loop.getBody()->without_terminator()))
      op.moveBefore(loop);
  } else {
    loop.setConditionAttr(builder.getAttr<ExprAttr>(count - 1 - first));
    count = Expr::min(count - first, kMostIterations);
  }
  KernelOp kernel = createKernel(stages);
  kernel->setAttr(kSequentialAttr, builder.getUnitAttr());
  setInvocations(kernel, std::min(target.invocations, kUsualInvocations));
  for (AllocOp local : locals)
    local->moveBefore(stages.front());
  for (StageOp stage : stages) {
    addIterations(stage, loop.getCounter(), first, count);
    Exprs box(stage.getEnd());
    box.front() = 1;
    cutIntoBoxes(stage, box);
    scheduleWithinBox(stage, target);
  }
  if (isShort)
    loop.erase();
}

namespace {
struct FuseLoopsPass
    : OnTarget<FuseLoopsPass, vulkan::impl::FuseLoopsPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    SmallVector<LoopOp> loops;
    getOperation().walk([&](LoopOp loop) {
      if (loop.getBinds().empty() && isSmall(loop, target))
        loops.push_back(loop);
    });
    if (loops.empty())
      return;
    DenseSet<Attribute> escaping = findEscapingSymbols(getOperation());
    for (LoopOp loop : loops) {
      Expr counter = loop.getCounter();
      Expr count = loop.getCondition() + counter + 1;
      bool isCounted = true;
      count.walk([&](const Atom &atom) {
        isCounted &=
            Expr(atom) != counter && atom.getKind() != Atom::SignedSymbol;
      });
      if (isCounted && Ranges().isNonNegative(count) && count != 0 &&
          !escaping.contains(ExprAttr::get(&getContext(), counter)))
        fuse(loop, count, target);
    }
  }
};
} // namespace
