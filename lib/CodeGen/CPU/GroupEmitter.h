//===- GroupEmitter.h - Several steps of a product at once ------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_GROUPEMITTER_H
#define NNC_LIB_CODEGEN_CPU_GROUPEMITTER_H

#include "Dot.h"
#include "Memory.h"

namespace mlir::nn::cpu {

/// Emits the steps of a product whose schedule has groups. A group without an
/// instruction of its own is spread over the lanes.
class GroupEmitter {
public:
  GroupEmitter(Emitter &emitter, Memory &memory, const Target &target,
               const MatrixProduct &product, unsigned group)
      : emitter(emitter), memory(memory), group(group),
        dot(DotInstruction::find(target, product)) {}

  /// How many sums each lane keeps, side by side, until the fold ends.
  unsigned countPartialSums() const { return dot ? 1 : group; }
  /// Adds to `sum` the `count` terms that begin with the given elements.
  Value emit(const MemoryAccess &row, const MemoryAccess &panel, Lanes lanes,
             unsigned count, Value sum);

private:
  Emitter &emitter;
  Memory &memory;
  unsigned group;
  const DotInstruction *dot;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_GROUPEMITTER_H
