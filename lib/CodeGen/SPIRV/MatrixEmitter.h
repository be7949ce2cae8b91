//===- MatrixEmitter.h - A product on cooperative matrices ------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_MATRIXEMITTER_H
#define NNC_LIB_CODEGEN_SPIRV_MATRIXEMITTER_H

#include "StageEmitter.h"

namespace mlir::nn::vulkan {

/// Emits the workgroup's box of a stage that has a `MatrixSchedule`.
void emitMatrixProduct(Emitter &emitter, Shader &shader, StageEmitter &body,
                       StageOp stage);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_MATRIXEMITTER_H
