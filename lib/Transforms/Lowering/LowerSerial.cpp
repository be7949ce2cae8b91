//===- LowerSerial.cpp - Ops whose elements depend on each other ----------===//
//
// The independent axes are a stage's domain. The others are `scf` loops in its
// body, whose counters reach loads and stores as lookups.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

#include "nnc/Dialect/Scalars.h"

using namespace mlir;
using namespace mlir::nn;

using arith::CmpFPredicate;
using arith::CmpIPredicate;

/// Runs `body` for each counter in `[begin, end)`, and passes each run's result
/// to the next if there is a value to start with.
static void buildFor(ImplicitLocOpBuilder &b, const Expr &begin,
                     const Expr &end, Value start,
                     function_ref<Value(Value counter, Value carried)> body) {
  Value first = IndexOp::create(b, begin), limit = IndexOp::create(b, end);
  scf::ForOp::create(
      b, first, limit, IndexOp::create(b, 1),
      start ? ValueRange(start) : ValueRange(),
      [&](OpBuilder &, Location, Value counter, ValueRange carried) {
        Value next = body(counter, start ? carried.front() : nullptr);
        scf::YieldOp::create(b, start ? ValueRange(next) : ValueRange());
      });
}

static void buildFor(ImplicitLocOpBuilder &b, const Expr &begin,
                     const Expr &end, function_ref<void(Value)> body) {
  buildFor(b, begin, end, nullptr, [&](Value counter, Value) {
    body(counter);
    return Value();
  });
}

static Value buildIsLess(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return arith::CmpIOp::create(b, CmpIPredicate::slt, lhs, rhs);
}

static Value buildIncrement(ImplicitLocOpBuilder &b, Value index) {
  return arith::AddIOp::create(b, index, IndexOp::create(b, 1));
}

static Exprs replaceAxis(ArrayRef<Expr> exprs, unsigned axis,
                         const Expr &value) {
  Exprs result(exprs);
  result[axis] = value;
  return result;
}

/// Whether updates that differ along `axis` always hit different elements.
static bool separatesUpdates(ScatterOp op, unsigned axis) {
  return op.getDistinct() || getShape(op.getUpdates())[axis] == 1 ||
         llvm::any_of(op.getIndices(), [&](const Expr &index) {
           Var var = Var::point(axis);
           Expr step = index.getCoefficient(var).value_or(0);
           return step.getConstant().value_or(0) != 0 &&
                  !index.substitute(var, 0).uses(Var::Point);
         });
}

void nn::lower(ImplicitLocOpBuilder &b, ScatterOp op, Value output) {
  buildCopy(b, op.getInput(), output);
  Exprs domain, serial, position;
  for (auto [axis, extent] : llvm::enumerate(getShape(op.getUpdates()))) {
    bool isParallel = separatesUpdates(op, axis);
    Exprs &extents = isParallel ? domain : serial;
    position.push_back(isParallel ? Var::point(extents.size())
                                  : Var::operand(extents.size()));
    extents.push_back(extent);
  }
  Exprs indices;
  for (const Expr &index : op.getIndices())
    indices.push_back(index.uses(Var::Operand)
                          ? Var::operand(index.getVar()->index + serial.size())
                          : index.substitute(Var::Point, position));

  buildStage(b, domain, [&](ArrayRef<Expr>) {
    SmallVector<Value> counters;
    for (const Expr &extent : serial) {
      Value zero = IndexOp::create(b, 0), one = IndexOp::create(b, 1);
      auto loop = scf::ForOp::create(b, zero, IndexOp::create(b, extent), one);
      counters.push_back(loop.getInductionVar());
      b.setInsertionPointToStart(loop.getBody());
    }
    Exprs conditions;
    SmallVector<Value> lookups = buildLookups(
        b, output, indices, op.getLookups(), position, conditions, counters);
    Value value =
        LoadOp::create(b, op.getUpdates(), position, Exprs(), counters);
    if (std::optional<Combiner> combiner = op.getCombiner())
      value = createCombine(
          b, b.getLoc(), *combiner,
          LoadOp::create(b, output, indices, conditions, lookups), value);
    StoreOp::create(b, value, output, indices, conditions, lookups);
  });
}

void nn::lower(ImplicitLocOpBuilder &b, ScanOp op, Value output) {
  ArrayRef<Expr> shape = getShape(output);
  Type type = op.getType().getScalarType(), wide = getAccumulatorType(type);
  buildStage(b, replaceAxis(shape, op.getAxis(), 1), [&](ArrayRef<Expr> point) {
    Exprs indices = replaceAxis(point, op.getAxis(), Var::operand(0));
    Value identity = createIdentity(b, b.getLoc(), op.getCombiner(), wide);
    buildFor(b, 0, shape[op.getAxis()], identity, [&](Value at, Value total) {
      Value element = LoadOp::create(b, op.getInput(), indices, Exprs(), at);
      total = createCombine(b, b.getLoc(), op.getCombiner(), total,
                            createConversion(b, b.getLoc(), element, wide));
      StoreOp::create(b, createConversion(b, b.getLoc(), total, type), output,
                      indices, Exprs(), at);
      return total;
    });
  });
}

namespace {
/// A binary heap of positions in one row of a top-k's input, with the worst at
/// the root. It lives in the same row of the result.
struct Heap {
  ImplicitLocOpBuilder &b;
  TopKOp op;
  Value storage;
  /// The row, with `v0` along it.
  Exprs indices;

  /// Gives position 0 for a slot past `size`.
  Value get(Value slot, Value size) {
    Value item = LoadOp::create(b, storage, indices,
                                Var::operand(1) - Expr(Var::operand(0)) - 1,
                                ValueRange{slot, size});
    return createConversion(b, b.getLoc(), item, b.getIndexType());
  }
  void set(Value slot, Value item) {
    StoreOp::create(b, createConversion(b, b.getLoc(), item, b.getI64Type()),
                    storage, indices, Exprs(), slot);
  }
  Value isGreater(Value lhs, Value rhs);
  Value isWorse(Value lhs, Value rhs);
  void siftDown(Value slot, Value item, Value size);
};
} // namespace

/// A NaN is greater than any number, so that the order is total.
Value Heap::isGreater(Value lhs, Value rhs) {
  Type type = op.getInput().getType().getElementType();
  if (!isa<FloatType>(type)) {
    bool isUnsigned = type.isUnsignedInteger() || type.isInteger(1);
    return arith::CmpIOp::create(
        b, isUnsigned ? CmpIPredicate::ugt : CmpIPredicate::sgt, lhs, rhs);
  }
  Value isNumber = arith::CmpFOp::create(b, CmpFPredicate::ORD, rhs, rhs);
  return arith::AndIOp::create(
      b, isNumber, arith::CmpFOp::create(b, CmpFPredicate::UGT, lhs, rhs));
}

Value Heap::isWorse(Value lhs, Value rhs) {
  Value left = LoadOp::create(b, op.getInput(), indices, Exprs(), lhs);
  Value right = LoadOp::create(b, op.getInput(), indices, Exprs(), rhs);
  if (!op.getLargest())
    std::swap(left, right);
  Value better = isGreater(left, right), worse = isGreater(right, left);
  Value tie = arith::CmpIOp::create(b, CmpIPredicate::eq, better, worse);
  return arith::SelectOp::create(b, tie, buildIsLess(b, rhs, lhs), worse);
}

/// Puts `item` at `slot`, or below it if a child there is worse.
void Heap::siftDown(Value slot, Value item, Value size) {
  Type index = b.getIndexType();
  auto findChild = [&](OpBuilder &, Location, ValueRange state) {
    Value left =
        buildIncrement(b, arith::AddIOp::create(b, state[0], state[0]));
    Value right = buildIncrement(b, left);
    Value leftItem = get(left, size), rightItem = get(right, size);
    Value hasRight = buildIsLess(b, right, size);
    Value takeRight =
        arith::AndIOp::create(b, hasRight, isWorse(rightItem, leftItem));
    Value child = arith::SelectOp::create(b, takeRight, right, left);
    Value childItem =
        arith::SelectOp::create(b, takeRight, rightItem, leftItem);
    Value hasChild = buildIsLess(b, left, size);
    scf::ConditionOp::create(
        b, arith::AndIOp::create(b, hasChild, isWorse(childItem, item)),
        ValueRange{state[0], child, childItem});
  };
  auto raiseChild = [&](OpBuilder &, Location, ValueRange found) {
    set(found[0], found[2]);
    scf::YieldOp::create(b, found[1]);
  };
  set(scf::WhileOp::create(b, TypeRange{index, index, index}, slot, findChild,
                           raiseChild)
          .getResult(0),
      item);
}

void nn::lower(ImplicitLocOpBuilder &b, TopKOp op, Value output) {
  unsigned axis = op.getAxis();
  const Expr &count = getShape(output)[axis];
  Exprs domain = replaceAxis(getShape(output), axis, Expr::min(count, 1));
  buildStage(b, domain, [&](ArrayRef<Expr> point) {
    Heap heap{b, op, output, replaceAxis(point, axis, Var::operand(0))};
    Value root = IndexOp::create(b, 0), size = IndexOp::create(b, count);
    // The first elements make the heap, and better ones displace its root.
    buildFor(b, 1, count + 1, [&](Value step) {
      Value slot = arith::SubIOp::create(b, size, step);
      heap.siftDown(slot, slot, size);
    });
    buildFor(b, count, getShape(op.getInput())[axis], [&](Value item) {
      scf::IfOp::create(b, heap.isWorse(heap.get(root, size), item),
                        [&](OpBuilder &, Location) {
                          heap.siftDown(root, item, size);
                          scf::YieldOp::create(b);
                        });
    });
    // Moving each root behind the shrinking heap sorts it.
    buildFor(b, 1, count, [&](Value step) {
      Value last = arith::SubIOp::create(b, size, step);
      Value item = heap.get(last, size);
      heap.set(last, heap.get(root, size));
      heap.siftDown(root, item, last);
    });
  });
}

/// Whether two boxes of group `i0` overlap by no more than the threshold.
static Value buildAreApart(ImplicitLocOpBuilder &b, SuppressOp op, Value first,
                           Value second) {
  Type type = getAccumulatorType(op.getBoxes().getType().getElementType());
  auto load = [&](Value tensor, ArrayRef<Expr> indices, ValueRange lookups) {
    return createConversion(
        b, b.getLoc(), LoadOp::create(b, tensor, indices, Exprs(), lookups),
        type);
  };
  using Box = std::array<Value, 4>;
  Box lhs, rhs, both;
  for (int64_t n = 0; n < 4; ++n) {
    Exprs indices = {Var::point(0), Var::operand(0), n};
    lhs[n] = load(op.getBoxes(), indices, first);
    rhs[n] = load(op.getBoxes(), indices, second);
    both[n] = createCombine(
        b, b.getLoc(), n < 2 ? Combiner::Max : Combiner::Min, lhs[n], rhs[n]);
  }
  Value zero = createScalar(b, b.getLoc(), type, 0);
  auto side = [&](const Box &box, unsigned n) -> Value {
    return arith::MaximumFOp::create(
        b, arith::SubFOp::create(b, box[n + 2], box[n]), zero);
  };
  auto area = [&](const Box &box) -> Value {
    Value height = side(box, 0);
    return arith::MulFOp::create(b, height, side(box, 1));
  };
  Value shared = area(both), total = area(lhs);
  total = arith::AddFOp::create(b, total, area(rhs));
  Value ratio =
      arith::DivFOp::create(b, shared, arith::SubFOp::create(b, total, shared));
  // Two empty boxes give a NaN, and are apart.
  return arith::CmpFOp::create(b, CmpFPredicate::ULE, ratio,
                               load(op.getThreshold(), {}, {}));
}

void nn::lower(ImplicitLocOpBuilder &b, SuppressOp op, Value output) {
  ArrayRef<Expr> shape = getShape(output);
  // The boxes kept so far, so that a candidate meets only those.
  Value kept = AllocOp::create(b, Tensor::get(shape, b.getI32Type()));
  Exprs indices = {Var::point(0), Var::operand(0)};
  buildStage(b, shape.front(), [&](ArrayRef<Expr>) {
    Value zero = IndexOp::create(b, 0);
    Value limit = IndexOp::create(b, Expr::min(op.getLimit(), shape[1]));
    buildFor(b, 0, shape[1], zero, [&](Value box, Value count) -> Value {
      Value hasRoom = buildIsLess(b, count, limit);
      Value eligible = arith::AndIOp::create(
          b, hasRoom,
          LoadOp::create(b, op.getCandidates(), indices, Exprs(), box));
      auto goesOn = [&](OpBuilder &, Location, ValueRange state) {
        Value more = buildIsLess(b, state[0], count);
        scf::ConditionOp::create(b, arith::AndIOp::create(b, more, state[1]),
                                 state);
      };
      auto meetNext = [&](OpBuilder &, Location, ValueRange state) {
        Value other = createConversion(
            b, b.getLoc(), LoadOp::create(b, kept, indices, Exprs(), state[0]),
            b.getIndexType());
        scf::YieldOp::create(b, ValueRange{buildIncrement(b, state[0]),
                                           buildAreApart(b, op, box, other)});
      };
      SmallVector<Value> start = {zero, eligible};
      Value keep =
          scf::WhileOp::create(b, TypeRange(start), start, goesOn, meetNext)
              .getResult(1);
      StoreOp::create(b, keep, output, indices, Exprs(), box);
      StoreOp::create(b, createConversion(b, b.getLoc(), box, b.getI32Type()),
                      kept, indices, Exprs(), count);
      return arith::SelectOp::create(b, keep, buildIncrement(b, count), count);
    });
  });
}
