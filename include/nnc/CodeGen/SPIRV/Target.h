//===- Target.h - What the GPU generators know of a device ------*- C++ -*-===//

#ifndef NNC_CODEGEN_SPIRV_TARGET_H
#define NNC_CODEGEN_SPIRV_TARGET_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::nn::vulkan {

/// The cooperative matrices that a subgroup multiplies: `f16` factors of
/// `rows` x `depth` and `depth` x `columns`, summed in `f32`.
struct MatrixShape {
  int64_t rows, columns, depth;
  int64_t subgroupSize;
};

/// A class of devices. Every tile size derives from these numbers.
struct Target {
  /// `name` is "portable", for any Vulkan 1.1 device, "int-dot", for those with
  /// integer dot products, or "MxNxK/S", for those that also have such
  /// cooperative matrices and subgroups of S.
  static llvm::Expected<Target> get(StringRef name);

  std::string name;
  std::optional<MatrixShape> matrix;
  /// The limits of one workgroup.
  int64_t invocations = 128;
  int64_t workgroupBytes = 16 << 10;
  /// The workgroups that a large device runs side by side. Tiles shrink, and
  /// folds are split, until a kernel has work for all of them.
  int64_t processors = 132;

  /// Whether one instruction sums four products of bytes.
  bool hasIntegerDots = false;
  /// Whether a 16-bit element is stored alone, rather than into its word.
  bool storesHalves = false;
  /// Whether a few products of `f16` elements are summed in `f16`.
  bool multipliesHalves = false;
};

} // namespace mlir::nn::vulkan

#endif // NNC_CODEGEN_SPIRV_TARGET_H
