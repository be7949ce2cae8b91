//===- Symbols.h - Where symbols are set and used ---------------*- C++ -*-===//

#ifndef NNC_DIALECT_SYMBOLS_H
#define NNC_DIALECT_SYMBOLS_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

void forEachSymbol(const Expr &expr, function_ref<void(StringRef name)> visit);

/// The symbols that `root` or an op inside it sets.
Exprs getSymbolsSetBy(Operation *root);

} // namespace mlir::nn

#endif // NNC_DIALECT_SYMBOLS_H
