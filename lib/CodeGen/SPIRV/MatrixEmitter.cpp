//===- MatrixEmitter.cpp - A product on cooperative matrices --------------===//
//
// The workgroup walks along the depth in steps. The next step's loads are
// issued before this step's products and stashed after them, and if the
// steps alternate between two areas, one barrier a step is enough.
//
//===----------------------------------------------------------------------===//

#include "MatrixEmitter.h"

#include "MatrixTile.h"
#include "Workgroup.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

void vulkan::emitMatrixProduct(Emitter &emitter, Shader &shader,
                               StageEmitter &body, StageOp stage) {
  Emitter::Scope scope(emitter);
  MatrixTile tile(emitter, shader, body, stage);
  const MatrixSchedule &schedule = tile.schedule;
  auto getArea = [&](Side side, const Expr &step) {
    return step.mod(schedule.areas) * (schedule.getStepBytes() / kChunkBytes) +
           (side == Columns ? schedule.getFactorChunks(Rows) : 0);
  };
  // Returns the fragments of the direct factor, if there is one.
  auto fetch = [&](const Expr &step) {
    for (Side side : {Rows, Columns})
      tile.prefetch(side, step);
    return schedule.direct == Depth ? Values()
                                    : tile.loadDirect(schedule.direct, step);
  };
  auto stash = [&](const Expr &step) {
    for (Side side : {Rows, Columns})
      tile.stash(side, step, getArea(side, step));
  };

  // The state is the sums, followed by the step's direct fragments.
  Values state = tile.emitZeros();
  size_t count = state.size();
  auto multiply = [&](const Expr &step, ValueRange carried) {
    shader.emitBarrier();
    Values sums = carried.take_front(count);
    for (int64_t run = 0; run < schedule.fragments[Depth]; ++run) {
      auto getFragments = [&](Side side) {
        int64_t size = schedule.fragments[side];
        return schedule.isDirect(side)
                   ? Values(carried.slice(count + run * size, size))
                   : tile.loadFragments(side, getArea(side, step), run);
      };
      Values rows = getFragments(Rows);
      sums = tile.multiply(rows, getFragments(Columns), sums);
    }
    return sums;
  };

  Expr last = Expr::max(tile.countSteps() - 1, 0);
  state.append(fetch(0));
  // A short kernel cannot afford to wait for its bias at the end.
  if (last == 0)
    tile.prefetchResults();
  stash(0);
  state =
      emitter.emitLoop(0, last, state, [&](const Expr &step, ValueRange old) {
        Values direct = fetch(step + 1), next = multiply(step, old);
        if (schedule.areas == 1)
          shader.emitBarrier();
        stash(step + 1);
        next.append(direct);
        return next;
      });
  tile.prefetchResults();
  tile.finish(multiply(last, state), [&](const Expr &, ArrayRef<Values> terms) {
    Values sums = terms.front();
    for (const Values &slice : terms.drop_front())
      for (auto [sum, term] : llvm::zip_equal(sums, slice))
        sum = arith::AddFOp::create(emitter.b, sum, term);
    return sums;
  });
}
