//===- Passes.h - Passes that serve every target ----------------*- C++ -*-===//

#ifndef NNC_TRANSFORMS_PASSES_H
#define NNC_TRANSFORMS_PASSES_H

#include "nnc/Dialect/NN.h"

#include "mlir/Pass/Pass.h"

namespace mlir::nn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nnc/Transforms/Passes.h.inc"

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_PASSES_H
