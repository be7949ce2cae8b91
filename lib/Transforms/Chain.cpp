//===- Chain.cpp - Stages that run tile by tile in one kernel -------------===//
//
// Stages do not agree on a buffer's axes: a pointwise convolution has merged
// the rows and columns that the depthwise one after it tells apart. So regions
// are described over *bands*, runs of the buffer's axes in memory order that
// every access indexes linearly as a whole. A consumer's box gives a range in
// each band; solving the producer's store for those ranges gives its box.
//
//===----------------------------------------------------------------------===//

#include "nnc/Transforms/Chain.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;

/// The positions in a buffer's storage axes at which bands begin or end.
using Cuts = SmallVector<unsigned>;

Expr Box::getVolume() const {
  Expr volume = 1;
  for (auto [first, last] : llvm::zip_equal(begin, end))
    volume *= last - first;
  return volume;
}

static void unite(Box &box, const Box &other) {
  for (auto [own, theirs] : llvm::zip_equal(box.begin, other.begin))
    own = Expr::min(own, theirs);
  for (auto [own, theirs] : llvm::zip_equal(box.end, other.end))
    own = Expr::max(own, theirs);
}

//===----------------------------------------------------------------------===//
// Bands
//===----------------------------------------------------------------------===//

namespace {
/// An access with its indices, and the buffer's extents, merged into bands.
struct Banded {
  explicit Banded(const Access &access)
      : indices(access.getType().getLayout().getStorageIndices(access.indices)),
        shape(access.getType().getLayout().getStorageShape(
            access.getType().getShape())) {}

  Banded merge(ArrayRef<unsigned> cuts) const {
    Banded merged = *this;
    merged.indices.clear();
    merged.shape.clear();
    for (auto [first, last] : llvm::zip(cuts, cuts.drop_front())) {
      ArrayRef<Expr> extents = ArrayRef(shape).slice(first, last - first);
      merged.indices.push_back(
          linearize(ArrayRef(indices).slice(first, last - first), extents));
      merged.shape.push_back(product(extents));
    }
    return merged;
  }

  /// The narrowest bands.
  Cuts getCuts() const {
    Cuts cuts = {0};
    Expr index;
    for (unsigned axis = 0; axis < shape.size(); ++axis) {
      index = index * shape[axis] + indices[axis];
      if (isAffine(index)) {
        cuts.push_back(axis + 1);
        index = 0;
      }
    }
    return cuts;
  }

  Exprs indices, shape;
};
} // namespace

/// Whether the address is linear, and never falls as a variable rises.
static bool isMonotonic(const Access &access) {
  Expr offset = access.getOffset();
  return access.lookups.empty() && isAffine(offset) &&
         llvm::all_of(offset.getTerms(), [](const Term &term) {
           Expr expr = term;
           return !(expr.uses(Var::Point) || expr.uses(Var::Fold)) ||
                  (term.coefficient > 0 &&
                   llvm::none_of(term.factors, [](const Atom &atom) {
                     return atom.getKind() == Atom::SignedSymbol;
                   }));
         });
}

const Chain::Member *Chain::find(Operation *op) const {
  auto stage = op->getParentOfType<StageOp>();
  const Member *found = llvm::find_if(
      members, [&](const Member &member) { return member.stage == stage; });
  return found == members.end() ? nullptr : found;
}

/// The bands that `accesses`, of one buffer, have in common.
static Cuts getCommonCuts(ArrayRef<Access> accesses) {
  Cuts cuts = Banded(accesses.front()).getCuts();
  for (const Access &access : accesses.drop_front()) {
    Cuts own = Banded(access).getCuts();
    llvm::erase_if(cuts,
                   [&](unsigned cut) { return !llvm::is_contained(own, cut); });
  }
  return cuts;
}

/// The range of each band that `access` touches in a task.
Box Chain::getRegion(const Access &access, ArrayRef<unsigned> cuts) const {
  const Box &box = find(access.op)->box;
  auto getLast = [](ArrayRef<Expr> ends) {
    return Exprs(
        llvm::map_range(ends, [](const Expr &end) { return end - 1; }));
  };
  Exprs lastPoint = getLast(box.end), lastStep;
  bool mayStray = !access.conditions.empty();
  if (FoldOp fold = access.getFold()) {
    lastStep = getLast(fold.getExtents());
    mayStray |= !fold.getConditions().empty();
  }

  // Padding is cut off in the access's own bands, before they are merged.
  Banded whole(access);
  Cuts ownCuts = whole.getCuts(), groups;
  Banded low = whole.merge(ownCuts), high = low;
  for (auto [first, last, extent] :
       llvm::zip_equal(low.indices, high.indices, low.shape)) {
    first = first.substitute(Var::Point, box.begin)
                .substitute(Var::Fold, Exprs(lastStep.size()));
    last =
        last.substitute(Var::Point, lastPoint).substitute(Var::Fold, lastStep);
    if (!mayStray)
      continue;
    first = ranges.simplify(Expr::max(first, 0));
    last = ranges.simplify(Expr::min(last + 1, extent)) - 1;
  }
  for (unsigned cut : cuts)
    groups.push_back(llvm::find(ownCuts, cut) - ownCuts.begin());
  Box region{low.merge(groups).indices, high.merge(groups).indices};
  for (Expr &end : region.end)
    end += 1;
  return region;
}

Box Chain::getRegion(ArrayRef<Access> accesses, ArrayRef<unsigned> cuts) const {
  Box region = getRegion(accesses.front(), cuts);
  for (const Access &access : accesses.drop_front())
    unite(region, getRegion(access, cuts));
  return region;
}

Expr Chain::getFootprint(StageOp stage, Value buffer) const {
  SmallVector<Access> accesses = getAccesses(stage);
  llvm::erase_if(accesses,
                 [&](const Access &access) { return access.buffer != buffer; });
  // Unrolled accesses come in order, so the two ends span them all.
  if (accesses.size() > 2)
    accesses.erase(accesses.begin() + 1, accesses.end() - 1);
  if (!llvm::all_of(accesses, isMonotonic))
    return getTensorType(buffer).getNumElements();
  return getRegion(accesses, getCommonCuts(accesses)).getVolume();
}

//===----------------------------------------------------------------------===//
// Growing
//===----------------------------------------------------------------------===//

Chain::Chain(StageOp last, ArrayRef<Expr> grid, Box box) : grid(grid) {
  ranges.add(Var::Task, grid);
  members.push_back({last, std::move(box), true});
}

bool Chain::isLocal(Value buffer) const {
  return buffer.getDefiningOp<AllocOp>() &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           const Member *member = find(user);
           return member && !(isa<StoreOp>(user) && member == members.begin());
         });
}

/// The points at which `producer` writes what the chain reads of `buffer`.
std::optional<Box> Chain::getNeededBox(StageOp producer, Value buffer) const {
  SmallVector<Access> stores, reads;
  for (StoreOp store : producer.getOps<StoreOp>())
    if (store.getBuffer() == buffer)
      stores.push_back(*Access::get(store));
  for (Operation *user : buffer.getUsers())
    if (find(user))
      reads.push_back(*Access::get(user));
  auto accesses = llvm::to_vector(llvm::concat<Access>(stores, reads));
  if (!llvm::all_of(accesses, isMonotonic))
    return std::nullopt;
  Cuts cuts = getCommonCuts(accesses);
  Box needed = getRegion(reads, cuts);
  std::optional<Box> box;
  for (const Access &store : stores) {
    Box own = solveStore(store, cuts, needed);
    if (box)
      unite(own, *box);
    box = own;
  }
  return box;
}

/// The points at which `store` writes the bands' `needed` ranges.
Box Chain::solveStore(const Access &store, ArrayRef<unsigned> cuts,
                      const Box &needed) const {
  StageOp stage = store.getStage();
  Box box{Exprs(stage.getBegin()), Exprs(stage.getEnd())};
  Banded stored = Banded(store).merge(cuts);
  for (auto [index, extent, begin, end] : llvm::zip_equal(
           stored.indices, stored.shape, needed.begin, needed.end)) {
    // Outer axes first. Once one has a range, those within it stay whole.
    Expr origin = index.substitute(Var::Point, Exprs(stage.getRank()));
    Expr low = begin - origin, high = end - 1 - origin, rest = index - origin;
    Exprs last(llvm::map_range(stage.getEnd(),
                               [](const Expr &extent) { return extent - 1; }));
    for (unsigned axis = 0; axis < stage.getRank(); ++axis) {
      Expr stride = *index.getCoefficient(Var::point(axis));
      if (stride == 0)
        continue;
      rest = rest - stride * Var::point(axis);
      if (!Ranges().isNonNegative(stride - 1 -
                                  rest.substitute(Var::Point, last)))
        break;
      // Dividing by one axis at a time shows the ranges what each one cancels.
      Expr from = low, to = high, divided = 1;
      for (unsigned inner = stage.getRank(); inner-- > axis;) {
        Expr size = *index.getCoefficient(Var::point(inner));
        std::optional<Expr> ratio = size.divideExactly(divided);
        if (!ratio || !stride.divideExactly(size))
          continue;
        from = ranges.simplify(from.floorDiv(*ratio));
        to = ranges.simplify(to.floorDiv(*ratio));
        divided = size;
      }
      // If the axis spans the band, whatever is read lies on it.
      bool spans = origin == 0 && stride * box.end[axis] == extent;
      box.begin[axis] = spans ? from : ranges.simplify(Expr::max(from, 0));
      box.end[axis] =
          spans ? to + 1 : ranges.simplify(Expr::min(to + 1, box.end[axis]));
      if (from != to)
        break;
      low = low - from * stride;
      high = high - from * stride;
    }
  }
  return box;
}

LogicalResult Chain::prepend(StageOp producer) {
  if (isSerial(producer))
    return failure();
  std::optional<Box> box;
  bool escapes = false;
  DenseSet<Value> visited;
  for (const Access &access : getAccesses(producer)) {
    if (!access.buffer.getDefiningOp<AllocOp>() ||
        !visited.insert(access.buffer).second)
      continue;
    bool readInside = false, writtenElsewhere = false;
    for (Operation *user : access.buffer.getUsers()) {
      if (producer->isAncestor(user))
        continue;
      // Another task could overwrite what this one has yet to read.
      if (find(user) && isa<StoreOp>(user))
        return failure();
      readInside |= find(user) != nullptr;
      writtenElsewhere |= !isa<LoadOp, func::ReturnOp>(user);
      escapes |= access.isStore() && !find(user);
    }
    if (!access.isStore() || !readInside)
      continue;
    if (writtenElsewhere)
      return failure();
    std::optional<Box> needed = getNeededBox(producer, access.buffer);
    if (!needed)
      return failure();
    if (box)
      unite(*needed, *box);
    box = needed;
  }
  if (!box)
    return failure();
  members.push_back({producer, *box, escapes});
  return success();
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

/// Calls `visit` with the task variables of each task of a static grid.
static LogicalResult forEachTask(ArrayRef<Expr> grid,
                                 function_ref<void(ArrayRef<Expr>)> visit) {
  std::optional<int64_t> count = product(grid).getConstant();
  for (int64_t task = 0; task < count.value_or(0); ++task)
    visit(delinearize(task, grid));
  return success(count.has_value());
}

/// Drops the task-independent side of each `kind` of atom.
static Expr relax(const Expr &expr, Atom::Kind kind) {
  return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (atom.getKind() != kind ||
        atom.getLhs().uses(Var::Task) == atom.getRhs().uses(Var::Task))
      return std::nullopt;
    return relax(atom.getLhs().uses(Var::Task) ? atom.getLhs() : atom.getRhs(),
                 kind);
  });
}

std::optional<Expr> Chain::getLargestSpan(const Expr &begin,
                                          const Expr &end) const {
  // Both ends rise with their operands, so relaxing can only widen the range.
  for (Expr span :
       {end - begin, relax(end, Atom::Min) - relax(begin, Atom::Max)}) {
    Exprs relevant = grid;
    for (auto [axis, size] : llvm::enumerate(relevant))
      if (!span.uses(Var::task(axis)))
        size = 1;
    Expr largest;
    if (succeeded(forEachTask(relevant, [&](ArrayRef<Expr> task) {
          largest = Expr::max(largest, span.substitute(Var::Task, task));
        })))
      return largest;
  }
  return std::nullopt;
}

bool Chain::isPartitioned(const Member &member) const {
  // Boxes that lie in the domain, do not meet, and are as large as it together.
  SmallVector<Box, 0> boxes;
  Expr volume;
  bool disjoint = true;
  LogicalResult isStatic = forEachTask(grid, [&](ArrayRef<Expr> task) {
    Box box = member.box;
    for (Expr &bound : llvm::concat<Expr>(box.begin, box.end))
      bound = bound.substitute(Var::Task, task);
    for (const Box &other : boxes)
      disjoint &= llvm::any_of(llvm::seq(box.end.size()), [&](size_t axis) {
        return Ranges().isNonNegative(box.begin[axis] - other.end[axis]);
      });
    volume += box.getVolume();
    boxes.push_back(box);
  });
  return succeeded(isStatic) && disjoint &&
         volume == product(StageOp(member.stage).getEnd());
}

FailureOr<KernelOp> Chain::materialize() {
  struct Tile {
    SmallVector<Access> accesses;
    Cuts cuts;
    Exprs origin, shape;
  };
  llvm::MapVector<Value, Tile> tiles;
  for (const Member &member : llvm::reverse(members)) {
    if (member.escapes && &member != members.begin() && !isPartitioned(member))
      return failure();
    for (const Access &access : getAccesses(member.stage))
      if (isLocal(access.buffer))
        tiles[access.buffer].accesses.push_back(access);
  }
  for (auto &[buffer, tile] : tiles) {
    tile.cuts = getCommonCuts(tile.accesses);
    Box written = getRegion(
        ArrayRef(tile.accesses).take_while(std::mem_fn(&Access::isStore)),
        tile.cuts);
    tile.origin = written.begin;
    Banded whole = Banded(tile.accesses.front()).merge(tile.cuts);
    for (auto [begin, end, extent] :
         llvm::zip_equal(written.begin, written.end, whole.shape)) {
      std::optional<Expr> span = getLargestSpan(begin, end);
      if (!span)
        return failure();
      // Rows keep their padding, which aligns them or spreads them in the
      // cache.
      constexpr int64_t kMostPadding = 64;
      bool isWhole =
          begin == 0 &&
          (extent - *span).getConstant().value_or(INT64_MAX) <= kMostPadding;
      tile.shape.push_back(isWhole ? extent : *span);
    }
  }

  OpBuilder builder(members.front().stage);
  SmallVector<Location> locs;
  for (Member &member : llvm::reverse(members))
    locs.push_back(member.stage.getLoc());
  auto kernel = KernelOp::create(builder, builder.getFusedLoc(locs), grid);
  Block *body = kernel.getBody();
  for (auto &[buffer, tile] : tiles) {
    for (const Access &access : tile.accesses) {
      Exprs indices = Banded(access).merge(tile.cuts).indices;
      for (auto [index, origin] : llvm::zip_equal(indices, tile.origin))
        index = index - origin;
      access.op->setAttr("indices", builder.getAttr<ExprArrayAttr>(indices));
    }
    Value local = buffer;
    local.setType(getTensorType(local).withShape(tile.shape));
    local.getDefiningOp()->moveBefore(body, body->end());
  }
  for (Member &member : llvm::reverse(members)) {
    member.stage->moveBefore(body, body->end());
    member.stage->setAttr(kWholeExtentsAttr, member.stage.getEndAttr());
    member.stage.setBegin(member.box.begin);
    member.stage.setEnd(member.box.end);
  }
  return kernel;
}
