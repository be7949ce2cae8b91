//===- GroupEmitter.cpp - Several steps of a product at once --------------===//

#include "GroupEmitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

static constexpr unsigned kNarrowestDot = 4;

bool GroupEmitter::isInside(const MemoryAccess &row, const Expr &first,
                            unsigned size) const {
  return emitter.getRanges().isNonNegative(
      getTensorType(row.buffer).getStorageElements() - first - size);
}

unsigned GroupEmitter::roundUp(const MemoryAccess &row, unsigned count,
                               unsigned size) const {
  // The weights are padded with zeros, but zero times a float may be NaN.
  return getTensorType(row.buffer).getElementType().isInteger() &&
                 isInside(row, row.offset, size)
             ? size
             : count;
}

Value GroupEmitter::pickLane(const MemoryAccess &row, const Expr &step,
                             unsigned count) {
  unsigned size = kNarrowestDot * group;
  int64_t before = llvm::mod(step.getConstantTerm(), size);
  bool isSafe =
      emitter.getRanges().isNonNegative(depth - step + before - size) ||
      isInside(row, row.offset - before, size);
  if (!isSafe || !(step - before).divideExactly(size) ||
      roundUp(row, count, group) < group)
    return nullptr;
  return emitter.getOrEmit(
      {{row.buffer.getAsOpaquePointer(), this}, {row.offset}}, [&] {
        ImplicitLocOpBuilder &b = emitter.b;
        Value &all = held[row.offset - before];
        if (before == 0 || !all ||
            all.getParentBlock() != b.getInsertionBlock())
          all = dot->keepType(
              b, memory.loadVector(row.buffer, row.offset - before, size));
        return vector::ShuffleOp::create(
            b, all, all,
            llvm::map_to_vector(llvm::seq<int64_t>(size), [&](int64_t at) {
              return before + at % group;
            }));
      });
}

Value GroupEmitter::loadGroups(const MemoryAccess &row, unsigned count) {
  if (count <= group)
    return memory.loadRepeated(row.buffer, row.offset,
                               roundUp(row, count, group), group, 2);
  return memory.loadRepeated(row.buffer, row.offset,
                             roundUp(row, count, 2 * group), 2 * group, 1);
}

Value GroupEmitter::loadColumns(const MemoryAccess &panel, Lanes lanes,
                                unsigned first, unsigned count) {
  Expr start =
      emitter.getRanges().simplify(panel.offset.substitute(lanes.getVar(), 0));
  return memory.loadVector(panel.buffer, start + first * group, count * group);
}

Value GroupEmitter::emit(const MemoryAccess &row, const MemoryAccess &panel,
                         const Point &point, unsigned count, Value sum) {
  // The weights are padded to whole vectors.
  Lanes lanes = point.lanes;
  unsigned width = std::max(lanes.width, dot ? kNarrowestDot : 1);
  // A guarded row may have been moved to where only its group is safe to read.
  Value elements;
  if (takesLanes && point.guards.empty())
    elements = pickLane(row, point.foldPosition.back(), count);
  if (!elements)
    elements = memory.loadRepeated(row.buffer, row.offset,
                                   roundUp(row, count, group), group, width);
  Value weights = emitter.getOrEmit(panel.getKey(), [&] {
    Value stored = loadColumns(panel, lanes, 0, width);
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
