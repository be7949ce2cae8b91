//===- StackProducts.cpp - One product for layers with the same input -----===//
//
// An attention's queries, keys and values are often three layers. As one they
// fetch their input once, and the norm before them can join their kernel.
//
//===----------------------------------------------------------------------===//

#include "MatrixProduct.h"
#include "Passes.h"
#include "Workgroup.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_STACKPRODUCTSPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// Larger layers gain nothing, and a device limits a buffer's size.
static constexpr int64_t kMostStackBytes = 32 << 20;

/// Whether a stack of `count` such buffers may take this one's place.
static bool canStack(const Access &access, int64_t count) {
  Value buffer = access.buffer;
  if (estimate(access.getType().getStorageBytes()) > kMostStackBytes / count)
    return false;
  if (auto constant = buffer.getDefiningOp<ConstantOp>())
    return buffer.hasOneUse() && !ConstantData(constant).isSplat();
  return access.isStore() && buffer.getDefiningOp<AllocOp>() &&
         buffer.getParentBlock() == access.getStage()->getBlock() &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           return user == access.op || isa<LoadOp>(user);
         });
}

/// Whether the first and the last stage are products that differ only in their
/// results and their constants, and among those in the columns' factor.
static bool areSiblings(ArrayRef<StageOp> stages) {
  StageOp first = stages.front(), last = stages.back();
  std::optional<MatrixProduct> product = MatrixProduct::match(first);
  if (!product || !MatrixProduct::match(last))
    return false;
  SmallVector<Access> ours = getAccesses(first), theirs = getAccesses(last);
  if (ours.size() != theirs.size())
    return false;
  DenseMap<Value, Value> counterparts;
  for (auto [a, b] : llvm::zip_equal(ours, theirs)) {
    bool fits = !a.isStore() && a.op != product->getFactor(Columns);
    if (a.buffer != b.buffer)
      fits = a.op != product->getFactor(Rows) && a.getType() == b.getType() &&
             canStack(a, stages.size()) && canStack(b, stages.size());
    if (!fits)
      return false;
    counterparts[a.buffer] = b.buffer;
  }
  return OperationEquivalence::isEquivalentTo(
      first, last,
      [&](Value a, Value b) { return success(counterparts.lookup(a) == b); },
      [&](Value a, Value b) { counterparts[a] = b; },
      OperationEquivalence::IgnoreLocations);
}

/// `count` tensors one after another, along a new first axis.
static Tensor getStackType(Tensor type, int64_t count) {
  Exprs shape = {count};
  llvm::append_range(shape, type.getShape());
  Layout layout = type.getLayout();
  for (unsigned &axis : layout.order)
    ++axis;
  if (!layout.order.empty())
    layout.order.insert(layout.order.begin(), 0);
  layout.packedAxis += layout.isPacked();
  return Tensor::get(shape, type.getElementType(), layout);
}

static Value createStack(ImplicitLocOpBuilder &b, ArrayRef<Value> buffers) {
  Tensor type = getStackType(getTensorType(buffers.front()), buffers.size());
  if (buffers.front().getDefiningOp<AllocOp>())
    return AllocOp::create(b, type);
  return createConstant(b, b.getLoc(), type, [&](MutableArrayRef<char> bytes) {
    char *next = bytes.data();
    for (Value buffer : buffers)
      next = llvm::copy(
          ConstantData(buffer.getDefiningOp<ConstantOp>()).getBytes(), next);
  });
}

static void moveToStack(Operation *op, Value stack, const Expr &layer) {
  Access access = *Access::get(op);
  Exprs indices = {layer};
  llvm::append_range(indices, access.indices);
  redirect(access, stack, indices);
}

/// The first stage takes over the work of the rest.
static void stackStages(ArrayRef<StageOp> stages) {
  StageOp first = stages.front();
  AxisChange change(Var::Point, first.getEnd());
  Var layer = change.insertAxis(first.getRank() - 1, stages.size());
  change.applyTo(first);

  ImplicitLocOpBuilder b(first.getLoc(), first);
  SmallVector<Access> accesses = getAccesses(first);
  SmallVector<SmallVector<Value>> buffers(accesses.size());
  for (StageOp stage : stages) {
    for (auto [list, access] : llvm::zip_equal(buffers, getAccesses(stage)))
      list.push_back(access.buffer);
    first->setLoc(b.getFusedLoc({first.getLoc(), stage.getLoc()}));
    if (stage != first)
      stage.erase();
  }
  for (auto [list, access] : llvm::zip_equal(buffers, accesses)) {
    if (llvm::all_equal(list))
      continue;
    Value stack = createStack(b, list);
    moveToStack(access.op, stack, layer);
    for (auto [index, buffer] : llvm::enumerate(list)) {
      for (Operation *reader : llvm::make_early_inc_range(buffer.getUsers()))
        moveToStack(reader, stack, index);
      if (access.isStore())
        buffer.getDefiningOp()->erase();
      else
        eraseIfUnusedConstant(buffer);
    }
  }
}

namespace {
struct StackProductsPass
    : vulkan::impl::StackProductsPassBase<StackProductsPass> {
  void runOnOperation() override {
    SmallVector<StageOp> stages = getLoneStages(getOperation());
    for (ArrayRef<StageOp> rest = stages; !rest.empty();) {
      size_t count = 1;
      while (count < rest.size() &&
             rest[count] == getNextStage(rest[count - 1]) &&
             areSiblings(rest.take_front(count + 1)))
        ++count;
      if (count > 1)
        stackStages(rest.take_front(count));
      rest = rest.drop_front(count);
    }
  }
};
} // namespace
