//===- Fuse.cpp - Replace loads by the stages that computed them ----------===//
//
// All fusion is one rewrite: where a stage loads an element that another stage
// stored, a copy of that producer's body, moved to the element's position,
// takes the load's place. The pass makes two sweeps in program order.
//
// The first inlines views, which only load and store. That turns reshapes,
// transposes, slices and broadcasts into index expressions, and shows who
// really reads each buffer. It also inlines the stages that widen quantised
// bytes, so that what is stored is the bytes.
//
// The second merges a producer into a consumer that reads each of its elements
// once, so that nothing is computed twice: this is how an anchor gains its
// epilogue, and how it comes to write straight into a concatenation. If others
// read the producer too, the merged stage keeps its stores. Producers that are
// nearly free are copied into every consumer instead.
//
//===----------------------------------------------------------------------===//

#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/Passes.h"
#include "nnc/Transforms/VectorAxis.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"

namespace mlir::nn {
#define GEN_PASS_DEF_FUSEPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

/// These limits keep the pass linear, and a kernel quick to compile.
static constexpr size_t kMaxBodyOps = 128;
static constexpr size_t kMaxIndexAtoms = 96;
static constexpr unsigned kMaxUses = 256;
/// The most loads and arithmetic ops that are worth repeating to save a buffer.
static constexpr size_t kMaxRepeatedOps = 3;

namespace {
/// Where a loaded element was computed.
struct Source {
  StageOp stage;
  StoreOp store;
  /// The producer's point, in the consumer's variables.
  Exprs point;
};

class Fuser {
public:
  Fuser(func::FuncOp model, size_t maxBuffers, bool recompute);
  void run();

private:
  /// An op's place in the whole program, and the run of stages without host
  /// ops between them that it lies in.
  struct Place {
    unsigned position, segment;
  };
  Place getPlace(Operation *op) const;

  std::optional<Source> findSource(LoadOp load) const;
  bool canRecomputeAt(StageOp producer, StageOp consumer) const;
  bool canHoistTo(StageOp consumer, StageOp producer) const;
  bool fitsTogether(StageOp producer, StageOp consumer) const;

  void inlineViews(StageOp consumer);
  void inlineDecoders(StageOp consumer);
  bool tryMerge(StageOp consumer, LoadOp load, const Source &source);
  bool tryRepeat(StageOp consumer, LoadOp load, const Source &source);
  bool fuseOneProducer(StageOp consumer);
  void removeDeadCode();

  func::FuncOp model;
  size_t maxBuffers;
  bool recompute;
  DenseMap<Operation *, Place> places;
  /// Symbols that have more than one value during a run.
  Exprs reassigned;
  /// Buffers that are written after they were read. Fusion adds none.
  DenseSet<Value> overwritten;
};
} // namespace

//===----------------------------------------------------------------------===//
// Questions about one stage
//===----------------------------------------------------------------------===//

static bool isView(StageOp stage) {
  auto &ops = stage.getBody()->getOperations();
  return llvm::hasNItems(ops, 2) && isa<LoadOp>(ops.front()) &&
         isa<StoreOp>(ops.back());
}

static size_t countWork(StageOp stage) {
  return llvm::count_if(*stage.getBody(), [](Operation &op) {
    return !isa<arith::ConstantOp, StoreOp>(op);
  });
}

static bool isCheap(StageOp stage) {
  return llvm::none_of(*stage.getBody(), [](Operation &op) {
    return isa<FoldOp, arith::DivFOp>(op) ||
           isa<math::MathDialect>(op.getDialect());
  });
}

/// Whether the stage only turns one byte into a wider number.
static bool isDecoder(StageOp stage) {
  constexpr size_t kLongestDecoder = 5;
  SmallVector<Access> accesses = getAccesses(stage);
  return accesses.size() == 2 && !accesses[0].isStore() &&
         accesses[0].getType().getScalarType().isInteger(8) &&
         accesses[1].getType().getElementBytes() > 1 && isCheap(stage) &&
         countWork(stage) <= kLongestDecoder;
}

/// Whether repeating the stage reads no more than its result would take, as in
/// the subtraction of a row's mean or maximum.
static bool isShortMap(StageOp stage) {
  constexpr size_t kLongestMap = 8;
  int64_t points = estimate(product(stage.getEnd()));
  auto isLarge = [&](LoadOp load) {
    Tensor type = load.getBuffer().getType();
    return !load.getBuffer().getDefiningOp<ConstantOp>() &&
           estimate(type.getNumElements()) >= points;
  };
  return !getAnchor(stage) && countWork(stage) <= kLongestMap &&
         llvm::count_if(stage.getOps<LoadOp>(), isLarge) <= 1;
}

static size_t countAtoms(ArrayRef<Expr> exprs) {
  size_t count = 0;
  for (const Expr &expr : exprs)
    expr.walk([&](const Atom &) { ++count; });
  return count;
}

/// How many times `load` runs.
static int64_t estimateRuns(LoadOp load) {
  Expr runs = product(load->getParentOfType<StageOp>().getEnd());
  if (auto fold = dyn_cast<FoldOp>(load->getParentOp()))
    runs *= product(fold.getExtents());
  return estimate(runs);
}

/// Whether splitting the stage's axes leaves `exprs` without divisions, as the
/// addresses of an anchor must be to run fast.
static bool canLinearize(StageOp stage, Exprs exprs, int64_t minDivisor) {
  AxisChange(Var::Point, stage.getEnd()).splitAtDivisions(exprs, minDivisor);
  AxisChange(Var::Fold, getExtents(stage, Var::Fold))
      .splitAtDivisions(exprs, 2);
  return llvm::all_of(exprs, isAffine);
}

/// Whether the consumer cuts an axis of the producer into runs too short for a
/// vector, as a pixel shuffle does with the channels.
static bool scattersAnAxis(StageOp consumer, const Source &source) {
  constexpr int64_t kLongestScattered = 4;
  Exprs point = source.point;
  AxisChange axes(Var::Point, consumer.getEnd());
  axes.splitAtDivisions(point, 2);
  for (const Expr &index : point)
    for (auto [axis, extent] : llvm::enumerate(axes.end))
      if (index.getTerms().size() > 1 &&
          index.getCoefficient(Var::point(axis)) == 1 &&
          extent.getConstant().value_or(INT64_MAX) <= kLongestScattered)
        return true;
  return false;
}

/// Whether `source.point` visits each point of the producer exactly once.
static bool isBijection(StageOp consumer, const Source &source) {
  StageOp producer = source.stage;
  Expr position = linearize(source.point, producer.getEnd());
  AxisChange axes(Var::Point, consumer.getEnd());
  axes.splitAtDivisions(position, 2);

  // The position must be the axes' row-major number, in some order of them.
  SmallVector<unsigned> left;
  for (auto [axis, extent] : llvm::enumerate(axes.end))
    if (extent != 1)
      left.push_back(axis);
  Expr stride = 1;
  while (!left.empty()) {
    auto *next = llvm::find_if(left, [&](unsigned axis) {
      return position.getCoefficient(Var::point(axis)) == stride;
    });
    if (next == left.end())
      return false;
    position = position - stride * Var::point(*next);
    stride *= axes.end[*next];
    left.erase(next);
  }
  return position == 0 && stride == product(producer.getEnd());
}

//===----------------------------------------------------------------------===//
// Legality
//===----------------------------------------------------------------------===//

static bool mayWrite(Operation *user) {
  return isa<StoreOp, CallOp, ReserveOp>(user);
}

Fuser::Fuser(func::FuncOp model, size_t maxBuffers, bool recompute)
    : model(model), maxBuffers(maxBuffers), recompute(recompute) {
  Place place{0, 0};
  model.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto assign = dyn_cast<AssignOp>(op))
      llvm::append_range(reassigned, assign.getSymbols());
    ++place.position;
    place.segment += !isa<StageOp, AllocOp, ConstantOp>(op);
    places[op] = place;
    return isa<StageOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  DenseSet<Value> read;
  model.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!mayWrite(op))
        read.insert(operand);
      else if (read.contains(operand) || !isa<StoreOp>(op))
        overwritten.insert(operand);
  });
}

Fuser::Place Fuser::getPlace(Operation *op) const {
  auto stage = op->getParentOfType<StageOp>();
  return places.lookup(stage ? stage : op);
}

std::optional<Source> Fuser::findSource(LoadOp load) const {
  Value buffer = load.getBuffer();
  if (!buffer.getDefiningOp<AllocOp>() || buffer.hasNUsesOrMore(kMaxUses))
    return std::nullopt;
  auto writers = llvm::make_filter_range(buffer.getUsers(), mayWrite);
  if (!llvm::hasSingleElement(writers))
    return std::nullopt;
  auto store = dyn_cast<StoreOp>(*writers.begin());
  auto stage = store ? dyn_cast<StageOp>(store->getParentOp()) : nullptr;
  if (!stage || !store.getConditions().empty() || isSerial(stage) ||
      getPlace(stage).position >= getPlace(load).position)
    return std::nullopt;

  // Only a store that permutes the stage's axes is inverted.
  Source source{stage, store, Exprs(stage.getRank())};
  for (auto [stored, loaded, extent] : llvm::zip_equal(
           store.getIndices(), load.getIndices(), getShape(buffer))) {
    std::optional<Var> var = stored.getVar();
    if (var && var->kind == Var::Point && stage.getEnd()[var->index] == extent)
      source.point[var->index] = loaded;
    else if (stored != 0 || extent != 1)
      return std::nullopt;
  }
  return source;
}

/// Whether the producer's operands still have their values at the consumer.
bool Fuser::canRecomputeAt(StageOp producer, StageOp consumer) const {
  Place from = getPlace(producer), to = getPlace(consumer);
  bool nearby = from.segment == to.segment;
  auto changes = [&](const Expr &expr) {
    bool found = false;
    expr.walk([&](const Atom &atom) {
      found |= llvm::is_contained(reassigned, Expr(atom));
    });
    return found;
  };
  bool valid = true;
  if (!nearby)
    producer.walk([&](Operation *op) {
      forEachExpr(op, [&](const Expr &expr) { valid &= !changes(expr); });
    });
  for (const Access &access : getAccesses(producer)) {
    if (access.isStore() || !access.buffer.getDefiningOp<AllocOp>())
      continue;
    valid &= nearby || llvm::none_of(access.getType().getShape(), changes);
    if (!overwritten.contains(access.buffer))
      continue;
    for (Operation *user : access.buffer.getUsers()) {
      if (!mayWrite(user))
        continue;
      unsigned written = getPlace(user).position;
      valid &= written < from.position || (nearby && written > to.position);
    }
  }
  return valid;
}

/// Whether the consumer can run where the producer does.
bool Fuser::canHoistTo(StageOp consumer, StageOp producer) const {
  unsigned from = getPlace(producer).position, to = getPlace(consumer).position;
  for (const Access &access : getAccesses(consumer)) {
    if (!access.buffer.getDefiningOp<AllocOp>())
      continue;
    for (Operation *user : access.buffer.getUsers()) {
      unsigned used = getPlace(user).position;
      if (used > from && used < to && (access.isStore() || mayWrite(user)))
        return false;
    }
  }
  return true;
}

bool Fuser::fitsTogether(StageOp producer, StageOp consumer) const {
  DenseSet<Value> buffers;
  for (StageOp stage : {producer, consumer})
    for (const Access &access : getAccesses(stage))
      buffers.insert(access.buffer);
  return countWork(producer) + countWork(consumer) <= kMaxBodyOps &&
         buffers.size() <= maxBuffers;
}

//===----------------------------------------------------------------------===//
// Rewrites
//===----------------------------------------------------------------------===//

/// Copies the producer's body, at `source.point`, to the builder's position.
static IRMapping cloneBody(OpBuilder &builder, const Source &source,
                           bool withStores) {
  IRMapping mapping;
  for (Operation &op : *StageOp(source.stage).getBody())
    if (withStores || !isa<StoreOp>(op))
      substituteVariables(builder.clone(op, mapping), Var::Point, source.point);
  return mapping;
}

static void replaceLoad(LoadOp load, StoreOp store, const IRMapping &mapping) {
  load.replaceAllUsesWith(mapping.lookup(store.getValue()));
  load.erase();
}

/// Erases the stores to `buffer` if nothing else uses it.
static void eraseIfUnread(Value buffer) {
  if (buffer.getDefiningOp<AllocOp>() &&
      llvm::all_of(buffer.getUsers(), llvm::IsaPred<StoreOp>))
    for (Operation *store : llvm::make_early_inc_range(buffer.getUsers()))
      store->erase();
}

/// Computes the element again instead of loading it.
static void repeat(StageOp consumer, LoadOp load, const Source &source) {
  StageOp producer = source.stage;
  OpBuilder builder(load);
  Value buffer = load.getBuffer();
  replaceLoad(load, source.store, cloneBody(builder, source, false));
  consumer->setLoc(builder.getFusedLoc({producer.getLoc(), consumer.getLoc()}));
  eraseIfUnread(buffer);
  if (producer.getOps<StoreOp>().empty())
    producer.erase();
}

void Fuser::inlineViews(StageOp consumer) {
  for (const Access &access : getAccesses(consumer)) {
    auto load = dyn_cast<LoadOp>(access.op);
    std::optional<Source> source = load ? findSource(load) : std::nullopt;
    if (!source || !isView(source->stage) ||
        !canRecomputeAt(source->stage, consumer))
      continue;
    auto inner = cast<LoadOp>(source->stage.getBody()->front());
    Ranges ranges = getRanges(load->getParentOp());
    auto translate = [&](const Expr &expr) {
      return ranges.simplify(expr.substitute(Var::Point, source->point));
    };
    Exprs indices(llvm::map_range(inner.getIndices(), translate));
    Exprs conditions(load.getConditions());
    llvm::append_range(conditions,
                       llvm::map_range(inner.getConditions(), translate));
    if (countAtoms(indices) + countAtoms(conditions) > kMaxIndexAtoms)
      continue;
    // A shuffle of the channels would leave a depthwise window two lanes wide.
    constexpr int64_t kShortestAxis = 4;
    if (access.getFold() && !inner.getBuffer().getDefiningOp<ConstantOp>() &&
        (!conditions.empty() ||
         !canLinearize(consumer, indices, kShortestAxis)))
      continue;
    load.getBufferMutable().assign(inner.getBuffer());
    load.setIndices(indices);
    load.setConditions(conditions);
  }
  simplifyStage(consumer);
}

/// Whether `load` reads the element that `store` writes at `point`.
static bool readsBack(LoadOp load, StoreOp store, ArrayRef<Expr> point) {
  Ranges ranges = getRanges(load->getParentOp());
  return load.getConditions().empty() && store.getConditions().empty() &&
         llvm::equal(store.getIndices(), load.getIndices(),
                     [&](const Expr &stored, const Expr &loaded) {
                       return ranges.simplify(stored.substitute(
                                  Var::Point, point)) == loaded;
                     });
}

bool Fuser::tryMerge(StageOp consumer, LoadOp load, const Source &source) {
  StageOp producer = source.stage;
  Place from = getPlace(producer), to = getPlace(consumer);
  bool inFold = isa<FoldOp>(load->getParentOp());
  if (from.segment != to.segment ||
      estimateRuns(load) > estimate(product(producer.getEnd())) ||
      (inFold && Contraction::match(getAnchor(consumer)) &&
       getAnchor(consumer).getConditions().size()))
    return false;
  if (getAnchor(producer) &&
      (getAnchor(consumer) || !canLinearize(consumer, source.point, 2) ||
       scattersAnAxis(consumer, source)))
    return false;

  // Every load of the producer's results must be at this one point.
  SmallVector<std::pair<LoadOp, StoreOp>> loads;
  bool readByOthers = false, readBetween = false;
  for (StoreOp store : producer.getOps<StoreOp>()) {
    for (Operation *user : store.getBuffer().getUsers()) {
      if (user == store)
        continue;
      if (!consumer->isAncestor(user)) {
        unsigned position = getPlace(user).position;
        readByOthers = true;
        readBetween |= position > from.position && position < to.position;
        continue;
      }
      auto other = dyn_cast<LoadOp>(user);
      if (!other || other->getBlock() != load->getBlock() ||
          (other != load && !readsBack(other, store, source.point)))
        return false;
      loads.emplace_back(other, store);
    }
  }
  if (readByOthers && (inFold || !isBijection(consumer, source)))
    return false;
  // A hoisted stage must not overwrite what its other half reads, either.
  if (!canRecomputeAt(producer, consumer) ||
      (readBetween && !canHoistTo(consumer, producer)))
    return false;

  if (readBetween) {
    for (const Access &access : getAccesses(consumer))
      if (Operation *storage = access.buffer.getDefiningOp();
          storage && getPlace(storage).position > from.position) {
        storage->moveBefore(producer);
        places[storage] = from;
      }
    consumer->moveBefore(producer);
    places[consumer] = from;
  }
  OpBuilder builder = OpBuilder::atBlockBegin(load->getBlock());
  IRMapping mapping = cloneBody(builder, source, readByOthers);
  for (auto [replaced, store] : loads)
    replaceLoad(replaced, store, mapping);
  consumer->setLoc(builder.getFusedLoc({producer.getLoc(), consumer.getLoc()}));

  SmallVector<Value> results(llvm::map_range(
      producer.getOps<StoreOp>(), [](StoreOp op) { return op.getBuffer(); }));
  producer.erase();
  llvm::for_each(results, eraseIfUnread);
  return true;
}

bool Fuser::tryRepeat(StageOp consumer, LoadOp load, const Source &source) {
  StageOp producer = source.stage;
  bool readsMemory = !producer.getOps<LoadOp>().empty();
  bool readsOnce = estimateRuns(load) <= estimate(product(producer.getEnd()));
  bool isWorthIt =
      (isCheap(producer) && countWork(producer) <= kMaxRepeatedOps &&
       llvm::hasSingleElement(producer.getOps<StoreOp>())) ||
      (recompute && readsOnce && isShortMap(producer) &&
       !Contraction::match(getAnchor(consumer)));
  if (isView(producer) || !isWorthIt ||
      (!readsOnce && (readsMemory || isa<FoldOp>(load->getParentOp()))) ||
      countAtoms(source.point) > kMaxIndexAtoms / 4 ||
      !canRecomputeAt(producer, consumer))
    return false;
  repeat(consumer, load, source);
  return true;
}

void Fuser::inlineDecoders(StageOp consumer) {
  for (const Access &access : getAccesses(consumer)) {
    auto load = dyn_cast<LoadOp>(access.op);
    std::optional<Source> source =
        load && access.conditions.empty() && access.lookups.empty()
            ? findSource(load)
            : std::nullopt;
    // A product's many readers of one element want it ready.
    if (source && isDecoder(source->stage) && !isSerial(consumer) &&
        (!access.getFold() || estimateReuse(access) == 1) &&
        countAtoms(source->point) <= kMaxIndexAtoms / 4 &&
        canRecomputeAt(source->stage, consumer))
      repeat(consumer, load, *source);
  }
}

bool Fuser::fuseOneProducer(StageOp consumer) {
  SmallVector<std::pair<LoadOp, Source>> candidates;
  consumer.walk([&](LoadOp load) {
    if (load.getConditions().empty() && load.getLookups().empty())
      if (std::optional<Source> source = findSource(load))
        candidates.emplace_back(load, *source);
  });
  // Of two anchors, the later one takes the epilogue: its operands are ready.
  llvm::stable_sort(candidates, [&](const auto &a, const auto &b) {
    return getPlace(a.second.stage).position >
           getPlace(b.second.stage).position;
  });
  return llvm::any_of(candidates, [&](auto &candidate) {
    auto &[load, source] = candidate;
    // Repeating comes first: a merge would still store for the other readers.
    return fitsTogether(source.stage, consumer) &&
           (tryRepeat(consumer, load, source) ||
            tryMerge(consumer, load, source));
  });
}

void Fuser::removeDeadCode() {
  SmallVector<Operation *> ops;
  model.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (isa<StageOp, AllocOp, ConstantOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (auto stage = dyn_cast<StageOp>(op)) {
      SetVector<Value> written;
      stage.walk([&](StoreOp store) { written.insert(store.getBuffer()); });
      llvm::for_each(written, eraseIfUnread);
      if (product(stage.getEnd()) == 0 ||
          llvm::none_of(getAccesses(stage), std::mem_fn(&Access::isStore)))
        stage.erase();
    } else if (isa<ConstantOp>(op)) {
      eraseIfUnusedConstant(op->getResult(0));
    } else if (op->use_empty()) {
      op->erase();
    }
  }
}

void Fuser::run() {
  // Only earlier stages are erased while one is visited.
  auto forEachStage = [&](function_ref<void(StageOp)> visit) {
    SmallVector<StageOp> stages;
    model.walk([&](StageOp stage) { stages.push_back(stage); });
    llvm::for_each(stages, visit);
  };
  removeDeadCode();
  forEachStage([&](StageOp stage) {
    simplifyStage(stage);
    inlineViews(stage);
    inlineDecoders(stage);
  });
  removeDeadCode();
  forEachStage([&](StageOp stage) {
    while (!isSerial(stage) && fuseOneProducer(stage))
      simplifyStage(stage);
  });
  removeDeadCode();
  forEachStage([](StageOp stage) {
    simplifyStage(stage);
    linearizeAxes(stage);
  });
}

namespace {
struct FusePass : nn::impl::FusePassBase<FusePass> {
  using Base::Base;
  void runOnOperation() override {
    Fuser(getOperation(), maxBuffers, recompute).run();
  }
};
} // namespace
