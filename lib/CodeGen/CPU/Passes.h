//===- Passes.h - Passes that target a CPU ----------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_PASSES_H
#define NNC_LIB_CODEGEN_CPU_PASSES_H

#include "nnc/CodeGen/CPU/CodeGen.h"

#include "mlir/Pass/Pass.h"

namespace mlir::nn::cpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"

/// The target that a pass's options name, or none after an error on `op`.
std::optional<Target> getTarget(Operation *op, StringRef triple, StringRef cpu);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_PASSES_H
