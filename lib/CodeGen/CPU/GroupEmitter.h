//===- GroupEmitter.h - Several steps of a product at once ------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_GROUPEMITTER_H
#define NNC_LIB_CODEGEN_CPU_GROUPEMITTER_H

#include "Dot.h"
#include "Memory.h"

#include <map>

namespace mlir::nn::cpu {

/// Emits the steps of a product whose schedule has groups. A group without an
/// instruction of its own is spread over the lanes.
class GroupEmitter {
public:
  GroupEmitter(Emitter &emitter, Memory &memory, const Target &target,
               const MatrixProduct &product, unsigned group)
      : emitter(emitter), memory(memory),
        depth(product.rows.getFold().getExtents().back()), group(group),
        dot(DotInstruction::find(target, product)),
        takesLanes(dot && dot->takesLanes(target, product.rows.getFold())) {}

  const DotInstruction *getDot() const { return dot; }
  /// How many sums each lane keeps, side by side, until the fold ends.
  unsigned countPartialSums() const { return dot ? 1 : group; }
  /// Adds to `sum` the `count` terms that begin with the given elements.
  Value emit(const MemoryAccess &row, const MemoryAccess &panel,
             const Point &point, unsigned count, Value sum);

  /// Two groups of a row, of which `count` elements matter.
  Value loadGroups(const MemoryAccess &row, unsigned count);
  /// The groups of `count` columns as they are stored, from lane `first` on.
  Value loadColumns(const MemoryAccess &panel, Lanes lanes, unsigned first,
                    unsigned count);

private:
  bool isInside(const MemoryAccess &row, const Expr &first,
                unsigned size) const;
  /// `size` if reading so many elements is harmless, or else `count`.
  unsigned roundUp(const MemoryAccess &row, unsigned count,
                   unsigned size) const;
  /// The group at `step` in every lane, picked from a register of consecutive
  /// ones as Arm64's instructions do for free. Null if that cannot be loaded.
  Value pickLane(const MemoryAccess &row, const Expr &step, unsigned count);

  Emitter &emitter;
  Memory &memory;
  Expr depth;
  unsigned group;
  const DotInstruction *dot;
  bool takesLanes;
  /// The registers that `pickLane` last loaded, by their offsets.
  std::map<Expr, Value, Expr::Less> held;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_GROUPEMITTER_H
