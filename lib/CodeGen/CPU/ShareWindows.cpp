//===- ShareWindows.cpp - Buffers that are parts of others ----------------===//

#include "Passes.h"

#include "nnc/Dialect/Stages.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_SHAREWINDOWSPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;

namespace {
/// Where one buffer's first element lies in another.
struct Window {
  Value whole;
  Exprs origin;

  bool operator==(const Window &) const = default;
};
} // namespace

/// The stores to `buffer`, if they write each element once and only stages read
/// it; else none.
static SmallVector<StoreOp> getOnlyStores(Value buffer) {
  SmallVector<StoreOp> stores;
  Expr written;
  for (Operation *user : buffer.getUsers()) {
    if (isa<LoadOp>(user))
      continue;
    auto store = dyn_cast<StoreOp>(user);
    auto stage = dyn_cast<StageOp>(user->getParentOp());
    if (!store || !stage || !store.getConditions().empty() ||
        !store.getLookups().empty() ||
        stage->getBlock() != buffer.getParentBlock())
      return {};
    written += product(stage.getEnd());
    stores.push_back(store);
  }
  if (written != getTensorType(buffer).getNumElements())
    return {};
  return stores;
}

/// The other places to which the stage stores the same value.
static SmallVector<Window> findTwins(StoreOp store) {
  // A shorter run of channels would waste much of each cache line.
  constexpr int64_t kShortestRun = 16;
  Tensor part = store.getBuffer().getType();
  SmallVector<Window> windows;
  for (StoreOp twin : store->getBlock()->getOps<StoreOp>()) {
    Tensor whole = twin.getBuffer().getType();
    if (twin.getBuffer() == store.getBuffer() ||
        twin.getValue() != store.getValue() ||
        whole.getRank() != part.getRank() ||
        whole.getElementType() != part.getElementType())
      continue;
    Window window{twin.getBuffer(), {}};
    for (auto [inner, outer, own, all] :
         llvm::zip_equal(store.getIndices(), twin.getIndices(), part.getShape(),
                         whole.getShape()))
      if ((outer - inner).isConstant() &&
          (own == all || estimate(own) >= kShortestRun))
        window.origin.push_back(outer - inner);
    if (window.origin.size() == part.getRank())
      windows.push_back(window);
  }
  return windows;
}

static void share(AllocOp part) {
  SmallVector<StoreOp> stores = getOnlyStores(part);
  if (stores.empty())
    return;
  SmallVector<Window> windows = findTwins(stores.front());
  for (StoreOp store : ArrayRef(stores).drop_front())
    llvm::erase_if(windows, [twins = findTwins(store)](const Window &window) {
      return !llvm::is_contained(twins, window);
    });
  llvm::erase_if(windows, [](const Window &window) {
    return getOnlyStores(window.whole).empty();
  });
  if (windows.empty())
    return;
  const Window &window = *llvm::max_element(windows, [](auto &lhs, auto &rhs) {
    return estimate(getTensorType(lhs.whole).getNumElements()) <
           estimate(getTensorType(rhs.whole).getNumElements());
  });
  // A stage that read what it writes would have to run serially.
  if (llvm::any_of(getOnlyStores(window.whole), [&](StoreOp store) {
        return llvm::any_of(part->getUsers(), [&](Operation *user) {
          return isa<LoadOp>(user) && store->getParentOp()->isAncestor(user);
        });
      }))
    return;

  for (StoreOp store : stores)
    store.erase();
  for (Operation *user : llvm::make_early_inc_range(part->getUsers())) {
    auto load = cast<LoadOp>(user);
    Exprs indices(load.getIndices());
    for (auto [index, first] : llvm::zip_equal(indices, window.origin))
      index += first;
    load.getBufferMutable().assign(window.whole);
    load.setIndices(indices);
  }
  part.erase();
}

namespace {
struct ShareWindowsPass : cpu::impl::ShareWindowsPassBase<ShareWindowsPass> {
  void runOnOperation() override { getOperation().walk(share); }
};
} // namespace
