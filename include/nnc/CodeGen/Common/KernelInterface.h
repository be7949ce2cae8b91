//===- KernelInterface.h - A kernel as its caller sees it -------*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_KERNELINTERFACE_H
#define NNC_CODEGEN_COMMON_KERNELINTERFACE_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

/// What a launch passes to a kernel, in the order that the code expects.
struct KernelInterface {
  explicit KernelInterface(KernelOp kernel);

  struct Buffer {
    Value value;
    bool read = false, written = false;
  };
  /// Storage from outside the kernel, in order of first use.
  SmallVector<Buffer> buffers;
  /// The symbols that its expressions and types use, in order of first use.
  Exprs symbols;
  Expr taskCount;
  /// Scratch memory for one task, once `nn-plan-memory` has run.
  Expr localBytes;
  /// Whether it has an `nn.assert`.
  bool canFault = false;
};

/// Text that is equal for two kernels only if one's code can serve both.
std::string getKernelKey(KernelOp kernel);

/// What a profile says about a kernel.
struct KernelSummary {
  explicit KernelSummary(KernelOp kernel);

  /// The nodes of the model that it computes.
  std::string name;
  /// Its stages' kinds and extents, as in `conv[56x56x64 / 3x3x64]`.
  std::string description;
  /// Arithmetic operations, a multiply-add being two, and bytes of the buffers.
  Expr flops, bytes;
};

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_KERNELINTERFACE_H
