//===- OpEvaluator.h - What graph ops do to known elements ------*- C++ -*-===//
//
// Which elements an op reads, and where they go, does not depend on what an
// element is: a number when weights are folded, or an expression of symbols
// when the importer follows shapes.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_EVALUATE_OPEVALUATOR_H
#define NNC_EVALUATE_OPEVALUATOR_H

#include "nnc/Evaluate/KnownTensor.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::nn {

inline Position getStaticShape(Value value) {
  return Position(*getConstants(getShape(value)));
}

/// The row-major offset of a position.
inline int64_t getOffset(ArrayRef<int64_t> position, ArrayRef<int64_t> shape) {
  int64_t offset = 0;
  for (auto [index, extent] : llvm::zip_equal(position, shape))
    offset = offset * extent + index;
  return offset;
}

/// Visits in row-major order. Stops and fails when `visit` returns false.
template <typename Visit>
LogicalResult forEachPosition(ArrayRef<int64_t> shape, Visit visit) {
  if (llvm::is_contained(shape, 0))
    return success();
  Position position(shape.size());
  do {
    if (!visit(std::as_const(position)))
      return failure();
  } while (advance(position, shape));
  return success();
}

/// Runs an op whose shapes are static. `Elements` has these members:
///
///   Element load(unsigned operand, ArrayRef<int64_t> position);
///   std::optional<int64_t> loadIndex(unsigned operand, ArrayRef<int64_t>);
///   void store(int64_t offset, const Element &element);
///   bool combine(Combiner combiner, Element &total, const Element &next);
///   LogicalResult compute(Operation *op);  // Any op that is not known here.
template <typename Elements>
class OpEvaluator {
public:
  OpEvaluator(Operation *op, Elements &elements)
      : op(op), elements(elements), shape(getStaticShape(op->getResult(0))) {}

  /// Fails if an element is not known, or where the run would fail.
  LogicalResult run() {
    return TypeSwitch<Operation *, LogicalResult>(op)
        .template Case<ReshapeOp, TransposeOp, BroadcastOp, SliceOp>(
            [&](auto view) { return gather(view.getInputIndices()); })
        .Case([&](GatherOp typed) { return gather(typed.getIndices()); })
        .template Case<ConcatOp, PadOp, ScatterOp, ReduceOp>(
            [&](auto typed) { return run(typed); })
        .Default([&](Operation *) { return elements.compute(op); });
  }

private:
  Position getOperandShape(unsigned operand) const {
    return getStaticShape(op->getOperand(operand));
  }

  /// Places all of an operand in the result, from `first` on along `axis`.
  void copy(unsigned operand, unsigned axis = 0, int64_t first = 0) {
    Position target;
    (void)forEachPosition(getOperandShape(operand), [&](const Position &at) {
      target = at;
      if (first)
        target[axis] += first;
      elements.store(getOffset(target, shape), elements.load(operand, at));
      return true;
    });
  }

  /// Visits each position of `domain` with the position in the first operand
  /// that `indices` give.
  template <typename Visit>
  LogicalResult forEachLookup(ArrayRef<int64_t> domain, ArrayRef<Expr> indices,
                              unsigned firstLookup, Visit visit) {
    Position extents = getOperandShape(0), target = extents;
    return forEachPosition(domain, [&](const Position &at) {
      bool valid = true;
      auto valueOf = [&](const Atom &atom) {
        std::optional<int64_t> value;
        if (auto [kind, n] = atom.getVar(); !atom.isSymbol())
          value = kind == Var::Point ? at[n]
                                     : elements.loadIndex(firstLookup + n, at);
        valid &= value.has_value();
        return value.value_or(1);
      };
      for (auto [index, expr, extent] :
           llvm::zip_equal(target, indices, extents)) {
        index = expr.evaluate(valueOf);
        valid &= index >= 0 && index < extent;
      }
      if (valid)
        visit(at, target);
      return valid;
    });
  }

  LogicalResult gather(ArrayRef<Expr> indices) {
    int64_t offset = 0;
    return forEachLookup(shape, indices, /*firstLookup=*/1,
                         [&](const Position &, const Position &source) {
                           elements.store(offset++, elements.load(0, source));
                         });
  }

  LogicalResult run(ScatterOp scatter) {
    if (scatter.getCombiner())
      return failure();
    copy(0);
    return forEachLookup(
        getOperandShape(1), scatter.getIndices(), /*firstLookup=*/2,
        [&](const Position &at, const Position &target) {
          elements.store(getOffset(target, shape), elements.load(1, at));
        });
  }

  LogicalResult run(ConcatOp concat) {
    int64_t first = 0;
    for (unsigned operand : llvm::seq(op->getNumOperands())) {
      copy(operand, concat.getAxis(), first);
      first += getOperandShape(operand)[concat.getAxis()];
    }
    return success();
  }

  LogicalResult run(PadOp pad) {
    std::optional<SmallVector<int64_t>> low = getConstants(pad.getLow());
    if (!low)
      return failure();
    Position extents = getOperandShape(0), source = extents;
    int64_t offset = 0;
    return forEachPosition(shape, [&](const Position &at) {
      bool inside = true;
      for (size_t axis : llvm::seq(at.size())) {
        source[axis] = at[axis] - (*low)[axis];
        inside &= source[axis] >= 0 && source[axis] < extents[axis];
      }
      elements.store(offset++,
                     inside ? elements.load(0, source) : elements.load(1, {}));
      return true;
    });
  }

  LogicalResult run(ReduceOp reduce) {
    Position extents = getOperandShape(0), window(shape.size(), 1), source;
    if (llvm::is_contained(extents, 0))
      return failure();
    ArrayRef<int64_t> axes = reduce.getAxes();
    Combiner combiner = reduce.getCombiner();
    for (int64_t axis : axes)
      window[axis] = extents[axis];
    int64_t offset = 0;
    return forEachPosition(shape, [&](const Position &at) {
      auto total = elements.load(0, at);
      for (Position step(at.size()); advance(step, window);) {
        source = at;
        for (int64_t axis : axes)
          source[axis] = step[axis];
        if (!elements.combine(combiner, total, elements.load(0, source)))
          return false;
      }
      elements.store(offset++, total);
      return true;
    });
  }

  Operation *op;
  Elements &elements;
  Position shape;
};

} // namespace mlir::nn

#endif // NNC_EVALUATE_OPEVALUATOR_H
