//===- TileEmitter.cpp - A stage's body, for a tile of points -------------===//

#include "nnc/CodeGen/Common/TileEmitter.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

Emitter::Key MemoryAccess::getKey() const {
  Emitter::Key key{{buffer.getAsOpaquePointer()}, {offset}};
  llvm::append_range(key.exprs, conditions);
  return key;
}

Type TileEmitter::getRegisterType(Type scalar) const {
  return isHalf(scalar) ? b.getF32Type() : scalar;
}

Value TileEmitter::emitCombine(Combiner combiner, Value accumulator,
                               Value value) {
  return createCombine(b, b.getLoc(), combiner, accumulator, value);
}

Value TileEmitter::emitMultiplyAdd(Value lhs, Value rhs, Value sum) {
  return math::FmaOp::create(b, lhs, rhs, sum);
}

//===----------------------------------------------------------------------===//
// Loops over the stage's box
//===----------------------------------------------------------------------===//

/// Narrows the tiling's interior to where `condition` holds at every point of
/// the fold, if it bounds `axis` alone.
static void narrowInterior(Tiling &tiling, Var axis, Expr condition,
                           ArrayRef<Expr> foldExtents) {
  auto getSlope = [&](Var var) {
    return condition.getCoefficient(var).value_or(Expr(var)).getConstant();
  };
  for (auto [index, extent] : llvm::enumerate(foldExtents)) {
    std::optional<int64_t> slope = getSlope(Var::fold(index));
    if (!slope)
      return;
    condition =
        condition.substitute(Var::fold(index), *slope < 0 ? extent - 1 : 0);
  }
  int64_t slope = getSlope(axis).value_or(0);
  Expr rest = condition.substitute(axis, 0);
  if (slope == 0 || rest.uses(Var::Point) || rest.uses(Var::Operand))
    return;
  if (slope > 0) {
    Expr begin = (-rest).ceilDiv(slope);
    tiling.interiorBegin = Expr::max(tiling.interiorBegin.value_or(0), begin);
  } else {
    Expr end = rest.floorDiv(-slope) + 1;
    tiling.interiorEnd = Expr::min(tiling.interiorEnd.value_or(end), end);
  }
}

static Tiling getTiling(StageOp stage, const Schedule &schedule, Var axis,
                        const Expr &begin, const Expr &end) {
  Tiling tiling{begin, end, schedule.tile[axis.index],
                schedule.vectorAxis == axis ? schedule.lanes : 1};
  if (tiling.tile == 1)
    return tiling;
  Exprs conditions;
  FoldOp fold = getAnchor(stage);
  if (fold)
    conditions.assign(fold.getConditions());
  for (const Access &access : getAccesses(stage))
    llvm::append_range(conditions, access.conditions);
  for (const Expr &condition : conditions)
    narrowInterior(tiling, axis, condition, getExtents(stage, Var::Fold));
  // A crossed tile of few rows is slow.
  tiling.mayOverlap = fold && fold.getCrossed() && tiling.lanes == 1 &&
                      conditions.empty() &&
                      !getWholeExtents(stage)[axis.index].isConstant();
  return tiling;
}

void TileEmitter::emitStage(StageOp stage) {
  emitBox(stage, Schedule::get(stage), stage.getBegin(), stage.getEnd());
}

void TileEmitter::emitBox(StageOp stage, const Schedule &schedule,
                          ArrayRef<Expr> begin, ArrayRef<Expr> end) {
  Emitter::Scope scope(emitter);
  SmallVector<Tiling, 0> tilings;
  for (auto [axis, first, last] : llvm::enumerate(begin, end))
    tilings.push_back(
        getTiling(stage, schedule, Var::point(axis), first, last));
  SmallVector<Span> spans;
  emitAxis(stage, schedule, tilings, spans);
}

/// Each of `points` at each position, or each vector of positions, of `span`.
static std::vector<Point> extend(Emitter &emitter, ArrayRef<Point> points,
                                 const Span &span, int64_t lanes = 1,
                                 unsigned narrowest = 1) {
  std::vector<Point> result;
  for (const Point &outer : points)
    for (int64_t offset = 0; offset < span.size; offset += lanes) {
      Point &point = result.emplace_back(outer);
      point.position.push_back(span.start + offset);
      if (unsigned count = std::min(lanes, span.size - offset); count > 1) {
        point.lanes = {std::max(llvm::bit_ceil(count), narrowest), count};
        emitter.bindLanes(point.lanes);
        point.position.back() += point.lanes.getVar();
      }
      if (span.limit)
        point.guards.push_back(*span.limit - 1 - point.position.back());
    }
  return result;
}

void TileEmitter::emitAxis(StageOp stage, const Schedule &schedule,
                           ArrayRef<Tiling> tilings,
                           SmallVectorImpl<Span> &spans) {
  if (spans.size() < stage.getRank()) {
    emitSpans(emitter, tilings[spans.size()], {},
              [&](const Span &span, ValueRange) {
                spans.push_back(span);
                emitAxis(stage, schedule, tilings, spans);
                spans.pop_back();
                return Values();
              });
    return;
  }

  // The vectors of one row are neighbours, wherever their loop is.
  Emitter::Scope scope(emitter);
  std::vector<Point> points(1);
  std::optional<unsigned> vectorAxis;
  for (auto [axis, span] : llvm::enumerate(spans)) {
    if (schedule.vectorAxis == Var::point(axis))
      vectorAxis = axis;
    else
      points = extend(emitter, points, span);
  }
  if (vectorAxis) {
    // Narrower vectors than this are no cheaper. Beside whole ones, a narrow
    // one makes LLVM hold a product's broadcasts until registers run out.
    constexpr unsigned kNarrowest = 4;
    const Span &span = spans[*vectorAxis];
    bool isMixed = span.size > schedule.lanes && !sharesLoadsBetweenSteps;
    points = extend(emitter, points, span, schedule.lanes,
                    isMixed ? schedule.lanes / countPartialSums() : kNarrowest);
    for (Point &point : points)
      std::rotate(point.position.begin() + *vectorAxis,
                  point.position.end() - 1, point.position.end());
  }
  emitTile(stage, points);
}

//===----------------------------------------------------------------------===//
// The body
//===----------------------------------------------------------------------===//

/// Whether `fold` uses the value of `op`, directly or not.
static bool feeds(Operation *op, FoldOp fold) {
  return llvm::any_of(op->getUsers(), [&](Operation *user) {
    return fold->isAncestor(user) ||
           (user->isBeforeInBlock(fold) && feeds(user, fold));
  });
}

/// Merges consecutive runs of ops, which end at `ends`, taking turns as far as
/// their dependences allow. They follow `before`.
static void interleave(Operation *before, ArrayRef<Operation *> ends) {
  SmallVector<SmallVector<Operation *, 0>> runs;
  DenseSet<Operation *> waiting;
  for (Operation *end : ends) {
    auto &run = runs.emplace_back();
    for (Operation *op = end; op != before && !waiting.contains(op);
         op = op->getPrevNode())
      run.push_back(op);
    waiting.insert_range(run);
  }
  auto isReady = [&](Operation *op) {
    return !op->walk([&](Operation *inner) {
                for (Value operand : inner->getOperands())
                  if (waiting.contains(operand.getDefiningOp()))
                    return WalkResult::interrupt();
                return WalkResult::advance();
              }).wasInterrupted();
  };
  while (!waiting.empty())
    for (auto &run : runs)
      if (!run.empty() && isReady(run.back())) {
        waiting.erase(run.back());
        run.back()->moveAfter(before);
        before = run.pop_back_val();
      }
}

void TileEmitter::emitTile(StageOp stage, MutableArrayRef<Point> points) {
  serial = isSerial(stage);
  // What the fold does not need waits until its loops have freed registers.
  FoldOp fold = getAnchor(stage);
  SmallVector<Operation *> before, after;
  bool captures = false;
  if (fold)
    fold.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        captures |= operand.getParentBlock() == stage.getBody();
    });
  for (Operation &op : *stage.getBody())
    if (&op != fold)
      (captures && feeds(&op, fold) ? before : after).push_back(&op);

  // A few points at a time: enough to overlap their latencies, and yet leave
  // registers for the accumulators that wait.
  auto emitOps = [&](ArrayRef<Operation *> ops) {
    Block *block = b.getInsertionBlock();
    Operation *before = arith::ConstantIndexOp::create(b, 0);
    SmallVector<Operation *> ends;
    for (Point &point : points) {
      for (Operation *op : ops)
        op->getNumRegions() ? emitRegionOp(op, point) : emitOp(op, point);
      if (interleavedPoints == 1)
        continue;
      ends.push_back(&block->back());
      if (ends.size() == interleavedPoints || &point == &points.back()) {
        interleave(before, ends);
        before = &block->back();
        ends.clear();
      }
    }
  };
  if (fold) {
    emitOps(before);
    emitFold(fold, points);
  }
  beginBlock(*stage.getBody(),
             llvm::to_vector(llvm::make_pointer_range(points)));
  emitOps(after);
}

Expr TileEmitter::locate(const Expr &expr, const Point &point) const {
  return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (atom.getKind() != Atom::Variable)
      return std::nullopt;
    auto [kind, index] = atom.getVar();
    if (kind == Var::Point || kind == Var::Fold)
      return (kind == Var::Point ? point.position : point.foldPosition)[index];
    return std::nullopt;
  });
}

Expr TileEmitter::locate(const Expr &expr, const Access &access,
                         const Point &point) {
  Exprs lookups;
  for (Value lookup : access.lookups)
    lookups.push_back(emitter.getVariable(point.values.at(lookup)));
  return locate(expr, point).substitute(Var::Operand, lookups);
}

std::optional<MemoryAccess> TileEmitter::resolve(const Access &access,
                                                 const Point &point) {
  const Ranges &ranges = emitter.getRanges();
  auto translate = [&](const Expr &expr) {
    return locate(expr, access, point);
  };
  MemoryAccess result{access.buffer, 0,
                      Exprs(llvm::map_range(access.conditions, translate)),
                      point.lanes};
  if (failed(emitter.resolve(result.conditions)))
    return std::nullopt;

  auto isVector = [&](const Expr &expr) { return emitter.isVector(expr); };
  if (llvm::all_of(point.guards, isVector)) {
    result.offset = ranges.simplify(translate(access.getOffset()));
  } else {
    // A load whose result may be discarded moves inside its buffer instead of
    // branching. The clamp is invariant in the loops within the guard.
    Exprs indices(llvm::map_range(access.indices, translate));
    for (auto [index, extent] :
         llvm::zip(indices, access.getType().getShape())) {
      if (ranges.isNonNegative(index) &&
          ranges.isNonNegative(extent - 1 - index))
        continue;
      if (isVector(index))
        llvm::copy_if(point.guards, std::back_inserter(result.conditions),
                      std::not_fn(isVector));
      else
        index = Expr::max(0, Expr::min(index, extent - 1));
    }
    result.offset = ranges.simplify(access.getType().getOffset(indices));
  }

  bool varies =
      isVector(result.offset) || llvm::any_of(result.conditions, isVector);
  if (!varies && !access.isStore()) {
    result.lanes = {};
    return result;
  }
  // Idle lanes may read anything that lies inside the buffer.
  if (!access.isStore() && result.conditions.empty() &&
      result.offset.getCoefficient(point.lanes.getVar()) == 1 &&
      (point.lanes.count < point.lanes.width || !point.guards.empty())) {
    Expr first = result.offset - point.lanes.getVar();
    if (ranges.isNonNegative(first) &&
        ranges.isNonNegative(access.getType().getStorageElements() - first -
                             point.lanes.width)) {
      result.lanes.count = result.lanes.width;
      emitter.bindLanes(result.lanes);
      result.offset = first + result.lanes.getVar();
      return result;
    }
  }
  llvm::copy_if(point.guards, std::back_inserter(result.conditions), isVector);
  return result;
}

Value TileEmitter::emitLoadOp(LoadOp load, const Point &point) {
  Type type = getRegisterType(load.getType());
  std::optional<MemoryAccess> access = resolve(*Access::get(load), point);
  if (!access)
    return emitter.emitConstant(b.getZeroAttr(type));
  Value value = serial ? emitLoad(*access)
                       : emitter.getOrEmit(access->getKey(),
                                           [&] { return emitLoad(*access); });
  return createConversion(b, b.getLoc(), value, access->lanes.getType(type));
}

void TileEmitter::emitStoreOp(StoreOp store, const Point &point) {
  std::optional<MemoryAccess> access = resolve(*Access::get(store), point);
  if (!access)
    return;
  Type type = getRegisterType(getTensorType(access->buffer).getScalarType());
  Value value =
      emitter.emitSplat(point.values.at(store.getValue()), point.lanes.width);
  emitStore(*access,
            createConversion(b, b.getLoc(), value, point.lanes.getType(type)));
}

Value TileEmitter::emitScalar(TypedAttr value) {
  Type type = getRegisterType(value.getType());
  if (type == value.getType())
    return emitter.emitConstant(value);
  if (auto number = dyn_cast<FloatAttr>(value))
    return emitter.emitConstant(
        b.getFloatAttr(type, number.getValueAsDouble()));
  return emitter.emitConstant(
      b.getIntegerAttr(type, cast<IntegerAttr>(value).getInt()));
}

void TileEmitter::emitOp(Operation *op, Point &point) {
  auto emitArithmetic = [&] {
    Values operands(llvm::map_range(op->getOperands(), [&](Value operand) {
      return point.values.at(operand);
    }));
    bool uniform = llvm::none_of(ValueRange(operands).getTypes(),
                                 llvm::IsaPred<VectorType>);
    Lanes lanes = uniform ? Lanes() : point.lanes;
    Emitter::Key key{{op}};
    for (Value operand : operands)
      key.handles.push_back(operand.getAsOpaquePointer());
    return emitter.getOrEmit(key, [&] {
      for (Value &operand : operands)
        operand = emitter.emitSplat(operand, lanes.width);
      return emitOperation(
          op, operands,
          lanes.getType(getRegisterType(op->getResult(0).getType())));
    });
  };
  auto define = [&](Value value) { point.values[op->getResult(0)] = value; };

  TypeSwitch<Operation *>(op)
      .Case([&](LoadOp load) { define(emitLoadOp(load, point)); })
      .Case([&](StoreOp store) { emitStoreOp(store, point); })
      .Case([&](IndexOp index) {
        define(emitIndex(
            emitter.getRanges().simplify(locate(index.getValue(), point))));
      })
      .Case([&](arith::ConstantOp constant) {
        define(emitScalar(constant.getValue()));
      })
      .Case([&](AssertOp check) {
        Value holds = point.values.at(check.getCondition());
        Value failed = arith::XOrIOp::create(
            b, holds, createScalar(b, b.getLoc(), holds.getType(), -1));
        if (Value mask =
                isa<VectorType>(holds.getType())
                    ? emitter.emitMask(point.lanes, point.guards)
                    : emitter.emitConditions(Exprs(llvm::make_filter_range(
                          point.guards, [&](const Expr &guard) {
                            return !emitter.isVector(guard);
                          }))))
          failed = arith::AndIOp::create(b, failed, mask);
        emitFault(failed, check.getFault());
      })
      .Default([&](Operation *) { define(emitArithmetic()); });
}

/// Copies an `scf` op, whose point is a scalar, and emits its regions.
void TileEmitter::emitRegionOp(Operation *op, Point &point) {
  auto copy = [&](Operation *original) {
    OperationState state(b.getLoc(), original->getName());
    for (Value operand : original->getOperands())
      state.addOperands(point.values.at(operand));
    for (Type type : original->getResultTypes())
      state.addTypes(getRegisterType(type));
    state.addAttributes(original->getAttrs());
    for (unsigned count = original->getNumRegions(); count; --count)
      state.addRegion();
    return b.create(state);
  };
  Operation *copied = copy(op);
  for (auto [from, to] : llvm::zip(op->getResults(), copied->getResults()))
    point.values[from] = to;

  OpBuilder::InsertionGuard guard(b);
  for (auto [from, to] : llvm::zip(op->getRegions(), copied->getRegions()))
    for (Block &block : from) {
      Emitter::Scope scope(emitter);
      Block *target = b.createBlock(&to);
      for (Value argument : block.getArguments())
        point.values[argument] = target->addArgument(
            getRegisterType(argument.getType()), b.getLoc());
      for (Operation &inner : block.without_terminator())
        inner.getNumRegions() ? emitRegionOp(&inner, point)
                              : emitOp(&inner, point);
      copy(block.getTerminator());
    }
}
