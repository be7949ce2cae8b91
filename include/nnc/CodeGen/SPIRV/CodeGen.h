//===- CodeGen.h - From stages to SPIR-V ------------------------*- C++ -*-===//

#ifndef NNC_CODEGEN_SPIRV_CODEGEN_H
#define NNC_CODEGEN_SPIRV_CODEGEN_H

#include "nnc/CodeGen/SPIRV/Target.h"
#include "nnc/Dialect/NN.h"

#include <set>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace mlir::nn::vulkan {

/// What a kernel needs of a device, in the terms of <nnc/model.h>.
struct Requirements {
  void add(const Requirements &other);
  /// As in `nnc_variant`.
  std::string str() const;

  std::set<std::string> features;
  int64_t invocations = 0, workgroupBytes = 0;
};

/// The fields of an `nnc_kernel`.
struct Binary {
  std::vector<uint32_t> words, properties;
  Requirements requirements;
};

/// Adds the passes, on the model's function, that follow fusion and precede
/// `nn-plan-memory`. `pack` forces a channel packing unless it is 0;
/// `reference` gives each point of each stage an invocation, and no more.
void buildKernelPipeline(OpPassManager &pm, const Target &target, unsigned pack,
                         bool reference);

/// Adds the passes that follow those for `--storage image`.
void buildImagePipeline(OpPassManager &pm, const Target &target);

/// Adds the dialects that `compileKernel` needs. Load them all before calling
/// it from several threads.
void registerDialects(DialectRegistry &registry);

/// An optimised and validated module whose workgroups run the tasks of
/// `kernel`, with the arguments of its `KernelInterface`.
FailureOr<Binary> compileKernel(KernelOp kernel, const Target &target);

std::string disassemble(const Binary &binary);

void registerPasses();

} // namespace mlir::nn::vulkan

#endif // NNC_CODEGEN_SPIRV_CODEGEN_H
