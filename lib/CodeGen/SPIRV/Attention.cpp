//===- Attention.cpp - Two products with a softmax between them -----------===//

#include "Attention.h"

#include "MatrixProduct.h"
#include "Workgroup.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// The queries and sums of any larger head would not fit in registers.
static constexpr int64_t kLargestHead = 128;

//===----------------------------------------------------------------------===//
// Recognising the softmax
//===----------------------------------------------------------------------===//

static Value skipCasts(Value value) {
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

template <typename Op>
static Op getSource(Value value) {
  return skipCasts(value).getDefiningOp<Op>();
}

/// An element's position in row-major order.
static Expr getPosition(Operation *op) {
  Access access = *Access::get(op);
  return linearize(access.indices, access.getType().getShape());
}

/// The stage's only store, if it fills a buffer that `readers` loads read.
static StoreOp getResult(StageOp stage, unsigned readers) {
  if (!stage || !llvm::hasSingleElement(stage.getOps<StoreOp>()) ||
      !stage.getOps<AssertOp>().empty() || isSerial(stage))
    return nullptr;
  StoreOp store = *stage.getOps<StoreOp>().begin();
  Value buffer = store.getBuffer();
  bool fills =
      buffer.getDefiningOp<AllocOp>() && store.getConditions().empty() &&
      product(stage.getEnd()) == getTensorType(buffer).getNumElements();
  return fills && buffer.hasNUses(1 + readers) ? store : nullptr;
}

/// Whether `value` is the element at `position` of what `source` writes.
static bool reads(Value value, StoreOp source, const Expr &position) {
  auto load = getSource<LoadOp>(value);
  return load && load.getBuffer() == source.getBuffer() &&
         load.getConditions().empty() &&
         getRanges(load->getParentOp())
                 .simplify(getPosition(load) - position) == 0;
}

/// The value that `fold` combines, if it does so along a whole row.
static Value getTerm(FoldOp fold, Combiner combiner, const Expr &length) {
  return fold && fold.getCombiner() == combiner &&
                 fold.getExtents() == ArrayRef(length) &&
                 fold.getConditions().empty()
             ? fold.getYieldedValue()
             : nullptr;
}

/// If the stores give the scores, then each row's maximum, the inverse of its
/// sum of exponentials and its softmax, returns the value for `kSoftmaxAttr`.
static std::optional<bool> matchSoftmax(StoreOp scores, StoreOp peaks,
                                        StoreOp inverses, StoreOp weights,
                                        const Expr &length) {
  auto isPower = [&](Value value, const Expr &row, const Expr &position) {
    auto power = getSource<math::ExpOp>(value);
    auto shift = power ? getSource<arith::SubFOp>(power.getOperand()) : nullptr;
    return shift && reads(shift.getLhs(), scores, position) &&
           reads(shift.getRhs(), peaks, row);
  };
  Value term =
      getTerm(getSource<FoldOp>(peaks.getValue()), Combiner::Max, length);
  if (!term || !reads(term, scores, getPosition(peaks) * length + Var::fold(0)))
    return std::nullopt;

  auto inverse = getSource<arith::DivFOp>(inverses.getValue());
  if (!inverse || !matchPattern(inverse.getLhs(), m_OneFloat()))
    return std::nullopt;
  term = getTerm(getSource<FoldOp>(inverse.getRhs()), Combiner::Add, length);
  Expr row = getPosition(inverses);
  if (!term || !isPower(term, row, row * length + Var::fold(0)))
    return std::nullopt;

  // PyTorch gives zeros for a row that its mask hides entirely.
  Value weight = weights.getValue();
  auto guard = getSource<arith::SelectOp>(weight);
  if (guard) {
    weight = guard.getFalseValue();
    auto test = getSource<arith::CmpFOp>(guard.getCondition());
    if (!test || test.getPredicate() != arith::CmpFPredicate::UNE ||
        test.getLhs() != test.getRhs() ||
        skipCasts(test.getLhs()) != skipCasts(weight) ||
        !matchPattern(guard.getTrueValue(), m_AnyZeroFloat()))
      return std::nullopt;
  }
  auto scaled = getSource<arith::MulFOp>(weight);
  Expr position = getPosition(weights);
  row = getRanges(weights->getParentOp()).simplify(position.floorDiv(length));
  if (!scaled || !isPower(scaled.getLhs(), row, position) ||
      !reads(scaled.getRhs(), inverses, row))
    return std::nullopt;
  return guard != nullptr;
}

/// The row-major number of a point along `axes`.
static Expr getNumber(const MatrixProduct &product, ArrayRef<unsigned> axes) {
  return linearize(
      Exprs(llvm::map_range(axes, [](unsigned at) { return Var::point(at); })),
      product.getExtentsOf(axes));
}

static Expr getRow(const MatrixProduct &product) {
  return getNumber(product, llvm::to_vector(llvm::concat<const unsigned>(
                                product.batchAxes, product.sideAxes[Rows])));
}

//===----------------------------------------------------------------------===//
// Schedules
//===----------------------------------------------------------------------===//

AttentionAreas::AttentionAreas(const MatrixSchedule &scoring,
                               const MatrixSchedule &mixing)
    : values(scoring.getFactorChunks(Columns)),
      scores(values + mixing.getFactorChunks(Columns)),
      scoreStride(scoring.getPart(Columns) / kChunkFloats + 1) {
  int64_t rows = llvm::product_of(scoring.subgroups) * scoring.getPart(Rows);
  statistics[0] =
      std::max({scores + rows * scoreStride, scoring.getFactorChunks(Rows),
                mixing.getSumBytes() / kChunkBytes});
  statistics[1] = statistics[0] + rows / kChunkFloats;
  end = statistics[1] + rows / kChunkFloats;
}

/// Subgroups take different rows if there are enough to fill the device, and
/// otherwise share out the keys.
static std::optional<std::array<MatrixSchedule, 2>>
chooseSchedules(const MatrixProblem &scores, const MatrixProblem &mix,
                const Target &target) {
  const MatrixShape &shape = *target.matrix;
  if (shape.subgroupSize < shape.rows)
    return std::nullopt;
  auto countFragments = [](int64_t size, int64_t each) -> int64_t {
    return llvm::divideCeil(size, each);
  };
  int64_t strips = countFragments(scores.sizes[Rows], shape.rows);
  constexpr int64_t kMostDown = 4, kSubgroups = 8;
  int64_t down = std::clamp<int64_t>(scores.batch * strips / target.processors,
                                     1, std::min(kMostDown, strips));
  int64_t keys = 2 * std::max({shape.columns, shape.depth,
                               shape.subgroupSize / shape.rows * kChunkHalves});
  int64_t across = down == kMostDown
                       ? 1
                       : std::min(kSubgroups / down,
                                  countFragments(scores.sizes[Columns], keys));
  // Where registers allow, two strips share each fragment of keys and values.
  int64_t tall = 1;
  if (down == kMostDown && shape.subgroupSize >= 2 * shape.rows &&
      scores.sizes[Depth] + mix.sizes[Columns] <= kLargestHead)
    std::tie(down, tall) = std::pair(kMostDown / 2, 2);

  for (; across > 0; --across) {
    MatrixSchedule scoring{{shape.rows, shape.columns, shape.depth}};
    MatrixSchedule mixing = scoring;
    scoring.subgroups = {down, across, 1};
    scoring.fragments = {tall, keys / shape.columns,
                         countFragments(scores.sizes[Depth], shape.depth)};
    scoring.turned = scores.turned;
    mixing.subgroups = {down, 1, across};
    mixing.fragments = {tall, countFragments(mix.sizes[Columns], shape.columns),
                        keys / shape.depth};
    mixing.turned = mix.turned;
    mixing.scratchBytes = AttentionAreas(scoring, mixing).end * kChunkBytes;
    if (mixing.scratchBytes <= target.workgroupBytes &&
        down * across * shape.subgroupSize <= target.invocations)
      return {{scoring, mixing}};
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Making the kernel
//===----------------------------------------------------------------------===//

static bool isSmall(ArrayRef<Expr> extents) {
  return product(extents).getConstant().value_or(INT64_MAX) <= kLargestHead;
}

void vulkan::formAttention(StageOp scores, const Target &target) {
  // The scores, their maxima, the inverse sums, the weights and the mix.
  SmallVector<StageOp> stages = {scores};
  SmallVector<StoreOp> results;
  for (unsigned readers : {3, 2, 1, 1}) {
    results.push_back(getResult(stages.back(), readers));
    if (!results.back())
      return;
    stages.push_back(getNextStage(stages.back()));
  }
  StageOp mix = stages.back();
  std::optional<MatrixProduct> scoring = MatrixProduct::match(scores);
  std::optional<MatrixProduct> mixing =
      scoring && mix ? MatrixProduct::match(mix) : std::nullopt;
  if (!mixing)
    return;

  auto getExtent = [](const MatrixProduct &of, Side side) {
    return product(of.getExtentsOf(of.sideAxes[side]));
  };
  Expr keys = getExtent(*scoring, Columns);
  LoadOp weights = mixing->getFactor(Rows);
  std::optional<bool> guarded =
      matchSoftmax(results[0], results[1], results[2], results[3], keys);
  auto isReadByScores = [&](StoreOp store) {
    return llvm::any_of(store.getBuffer().getUsers(),
                        [&](Operation *op) { return scores->isAncestor(op); });
  };
  if (!guarded ||
      getPosition(results[0]) !=
          getRow(*scoring) * keys +
              getNumber(*scoring, scoring->sideAxes[Columns]) ||
      !getTerm(getAnchor(mix), Combiner::Add, keys) ||
      !reads(weights, results[3], getRow(*mixing) * keys + Var::fold(0)) ||
      getExtent(*mixing, Rows) != getExtent(*scoring, Rows) ||
      product(mixing->getExtentsOf(mixing->batchAxes)) !=
          product(scoring->getExtentsOf(scoring->batchAxes)) ||
      getAnchor(scores).getExtents().size() != 1 ||
      !isSmall(getAnchor(scores).getExtents()) ||
      !isSmall(getExtent(*mixing, Columns)) ||
      llvm::any_of(mix.getOps<StoreOp>(), isReadByScores))
    return;
  auto schedules =
      chooseSchedules(scoring->getProblem(), mixing->getProblem(), target);
  if (!schedules)
    return;

  KernelOp kernel = createKernel(stages);
  setInvocations(kernel, llvm::product_of(schedules->front().subgroups) *
                             target.matrix->subgroupSize);
  scoring->apply(schedules->front());
  mixing->apply(schedules->back());
  int64_t rows = schedules->front().getTile(Rows);
  for (StageOp stage : {scores, mix})
    cutIntoBoxes(stage, {1, rows, stage.getEnd().back()});

  auto b =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), kernel.getBody());
  mix->setAttr(kSoftmaxAttr, b.getBoolAttr(*guarded));
  Value passed = AllocOp::create(b, Tensor::get({rows, keys}, b.getF32Type()));
  SmallVector<Value> buffers(llvm::map_range(
      results, [](StoreOp store) { return store.getBuffer(); }));
  Expr row = Var::point(1) - scores.getBegin()[1];
  redirect(*Access::get(results[0]), passed, {row, Var::point(2)});
  redirect(*Access::get(weights), passed, {row, Var::fold(0)});
  for (StageOp stage : ArrayRef(stages).drop_front().drop_back())
    stage.erase();
  for (Value buffer : buffers)
    buffer.getDefiningOp()->erase();
}
