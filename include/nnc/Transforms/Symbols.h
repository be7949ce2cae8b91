//===- Symbols.h - Replacing symbols throughout a model ---------*- C++ -*-===//

#ifndef NNC_TRANSFORMS_SYMBOLS_H
#define NNC_TRANSFORMS_SYMBOLS_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

/// Rewrites every expression in the types and attributes of `model`.
void replaceAllExprs(func::FuncOp model,
                     function_ref<Expr(const Expr &)> replace);

/// `expr` with each symbol replaced by its estimate.
Expr estimateSymbols(const Expr &expr);

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_SYMBOLS_H
