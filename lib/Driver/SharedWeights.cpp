//===- SharedWeights.cpp - One copy of the weights for all CPUs -----------===//
//
// Every variant builds the stored copy anew from its own constant, and the
// weights image joins equal bytes. So a wrong match here could only cost space.
//
//===----------------------------------------------------------------------===//

#include "SharedWeights.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Dialect/Stages.h"
#include "nnc/Transforms/MemoryPlan.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::nn;
using namespace nnc;

using Order = SharedWeights::Order;

/// Where `order` puts the element that `load` reads, if that can be shown.
static std::optional<Exprs> locate(const Order &order, const Access &load) {
  Expr source = load.getType().getOffset(order.indices);
  SmallVector<std::pair<int64_t, unsigned>> strides;
  for (auto [axis, extent] : llvm::enumerate(order.type.getShape())) {
    std::optional<Expr> stride = source.getCoefficient(Var::point(axis));
    if (!stride || !stride->isConstant())
      return std::nullopt;
    if (extent != 1 && stride->getConstantTerm() > 0)
      strides.emplace_back(stride->getConstantTerm(), axis);
  }
  // The indices are the digits of the element's offset.
  Ranges ranges;
  ranges.add(Var::local(0), 0, load.getType().getStorageElements());
  Expr offset = Var::local(0), rest = offset;
  Exprs indices(order.type.getRank());
  llvm::sort(strides, std::greater());
  for (auto [stride, axis] : strides) {
    indices[axis] = rest.floorDiv(stride);
    rest = rest.mod(stride);
  }
  Exprs conditions = order.conditions;
  for (auto [axis, extent] : llvm::enumerate(order.type.getShape()))
    conditions.push_back(extent - 1 - Var::point(axis));
  if (source.substitute(Var::Point, indices) != offset ||
      !llvm::all_of(conditions, [&](const Expr &condition) {
        return ranges.isNonNegative(condition.substitute(Var::Point, indices));
      }))
    return std::nullopt;
  for (Expr &index : indices)
    index = index.substitute(Var::Local, load.getOffset());
  return indices;
}

static Value arrange(ConstantOp constant, const Order &order) {
  OpBuilder builder(constant);
  return createRearranged(builder, constant.getLoc(), order.type, constant,
                          order.indices, order.conditions);
}

/// Makes `load` read a copy in one of `orders`, if one holds all it needs.
static void redirect(LoadOp load, ArrayRef<Order> orders) {
  for (const Order &order : orders)
    if (std::optional<Exprs> indices = locate(order, *Access::get(load))) {
      load.getBufferMutable().assign(
          arrange(load.getBuffer().getDefiningOp<ConstantOp>(), order));
      load.setIndices(*indices);
      return simplifyStage(load->getParentOfType<StageOp>());
    }
}

void SharedWeights::share(func::FuncOp model) {
  SmallVector<KernelOp> kernels;
  model.walk([&](KernelOp kernel) {
    if (kernel->hasAttr(kAtLoadAttr))
      kernels.push_back(kernel);
  });
  const auto earlier = stored;
  for (KernelOp kernel : kernels) {
    SmallVector<Access> accesses = getAccesses(kernel);
    const Access &load = accesses.front(), &store = accesses.back();
    auto constant = load.buffer.getDefiningOp<ConstantOp>();
    ArrayRef<char> bytes = ConstantData(constant).getBytes();
    std::pair<Type, uint64_t> key(
        load.getType(),
        llvm::xxh3_64bits(StringRef(bytes.data(), bytes.size())));
    Order own{store.getType(), Exprs(load.indices), Exprs(load.conditions)};
    SmallVector<Order, 1> orders = earlier.lookup(key);
    if (orders.empty() || llvm::is_contained(orders, own)) {
      stored[key].push_back(own);
      Value copy = store.buffer;
      kernel.erase();
      copy.replaceAllUsesWith(arrange(constant, own));
      copy.getDefiningOp()->erase();
    } else {
      redirect(cast<LoadOp>(load.op), orders);
    }
    eraseIfUnusedConstant(constant);
  }
}
