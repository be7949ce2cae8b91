//===- MatrixTile.cpp - A workgroup's tile of a product -------------------===//

#include "MatrixTile.h"

#include "MatrixProduct.h"
#include "Workgroup.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;
using spirv::CooperativeMatrixLayoutKHR;

MatrixTile::MatrixTile(Emitter &emitter, Shader &shader, StageEmitter &body,
                       StageOp stage)
    : schedule(*MatrixSchedule::get(stage)), origin(stage.getBegin()),
      emitter(emitter), b(emitter.b), shader(shader), body(body),
      words(body.getWords()), stage(stage), factors(getFactors(stage)) {
  int64_t count = llvm::product_of(schedule.subgroups);
  int64_t invocations = getInvocations(cast<KernelOp>(stage->getParentOp()));
  int64_t lanes = invocations / count;
  Var number = emitter.bindFresh(shader.emitSubgroup(), 0, count);
  lane = emitter.bindFresh(shader.emitLane(), 0, lanes);
  Exprs extents(schedule.subgroups.begin(), schedule.subgroups.end());
  for (auto [position, extent] :
       llvm::zip_equal(delinearize(number, extents), extents))
    subgroup.push_back(bindPart(position, extent));

  for (Side side : {Rows, Columns})
    if (!schedule.isDirect(side))
      factorShares[side] =
          share(schedule.getLines(side), schedule.getLineChunks(side),
                body.getInvocation(), invocations, /*spreads=*/true);

  // The subgroups along the depth share the results that they have in common.
  int64_t lines = schedule.strips * schedule.shape[Rows];
  int64_t columns = schedule.getPart(Columns);
  int64_t members = schedule.subgroups[Depth] * lanes;
  resultWidth = schedule.getResultWidth();
  resultShares = share(lines, columns / resultWidth,
                       subgroup[Depth] * lanes + lane, members,
                       /*spreads=*/false);
}

//===----------------------------------------------------------------------===//
// Positions
//===----------------------------------------------------------------------===//

/// `expr`, which is below `end`, as a variable plus a constant. That keeps
/// addresses simple.
Expr MatrixTile::bindPart(const Expr &expr, const Expr &end) {
  Expr simple = emitter.getRanges().simplify(expr);
  int64_t constant = simple.getConstantTerm();
  if (end == 1 || simple.isConstant())
    return end == 1 ? 0 : constant;
  auto [part, isNew] = parts.try_emplace(simple - constant);
  if (isNew)
    part->second =
        emitter.bindFresh(emitter.emit(part->first), -constant, end - constant);
  return part->second + constant;
}

/// Deals a table's chunks out. With `spreads`, neighbours take short lines in
/// an order that puts them in different banks.
SmallVector<MatrixTile::Share> MatrixTile::share(int64_t lines, int64_t chunks,
                                                 const Expr &member,
                                                 int64_t members,
                                                 bool spreads) {
  constexpr int64_t kBankChunks = 8;
  spreads &= kBankChunks % chunks == 0 && members % (kBankChunks * chunks) == 0;
  SmallVector<Share> shares;
  for (int64_t first = 0; first < lines * chunks; first += members) {
    // Whole lines are a constant apart from those of the first share.
    Expr number = first % chunks + member, line = number.floorDiv(chunks);
    int64_t end = llvm::divideCeil(first % chunks + members, chunks);
    if (int64_t together = kBankChunks / chunks; spreads)
      line = line.floorDiv(kBankChunks) * kBankChunks +
             line.mod(together) * chunks + line.floorDiv(together).mod(chunks);
    line = bindPart(line, end) + first / chunks;
    shares.push_back(
        {line, bindPart(number.mod(chunks), chunks), lines - 1 - line});
  }
  return shares;
}

Point MatrixTile::getPoint(const Expr &row, const Expr &column) const {
  Point point;
  point.position = {origin[0], origin[1 + Rows] + row,
                    origin[1 + Columns] + column};
  return point;
}

Expr MatrixTile::countSteps() const {
  return getAnchor(stage).getExtents().front().floorDiv(
      schedule.getTile(Depth));
}

void MatrixTile::emitIf(Exprs conditions, function_ref<void()> then) {
  if (succeeded(emitter.resolve(conditions)))
    emitter.emitIf(emitter.emitConditions(conditions), {}, [&] {
      then();
      return Values();
    });
}

//===----------------------------------------------------------------------===//
// Fragments
//===----------------------------------------------------------------------===//

Type MatrixTile::getFragmentType(Side side) const {
  using Use = spirv::CooperativeMatrixUseKHR;
  constexpr Use kUses[] = {Use::MatrixA, Use::MatrixB, Use::MatrixAcc};
  return spirv::CooperativeMatrixType::get(
      side == Depth ? b.getF32Type() : b.getF16Type(),
      schedule.shape[side == Columns ? Depth : Rows],
      schedule.shape[side == Rows ? Depth : Columns], spirv::Scope::Subgroup,
      kUses[side]);
}

Value MatrixTile::loadFragment(Side side, Value pointer, int64_t stride,
                               bool isRowMajor) {
  return spirv::KHRCooperativeMatrixLoadOp::create(
      b, getFragmentType(side), pointer,
      isRowMajor ? CooperativeMatrixLayoutKHR::RowMajor
                 : CooperativeMatrixLayoutKHR::ColumnMajor,
      words.get(stride), shader.getMemoryAccess(pointer), nullptr);
}

Value MatrixTile::loadFragment(Side side, const Expr &area, int64_t stride,
                               bool isRowMajor) {
  return loadFragment(side, shader.emitScratchPointer(emitter.emit(area)),
                      stride, isRowMajor);
}

Values MatrixTile::emitZeros() {
  Value zero = spirv::CompositeConstructOp::create(
      b, getFragmentType(Depth), emitter.emitConstant(b.getF32FloatAttr(0)));
  return Values(schedule.fragments[Rows] * schedule.fragments[Columns], zero);
}

Values MatrixTile::multiply(ValueRange rows, ValueRange columns,
                            ValueRange sums) {
  Values results;
  for (Value lhs : rows)
    for (Value rhs : columns)
      results.push_back(spirv::KHRCooperativeMatrixMulAddOp::create(
          b, lhs, rhs, sums[results.size()]));
  return results;
}

void MatrixTile::spill(ValueRange sums, const Expr &area, int64_t stride) {
  int64_t across = schedule.fragments[Columns];
  for (auto [index, sum] : llvm::enumerate(sums)) {
    int64_t start = index / across * schedule.shape[Rows] * stride +
                    index % across * schedule.shape[Columns] / kChunkFloats;
    Value pointer = shader.emitScratchPointer(emitter.emit(area + start));
    spirv::KHRCooperativeMatrixStoreOp::create(
        b, pointer, sum, CooperativeMatrixLayoutKHR::RowMajor,
        words.get(stride), shader.getMemoryAccess(pointer), nullptr);
  }
}

Values MatrixTile::loadFloats(const Expr &area, int64_t count) {
  Values floats;
  for (int64_t index = 0; index < count; ++index) {
    Value chunk =
        shader.emitLoad(shader.emitScratchPointer(emitter.emit(area + index)));
    for (int32_t word = 0; word < kChunkFloats; ++word)
      floats.push_back(
          words.decode(words.extract(chunk, word), 0, b.getF32Type()));
  }
  return floats;
}

//===----------------------------------------------------------------------===//
// Factors
//===----------------------------------------------------------------------===//

std::vector<Point> MatrixTile::getFactorPoints(Side side, const Expr &step,
                                               const Share &part) const {
  std::vector<Point> points;
  for (int64_t index = 0; index < kChunkHalves; ++index) {
    Expr line = part.line, along = part.chunk * kChunkHalves + index;
    if (schedule.turned[side])
      std::swap(line, along);
    points.push_back(getPoint(line, line));
    points.back().foldPosition = {step * schedule.getTile(Depth) + along};
  }
  return points;
}

void MatrixTile::prefetch(Side side, const Expr &step) {
  for (const Share &part : factorShares[side])
    for (const Point &point : getFactorPoints(side, step, part))
      body.prefetch(factors[side], point);
}

void MatrixTile::stash(Side side, const Expr &step, const Expr &area) {
  for (const Share &part : factorShares[side]) {
    Values elements;
    for (Point &point : getFactorPoints(side, step, part)) {
      body.emitOp(factors[side], point);
      elements.push_back(point.values.at(factors[side]));
    }
    Value chunk = words.join(words.encode(elements, b.getF16Type()));
    Expr place =
        area + part.line * (schedule.getLineChunks(side) + 1) + part.chunk;
    emitIf({part.margin}, [&] {
      shader.emitStore(shader.emitScratchPointer(emitter.emit(place)), chunk);
    });
  }
}

Values MatrixTile::loadFragments(Side side, const Expr &area, int64_t run) {
  int64_t stride = schedule.getLineChunks(side) + 1;
  Values fragments;
  for (int64_t index = 0; index < schedule.fragments[side]; ++index) {
    Expr line = getStart(side, index), along = getStart(Depth, run);
    if (schedule.turned[side])
      std::swap(line, along);
    fragments.push_back(
        loadFragment(side, area + line * stride + along.floorDiv(kChunkHalves),
                     stride, (side == Rows) != schedule.turned[side]));
  }
  return fragments;
}

Values MatrixTile::loadDirect(Side side, const Expr &step) {
  Access load = *Access::get(factors[side]);
  Values fragments;
  for (int64_t run = 0; run < schedule.fragments[Depth]; ++run)
    for (int64_t index = 0; index < schedule.fragments[side]; ++index) {
      Point point = getPoint(getStart(side, index), getStart(side, index));
      point.foldPosition = {step * schedule.getTile(Depth) +
                            getStart(Depth, run)};
      Expr chunk = body.locate(load.getOffset(), point).floorDiv(kChunkHalves);
      Value pointer = shader.emitOperandPointer(
          load.buffer, VectorType::get(kChunkFloats, b.getI32Type()),
          emitter.emit(chunk));
      fragments.push_back(loadFragment(
          side, pointer, schedule.shape[Depth] / kChunkHalves, side == Rows));
    }
  return fragments;
}

//===----------------------------------------------------------------------===//
// The rest of the body
//===----------------------------------------------------------------------===//

/// The points that `part` of a pass stands for.
std::vector<Point> MatrixTile::getResults(const Expr &pass,
                                          const Share &part) const {
  Expr row = getStart(Rows) + pass * schedule.strips * schedule.shape[Rows] +
             part.line;
  Expr columns = getWholeExtents(stage).back();
  std::vector<Point> points;
  for (int64_t index = 0; index < resultWidth; ++index) {
    Point &point = points.emplace_back(
        getPoint(row, getStart(Columns) + part.chunk * resultWidth + index));
    if (index && !columns.divideExactly(resultWidth))
      point.guards.push_back(columns - 1 - point.position.back());
  }
  return points;
}

void MatrixTile::prefetchResults(const Expr &pass) {
  for (const Share &part : resultShares)
    for (const Point &point : getResults(pass, part))
      body.prefetchEpilogue(stage, point);
}

void MatrixTile::finishPass(const Expr &pass, ValueRange sums, Join join) {
  int64_t slices = schedule.subgroups[Depth], stride = schedule.getSumStride();
  int64_t lines = schedule.strips * schedule.shape[Rows];
  Expr team = subgroup[Rows] * schedule.subgroups[Columns] + subgroup[Columns];
  auto getArea = [&](const Expr &slice) {
    return (team * slices + slice) * lines * stride;
  };
  spirv::Scope scope =
      slices > 1 ? spirv::Scope::Workgroup : spirv::Scope::Subgroup;

  if (pass != 0)
    shader.emitBarrier(scope);
  size_t count = schedule.strips * schedule.fragments[Columns];
  for (int64_t index = 0; index * count < sums.size(); ++index)
    emitIf({pass - index, index - pass}, [&] {
      spill(sums.slice(index * count, count), getArea(subgroup[Depth]), stride);
    });
  shader.emitBarrier(scope);

  Exprs whole = getWholeExtents(stage);
  int64_t chunks = resultWidth / kChunkFloats;
  for (const Share &part : resultShares) {
    std::vector<Point> points = getResults(pass, part);
    Exprs conditions = {part.margin};
    for (Side side : {Rows, Columns})
      conditions.push_back(whole[1 + side] - 1 - points[0].position[1 + side]);
    emitIf(conditions, [&] {
      SmallVector<Values> terms;
      for (int64_t slice = 0; slice < slices; ++slice)
        terms.push_back(loadFloats(
            getArea(slice) + part.line * stride + part.chunk * chunks, chunks));
      for (auto [point, result] :
           llvm::zip_equal(points, join(pass * lines + part.line, terms)))
        point.values[getAnchor(stage)] = result;
      body.emitEpilogue(stage, points);
    });
  }
}

void MatrixTile::finish(ValueRange sums, Join join) {
  shader.emitBarrier();
  int64_t passes = schedule.fragments[Rows] / schedule.strips;
  // More code than this takes longer to fetch than the loads that it hides.
  constexpr int64_t kMostUnrolledOps = 1024;
  int64_t ops =
      passes * resultShares.size() * resultWidth * countOps(*stage.getBody());
  if (ops > kMostUnrolledOps) {
    emitter.emitLoop(0, passes, {}, [&](const Expr &pass, ValueRange) {
      prefetchResults(pass);
      finishPass(pass, sums, join);
      return Values();
    });
    return;
  }
  for (int64_t pass = 0; pass < passes; ++pass) {
    prefetchResults(pass);
    if (pass + 1 < passes)
      prefetchResults(pass + 1);
    finishPass(pass, sums, join);
  }
}
