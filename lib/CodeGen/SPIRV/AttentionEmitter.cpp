//===- AttentionEmitter.cpp - An attention, a few keys at a time ----------===//
//
// A subgroup keeps its queries and its sums in registers, and walks along the
// keys. In each step it passes its scores through workgroup memory, where a few
// invocations take each row. They keep the row's greatest score so far, and
// weigh the keys against that; when it rises, the sums shrink to match.
//
// Subgroups that share rows take different keys, and their sums are joined at
// the end in the same way.
//
//===----------------------------------------------------------------------===//

#include "Attention.h"
#include "MatrixTile.h"
#include "Workgroup.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

namespace {
class AttentionEmitter {
public:
  AttentionEmitter(Emitter &emitter, Shader &shader, StageEmitter &body,
                   StageOp scores, StageOp mix);
  void emit();

private:
  /// What an invocation knows of its row, and its subgroup's sums.
  struct State {
    Value peak, total;
    Values sums;
  };

  Value get(float value) {
    return emitter.emitConstant(b.getF32FloatAttr(value));
  }
  /// `exp(score - peak)`. The device's own is exact enough for `f16` weights.
  Value emitWeight(Value score, Value peak) {
    return spirv::GLExpOp::create(b, arith::SubFOp::create(b, score, peak));
  }
  template <typename Op>
  Value reduceRow(Value value);
  Value emitStatisticPointer(int64_t table, const Expr &at);
  void storeStatistic(int64_t table, Value value);

  void prefetch(const Expr &step);
  void stash(const Expr &step);
  Values emitScores(const Expr &step);
  State emitStep(const Expr &step, State state);
  Values join(const Expr &line, ArrayRef<Values> slices);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Shader &shader;
  StageEmitter &body;
  Words &words;
  StageOp scores, mix;
  MatrixTile scoring, mixing;
  AttentionAreas areas;
  /// A subgroup's rows, the invocations for each, and the keys for each of
  /// those.
  int64_t rows, sharers, keys;
  /// This invocation's row and first key, within its subgroup's scores.
  Expr row, firstKey;
  /// The subgroup's first row among all the subgroups', and its scores.
  Expr firstRow, scoreArea;
  SmallVector<Values> queries;
};
} // namespace

AttentionEmitter::AttentionEmitter(Emitter &emitter, Shader &shader,
                                   StageEmitter &body, StageOp scores,
                                   StageOp mix)
    : emitter(emitter), b(emitter.b), shader(shader), body(body),
      words(body.getWords()), scores(scores), mix(mix),
      scoring(emitter, shader, body, scores),
      mixing(emitter, shader, body, mix),
      areas(scoring.schedule, mixing.schedule),
      rows(scoring.schedule.getPart(Rows)),
      sharers(getInvocations(cast<KernelOp>(mix->getParentOp())) /
              llvm::product_of(scoring.schedule.subgroups) / rows),
      keys(scoring.schedule.getPart(Columns) / sharers) {
  row = emitter.bindFresh(emitter.emit(scoring.lane.mod(rows)), 0, rows);
  firstKey = keys * Expr(emitter.bindFresh(
                        emitter.emit(scoring.lane.floorDiv(rows)), 0, sharers));
  firstRow = (scoring.subgroup[Rows] * scoring.schedule.subgroups[Columns] +
              scoring.subgroup[Columns]) *
             rows;
  scoreArea = areas.scores + firstRow * areas.scoreStride;
}

/// Combines the values of the invocations that share a row.
template <typename Op>
Value AttentionEmitter::reduceRow(Value value) {
  for (int64_t distance = rows; distance < rows * sharers; distance *= 2) {
    shader.require(spirv::Capability::GroupNonUniformShuffle);
    value =
        Op::create(b, value,
                   spirv::GroupNonUniformShuffleXorOp::create(
                       b, spirv::Scope::Subgroup, value, words.get(distance)));
  }
  return value;
}

Value AttentionEmitter::emitStatisticPointer(int64_t table, const Expr &at) {
  return shader.emitScratchPointer(
      {emitter.emit(areas.statistics[table] + at.floorDiv(kChunkFloats)),
       emitter.emit(at.mod(kChunkFloats))});
}

void AttentionEmitter::storeStatistic(int64_t table, Value value) {
  Value isFirst = sharers > 1 ? emitter.emitConditions(-firstKey) : nullptr;
  emitter.emitIf(isFirst, {}, [&] {
    shader.emitStore(emitStatisticPointer(table, firstRow + row),
                     words.encode(value, value.getType()).front());
    return Values();
  });
}

void AttentionEmitter::prefetch(const Expr &step) {
  scoring.origin.back() = step * scoring.schedule.getTile(Columns);
  scoring.prefetch(Columns, 0);
  mixing.prefetch(Columns, step);
}

void AttentionEmitter::stash(const Expr &step) {
  prefetch(step);
  shader.emitBarrier();
  scoring.stash(Columns, 0, 0);
  mixing.stash(Columns, step, areas.values);
}

/// This invocation's scores, which are minus infinity past the last key.
Values AttentionEmitter::emitScores(const Expr &step) {
  scoring.origin.back() = step * scoring.schedule.getTile(Columns);
  std::vector<Point> points;
  for (int64_t key = 0; key < keys; ++key) {
    points.push_back(
        scoring.getPoint(scoring.getStart(Rows) + row,
                         scoring.getStart(Columns) + firstKey + key));
    body.prefetchEpilogue(scores, points.back());
  }

  shader.emitBarrier();
  Values sums = scoring.emitZeros();
  for (auto [run, query] : llvm::enumerate(queries))
    sums =
        scoring.multiply(query, scoring.loadFragments(Columns, 0, run), sums);
  scoring.spill(sums, scoreArea, areas.scoreStride);
  shader.emitBarrier(spirv::Scope::Subgroup);

  Values results = scoring.loadFloats(scoreArea + row * areas.scoreStride +
                                          firstKey.floorDiv(kChunkFloats),
                                      keys / kChunkFloats);
  for (auto [point, result] : llvm::zip_equal(points, results)) {
    point.values[getAnchor(scores)] = result;
    Exprs exists = {scores.getEnd().back() - 1 - point.position.back()};
    if (failed(emitter.resolve(exists))) {
      result = get(-INFINITY);
      continue;
    }
    for (Operation &op : *scores.getBody())
      if (auto store = dyn_cast<StoreOp>(op))
        result = point.values.at(store.getValue());
      else if (!isa<FoldOp>(op))
        body.emitOp(&op, point);
    if (Value holds = emitter.emitConditions(exists))
      result = arith::SelectOp::create(b, holds, result, get(-INFINITY));
  }
  return results;
}

AttentionEmitter::State AttentionEmitter::emitStep(const Expr &step,
                                                   State state) {
  // A NaN that the maximum drops still reaches the total.
  Values weights = emitScores(step);
  Value peak = state.peak;
  for (Value score : weights)
    peak = spirv::GLFMaxOp::create(b, peak, score);
  peak = reduceRow<spirv::GLFMaxOp>(peak);
  Value shrink = emitWeight(state.peak, peak);
  state.peak = peak;
  state.total = arith::MulFOp::create(b, state.total, shrink);
  for (Value &weight : weights) {
    weight = emitWeight(weight, peak);
    state.total = arith::AddFOp::create(b, state.total, weight);
  }

  // The weights take the place of the scores.
  shader.emitBarrier(spirv::Scope::Subgroup);
  Values encoded = words.encode(weights, b.getF16Type());
  Expr first =
      scoreArea + row * areas.scoreStride + firstKey.floorDiv(kChunkHalves);
  for (int64_t chunk = 0; chunk < keys / kChunkHalves; ++chunk)
    shader.emitStore(shader.emitScratchPointer(emitter.emit(first + chunk)),
                     words.join(ArrayRef(encoded).slice(chunk * kChunkFloats,
                                                        kChunkFloats)));
  storeStatistic(0, shrink);
  shader.emitBarrier(spirv::Scope::Subgroup);

  const auto &[shape, fragments] =
      std::tie(mixing.schedule.shape, mixing.schedule.fragments);
  for (int64_t strip = 0; step != 0 && strip < fragments[Rows]; ++strip) {
    Expr line = firstRow + strip * shape[Rows];
    Value factors = mixing.loadFragment(
        Depth, areas.statistics[0] + line.floorDiv(kChunkFloats), /*stride=*/0,
        /*isRowMajor=*/false);
    for (Value &sum :
         MutableArrayRef(state.sums)
             .slice(strip * fragments[Columns], fragments[Columns]))
      sum = spirv::FMulOp::create(b, sum, factors);
  }
  for (int64_t run = 0; run < fragments[Depth]; ++run) {
    Values strips;
    for (int64_t strip = 0; strip < fragments[Rows]; ++strip)
      strips.push_back(mixing.loadFragment(
          Rows,
          scoreArea + strip * shape[Rows] * areas.scoreStride +
              run * shape[Depth] / kChunkHalves,
          areas.scoreStride, /*isRowMajor=*/true));
    state.sums = mixing.multiply(
        strips, mixing.loadFragments(Columns, areas.values, run), state.sums);
  }
  return state;
}

Values AttentionEmitter::join(const Expr &line, ArrayRef<Values> slices) {
  auto load = [&](int64_t table, int64_t slice) {
    Expr at = (mixing.subgroup[Rows] * slices.size() + slice) * rows + line;
    return words.decode(shader.emitLoad(emitStatisticPointer(table, at)), 0,
                        b.getF32Type());
  };
  Values results = slices.front();
  Value total = load(1, 0);
  if (slices.size() > 1) {
    Values peaks;
    Value peak;
    for (size_t slice = 0; slice < slices.size(); ++slice) {
      Value own = peaks.emplace_back(load(0, slice));
      peak = peak ? spirv::GLFMaxOp::create(b, peak, own) : own;
    }
    llvm::fill(results, total = get(0));
    for (auto [slice, terms] : llvm::enumerate(slices)) {
      Value weight = emitWeight(peaks[slice], peak);
      total = math::FmaOp::create(b, load(1, slice), weight, total);
      for (auto [result, term] : llvm::zip_equal(results, terms))
        result = math::FmaOp::create(b, term, weight, result);
    }
  }
  Value inverse = arith::DivFOp::create(b, get(1), total);
  if (Exprs some = {scores.getEnd().back() - 1};
      succeeded(emitter.resolve(some)) && !some.empty())
    inverse = arith::SelectOp::create(b, emitter.emitConditions(some), inverse,
                                      get(0));
  Value exists =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OGT, total, get(0));
  for (Value &result : results) {
    result = arith::MulFOp::create(b, result, inverse);
    if (mix->getAttrOfType<BoolAttr>(kSoftmaxAttr).getValue())
      result = arith::SelectOp::create(b, exists, result, get(0));
  }
  return results;
}

void AttentionEmitter::emit() {
  scoring.prefetch(Rows, 0);
  prefetch(0);
  scoring.stash(Rows, 0, 0);
  shader.emitBarrier();
  for (int64_t run = 0; run < scoring.schedule.fragments[Depth]; ++run)
    queries.push_back(scoring.loadFragments(Rows, 0, run));
  stash(0);

  // A finite peak keeps the weights of hidden keys at zero, and not NaN.
  Values carried = {get(std::numeric_limits<float>::lowest()), get(0)};
  carried.append(mixing.emitZeros());
  auto advance = [&](const Expr &step, ValueRange old) {
    State state = emitStep(step, {old[0], old[1], old.drop_front(2)});
    state.sums.insert(state.sums.begin(), {state.peak, state.total});
    return state.sums;
  };
  Expr last = Expr::max(mixing.countSteps() - 1, 0);
  carried =
      emitter.emitLoop(0, last, carried, [&](const Expr &step, ValueRange old) {
        prefetch(step + 1);
        Values next = advance(step, old);
        stash(step + 1);
        return next;
      });
  mixing.prefetchResults();
  carried = advance(last, carried);

  Value total = reduceRow<arith::AddFOp>(carried[1]);
  shader.emitBarrier(spirv::Scope::Subgroup);
  storeStatistic(0, carried[0]);
  storeStatistic(1, total);
  mixing.finish(ArrayRef(carried).drop_front(2),
                [&](const Expr &line, ArrayRef<Values> slices) {
                  return join(line, slices);
                });
}

void vulkan::emitAttention(Emitter &emitter, Shader &shader, StageEmitter &body,
                           StageOp scores, StageOp mix) {
  Emitter::Scope scope(emitter);
  AttentionEmitter(emitter, shader, body, scores, mix).emit();
}
