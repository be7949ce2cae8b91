//===- Prefetch.cpp - Fetching weights behind the arithmetic --------------===//

#include "Prefetch.h"

#include "RegisterTile.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

std::optional<Prefetch> Prefetch::plan(StageOp stage) {
  Schedule schedule = Schedule::get(stage);
  auto matrices = MatrixProduct::match(stage, schedule.vectorAxis);
  if (!matrices || !matrices->panel.buffer.getDefiningOp<ConstantOp>())
    return std::nullopt;
  ArrayRef<Expr> steps = getAnchor(stage).getExtents();
  Tensor type = matrices->panel.getType();
  int64_t width = type.getLayout().packWidth;

  // The loops inside the panel's own.
  SmallVector<int64_t> box = estimateBox(stage);
  Expr row, rows = 1;
  int64_t tiles = 1;
  for (unsigned axis = schedule.vectorAxis->index + 1; axis < box.size();
       ++axis) {
    row = row * box[axis] + Var::point(axis) - stage.getBegin()[axis];
    rows *= box[axis];
    tiles *= llvm::divideCeil(box[axis], schedule.tile[axis]);
  }
  // The hardware follows a single pass, and over many the first matters little.
  constexpr int64_t kMostTiles = 40;
  if (width == 1 || tiles == 1 || tiles > kMostTiles)
    return std::nullopt;

  constexpr int64_t kLineBytes = 64;
  Expr panelSize = product(steps) * width;
  Expr panel =
      matrices->panel.getOffset().substitute(Var::Fold, Exprs(steps.size()));
  int64_t stride = llvm::divideCeil(width, tiles);
  Expr offset = panel + panelSize + (row * panelSize).floorDiv(rows) +
                linearize(Expr::vars(Var::Fold, steps.size()), steps) * stride;
  Prefetch prefetch{matrices->panel.buffer};
  for (int64_t at = 0; at < stride; at += kLineBytes / type.getElementBytes())
    prefetch.offsets.push_back(offset + at);
  return prefetch;
}
