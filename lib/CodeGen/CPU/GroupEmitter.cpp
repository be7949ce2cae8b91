//===- GroupEmitter.cpp - Several steps of a product at once --------------===//

#include "GroupEmitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

Value GroupEmitter::emit(const MemoryAccess &row, const MemoryAccess &panel,
                         Lanes lanes, unsigned count, Value sum) {
  // The weights are padded to whole vectors and groups with zeros.
  constexpr unsigned kNarrowestDot = 4;
  unsigned width = std::max(lanes.width, dot ? kNarrowestDot : 1);
  Tensor rowType = getTensorType(row.buffer);
  if (rowType.getElementType().isInteger() &&
      emitter.getRanges().isNonNegative(rowType.getStorageElements() -
                                        row.offset - group))
    count = group;

  Value elements =
      memory.loadRepeated(row.buffer, row.offset, count, group, width);
  Value weights = emitter.getOrEmit(panel.getKey(), [&] {
    Expr first = panel.offset.substitute(lanes.getVar(), 0);
    Value stored = memory.loadVector(
        panel.buffer, emitter.getRanges().simplify(first), width * group);
    return dot ? stored
               : memory.decode(stored,
                               getTensorType(panel.buffer).getScalarType());
  });
  ImplicitLocOpBuilder &b = emitter.b;
  if (!dot)
    return math::FmaOp::create(b, elements, weights, sum);
  sum = dot->emit(b, elements, weights, emitter.emitSplat(sum, width));
  return lanes.isScalar() ? vector::ExtractOp::create(b, sum, 0) : sum;
}
