//===- ChainRows.cpp - Stages that work on the same rows ------------------===//
//
// A chain starts from a stage that reduces each row of a tensor, and takes in
// the following stages for as long as each reads only its own row of what the
// chain wrote. A workgroup can then run them all on a few rows, with what
// passes between them in its own memory. That makes one kernel of a softmax or
// a norm.
//
// With cooperative matrices a chain may also end in a product, as when a norm
// feeds a layer; the workgroups along the product's columns then each repeat
// the rest. Such a chain may start from a depthwise convolution too, whose rows
// are its pixels.
//
// A stage's *row* is an expression of its variables. In a tensor of the chain,
// the row is the leading part of an element's position, padding aside.
//
//===----------------------------------------------------------------------===//

#include "Attention.h"
#include "Gate.h"
#include "MatrixProduct.h"
#include "Passes.h"
#include "Tiles.h"
#include "Workgroup.h"

#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"
#include "nnc/model.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_CHAINROWSPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// Longer rows are better spread over workgroups, unless there are many.
static constexpr int64_t kLongestRow = 8192;

namespace {
struct Link {
  StageOp stage;
  Expr row;
  /// The axes that make up the row, outermost first.
  SmallVector<unsigned> rowAxes;
  std::optional<MatrixProduct> product;
};

class Chain {
public:
  Chain(const Expr &rows, int64_t length, const Target &target)
      : target(target), rows(rows), length(length),
        invocations(std::min(kUsualInvocations, target.invocations)) {}

  LogicalResult grow(StageOp seed);
  void formKernel();

private:
  std::optional<Expr> getPitch(Value buffer) const;
  std::optional<Expr> getRow(const Access &access) const;
  std::optional<Link> makeLink(StageOp stage, const Expr &row) const;
  bool isConsistent() const;
  bool tryAppend();
  SetVector<Value> getPassedBuffers() const;
  Tensor getLocalType(Value buffer) const;
  int64_t getBoxRows() const;
  Expr getRowsPerBatch() const;
  std::optional<MatrixSchedule> chooseSchedule(const Link &link) const;
  int64_t getLocalBytes() const;
  bool fits() const;

  SmallVector<Value> makeLocal(KernelOp kernel);
  void mergeRowAxes(const Link &link);

  const Target &target;
  Expr rows;
  /// The steps that the first stage takes for a row.
  int64_t length;
  int64_t invocations;
  SmallVector<Link, 0> links;
};
} // namespace

//===----------------------------------------------------------------------===//
// Finding the chain
//===----------------------------------------------------------------------===//

static Expr getPosition(const Access &access) {
  Layout order{access.getType().getLayout().order};
  return linearize(order.getStorageIndices(access.indices),
                   order.getStorageShape(access.getType().getShape()));
}

std::optional<Expr> Chain::getPitch(Value buffer) const {
  std::optional<Expr> pitch =
      getTensorType(buffer).getNumElements().divideExactly(rows);
  return pitch && pitch->getConstant().value_or(0) > 0 ? pitch : std::nullopt;
}

std::optional<Expr> Chain::getRow(const Access &access) const {
  std::optional<Expr> pitch = getPitch(access.buffer);
  if (!pitch || !access.lookups.empty())
    return std::nullopt;
  return getRanges(access.op->getParentOp())
      .simplify(getPosition(access).floorDiv(*pitch));
}

std::optional<Link> Chain::makeLink(StageOp stage, const Expr &row) const {
  if (isSerial(stage))
    return std::nullopt;
  Link link{stage, row};
  Expr stride = 1, rest = row, columns = 1;
  SmallVector<unsigned> others = llvm::to_vector(llvm::seq(stage.getRank()));
  while (rest != 0) {
    auto *next = llvm::find_if(others, [&](unsigned axis) {
      return rest.getCoefficient(Var::point(axis)) == stride;
    });
    if (next == others.end())
      return std::nullopt;
    rest = rest - stride * Var::point(*next);
    stride *= stage.getEnd()[*next];
    link.rowAxes.insert(link.rowAxes.begin(), *next);
    others.erase(next);
  }
  for (unsigned axis : others)
    columns *= stage.getEnd()[axis];
  if (stride != rows || !columns.isConstant())
    return std::nullopt;

  if (links.empty() || !Contraction::match(getAnchor(stage))) {
    Expr work = columns * product(getExtents(stage, Var::Fold));
    return estimate(work) <= length ? std::optional(link) : std::nullopt;
  }
  if (target.matrix)
    link.product = MatrixProduct::match(stage);
  if (!link.product || link.product->sideAxes[Columns] != others ||
      !llvm::equal(link.rowAxes,
                   llvm::concat<unsigned>(link.product->batchAxes,
                                          link.product->sideAxes[Rows])))
    return std::nullopt;
  return link;
}

/// The buffers that one stage of the chain writes and another uses.
SetVector<Value> Chain::getPassedBuffers() const {
  DenseMap<Value, Operation *> firstUser;
  DenseSet<Value> written;
  SetVector<Value> shared;
  for (const Link &link : links)
    for (const Access &access : getAccesses(link.stage)) {
      if (firstUser.try_emplace(access.buffer, link.stage).first->second !=
          link.stage)
        shared.insert(access.buffer);
      if (access.isStore())
        written.insert(access.buffer);
    }
  shared.remove_if([&](Value buffer) { return !written.contains(buffer); });
  return shared;
}

/// Whether each such buffer is written once, first, and always by the row.
bool Chain::isConsistent() const {
  SetVector<Value> passed = getPassedBuffers();
  DenseSet<Value> written;
  for (const Link &link : links)
    for (const Access &access : getAccesses(link.stage)) {
      if (!passed.contains(access.buffer))
        continue;
      if (getRow(access) != link.row ||
          llvm::count_if(access.buffer.getUsers(),
                         llvm::IsaPred<StoreOp, CallOp>) != 1 ||
          (!access.isStore() && !written.contains(access.buffer)))
        return false;
      written.insert(access.buffer);
    }
  return true;
}

bool Chain::tryAppend() {
  StageOp stage = getNextStage(links.back().stage);
  if (!stage)
    return false;
  auto isWrittenByChain = [&](Operation *user) {
    return isa<StoreOp>(user) && llvm::any_of(links, [&](const Link &link) {
             return link.stage == user->getParentOp();
           });
  };
  for (const Access &load : getAccesses(stage)) {
    if (llvm::none_of(load.buffer.getUsers(), isWrittenByChain))
      continue;
    std::optional<Expr> row = getRow(load);
    std::optional<Link> link = row ? makeLink(stage, *row) : std::nullopt;
    if (!link)
      return false;
    links.push_back(*link);
    if (isConsistent() && fits())
      return true;
    links.pop_back();
    return false;
  }
  return false;
}

LogicalResult Chain::grow(StageOp seed) {
  auto stores = seed.getOps<StoreOp>();
  std::optional<Expr> row =
      stores.empty() ? std::nullopt : getRow(*Access::get(*stores.begin()));
  std::optional<Link> first = row ? makeLink(seed, *row) : std::nullopt;
  if (!first || (length > kLongestRow && estimate(rows) < target.processors))
    return failure();
  links.push_back(*first);
  while (!links.back().product && tryAppend())
    continue;

  bool isWindow = Contraction::match(getAnchor(seed)).has_value();
  // Tiles of so few rows suit only a product that cannot fill the device, and
  // repeating the norm of a long row costs more than a dispatch.
  constexpr int64_t kPointsPerProcessor = 1 << 13, kLongestRepeated = 512;
  if (std::optional<MatrixProduct> product = links.back().product;
      product && (estimate(rows) * product->getProblem().sizes[Columns] >
                      kPointsPerProcessor * target.processors ||
                  (!isWindow && length > kLongestRepeated)))
    links.pop_back();
  return success(links.size() > 1 && (links.back().product || !isWindow));
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

int64_t Chain::getBoxRows() const {
  if (links.back().product) {
    // Taller boxes fetch the weights less often, and short rows leave the
    // invocations time for them.
    constexpr int64_t kShortRow = 256, kFewestStrips = 4;
    int64_t strip = target.matrix->rows;
    bool isTall = length <= kShortRow && estimate(rows) > kFewestStrips * strip;
    return isTall ? 2 * strip : strip;
  }
  // An invocation takes about two chunks of a row.
  constexpr int64_t kElementsEach = 16;
  int64_t slices =
      llvm::bit_ceil<uint64_t>(llvm::divideCeil(length, kElementsEach));
  return std::clamp<int64_t>(invocations / slices, 1,
                             llvm::bit_ceil<uint64_t>(estimate(rows)));
}

/// A product's box lies within one of its batches.
Expr Chain::getRowsPerBatch() const {
  for (const Link &link : links)
    if (link.product)
      return product(link.product->getExtentsOf(link.product->sideAxes[Rows]));
  return rows;
}

Tensor Chain::getLocalType(Value buffer) const {
  Tensor type = getTensorType(buffer);
  Expr pitch = *getPitch(buffer);
  Layout layout;
  if (pitch != 1)
    layout = {{}, 1, static_cast<unsigned>(getChunkElements(type))};
  return Tensor::get({getBoxRows(), pitch}, type.getElementType(), layout);
}

/// The most that is alive at once, and room for the partial results of folds.
int64_t Chain::getLocalBytes() const {
  SmallVector<int64_t> alive(links.size());
  for (Value buffer : getPassedBuffers()) {
    auto uses = [&](const Link &link) {
      return llvm::any_of(buffer.getUsers(), [&](Operation *user) {
        return link.stage->isAncestor(user);
      });
    };
    const Link *last = &*llvm::find_if(llvm::reverse(links), uses);
    for (const Link *link = llvm::find_if(links, uses); link <= last; ++link)
      alive[link - links.begin()] += llvm::alignTo(
          getLocalType(buffer).getStorageBytes().getConstantTerm(),
          NNC_GPU_ALIGNMENT);
  }
  return *llvm::max_element(alive) + 3 * invocations * kWordBytes;
}

std::optional<MatrixSchedule> Chain::chooseSchedule(const Link &link) const {
  return chooseMatrixSchedule(
      link.product->getProblem(), target,
      MatrixLimits{getBoxRows(), invocations / target.matrix->subgroupSize,
                   target.workgroupBytes - getLocalBytes()});
}

bool Chain::fits() const {
  return getLocalBytes() <= target.workgroupBytes &&
         llvm::all_of(links, [&](const Link &link) {
           return !link.product || chooseSchedule(link);
         });
}

//===----------------------------------------------------------------------===//
// Making the kernel
//===----------------------------------------------------------------------===//

/// Redirects the passed buffers' accesses to `[row, column]` of local ones.
SmallVector<Value> Chain::makeLocal(KernelOp kernel) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), kernel.getBody());
  DenseMap<Value, Value> locals;
  SetVector<Value> passed = getPassedBuffers();
  for (Value buffer : passed)
    locals[buffer] = AllocOp::create(b, getLocalType(buffer));

  for (const Link &link : links)
    for (const Access &access : getAccesses(link.stage)) {
      Value local = locals.lookup(access.buffer);
      if (!local)
        continue;
      Exprs indices = {link.row, getPosition(access) -
                                     link.row * *getPitch(access.buffer)};
      if (!access.isStore()) {
        redirect(access, local, indices);
        continue;
      }
      b.setInsertionPoint(access.op);
      StoreOp::create(b, cast<StoreOp>(access.op).getValue(), local, indices,
                      access.conditions, ValueRange());
    }

  // A buffer that others read keeps its store.
  for (Value buffer : passed)
    if (buffer.hasOneUse()) {
      buffer.getUsers().begin()->erase();
      buffer.getDefiningOp()->erase();
    }
  return llvm::to_vector(llvm::make_second_range(locals));
}

/// Makes the stage's first two axes the batch and the row within it.
void Chain::mergeRowAxes(const Link &link) {
  StageOp stage = link.stage;
  Expr inner = getRowsPerBatch();
  AxisChange change(Var::Point, {*rows.divideExactly(inner), inner});
  change.oldVariables.resize(stage.getRank());
  Exprs extents;
  for (unsigned axis : link.rowAxes)
    extents.push_back(stage.getEnd()[axis]);
  for (auto [axis, value] : llvm::zip_equal(
           link.rowAxes,
           delinearize(inner * Var::point(0) + Var::point(1), extents)))
    change.oldVariables[axis] = value;
  for (auto [axis, extent] : llvm::enumerate(stage.getEnd()))
    if (!llvm::is_contained(link.rowAxes, axis)) {
      change.oldVariables[axis] = Var::point(change.end.size());
      change.begin.emplace_back();
      change.end.push_back(extent);
    }
  change.applyTo(stage);
}

void Chain::formKernel() {
  std::optional<MatrixSchedule> schedule;
  if (links.back().product)
    schedule = chooseSchedule(links.back());
  KernelOp kernel = createKernel(
      llvm::map_to_vector(links, [](const Link &link) { return link.stage; }));
  setInvocations(kernel, invocations);
  SmallVector<Value> locals = makeLocal(kernel);
  for (Link &link : links)
    if (!link.product)
      mergeRowAxes(link);

  for (Link &link : links) {
    if (link.product)
      link.product->apply(*schedule);
    Exprs box(link.stage.getEnd());
    box[0] = 1;
    box[1] = getBoxRows();
    if (link.product)
      box.back() = schedule->getTile(Columns);
    cutIntoBoxes(link.stage, box);
    Expr row = Var::point(1) - link.stage.getBegin()[1];
    for (const Access &access : getAccesses(link.stage))
      if (llvm::is_contained(locals, access.buffer))
        redirect(access, access.buffer, {row, access.indices.back()});
    if (!link.product)
      scheduleWithinBox(link.stage, target);
  }
}

static bool reducesRows(FoldOp fold) {
  return fold.getExtents().size() == 1 && !Contraction::match(fold) &&
         llvm::any_of(getAccesses(fold), [](const Access &load) {
           return getStride(load, Var::fold(0)) == 1;
         });
}

static bool isDepthwise(StageOp stage) {
  std::optional<Contraction> product = Contraction::match(getAnchor(stage));
  if (!product || stage.getRank() < 2)
    return false;
  Var channel = Var::point(stage.getRank() - 1);
  return getStride(product->lhs, channel) == 1 &&
         product->rhs.getOffset().uses(channel);
}

static void formRowChain(StageOp seed, const Target &target) {
  FoldOp fold = getAnchor(seed);
  if (isa<KernelOp>(seed->getParentOp()) || !fold ||
      product(seed.getEnd()) == 0)
    return;
  ArrayRef<Expr> rowExtents = seed.getEnd();
  int64_t length = estimate(product(fold.getExtents()));
  if (isDepthwise(seed)) {
    // Beyond these, the work that a chain repeats or serialises costs more
    // than the dispatch that it saves.
    constexpr int64_t kMostPerRow = 4096, kMostPerProcessor = 1 << 17;
    int64_t taps = length;
    length *= estimate(rowExtents.consume_back());
    if (taps > kLargestUnsplitWindow || length > kMostPerRow ||
        estimate(product(rowExtents)) > kMostPerProcessor * target.processors /
                                            std::max<int64_t>(length, 1))
      return;
  } else if (!reducesRows(fold)) {
    return;
  }
  Chain chain(product(rowExtents), length, target);
  if (succeeded(chain.grow(seed)))
    chain.formKernel();
}

namespace {
struct ChainRowsPass
    : OnTarget<ChainRowsPass, vulkan::impl::ChainRowsPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    SmallVector<StageOp> stages;
    getOperation().walk([&](StageOp stage) {
      if (target.matrix && Contraction::match(getAnchor(stage)))
        stages.push_back(stage);
    });
    for (StageOp stage : stages)
      if (!isa<KernelOp>(stage->getParentOp()))
        formAttention(stage, target);
    stages.clear();
    getOperation().walk([&](StageOp stage) { stages.push_back(stage); });
    for (StageOp stage : stages)
      formRowChain(stage, target);
    for (StageOp stage : stages)
      if (StageOp next = getNextStage(stage);
          next && !isa<KernelOp>(stage->getParentOp()))
        chainGate(stage, next, target);
  }
};
} // namespace
