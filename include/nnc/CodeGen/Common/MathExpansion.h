//===- MathExpansion.h - Math functions as plain arithmetic -----*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_MATHEXPANSION_H
#define NNC_CODEGEN_COMMON_MATHEXPANSION_H

#include "mlir/IR/Builders.h"

namespace mlir::nn {

enum class MathTarget {
  /// Rounds each op as written, and has a C library for `powf` and `remf`.
  CPU,
  /// May reassociate, and has no library.
  GPU,
};

/// Builds what the scalar op `op` computes on `operands`, which are scalars or
/// vectors, from branch-free `arith` ops and `math.fma`, `absf`, `sqrt` and
/// `roundeven`. Returns null if `op` needs no expansion, or works on `f64`.
///
/// Results are within a few ulp whether or not `math.fma` is fused, and follow
/// C for zeros, infinities and NaN. Those of `exp` and `powf` that are below
/// 2e-38 may be zero. 16-bit floats are computed in `f32`.
Value expandMath(OpBuilder &builder, Operation *op, ValueRange operands,
                 MathTarget target = MathTarget::CPU);

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_MATHEXPANSION_H
