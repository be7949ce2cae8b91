//===- Passes.h - Passes that target a GPU ----------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_PASSES_H
#define NNC_LIB_CODEGEN_SPIRV_PASSES_H

#include "nnc/CodeGen/SPIRV/CodeGen.h"

#include "mlir/Pass/Pass.h"

namespace mlir::nn::vulkan {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"

/// The target that a pass's option names, or none after an error on `op`.
std::optional<Target> getTarget(Operation *op, StringRef name);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_PASSES_H
