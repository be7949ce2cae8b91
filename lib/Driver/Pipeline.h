//===- Pipeline.h - The order of the passes ---------------------*- C++ -*-===//

#ifndef NNC_DRIVER_PIPELINE_H
#define NNC_DRIVER_PIPELINE_H

#include "VariantCompiler.h"

namespace nnc {

llvm::Expected<VariantCompilers> getVariants(const CompileOptions &options,
                                             mlir::Operation *model = nullptr);

/// Runs the passes on the graph, which all variants share.
mlir::LogicalResult simplifyGraph(mlir::ModuleOp model,
                                  const CompileOptions &options);

/// Runs the passes from a simplified graph to kernels with planned memory.
mlir::LogicalResult formKernels(mlir::ModuleOp model,
                                const VariantCompiler &variant,
                                const CompileOptions &options);

} // namespace nnc

#endif // NNC_DRIVER_PIPELINE_H
