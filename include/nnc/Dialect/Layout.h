//===- Layout.h - How a tensor lies in memory -------------------*- C++ -*-===//

#ifndef NNC_DIALECT_LAYOUT_H
#define NNC_DIALECT_LAYOUT_H

#include "nnc/Support/Expr.h"

namespace mlir::nn {

/// See `!nn.tensor`. The default is row-major.
struct Layout {
  /// Axes from outermost to innermost; empty for row-major.
  SmallVector<unsigned, 4> order;
  unsigned packedAxis = 0;
  unsigned packWidth = 1;

  /// Row-major, except that `axis` is innermost.
  static Layout withInnermost(unsigned axis, unsigned rank);

  bool isPacked() const { return packWidth > 1; }
  bool isRowMajor() const { return order.empty() && !isPacked(); }
  /// The one spelling of this layout.
  Layout canonicalize() const;
  /// A logical shape or position, as the row-major one that it is in memory.
  Exprs getStorageShape(ArrayRef<Expr> shape) const;
  Exprs getStorageIndices(ArrayRef<Expr> indices) const;

  bool operator==(const Layout &) const = default;
};

} // namespace mlir::nn

#endif // NNC_DIALECT_LAYOUT_H
