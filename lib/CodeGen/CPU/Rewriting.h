//===- Rewriting.h - What the rewrites of products share --------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_REWRITING_H
#define NNC_LIB_CODEGEN_CPU_REWRITING_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn::cpu {

/// The outer axes' expressions, then the inner ones'.
inline Exprs join(ArrayRef<Expr> outer, ArrayRef<Expr> inner) {
  Exprs joined(outer);
  llvm::append_range(joined, inner);
  return joined;
}

/// A simplified stage, into which `body` builds with `b`.
StageOp buildStage(ImplicitLocOpBuilder &b, ArrayRef<Expr> extents,
                   function_ref<void()> body);

/// What `load` reads of a constant of `f32` or narrower floats as the
/// `variables` range over `extents`, in row-major order.
std::vector<float> readWeights(const Access &load, ArrayRef<Expr> variables,
                               ArrayRef<Expr> extents);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_REWRITING_H
