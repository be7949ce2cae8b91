//===- PlanMemory.cpp - Give every buffer a place -------------------------===//
//
// A buffer lives from its first use to its last; a use inside a branch or loop
// counts for the whole of it, unless the buffer belongs to that region. Buffers
// whose lives do not meet may share memory.
//
// Those of constant size are placed largest first, each at the lowest offset
// that is free for its whole life. That comes close to the least possible
// footprint, and keeps the small late tensors in the same few cache lines.
//
// Symbolic sizes cannot be compared, so each such buffer takes a whole slot,
// which is as large as the largest of its tenants. The slots follow the
// constant part of the arena. A buffer whose size is known only in mid-run
// takes a slot too, but that slot is a growable block outside the arena.
//
// With `by-size`, a buffer that fits a core's cache shares memory only with
// buffers of about its size. Threads divide all of those at the same addresses,
// so no line has to change cores merely to be overwritten.
//
// The tiles within a kernel are planned in the same way, with stages for time.
//
//===----------------------------------------------------------------------===//

#include "nnc/Support/Ranges.h"
#include "nnc/Support/Saturating.h"
#include "nnc/Transforms/MemoryPlan.h"
#include "nnc/Transforms/Passes.h"

#include <map>

namespace mlir::nn {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

EntrySymbols::EntrySymbols(func::FuncOp model) {
  for (Value input : model.getArguments())
    for (const Expr &extent : getShape(input))
      if (const Atom *atom = extent.getAtom(); atom && atom->isSymbol())
        names.insert(atom->getName());

  llvm::StringMap<unsigned> definitions;
  auto define = [&](ArrayRef<Expr> symbols) {
    for (const Expr &symbol : symbols)
      ++definitions[symbol.getAtom()->getName()];
  };
  model.walk<WalkOrder::PreOrder>([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<AssignOp, ReadSymbolOp>([&](auto op) { define(op.getSymbols()); })
        .Case([&](LoopOp loop) { define(loop.getCounter()); });
    return isa<KernelOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  for (AssignOp assign : model.getOps<AssignOp>())
    for (auto [symbol, value] :
         llvm::zip(assign.getSymbols(), assign.getValues()))
      if (StringRef name = symbol.getAtom()->getName();
          definitions[name] == 1 && determine(value))
        names.insert(name);
}

bool EntrySymbols::determine(const Expr &expr) const {
  bool known = true;
  expr.walk([&](const Atom &atom) {
    known &= atom.isCompound() ||
             (atom.isSymbol() && names.contains(atom.getName()));
  });
  return known;
}

namespace {

/// Both ends are inclusive.
struct Lifetime {
  unsigned first, last;
};

struct Buffer {
  AllocOp alloc;
  Expr bytes;
  Lifetime life;
};

/// Numbers the ops under `root` in program order, taking kernels and stages as
/// single steps.
class Timeline {
public:
  explicit Timeline(Operation *root) { number(root); }

  unsigned getLength() const { return now; }
  ArrayRef<AllocOp> getAllocs() const { return allocs; }
  unsigned getTime(Operation *op) const { return spans.lookup(op).first; }

  Lifetime getLifetime(AllocOp alloc) const {
    if (alloc->use_empty())
      return spans.lookup(alloc);
    Lifetime life = {now, 0};
    for (Operation *user : alloc->getUsers()) {
      Lifetime span =
          spans.lookup(alloc->getBlock()->findAncestorOpInBlock(*user));
      life = {std::min(life.first, span.first), std::max(life.last, span.last)};
    }
    return life;
  }

private:
  void number(Operation *parent) {
    for (Region &region : parent->getRegions()) {
      for (Operation &op : region.getOps()) {
        unsigned first = now && op.hasAttr(kBesideAttr) ? now - 1 : now++;
        if (auto alloc = dyn_cast<AllocOp>(op))
          allocs.push_back(alloc);
        if (isa<IfOp, LoopOp>(op))
          number(&op);
        spans[&op] = {first, now - 1};
      }
    }
  }

  unsigned now = 0;
  DenseMap<Operation *, Lifetime> spans;
  SmallVector<AllocOp> allocs;
};

/// A set of addresses, as disjoint ranges that do not touch.
class AddressSet {
public:
  void insert(int64_t begin, int64_t end) {
    auto next = beginByEnd.lower_bound(begin);
    while (next != beginByEnd.end() && next->second <= end) {
      begin = std::min(begin, next->second);
      end = std::max(end, next->first);
      next = beginByEnd.erase(next);
    }
    beginByEnd.emplace_hint(next, end, begin);
  }

  /// The lowest offset from `offset` on at which `bytes` are free.
  int64_t findGap(int64_t offset, int64_t bytes) const {
    for (auto next = beginByEnd.upper_bound(offset);
         next != beginByEnd.end() && next->second - offset < bytes; ++next)
      offset = next->first;
    return offset;
  }

private:
  std::map<int64_t, int64_t> beginByEnd;
};

/// Which addresses are taken when. It is a segment tree over time, so a query
/// looks at a few merged sets however many buffers are alive.
class Occupancy {
public:
  explicit Occupancy(unsigned length)
      : whole{0, length}, nodes(2 * llvm::PowerOf2Ceil(length + 1)) {}

  /// Takes the lowest range of `bytes` that is free throughout `life`.
  int64_t allocate(Lifetime life, int64_t bytes) {
    SmallVector<std::pair<Node *, bool>, 32> path;
    collect(1, whole, life, path);
    int64_t offset = 0;
    for (int64_t tried = -1; tried != offset;) {
      tried = offset;
      for (auto [node, covered] : path)
        offset = (covered ? node->ever : node->always).findGap(offset, bytes);
    }
    int64_t end = saturatingAdd(offset, bytes);
    for (auto [node, covered] : path) {
      node->ever.insert(offset, end);
      if (covered)
        node->always.insert(offset, end);
    }
    return offset;
  }

private:
  /// What was recorded at this node, and what at it or below it.
  struct Node {
    AddressSet always, ever;
  };

  /// Lists the nodes that `life` meets, down to those that it covers.
  void collect(unsigned index, Lifetime span, Lifetime life,
               SmallVectorImpl<std::pair<Node *, bool>> &path) {
    if (life.last < span.first || span.last < life.first)
      return;
    bool covered = life.first <= span.first && span.last <= life.last;
    path.emplace_back(&nodes[index], covered);
    if (covered)
      return;
    unsigned middle = std::midpoint(span.first, span.last);
    collect(2 * index, {span.first, middle}, life, path);
    collect(2 * index + 1, {middle + 1, span.last}, life, path);
  }

  Lifetime whole;
  std::vector<Node> nodes;
};

using Slot = SmallVector<const Buffer *>;

struct PlanMemoryPass : nn::impl::PlanMemoryPassBase<PlanMemoryPass> {
  using Base::Base;
  void runOnOperation() override;

  /// Sets the buffers' offsets and returns the bytes that they span.
  Expr place(MutableArrayRef<Buffer> buffers, unsigned length, Expr start = 0);
  Expr placeBySize(ArrayRef<Buffer> buffers, unsigned length);
  Expr align(const Expr &bytes) const {
    return bytes.ceilDiv(int64_t{alignment}) * int64_t{alignment};
  }
};

} // namespace

/// Groups buffers whose lives do not meet, matching their likely sizes.
static SmallVector<Slot> assignSlots(MutableArrayRef<Buffer> buffers) {
  llvm::stable_sort(buffers, [](const Buffer &lhs, const Buffer &rhs) {
    return lhs.life.first < rhs.life.first;
  });
  SmallVector<Slot> slots;
  SmallVector<int64_t> capacities;
  std::multimap<unsigned, unsigned> busyUntil;
  std::multimap<int64_t, unsigned> freeByCapacity;
  for (const Buffer &buffer : buffers) {
    while (!busyUntil.empty() && busyUntil.begin()->first < buffer.life.first) {
      unsigned slot = busyUntil.extract(busyUntil.begin()).mapped();
      // Among equals, the slot that was freed last is the first found.
      freeByCapacity.emplace_hint(freeByCapacity.lower_bound(capacities[slot]),
                                  capacities[slot], slot);
    }
    if (freeByCapacity.empty()) {
      freeByCapacity.emplace(0, slots.size());
      slots.emplace_back();
      capacities.push_back(0);
    }
    int64_t bytes = estimate(buffer.bytes);
    auto fit = freeByCapacity.lower_bound(
        std::min(bytes, freeByCapacity.rbegin()->first));
    unsigned slot = freeByCapacity.extract(fit).mapped();
    slots[slot].push_back(&buffer);
    capacities[slot] = std::max(capacities[slot], bytes);
    busyUntil.emplace(buffer.life.last, slot);
  }
  return slots;
}

/// The size of the largest tenant. It is never negative, though a tenant's may
/// be in a branch that is not taken.
static Expr getSlotBytes(const Slot &slot) {
  // Of the sizes that are multiples of one expression, the largest stays.
  std::map<Expr, int64_t, Expr::Less> multiples;
  for (const Buffer *buffer : slot) {
    int64_t factor = buffer->bytes.getConstantTerm();
    for (const Term &term : buffer->bytes.getTerms())
      factor = std::gcd(factor, term.coefficient);
    int64_t &largest = multiples[buffer->bytes.floorDiv(factor)];
    largest = std::max(largest, factor);
  }
  Exprs sizes;
  for (const auto &[unit, factor] : multiples)
    sizes.push_back(unit * factor);
  if (!Ranges().isNonNegative(sizes.front()))
    sizes.push_back(0);
  // Pairing them off keeps the expression shallow.
  for (size_t next = 0; next + 1 < sizes.size(); next += 2)
    sizes.push_back(Expr::max(sizes[next], sizes[next + 1]));
  return sizes.back();
}

Expr PlanMemoryPass::place(MutableArrayRef<Buffer> buffers, unsigned length,
                           Expr start) {
  MLIRContext *context = &getContext();
  Buffer *firstSymbolic = std::stable_partition(
      buffers.begin(), buffers.end(),
      [](const Buffer &b) { return b.bytes.isConstant(); });
  MutableArrayRef<Buffer> constant(buffers.begin(), firstSymbolic);
  llvm::stable_sort(constant, [](const Buffer &lhs, const Buffer &rhs) {
    return lhs.bytes.getConstantTerm() > rhs.bytes.getConstantTerm();
  });

  Occupancy occupancy(length);
  int64_t constantEnd = 0;
  for (Buffer &buffer : constant) {
    int64_t bytes = std::max<int64_t>(align(buffer.bytes).getConstantTerm(), 0);
    int64_t offset = bytes ? occupancy.allocate(buffer.life, bytes) : 0;
    buffer.alloc.setOffsetAttr(ExprAttr::get(context, start + offset));
    constantEnd = std::max(constantEnd, saturatingAdd(offset, bytes));
  }

  Expr end = start + constantEnd;
  for (const Slot &slot : assignSlots({firstSymbolic, buffers.end()})) {
    auto offset = ExprAttr::get(context, end);
    for (const Buffer *buffer : slot)
      AllocOp(buffer->alloc).setOffsetAttr(offset);
    end += align(getSlotBytes(slot));
  }
  return end;
}

Expr PlanMemoryPass::placeBySize(ArrayRef<Buffer> buffers, unsigned length) {
  constexpr int64_t kSmallest = 8 << 10, kLargest = 1 << 20;
  constexpr double kClassesPerDoubling = 4;
  // Constant classes first, so that their offsets are constants.
  std::map<std::pair<bool, int>, SmallVector<Buffer>> classes;
  for (const Buffer &buffer : buffers) {
    int64_t bytes = estimate(buffer.bytes);
    bool isSymbolic = !buffer.bytes.isConstant();
    bool apart = bytes >= kSmallest && (isSymbolic || bytes <= kLargest);
    classes[{isSymbolic, apart ? kClassesPerDoubling * std::log2(bytes) : 0}]
        .push_back(buffer);
  }
  Expr end;
  for (auto &[key, members] : classes)
    end = place(members, length, end);
  return end;
}

void PlanMemoryPass::runOnOperation() {
  func::FuncOp model = getOperation();
  EntrySymbols entrySymbols(model);
  Timeline timeline(model);
  SmallVector<Buffer> inArena, growable;
  for (AllocOp alloc : timeline.getAllocs()) {
    if (alloc->hasAttr(kAtLoadAttr) ||
        llvm::any_of(alloc->getUsers(), llvm::IsaPred<func::ReturnOp>))
      continue;
    Buffer buffer = {alloc, alloc.getType().getStorageBytes(),
                     timeline.getLifetime(alloc)};
    if (!alloc.getDeferred() && entrySymbols.determine(buffer.bytes)) {
      inArena.push_back(buffer);
      continue;
    }
    // The block is sized, and may move, where the buffer is declared.
    if (!alloc.getDeferred())
      buffer.life.first = timeline.getTime(alloc);
    growable.push_back(buffer);
  }
  Expr bytes = bySize ? placeBySize(inArena, timeline.getLength())
                      : place(inArena, timeline.getLength());
  if (bytes != 0)
    model->setAttr(kArenaBytesAttr, ExprAttr::get(&getContext(), bytes));

  Builder builder(model);
  for (auto [index, slot] : llvm::enumerate(assignSlots(growable)))
    for (const Buffer *buffer : slot)
      buffer->alloc->setAttr(kBlockAttr, builder.getI64IntegerAttr(index));

  model.walk([&](KernelOp kernel) {
    Timeline stages(kernel);
    SmallVector<Buffer> tiles;
    for (AllocOp alloc : stages.getAllocs())
      tiles.push_back({alloc, alloc.getType().getStorageBytes(),
                       stages.getLifetime(alloc)});
    place(tiles, stages.getLength());
  });
}
