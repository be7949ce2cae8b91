//===- Prefetch.h - Fetching weights behind the arithmetic ------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_PREFETCH_H
#define NNC_LIB_CODEGEN_CPU_PREFETCH_H

#include "nnc/Dialect/Stages.h"

namespace mlir::nn::cpu {

/// The first tile of rows to use a panel of weights would wait for memory, and
/// the others would leave it idle. Instead, each tile fetches its share of the
/// next panel. Weights lie in the order of their use, so after a layer's last
/// panel comes the next layer's first.
struct Prefetch {
  /// None unless `stage` is a matrix product that gains from it.
  static std::optional<Prefetch> plan(StageOp stage);

  Value buffer;
  /// What to fetch at one step of the fold, in terms of the variables of the
  /// tile's first point, with lane 0.
  Exprs offsets;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_PREFETCH_H
