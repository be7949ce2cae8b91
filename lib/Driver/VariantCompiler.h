//===- VariantCompiler.h - What the driver asks of a target -----*- C++ -*-===//

#ifndef NNC_DRIVER_VARIANTCOMPILER_H
#define NNC_DRIVER_VARIANTCOMPILER_H

#include "Descriptor.h"
#include "nnc/Driver/Files.h"

#include "nnc/Driver/Driver.h"
#include "nnc/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

namespace nnc {

/// What compiling the kernels of one variant gives.
struct KernelCode {
  std::vector<Descriptor::Kernel> kernels;
  /// What must be linked with the descriptor: objects for ELF, and otherwise
  /// LLVM bitcode, since lld cannot merge other objects into one.
  std::vector<std::string> files;
  /// What a device needs to run them, as in `nnc_variant`.
  std::string features;
};

/// Compiles a model for one instruction set or one set of GPU features.
class VariantCompiler {
public:
  virtual ~VariantCompiler() = default;

  virtual std::string getName() const = 0;
  /// The multiple of bytes at which buffers and constants start.
  virtual unsigned getAlignment() const = 0;

  /// Adds the passes between simplifying the graph and lowering it.
  virtual void buildGraphPipeline(mlir::OpPassManager &pm) const {}
  /// Adds the passes between fusion and `nn-plan-memory`.
  virtual void buildKernelPipeline(mlir::OpPassManager &pm) const = 0;

  /// The names of the symbols and scratch files that this makes start with
  /// `stem`. MLIR diagnostics are reported along with an error.
  virtual llvm::Expected<KernelCode>
  compileKernels(llvm::ArrayRef<mlir::nn::KernelOp> kernels,
                 llvm::StringRef stem, const ScratchFolder &scratch) const = 0;

  /// Prints the kernels at a stage after `Kernels`, if the target has it.
  virtual llvm::Error printKernels(llvm::ArrayRef<mlir::nn::KernelOp> kernels,
                                   EmitStage stage,
                                   llvm::raw_ostream &os) const = 0;
};

/// What `--precision` asks of `nn-narrow-storage`, if anything.
std::optional<mlir::nn::NarrowStoragePassOptions>
getNarrowing(const CompileOptions &options);

/// The best variant first.
using VariantCompilers = std::vector<std::unique_ptr<VariantCompiler>>;

llvm::Expected<VariantCompilers> getCpuVariants(const CompileOptions &options);
llvm::Expected<VariantCompilers>
getVulkanVariants(const CompileOptions &options, mlir::Operation *model);

} // namespace nnc

#endif // NNC_DRIVER_VARIANTCOMPILER_H
