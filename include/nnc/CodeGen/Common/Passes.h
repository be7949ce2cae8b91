//===- Passes.h - Passes on scheduled kernels -------------------*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_PASSES_H
#define NNC_CODEGEN_COMMON_PASSES_H

#include "nnc/Dialect/NN.h"

#include "mlir/Pass/Pass.h"

namespace mlir::nn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nnc/CodeGen/Common/CommonPasses.h.inc"

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_PASSES_H
