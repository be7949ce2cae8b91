//===- Layout.cpp - How a tensor lies in memory ---------------------------===//

#include "nnc/Dialect/Layout.h"

#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

Layout Layout::withInnermost(unsigned axis, unsigned rank) {
  Layout layout;
  for (unsigned other = 0; other < rank; ++other)
    if (other != axis)
      layout.order.push_back(other);
  layout.order.push_back(axis);
  return layout;
}

Layout Layout::canonicalize() const {
  Layout layout = *this;
  if (llvm::is_sorted(order))
    layout.order.clear();
  if (!isPacked())
    layout.packedAxis = 0;
  return layout;
}

/// Puts `values` in memory order, with the packed one split in two.
static Exprs arrange(const Layout &layout, ArrayRef<Expr> values,
                     function_ref<std::pair<Expr, Expr>(const Expr &)> split) {
  Exprs result;
  Expr withinGroup;
  for (unsigned position = 0; position < values.size(); ++position) {
    unsigned axis = layout.order.empty() ? position : layout.order[position];
    result.push_back(values[axis]);
    if (layout.isPacked() && axis == layout.packedAxis)
      std::tie(result.back(), withinGroup) = split(values[axis]);
  }
  if (layout.isPacked())
    result.push_back(withinGroup);
  return result;
}

Exprs Layout::getStorageShape(ArrayRef<Expr> shape) const {
  return arrange(*this, shape, [&](const Expr &extent) {
    return std::pair<Expr, Expr>(extent.ceilDiv(packWidth), packWidth);
  });
}

Exprs Layout::getStorageIndices(ArrayRef<Expr> indices) const {
  return arrange(*this, indices, [&](const Expr &index) {
    return std::pair(index.floorDiv(packWidth), index.mod(packWidth));
  });
}
