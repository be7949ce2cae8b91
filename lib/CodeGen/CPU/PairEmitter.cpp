//===- PairEmitter.cpp - Products of two rows by two columns --------------===//
//
// The sums lie as the points do. Of the two that a pair of rows has for one
// vector, the upper holds the first two columns and the lower the other two.
//
//===----------------------------------------------------------------------===//

#include "PairEmitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

Value PairEmitter::zip(Value first, Value second, int64_t half) {
  auto halves = VectorType::get(2, b.getI64Type());
  Value upper = vector::BitCastOp::create(b, halves, first);
  Value lower = vector::BitCastOp::create(b, halves, second);
  return vector::BitCastOp::create(
      b, first.getType(),
      vector::ShuffleOp::create(b, upper, lower, {half, 2 + half}));
}

Values PairEmitter::loadPair(const Point &upper, const Point &lower,
                             unsigned count) {
  Value first = groups.loadGroups(resolve(product.rows, upper), count);
  Value second = groups.loadGroups(resolve(product.rows, lower), count);
  Values pairs = {zip(first, second, 0)};
  if (count > schedule.group)
    pairs.push_back(zip(first, second, 1));
  return pairs;
}

Values PairEmitter::emitSteps(const Exprs &step, unsigned count, Values sums) {
  Emitter::Scope scope(emitter);
  for (Point &point : llvm::concat<Point>(rows, vectors))
    point.foldPosition = step;
  // The rows stay in registers, and the columns stream past them.
  SmallVector<Values> pairs;
  for (size_t row = 0; row < rows.size(); row += 2)
    pairs.push_back(loadPair(rows[row], rows[row + 1], count));
  for (size_t group = 0; group < pairs.front().size(); ++group) {
    for (auto [index, point] : llvm::enumerate(vectors)) {
      MemoryAccess panel = resolve(product.panel, point);
      for (unsigned half : {0, 1}) {
        Value columns = groups.loadColumns(panel, point.lanes, 2 * half, 2);
        // This keeps LLVM from making an `ldp` of two, which by its own model
        // takes three of the dispatch slots that bound this loop.
        columns.getDefiningOp<LLVM::LoadOp>().setVolatile_(true);
        for (auto [pair, factors] : llvm::enumerate(pairs)) {
          Value &sum = sums[(2 * pair + half) * vectors.size() + index];
          sum = groups.getDot()->emitPairs(b, factors[group], columns, sum);
        }
      }
      point.foldPosition.back() += schedule.group;
    }
  }
  return sums;
}

Values PairEmitter::emitAxis(const Exprs &outer, ValueRange sums) {
  ArrayRef<Expr> extents = product.rows.getFold().getExtents();
  size_t axis = outer.size();
  bool isLast = axis + 1 == extents.size();
  Tiling tiling{0, extents[axis], isLast ? schedule.foldTile.back() : 1};
  return emitSpans(emitter, tiling, sums,
                   [&](const Span &span, ValueRange carried) {
                     Exprs step = outer;
                     step.push_back(span.start);
                     if (!isLast)
                       return emitAxis(step, carried);
                     vectors.front().foldPosition = step;
                     beginStep(vectors.front());
                     Values current = carried;
                     int64_t both = 2 * int64_t{schedule.group};
                     for (int64_t left = span.size; left > 0; left -= both) {
                       current = emitSteps(step, std::min(left, both), current);
                       step.back() += both;
                     }
                     return current;
                   });
}

void PairEmitter::emit(MutableArrayRef<Point> points) {
  unsigned axis = schedule.vectorAxis->index;
  for (const Point &point : points) {
    if (point.position[axis] == points.front().position[axis])
      rows.push_back(point);
    if (rows.size() == 1)
      vectors.push_back(point);
  }
  if (rows.size() % 2)
    rows.push_back(rows.back());

  FoldOp fold = product.rows.getFold();
  Value zero = emitter.emitConstant(
      b.getZeroAttr(VectorType::get(schedule.lanes, fold.getType())));
  size_t width = vectors.size();
  Values sums = emitAxis({}, Values(rows.size() * width, zero));
  for (auto [index, point] : llvm::enumerate(points)) {
    auto half = static_cast<int64_t>(index / width % 2);
    size_t upper = index - half * width;
    Value sum = zip(sums[upper], sums[upper + width], half);
    point.values[fold] =
        point.lanes.isScalar() ? vector::ExtractOp::create(b, sum, 0) : sum;
  }
}
