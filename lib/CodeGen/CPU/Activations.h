//===- Activations.h - Shorter forms of spelled-out activations -*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_ACTIVATIONS_H
#define NNC_LIB_CODEGEN_CPU_ACTIVATIONS_H

#include "mlir/IR/Builders.h"

namespace mlir::nn::cpu {

/// Builds the scalar op `op` on `operands`, which are its operands' generated
/// values, if it is a step of a sigmoid or a hard swish that has a quicker
/// form. Otherwise returns null.
Value shortenActivation(ImplicitLocOpBuilder &b, Operation *op,
                        ValueRange operands);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_ACTIVATIONS_H
