//===- CodeGen.h - From stages to LLVM IR for a CPU -------------*- C++ -*-===//

#ifndef NNC_CODEGEN_CPU_CODEGEN_H
#define NNC_CODEGEN_CPU_CODEGEN_H

#include "nnc/CodeGen/CPU/Target.h"
#include "nnc/Dialect/NN.h"
#include "nnc/Transforms/Passes.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace mlir::nn::cpu {

/// Adds the passes that fit the graph to the target before it is lowered.
void buildGraphPipeline(OpPassManager &pm, const Target &target);

/// Adds the passes, on the model's function, that follow fusion and precede
/// `nn-plan-memory`. `pack` forces a channel packing unless it is 0;
/// `reference` leaves every stage as it is, scalar and unfused.
/// `halfArithmetic` lets products sum in `f16` where the target can.
void buildKernelPipeline(OpPassManager &pm, const Target &target, unsigned pack,
                         bool reference,
                         std::optional<NarrowStoragePassOptions> narrowing,
                         bool halfArithmetic);

/// Adds the dialects and translations that `emitKernel` needs. Load them all
/// before calling it from several threads.
void registerDialects(DialectRegistry &registry);

/// A module whose one external function, `name`, runs tasks of `kernel` with
/// the runtime's kernel signature and the arguments of its `KernelInterface`.
/// It is not yet optimised. Threads may emit kernels at the same time.
std::unique_ptr<llvm::Module> emitKernel(KernelOp kernel, StringRef name,
                                         const Target &target,
                                         llvm::LLVMContext &context);

void registerPasses();

} // namespace mlir::nn::cpu

#endif // NNC_CODEGEN_CPU_CODEGEN_H
