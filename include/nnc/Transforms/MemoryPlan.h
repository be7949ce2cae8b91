//===- MemoryPlan.h - What nn-plan-memory leaves in the IR ------*- C++ -*-===//

#ifndef NNC_TRANSFORMS_MEMORYPLAN_H
#define NNC_TRANSFORMS_MEMORYPLAN_H

#include "nnc/Dialect/NN.h"

#include "llvm/ADT/StringSet.h"

namespace mlir::nn {

/// On the model: the size of the arena, unless there is none.
constexpr StringLiteral kArenaBytesAttr = "nn.arena_bytes";

/// On an `nn.alloc` that is sized in mid-run: which growable block holds it.
constexpr StringLiteral kBlockAttr = "nn.block";

/// On the model: other variants share its constants, so it is to rearrange them
/// when it is loaded. On an `nn.alloc`: it holds such a copy, and lasts for
/// good. On an `nn.kernel`: it fills one, and runs only then.
constexpr StringLiteral kAtLoadAttr = "nn.at_load";

/// On an `nn.kernel`: it may run at the same time as the one before it.
constexpr StringLiteral kBesideAttr = "nn.beside";

inline Expr getArenaBytes(func::FuncOp model) {
  auto bytes = model->getAttrOfType<ExprAttr>(kArenaBytesAttr);
  return bytes ? bytes.getValue() : 0;
}

/// The symbols that follow from the inputs' shapes alone.
class EntrySymbols {
public:
  explicit EntrySymbols(func::FuncOp model);

  /// Whether `expr` can be evaluated before the first kernel runs.
  bool determine(const Expr &expr) const;

private:
  llvm::StringSet<> names;
};

} // namespace mlir::nn

#endif // NNC_TRANSFORMS_MEMORYPLAN_H
