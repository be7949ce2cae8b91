//===- Images.h - Keep tensors in storage images ----------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_IMAGES_H
#define NNC_LIB_CODEGEN_SPIRV_IMAGES_H

#include "nnc/CodeGen/SPIRV/CodeGen.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace mlir::nn::vulkan {

/// Adds the kernel's module to `parent`, with its body not yet converted to the
/// `spirv` dialect, and fills in all of `binary` but the words.
FailureOr<spirv::ModuleOp> emitShader(ModuleOp parent, KernelOp kernel,
                                      const Target &target, Binary &binary);

/// Rewrites the accesses to the operands that `nn-gpu-choose-images` has
/// marked, and describes those in the kernel's `properties`.
void moveToImages(KernelOp kernel, spirv::ModuleOp module,
                  MutableArrayRef<uint32_t> properties);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_IMAGES_H
