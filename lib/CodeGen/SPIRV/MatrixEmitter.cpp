//===- MatrixEmitter.cpp - A product on cooperative matrices --------------===//
//
// The workgroup walks along the depth in steps. In each, its invocations fetch
// chunks of the factors with the stage's own loads, which is how windows,
// padding and views come for free, and put them in workgroup memory, where the
// subgroups find their fragments. A packed constant may skip that detour. The
// next step's loads are issued before this step's products, and the steps
// alternate between two areas, so that one barrier a step is enough.
//
// The sums then go through workgroup memory too, since the layout of a matrix
// is opaque. Each invocation takes a few adjacent columns, adds up what the
// subgroups along the depth found for them, and runs the rest of the body.
//
//===----------------------------------------------------------------------===//

#include "MatrixEmitter.h"

#include "MatrixProduct.h"
#include "Workgroup.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;
using spirv::CooperativeMatrixLayoutKHR;

static constexpr int64_t kChunkHalves = 8, kChunkFloats = 4;

namespace {
/// One invocation's part in a job of the whole workgroup.
struct Share {
  /// A position in a table of chunks.
  Expr line, chunk;
  /// These fail if there is nothing left for the invocation.
  Exprs conditions;
};

class MatrixEmitter {
public:
  MatrixEmitter(Emitter &emitter, Shader &shader, StageEmitter &body,
                StageOp stage, const MatrixSchedule &schedule);
  void emitBox();

private:
  Expr bindPart(const Expr &expr);
  SmallVector<Share> share(int64_t lines, int64_t chunks);
  Type getFragmentType(Side side) const;
  Point getPoint(const Expr &row, const Expr &column) const;
  Point getFactorPoint(Side side, const Expr &line, const Expr &depth) const;
  /// Where a subgroup's fragment starts in the tile.
  Expr getStart(Side side, int64_t fragment) const {
    return (subgroup[side] * schedule.fragments[side] + fragment) *
           schedule.shape[side];
  }
  int64_t getLineChunks(Side side) const {
    return schedule.getTile(schedule.turned[side] ? side : Depth) /
           kChunkHalves;
  }
  Value emitFactorPointer(Side side, const Expr &step, const Expr &line,
                          const Expr &chunk);
  Value loadFragment(Side side, Value pointer, int64_t stride);
  void emitIf(ArrayRef<Expr> conditions, function_ref<void()> then);

  Values fetch(const Expr &step);
  std::array<ValueRange, 2> stash(const Expr &step, ValueRange fetched);
  Values multiply(const Expr &step, std::array<ValueRange, 2> fetched,
                  ValueRange sums);
  Values emitSums();

  int64_t getStripsPerPass() const;
  std::vector<Point> getResults(const Expr &pass, const Share &part,
                                int64_t width) const;
  void spill(ValueRange sums, int64_t pass);
  void finish(const Share &part, MutableArrayRef<Point> points);
  void emitTile();

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Shader &shader;
  StageEmitter &body;
  Words &words;
  mutable StageOp stage;
  const MatrixSchedule &schedule;
  std::array<LoadOp, 2> factors;
  int64_t invocations;
  /// The tile's first point, and this subgroup's place in the workgroup.
  Exprs origin, subgroup;
  std::array<SmallVector<Share>, 2> factorShares;
  std::map<Expr, Expr, Expr::Less> parts;
};
} // namespace

MatrixEmitter::MatrixEmitter(Emitter &emitter, Shader &shader,
                             StageEmitter &body, StageOp stage,
                             const MatrixSchedule &schedule)
    : emitter(emitter), b(emitter.b), shader(shader), body(body),
      words(body.getWords()), stage(stage), schedule(schedule),
      factors(getFactors(stage)),
      invocations(getInvocations(cast<KernelOp>(stage->getParentOp()))),
      origin(stage.getBegin()) {}

//===----------------------------------------------------------------------===//
// Positions
//===----------------------------------------------------------------------===//

/// `expr` as a variable plus a constant, which keeps addresses simple.
Expr MatrixEmitter::bindPart(const Expr &expr) {
  Expr simple = emitter.getRanges().simplify(expr);
  Expr varying = simple - simple.getConstantTerm();
  if (varying == 0)
    return simple;
  auto [part, isNew] = parts.try_emplace(varying);
  if (isNew)
    part->second =
        emitter.bindFresh(emitter.emit(varying), 0,
                          emitter.getRanges().getInterval(varying).high + 1);
  return part->second + simple.getConstantTerm();
}

/// Deals a table's chunks out to the invocations.
SmallVector<Share> MatrixEmitter::share(int64_t lines, int64_t chunks) {
  SmallVector<Share> shares;
  for (int64_t first = 0; first < lines * chunks; first += invocations) {
    Expr number = first + Expr(body.getInvocation());
    Expr line = bindPart(number.floorDiv(chunks)), chunk = 0;
    if (chunks > 1) {
      auto [part, isNew] = parts.try_emplace(number.mod(chunks));
      if (isNew)
        part->second = emitter.bindFresh(emitter.emit(part->first), 0, chunks);
      chunk = part->second;
    }
    shares.push_back({line, chunk, {lines - 1 - line}});
  }
  return shares;
}

Point MatrixEmitter::getPoint(const Expr &row, const Expr &column) const {
  Point point;
  point.position = {origin[0], origin[1 + Rows] + row,
                    origin[1 + Columns] + column};
  return point;
}

Point MatrixEmitter::getFactorPoint(Side side, const Expr &line,
                                    const Expr &depth) const {
  Point point = getPoint(line, line);
  point.foldPosition = {depth};
  return point;
}

/// The factors' types, or with `Depth` that of the sums.
Type MatrixEmitter::getFragmentType(Side side) const {
  using Use = spirv::CooperativeMatrixUseKHR;
  constexpr Use kUses[] = {Use::MatrixA, Use::MatrixB, Use::MatrixAcc};
  return spirv::CooperativeMatrixType::get(
      side == Depth ? b.getF32Type() : b.getF16Type(),
      schedule.shape[side == Columns ? Depth : Rows],
      schedule.shape[side == Rows ? Depth : Columns], spirv::Scope::Subgroup,
      kUses[side]);
}

void MatrixEmitter::emitIf(ArrayRef<Expr> conditions,
                           function_ref<void()> then) {
  Exprs open(conditions);
  if (succeeded(emitter.resolve(open)))
    emitter.emitIf(emitter.emitConditions(open), {}, [&] {
      then();
      return Values();
    });
}

//===----------------------------------------------------------------------===//
// The steps along the depth
//===----------------------------------------------------------------------===//

Value MatrixEmitter::emitFactorPointer(Side side, const Expr &step,
                                       const Expr &line, const Expr &chunk) {
  Expr area = step.mod(2) * (schedule.getStepBytes() / kChunkBytes) +
              (side == Columns ? schedule.getFactorChunks(Rows) : 0);
  return shader.emitScratchPointer(
      emitter.emit(area + line * (getLineChunks(side) + 1) + chunk));
}

Value MatrixEmitter::loadFragment(Side side, Value pointer, int64_t stride) {
  bool isRowMajor = (side == Rows) != schedule.turned[side];
  return spirv::KHRCooperativeMatrixLoadOp::create(
      b, getFragmentType(side), pointer,
      isRowMajor ? CooperativeMatrixLayoutKHR::RowMajor
                 : CooperativeMatrixLayoutKHR::ColumnMajor,
      words.get(stride), shader.getMemoryAccess(pointer), nullptr);
}

/// Issues a step's loads: of each factor, this invocation's chunks or this
/// subgroup's fragments.
Values MatrixEmitter::fetch(const Expr &step) {
  Values fetched;
  Expr first = step * schedule.getTile(Depth);
  for (Side side : {Rows, Columns}) {
    Access load = *Access::get(factors[side]);
    for (const Share &part : factorShares[side]) {
      Values elements;
      for (int64_t index = 0; index < kChunkHalves; ++index) {
        Expr along = part.chunk * kChunkHalves + index;
        Point point = schedule.turned[side]
                          ? getFactorPoint(side, along, first + part.line)
                          : getFactorPoint(side, part.line, first + along);
        body.emitOp(load.op, point);
        elements.push_back(point.values.at(load.op->getResult(0)));
      }
      fetched.push_back(words.join(words.encode(elements, b.getF16Type())));
    }
    if (!schedule.isDirect(side))
      continue;
    for (int64_t run = 0; run < schedule.fragments[Depth]; ++run)
      for (int64_t index = 0; index < schedule.fragments[side]; ++index) {
        Point point = getFactorPoint(side, getStart(side, index),
                                     first + getStart(Depth, run));
        Expr chunk =
            body.locate(load.getOffset(), point).floorDiv(kChunkHalves);
        Value pointer = shader.emitOperandPointer(
            load.buffer, VectorType::get(kChunkFloats, b.getI32Type()),
            emitter.emit(chunk));
        fetched.push_back(
            loadFragment(side, pointer, schedule.shape[Depth] / kChunkHalves));
      }
  }
  return fetched;
}

/// Puts the fetched chunks in workgroup memory, and tells the sides apart.
std::array<ValueRange, 2> MatrixEmitter::stash(const Expr &step,
                                               ValueRange fetched) {
  size_t count = schedule.isDirect(Rows)
                     ? schedule.fragments[Rows] * schedule.fragments[Depth]
                     : factorShares[Rows].size();
  std::array sides = {fetched.take_front(count), fetched.drop_front(count)};
  for (Side side : {Rows, Columns})
    for (auto [part, chunk] : llvm::zip(factorShares[side], sides[side]))
      emitIf(part.conditions, [&] {
        shader.emitStore(emitFactorPointer(side, step, part.line, part.chunk),
                         chunk);
      });
  return sides;
}

Values MatrixEmitter::multiply(const Expr &step,
                               std::array<ValueRange, 2> fetched,
                               ValueRange sums) {
  auto getFragment = [&](Side side, int64_t index, int64_t run) {
    if (schedule.isDirect(side))
      return fetched[side][run * schedule.fragments[side] + index];
    Expr line = getStart(side, index), along = getStart(Depth, run);
    if (schedule.turned[side])
      std::swap(line, along);
    return loadFragment(
        side, emitFactorPointer(side, step, line, along.floorDiv(kChunkHalves)),
        getLineChunks(side) + 1);
  };
  Values results = sums;
  for (int64_t run = 0; run < schedule.fragments[Depth]; ++run) {
    std::array<Values, 2> fragments;
    for (Side side : {Rows, Columns})
      for (int64_t index = 0; index < schedule.fragments[side]; ++index)
        fragments[side].push_back(getFragment(side, index, run));
    Value *sum = results.begin();
    for (Value lhs : fragments[Rows])
      for (Value rhs : fragments[Columns]) {
        *sum = spirv::KHRCooperativeMatrixMulAddOp::create(b, lhs, rhs, *sum);
        ++sum;
      }
  }
  return results;
}

/// This subgroup's sums, row by row.
Values MatrixEmitter::emitSums() {
  size_t count = schedule.fragments[Rows] * schedule.fragments[Columns];
  Value zero = spirv::CompositeConstructOp::create(
      b, getFragmentType(Depth), emitter.emitConstant(b.getF32FloatAttr(0)));
  Expr steps =
      getAnchor(stage).getExtents().front().floorDiv(schedule.getTile(Depth));
  Expr last = Expr::max(steps - 1, 0);

  Values state(count, zero);
  state.append(fetch(0));
  auto emitStep = [&](const Expr &step, ValueRange carried, bool isLast) {
    std::array<ValueRange, 2> fetched = stash(step, carried.drop_front(count));
    Values next = isLast ? Values() : fetch(step + 1);
    shader.emitBarrier();
    Values sums = multiply(step, fetched, carried.take_front(count));
    sums.append(next);
    return sums;
  };
  state = emitter.emitLoop(0, last, state,
                           [&](const Expr &step, ValueRange carried) {
                             return emitStep(step, carried, /*isLast=*/false);
                           });
  return emitStep(last, state, /*isLast=*/true);
}

//===----------------------------------------------------------------------===//
// The rest of the body
//===----------------------------------------------------------------------===//

/// A strip is one fragment of each subgroup's rows.
int64_t MatrixEmitter::getStripsPerPass() const {
  int64_t strips = schedule.fragments[Rows];
  return strips * schedule.getStripBytes() <= schedule.scratchBytes ? strips
                                                                    : 1;
}

/// The points that `part` of a pass stands for.
std::vector<Point> MatrixEmitter::getResults(const Expr &pass,
                                             const Share &part,
                                             int64_t width) const {
  int64_t lines = getStripsPerPass() * schedule.shape[Rows];
  int64_t skipped = schedule.fragments[Rows] * schedule.shape[Rows] - lines;
  Expr row = part.line + part.line.floorDiv(lines) * skipped + pass * lines;
  Exprs whole = getWholeExtents(stage);
  std::vector<Point> points;
  for (int64_t index = 0; index < width; ++index) {
    Point &point =
        points.emplace_back(getPoint(row, part.chunk * width + index));
    if (index && !whole.back().divideExactly(width))
      point.guards.push_back(whole.back() - 1 - point.position.back());
  }
  return points;
}

void MatrixEmitter::spill(ValueRange sums, int64_t pass) {
  int64_t strips = getStripsPerPass(), across = schedule.fragments[Columns];
  int64_t stride = schedule.getTile(Columns) / kChunkFloats + 1;
  Expr owner = subgroup[Depth] * schedule.subgroups[Rows] + subgroup[Rows];
  for (int64_t strip = 0; strip < strips; ++strip)
    for (int64_t index = 0; index < across; ++index) {
      Expr line = (owner * strips + strip) * schedule.shape[Rows];
      Value pointer = shader.emitScratchPointer(emitter.emit(
          line * stride + getStart(Columns, index).floorDiv(kChunkFloats)));
      spirv::KHRCooperativeMatrixStoreOp::create(
          b, pointer, sums[(pass * strips + strip) * across + index],
          CooperativeMatrixLayoutKHR::RowMajor, words.get(stride),
          shader.getMemoryAccess(pointer), nullptr);
    }
}

void MatrixEmitter::finish(const Share &part, MutableArrayRef<Point> points) {
  int64_t stride = schedule.getTile(Columns) / kChunkFloats + 1;
  int64_t lines =
      getStripsPerPass() * schedule.subgroups[Rows] * schedule.shape[Rows];
  int64_t chunks = points.size() / kChunkFloats;
  for (int64_t slice = 0; slice < schedule.subgroups[Depth]; ++slice)
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      Value loaded = shader.emitLoad(shader.emitScratchPointer(emitter.emit(
          (slice * lines + part.line) * stride + part.chunk * chunks + chunk)));
      for (int32_t index = 0; index < kChunkFloats; ++index) {
        Value term =
            words.decode(words.extract(loaded, index), 0, b.getF32Type());
        Value &sum =
            points[chunk * kChunkFloats + index].values[getAnchor(stage)];
        sum = sum ? arith::AddFOp::create(b, sum, term) : term;
      }
    }
  body.emitEpilogue(stage, points);
}

void MatrixEmitter::emitTile() {
  int64_t passes = schedule.fragments[Rows] / getStripsPerPass();
  int64_t lines = schedule.getTile(Rows) / passes;
  int64_t columns = schedule.getTile(Columns);
  int64_t width = lines * columns >= kChunkHalves * invocations ? kChunkHalves
                                                                : kChunkFloats;
  SmallVector<Share> shares = share(lines, columns / width);

  // A short kernel cannot afford to wait for its bias at the end.
  if (passes == 1 && shares.size() == 1)
    for (Point &point : getResults(0, shares.front(), width))
      for (LoadOp load : stage.getOps<LoadOp>())
        if (load.getLookups().empty())
          body.emitOp(load, point);

  Values sums = emitSums();
  Exprs whole = getWholeExtents(stage);
  emitter.emitLoop(0, passes, {}, [&](const Expr &pass, ValueRange) {
    shader.emitBarrier();
    for (int64_t index = 0; index < passes; ++index)
      emitIf({pass - index, index - pass}, [&] { spill(sums, index); });
    shader.emitBarrier();
    for (const Share &part : shares) {
      std::vector<Point> points = getResults(pass, part, width);
      Exprs conditions = part.conditions;
      for (Side side : {Rows, Columns})
        conditions.push_back(whole[1 + side] - 1 -
                             points[0].position[1 + side]);
      emitIf(conditions, [&] { finish(part, points); });
    }
    return Values();
  });
}

void MatrixEmitter::emitBox() {
  Emitter::Scope scope(emitter);
  const PerSide<int64_t> &counts = schedule.subgroups;
  Var number =
      emitter.bindFresh(shader.emitSubgroup(), 0, llvm::product_of(counts));
  Exprs extents(counts.begin(), counts.end());
  for (auto [position, extent] :
       llvm::zip_equal(delinearize(number, extents), extents))
    subgroup.push_back(
        extent == 1 ? Expr(0)
                    : emitter.bindFresh(emitter.emit(position), 0, extent));
  for (Side side : {Rows, Columns})
    if (!schedule.isDirect(side))
      factorShares[side] =
          share(schedule.getTile(schedule.turned[side] ? Depth : side),
                getLineChunks(side));

  Expr first = origin.back();
  int64_t columns = schedule.getTile(Columns);
  Expr tiles = getBox(stage).back().ceilDiv(columns);
  emitter.emitLoop(0, tiles, {}, [&](const Expr &tile, ValueRange) {
    origin.back() = first + tile * columns;
    if (tiles != 1)
      shader.emitBarrier();
    emitTile();
    return Values();
  });
}

void vulkan::emitMatrixProduct(Emitter &emitter, Shader &shader,
                               StageEmitter &body, StageOp stage,
                               const MatrixSchedule &schedule) {
  MatrixEmitter(emitter, shader, body, stage, schedule).emitBox();
}
