//===- Grid.h - Cutting a kernel into tasks ---------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_GRID_H
#define NNC_LIB_CODEGEN_CPU_GRID_H

#include "RegisterTile.h"

#include "nnc/Transforms/Chain.h"

namespace mlir::nn::cpu {

/// One axis of a grid, and the range that a task takes of a stage's axis.
struct Division {
  Expr count, begin, end;

  /// Cuts [0, extent) into about `parts`, at multiples of `unit`.
  static Division get(const Expr &extent, const Expr &unit, int64_t parts,
                      Var task);
};

/// How many tasks work of so many cycles is worth cutting into.
int64_t chooseTaskCount(double cycles);

/// A grid, and the box that a task takes of a kernel's last stage.
struct Tasks {
  Exprs grid;
  Box box;
};

Tasks chooseTasks(StageOp stage, const Schedule &schedule,
                  const Target &target);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_GRID_H
