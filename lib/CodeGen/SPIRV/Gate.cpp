//===- Gate.cpp - A short product and the map that spreads it -------------===//

#include "Gate.h"

#include "Tiles.h"
#include "Workgroup.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// The box of the map. The product is repeated for each box of rows.
static constexpr int64_t kRows = 64, kColumns = 32;
static constexpr int64_t kDeepestProduct = 512;

/// The buffer that passes the gate's results to the map's columns, or null.
static Value findLink(StageOp gate, StageOp map) {
  FoldOp fold = getAnchor(gate);
  if (gate.getRank() != 1 || map.getRank() != 2 || !Contraction::match(fold) ||
      getAnchor(map) || isSerial(gate) || isSerial(map) ||
      gate.getEnd().back() != map.getEnd().back() ||
      estimate(product(fold.getExtents())) > kDeepestProduct ||
      !llvm::hasSingleElement(gate.getOps<StoreOp>()))
    return nullptr;
  Access store = *Access::get(*gate.getOps<StoreOp>().begin());
  auto readsItsColumn = [&](Operation *user) {
    return user == store.op ||
           (isa<LoadOp>(user) && user->getParentOp() == map &&
            Access::get(user)->getOffset() == Var::point(1));
  };
  auto overwritesOperand = [&](StoreOp result) {
    return llvm::any_of(result.getBuffer().getUsers(), [&](Operation *user) {
      return gate->isAncestor(user);
    });
  };
  if (store.getOffset() != Var::point(0) ||
      !llvm::all_of(store.buffer.getUsers(), readsItsColumn) ||
      llvm::any_of(map.getOps<StoreOp>(), overwritesOperand))
    return nullptr;
  return store.buffer;
}

void vulkan::chainGate(StageOp gate, StageOp map, const Target &target) {
  Value link = findLink(gate, map);
  if (!link)
    return;
  KernelOp kernel = createKernel({gate, map});
  setInvocations(kernel, std::min(target.invocations, kUsualInvocations));
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), kernel.getBody());
  Value local =
      AllocOp::create(b, getTensorType(link).withShape(Expr(kColumns)));

  cutIntoBoxes(map, {kRows, kColumns});
  gate.setBegin(map.getBegin().take_back());
  gate.setEnd(map.getEnd().take_back());
  setBox(gate, Expr(kColumns));
  for (Operation *user : llvm::to_vector(link.getUsers())) {
    auto stage = cast<StageOp>(user->getParentOp());
    redirect(*Access::get(user), local,
             Var::point(stage.getRank() - 1) - stage.getBegin().back());
  }
  link.getDefiningOp()->erase();
  for (StageOp stage : {gate, map})
    scheduleWithinBox(stage, target);
}
