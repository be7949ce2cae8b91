//===- Attention.h - Two products with a softmax between them ---*- C++ -*-===//
//
// An attention is a kernel of two stages on cooperative matrices. The first
// gives the scores. The second, marked `nn.softmax`, multiplies the softmax of
// each row of them by the values. The buffer between the two is never made.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_CODEGEN_SPIRV_ATTENTION_H
#define NNC_LIB_CODEGEN_SPIRV_ATTENTION_H

#include "MatrixSchedule.h"
#include "StageEmitter.h"

namespace mlir::nn::vulkan {

/// True if a row that has no softmax gives zeros, and false if NaNs.
constexpr StringLiteral kSoftmaxAttr = "nn.softmax";

/// Where an attention keeps things in workgroup memory, in chunks. The queries
/// before the first step, and the sums after the last, start at zero.
struct AttentionAreas {
  AttentionAreas(const MatrixSchedule &scoring, const MatrixSchedule &mixing);

  /// The keys start at zero, and are followed by a step's values and by each
  /// subgroup's scores.
  int64_t values, scores, scoreStride;
  /// Two tables of a word for each row of each subgroup.
  std::array<int64_t, 2> statistics;
  int64_t end;
};

/// Makes one kernel of `scores` and the four stages after it, if they are a
/// softmax and a product. It erases the softmax.
void formAttention(StageOp scores, const Target &target);

void emitAttention(Emitter &emitter, Shader &shader, StageEmitter &body,
                   StageOp scores, StageOp mix);

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_ATTENTION_H
