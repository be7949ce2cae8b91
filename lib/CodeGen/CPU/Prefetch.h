//===- Prefetch.h - Fetching operands behind the arithmetic -----*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_PREFETCH_H
#define NNC_LIB_CODEGEN_CPU_PREFETCH_H

#include "nnc/CodeGen/CPU/Target.h"
#include "nnc/Dialect/Stages.h"

namespace mlir::nn::cpu {

/// An element to fetch, in terms of the variables of a tile's first point.
struct Prefetch {
  Value buffer;
  Expr offset;
};

/// What to fetch at each step of a matrix product's fold. The first tile of
/// rows to use a panel of weights would wait for memory, and the others would
/// leave it idle. Instead, each fetches its share of the next panel. Weights
/// lie in the order of use, so a layer's last panel is followed by the next's
/// first.
SmallVector<Prefetch> planWeightPrefetch(StageOp stage);

/// What to fetch once for each tile of windows over a large tensor: whatever is
/// new to the tile one line below. The hardware loses track of a window's many
/// short streams.
SmallVector<Prefetch> planWindowPrefetch(StageOp stage, const Target &target);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_PREFETCH_H
