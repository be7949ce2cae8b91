//===- TileEmitterFolds.cpp - The loops of a fold, for a tile -------------===//
//
// A fold's conditions are applied just inside the loop of the last variable
// that they use, in the cheapest way that is right. One that is known drops the
// point from the code within. One that all points share is a branch. Any other
// lets the point run on safe addresses, and afterwards picks its old value.
//
//===----------------------------------------------------------------------===//

#include "nnc/CodeGen/Common/TileEmitter.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::nn;

/// The accumulators that are live inside some of a fold's loops. They go with a
/// list of their values, in the same order.
struct TileEmitter::Accumulation {
  mutable FoldOp fold;
  const Schedule *schedule;
  /// How many of the fold's variables have values.
  unsigned depth = 0;
  std::vector<Point> points;
  /// When the lanes run along the fold, each point has this many accumulators.
  unsigned copies = 1;
  /// How many terms the step takes.
  unsigned terms = 1;

  bool isVectorAxis() const { return schedule->vectorAxis == Var::fold(depth); }

  /// Runs `body` on the accumulators at `indices`, and keeps the others.
  Values update(ValueRange values, ArrayRef<unsigned> indices,
                function_ref<Values(Accumulation &, ValueRange)> body) const {
    Accumulation part{fold, schedule, depth, {}, copies, terms};
    Values inputs, results = values;
    for (unsigned index : indices) {
      part.points.push_back(points[index]);
      inputs.push_back(values[index]);
    }
    if (!indices.empty())
      for (auto [index, value] : llvm::zip_equal(indices, body(part, inputs)))
        results[index] = value;
    return results;
  }
};

/// How many of the fold's variables `condition` needs.
static unsigned getDepth(const Expr &condition) {
  unsigned depth = 0;
  condition.walk([&](const Atom &atom) {
    if (atom.getKind() == Atom::Variable && atom.getVar().kind == Var::Fold)
      depth = std::max(depth, atom.getVar().index + 1);
  });
  return depth;
}

void TileEmitter::emitFold(FoldOp fold, MutableArrayRef<Point> points) {
  Schedule schedule = Schedule::get(cast<StageOp>(fold->getParentOp()));
  Accumulation state{fold, &schedule};
  bool across = schedule.vectorAxis && schedule.vectorAxis->kind == Var::Fold;
  if (across)
    state.copies = llvm::divideCeil(schedule.foldTile.back(), schedule.lanes);

  Value identity =
      emitScalar(getIdentity(fold.getCombiner(), fold.getResult().getType()));
  Values values;
  for (const Point &point : points) {
    state.points.insert(state.points.end(), state.copies, point);
    values.append(state.copies,
                  emitter.emitSplat(identity, across ? schedule.lanes
                                                     : point.lanes.width *
                                                           countPartialSums()));
  }
  values = emitFoldConditions(state, values);

  Values results;
  for (auto [index, point] : llvm::enumerate(points)) {
    auto copies =
        MutableArrayRef(values).slice(index * state.copies, state.copies);
    for (size_t step = 1; step < copies.size(); step *= 2)
      for (size_t at = 0; at + step < copies.size(); at += 2 * step)
        copies[at] =
            emitCombine(fold.getCombiner(), copies[at], copies[at + step]);
    results.push_back(across ? copies[0] : emitJoin(copies[0], point.lanes));
  }
  if (across)
    results = emitHorizontal(fold.getCombiner(), results);
  for (auto [point, result] : llvm::zip_equal(points, results))
    point.values[fold.getResult()] = result;
}

Value TileEmitter::emitJoin(Value partialSums, Lanes lanes) {
  if (countPartialSums() == 1)
    return partialSums;
  for (int64_t size = lanes.width * countPartialSums(); size > lanes.width;
       size /= 2) {
    auto getEveryOther = [&](int64_t first) -> Value {
      return vector::ShuffleOp::create(
          b, partialSums, partialSums,
          llvm::map_to_vector(llvm::seq(size / 2),
                              [&](int64_t at) { return 2 * at + first; }));
    };
    Value even = getEveryOther(0);
    partialSums = emitCombine(Combiner::Add, even, getEveryOther(1));
  }
  return lanes.isScalar() ? vector::ExtractOp::create(b, partialSums, 0)
                          : partialSums;
}

Values TileEmitter::emitHorizontal(Combiner combiner, Values vectors) {
  // Each round folds every point's lanes in half, and packs two vectors' halves
  // into one. A point's order of combination is the same in any tile.
  size_t count = vectors.size();
  int64_t width = cast<VectorType>(vectors[0].getType()).getNumElements();
  for (int64_t half = width / 2; half > 0; half /= 2) {
    // LLVM 22 turns a sum of byte products that ends in one lane into zero.
    if (count == 1 && half == 1) {
      Value first = vector::ExtractOp::create(b, vectors[0], 0);
      return {emitCombine(combiner, first,
                          vector::ExtractOp::create(b, vectors[0], 1))};
    }
    if (vectors.size() == 1)
      width /= 2;
    Values packed;
    for (size_t at = 0; at < vectors.size(); at += 2) {
      auto getHalves = [&](int64_t first) -> Value {
        return vector::ShuffleOp::create(
            b, vectors[at], vectors[std::min(at + 1, vectors.size() - 1)],
            llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
              return lane / half * 2 * half + first + lane % half;
            }));
      };
      Value low = getHalves(0);
      packed.push_back(emitCombine(combiner, low, getHalves(half)));
    }
    vectors = packed;
  }
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t at) -> Value {
    return vector::ExtractOp::create(b, vectors[at / width], at % width);
  });
}

Values TileEmitter::emitFoldConditions(const Accumulation &state,
                                       ValueRange values) {
  Exprs ready(llvm::make_filter_range(
      state.fold.getConditions(), [&](const Expr &condition) {
        return getDepth(condition) == state.depth;
      }));
  if (ready.empty())
    return emitFoldAxis(state, values);

  SmallVector<unsigned> live;
  SmallVector<Exprs> open;
  for (auto [index, point] : llvm::enumerate(state.points)) {
    Exprs conditions;
    for (const Expr &condition : ready)
      conditions.push_back(locate(condition, point));
    if (succeeded(emitter.resolve(conditions))) {
      live.push_back(index);
      open.push_back(conditions);
    }
  }

  return state.update(values, live, [&](Accumulation &part, ValueRange old) {
    Exprs shared(llvm::make_filter_range(open[0], [&](const Expr &condition) {
      return !emitter.isVector(condition) &&
             llvm::all_of(open, [&](const Exprs &conditions) {
               return llvm::is_contained(conditions, condition);
             });
    }));
    bool guarded = false;
    for (auto [point, conditions] : llvm::zip_equal(part.points, open)) {
      llvm::erase_if(conditions, [&](const Expr &condition) {
        return llvm::is_contained(shared, condition);
      });
      llvm::append_range(point.guards, conditions);
      guarded |= !conditions.empty();
    }
    // An empty buffer has no safe address.
    if (guarded)
      for (const Access &access : getAccesses(state.fold))
        if (access.conditions.empty())
          shared.push_back(access.getType().getNumElements() - 1);
    if (failed(emitter.resolve(shared)))
      return Values(old);

    return emitter.emitIf(emitter.emitConditions(shared), old, [&] {
      Values updated = emitFoldAxis(part, old);
      for (auto [value, previous, conditions] :
           llvm::zip_equal(updated, old, open))
        if (Value holds = emitter.emitConditions(conditions))
          value = arith::SelectOp::create(b, holds, value, previous);
      return updated;
    });
  });
}

/// The lengths, longest first, of the nested blocks in which to sum along an
/// axis. An accumulator that takes a million terms loses the last digits of
/// each.
static SmallVector<int64_t> getBlockSizes(FoldOp fold, unsigned axis,
                                          int64_t tile) {
  // Crossed terms are larger than the products. This wins the digits back.
  constexpr int64_t kCrossedRuns = 64;
  if (fold.getCrossed() &&
      estimate(fold.getExtents()[axis]) > 3 * kCrossedRuns / 2)
    return {kCrossedRuns};
  SmallVector<int64_t> sizes;
  if (fold.getCombiner() != Combiner::Add || !isa<FloatType>(fold.getType()) ||
      Contraction::match(fold))
    return sizes;
  constexpr int64_t kTerms = 128;
  ArrayRef<Expr> extents = fold.getExtents().drop_front(axis);
  int64_t inner =
      product(extents.drop_front()).getConstant().value_or(INT64_MAX);
  for (int64_t terms : {kTerms * kTerms, kTerms}) {
    int64_t size =
        std::max<int64_t>(terms / std::max<int64_t>(inner, 1), 1) * tile;
    if (extents[0].getConstant().value_or(INT64_MAX) > 2 * size &&
        !llvm::is_contained(sizes, size))
      sizes.push_back(size);
  }
  return sizes;
}

/// The length of the blocks along `axis` to sum in `f16`, unless they begin at
/// a later axis. Longer ones lose digits, and shorter ones lose time to joins.
static SmallVector<int64_t> getHalfBlockSize(FoldOp fold, unsigned axis) {
  constexpr int64_t kTerms = 128;
  ArrayRef<Expr> extents = fold.getExtents().drop_front(axis);
  if (extents.size() == 1 ||
      product(extents).getConstant().value_or(INT64_MAX) <= kTerms)
    return {kTerms};
  return {};
}

/// `emitSpans`, with each block's sums starting from zero, in `element`.
static Values
emitInBlocks(Emitter &emitter, const Tiling &tiling, ArrayRef<int64_t> sizes,
             Type element, ValueRange sums,
             function_ref<Values(const Span &, ValueRange)> body) {
  if (sizes.empty())
    return emitSpans(emitter, tiling, sums, body);
  auto emitBlock = [&](const Expr &index, ValueRange outer) {
    Tiling block = tiling;
    block.begin += index * sizes[0];
    block.end = Expr::min(tiling.end, block.begin + sizes[0]);
    Values partial;
    ImplicitLocOpBuilder &b = emitter.b;
    for (Value sum : outer)
      partial.push_back(
          emitter.emitConstant(b.getZeroAttr(getTypeLike(sum, element))));
    partial = emitInBlocks(emitter, block, sizes.drop_front(), element, partial,
                           body);
    for (auto [value, sum] : llvm::zip_equal(partial, outer))
      value = arith::AddFOp::create(
          b, sum, createConversion(b, b.getLoc(), value, sum.getType()));
    return partial;
  };
  return emitter.emitLoop(0, (tiling.end - tiling.begin).ceilDiv(sizes[0]),
                          sums, emitBlock);
}

Values TileEmitter::emitFoldAxis(const Accumulation &state, ValueRange values) {
  // A crossed step takes the whole of the last axis.
  if (state.depth + state.fold.getCrossed() == state.fold.getExtents().size())
    return emitFoldStep(state, values);
  const Schedule &schedule = *state.schedule;
  Tiling tiling{0, state.fold.getExtents()[state.depth],
                schedule.foldTile[state.depth],
                state.isVectorAxis() ? schedule.lanes : 1};

  // Unrolled, a short window's border conditions become constants.
  auto dividesTile = [&](const Expr &condition) {
    if (getDepth(condition) != state.depth + 1)
      return false;
    Emitter::Scope scope(emitter);
    Var tap = emitter.bindFresh(emitter.emit(0), 0, tiling.end);
    auto at = [&](Point point) {
      point.foldPosition.push_back(tap);
      return locate(condition, point);
    };
    Exprs ends = {at(state.points.front()), at(state.points.back())};
    return ends[0] != ends[1] &&
           (failed(emitter.resolve(ends)) || !ends.empty());
  };
  if (int64_t extent = tiling.end.getConstant().value_or(0);
      extent > 0 && extent <= kLongestUnrolledWindow && !state.isVectorAxis() &&
      llvm::any_of(state.fold.getConditions(), dividesTile))
    tiling.tile = extent;

  auto emitSerial = [&](const Span &span, ValueRange carried) {
    Values current = carried;
    int64_t group =
        state.depth + 1 == schedule.foldTile.size() ? schedule.group : 1;
    for (int64_t offset = 0; offset < span.size; offset += group) {
      Accumulation inner = state;
      ++inner.depth;
      inner.terms = std::min(group, span.size - offset);
      for (Point &point : inner.points)
        point.foldPosition.push_back(span.start + offset);
      current = emitFoldConditions(inner, current);
    }
    return current;
  };
  auto emitAcross = [&](const Span &span, ValueRange carried) {
    auto getOffset = [&](unsigned index) -> int64_t {
      return index % state.copies * schedule.lanes;
    };
    SmallVector<unsigned> live;
    for (unsigned index = 0; index < state.points.size(); ++index)
      if (getOffset(index) < span.size)
        live.push_back(index);
    return state.update(carried, live, [&](Accumulation &part, ValueRange old) {
      ++part.depth;
      for (auto [index, point] : llvm::zip_equal(live, part.points)) {
        point.lanes = {schedule.lanes,
                       static_cast<unsigned>(std::min<int64_t>(
                           schedule.lanes, span.size - getOffset(index)))};
        emitter.bindLanes(point.lanes);
        point.foldPosition.push_back(span.start + getOffset(index) +
                                     point.lanes.getVar());
        if (span.limit)
          point.guards.push_back(*span.limit - 1 - point.foldPosition.back());
      }
      Values updated = emitFoldConditions(part, old);
      for (auto [value, previous, point] :
           llvm::zip_equal(updated, old, part.points))
        if (Value mask = emitter.emitMask(
                point.lanes, ArrayRef(point.guards).take_back(!!span.limit)))
          value = arith::SelectOp::create(b, mask, value, previous);
      return updated;
    });
  };
  using Body = function_ref<Values(const Span &, ValueRange)>;
  Type element = getElementTypeOrSelf(values.front());
  SmallVector<int64_t> sizes =
      getBlockSizes(state.fold, state.depth, tiling.tile);
  if (schedule.sumsHalves && !element.isF16()) {
    sizes = getHalfBlockSize(state.fold, state.depth);
    element = b.getF16Type();
  }
  return emitInBlocks(emitter, tiling, sizes, element, values,
                      state.isVectorAxis() ? Body(emitAcross)
                                           : Body(emitSerial));
}

Value TileEmitter::emitCrossedTerms(FoldOp fold, Point point, Value sum) {
  auto product = fold.getYieldedValue().getDefiningOp<arith::MulFOp>();
  Values lhs, rhs;
  for (int64_t term = 0; term < FoldOp::kCrossedTerms; ++term) {
    point.foldPosition.back() = term;
    for (Operation &op : fold.getBody()->without_terminator())
      if (&op != product)
        emitOp(&op, point);
    auto get = [&](Value value) {
      return emitter.emitSplat(point.values.at(value), point.lanes.width);
    };
    lhs.push_back(get(product.getLhs()));
    rhs.push_back(get(product.getRhs()));
  }
  Value first = arith::AddFOp::create(b, lhs[0], rhs[1]);
  Value second = arith::AddFOp::create(b, lhs[1], rhs[0]);
  return emitMultiplyAdd(first, second, emitMultiplyAdd(lhs[2], rhs[2], sum));
}

Values TileEmitter::emitFoldStep(const Accumulation &state, ValueRange values) {
  FoldOp fold = state.fold;
  auto product = fold.getYieldedValue().getDefiningOp<arith::MulFOp>();
  bool fuses = product && fold.getCombiner() == Combiner::Add &&
               product->hasOneUse() && fold->isAncestor(product);

  std::optional<Emitter::Scope> scope;
  if (!sharesLoadsBetweenSteps)
    scope.emplace(emitter);
  std::vector<Point> points = state.points;
  if (fold.getCrossed())
    for (Point &point : points)
      point.foldPosition.push_back(0);
  beginBlock(*fold.getBody(),
             llvm::to_vector(llvm::make_pointer_range(points)));
  Values results;
  for (auto [point, accumulator] : llvm::zip_equal(points, values)) {
    if (fold.getCrossed()) {
      results.push_back(emitCrossedTerms(fold, point, accumulator));
      continue;
    }
    if (state.schedule->group > 1) {
      results.push_back(emitGroup(point, state.terms, accumulator));
      continue;
    }
    for (Operation &op : fold.getBody()->without_terminator())
      if (!fuses || &op != product)
        emitOp(&op, point);
    auto get = [&](Value value) {
      value = point.values.at(value);
      if (state.schedule->sumsHalves)
        value = createConversion(b, b.getLoc(), value,
                                 getTypeLike(value, b.getF16Type()));
      return emitter.emitSplat(value, point.lanes.width);
    };
    if (fuses) {
      Value lhs = get(product.getLhs()), rhs = get(product.getRhs());
      results.push_back(emitMultiplyAdd(lhs, rhs, accumulator));
    } else {
      results.push_back(emitCombine(fold.getCombiner(), accumulator,
                                    get(fold.getYieldedValue())));
    }
  }
  return results;
}
