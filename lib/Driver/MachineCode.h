//===- MachineCode.h - From LLVM IR to object files -------------*- C++ -*-===//

#ifndef NNC_DRIVER_MACHINECODE_H
#define NNC_DRIVER_MACHINECODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Target/TargetMachine.h"

namespace nnc {

/// An empty module for `machine`.
std::unique_ptr<llvm::Module> createModule(llvm::TargetMachine &machine,
                                           llvm::LLVMContext &context);

/// Runs the few passes that generated loop nests gain from.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

void emitMachineCode(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::CodeGenFileType type, llvm::raw_pwrite_stream &os);

} // namespace nnc

#endif // NNC_DRIVER_MACHINECODE_H
