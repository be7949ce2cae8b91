//===- KernelEmitter.h - A kernel as a function for a CPU -------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_KERNELEMITTER_H
#define NNC_LIB_CODEGEN_CPU_KERNELEMITTER_H

#include "nnc/CodeGen/CPU/Target.h"
#include "nnc/Dialect/NN.h"

namespace mlir::nn::cpu {

/// Appends to `module` a function of `scf`, `vector`, `arith` and `llvm` ops
/// that has the runtime's kernel signature.
void emitFunction(ModuleOp module, KernelOp kernel, StringRef name,
                  const Target &target);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_KERNELEMITTER_H
