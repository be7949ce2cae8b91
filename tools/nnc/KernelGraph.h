//===- KernelGraph.h - Draw a model's kernels -------------------*- C++ -*-===//

#ifndef NNC_TOOLS_KERNELGRAPH_H
#define NNC_TOOLS_KERNELGRAPH_H

#include "mlir/IR/BuiltinOps.h"

namespace nnc::tool {

/// Writes Graphviz source if `path` is "-" or ends in .dot, and otherwise has
/// Graphviz draw the format that the suffix names.
llvm::Error drawKernels(mlir::ModuleOp module, llvm::StringRef path);

} // namespace nnc::tool

#endif // NNC_TOOLS_KERNELGRAPH_H
