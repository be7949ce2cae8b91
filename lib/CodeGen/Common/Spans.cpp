//===- Spans.cpp - Covering a range with tiles of constant size -----------===//

#include "nnc/CodeGen/Common/Spans.h"

using namespace mlir;
using namespace mlir::nn;

using Sizes = std::set<int64_t, std::greater<>>;

/// Every value of `expr`, if it depends on one variable of small range at most.
static std::optional<Sizes> enumerate(const Expr &expr, const Ranges &ranges) {
  constexpr int64_t kMaxValues = 4096;
  std::optional<Atom> variable;
  bool enumerable = true;
  expr.walk([&](const Atom &atom) {
    if (atom.isCompound())
      return;
    enumerable &= !atom.isSymbol() && variable.value_or(atom) == atom;
    variable = atom;
  });
  auto [low, high] = ranges.getInterval(variable ? Expr(*variable) : 0);
  if (!enumerable || low < 0 || high - low >= kMaxValues)
    return std::nullopt;
  Sizes values;
  for (int64_t value = low; value <= high; ++value)
    values.insert(expr.evaluate([&](const Atom &) { return value; }));
  return values;
}

/// The sizes that cover any remainder, each as often as it fits.
static Sizes getFallbackSizes(const Tiling &tiling) {
  if (tiling.lanes > 1)
    return {tiling.lanes};
  Sizes sizes = {1};
  for (int64_t size = 2; size <= std::min<int64_t>(4, tiling.tile / 2);)
    sizes.insert(std::exchange(size, size * 2));
  // A network halves its images, so half a long tile is a likely remainder.
  constexpr int64_t kLongTile = 12;
  if (tiling.tile >= kLongTile)
    sizes.insert(tiling.tile / 2);
  return sizes;
}

Values nn::emitSpans(Emitter &emitter, const Tiling &tiling, ValueRange carried,
                     function_ref<Values(const Span &, ValueRange)> body) {
  const Ranges &ranges = emitter.getRanges();
  Expr start = ranges.simplify(tiling.begin), end = ranges.simplify(tiling.end);
  // A whole extent is never negative, but the part that a task needs may be.
  if (!ranges.isNonNegative(end - start) && tiling.tile > 1 &&
      (start != 0 || end.uses(Var::Task)))
    end = Expr::max(start, end);
  Values values = carried;
  auto emitTiles = [&](const Expr &first, const Expr &last, int64_t size) {
    values = emitter.emitLoop(
        first, last, values, [&](const Expr &tile, ValueRange inner) {
          return body({start + tile * size, size, std::nullopt}, inner);
        });
  };
  auto countTiles = [&](const Expr &until, int64_t size) {
    return ranges.simplify((until - start).floorDiv(size));
  };

  int64_t tile = tiling.tile;
  Expr whole = countTiles(end, tile), first = 0, last = whole;
  if (tiling.interiorBegin)
    first = Expr::max(0, countTiles(*tiling.interiorBegin + tile - 1, tile));
  if (tiling.interiorEnd)
    last = Expr::min(whole, countTiles(*tiling.interiorEnd, tile));
  Expr covered = whole * tile;
  if (tiling.mayOverlap) {
    // One more for over half a tile, if there is one to overlap.
    Expr count = Expr::min(countTiles(end + (tile - 1) / 2, tile), 2 * whole);
    // The loop carries the position. Given its formula, LLVM would work it out
    // again in the innermost loop.
    values.push_back(emitter.emit(start));
    values =
        emitter.emitLoop(0, count, values, [&](const Expr &, ValueRange inner) {
          Expr at = emitter.bindFresh(inner.back(), 0, end - tile + 1);
          Values next = body({at, tile, std::nullopt}, inner.drop_back());
          next.push_back(arith::MinSIOp::create(
              emitter.b, emitter.emit(at + tile), emitter.emit(end - tile)));
          return next;
        });
    values.pop_back();
    covered = Expr::min(end - start, count * tile);
  } else {
    emitTiles(0, Expr::min(first, whole), tile);
    emitTiles(first, last, tile);
    emitTiles(Expr::max(first, last), whole, tile);
  }

  Expr rest = ranges.simplify(end - start - covered);
  start += covered;
  constexpr size_t kMaxExactSizes = 3;
  std::optional<Sizes> exact = enumerate(rest, ranges);
  if (exact)
    exact->erase(0);
  if (exact && exact->size() <= kMaxExactSizes) {
    for (int64_t size : *exact) {
      Exprs fits = {rest - size, size - rest};
      (void)emitter.resolve(fits);
      values = emitter.emitIf(emitter.emitConditions(fits), values, [&] {
        // The first form shows a vector's alignment, the second its bounds.
        return body({tiling.lanes > 1 ? start : end - size, size, std::nullopt},
                    values);
      });
    }
    return values;
  }

  for (int64_t size : getFallbackSizes(tiling)) {
    if (size == tile)
      continue;
    Expr count = countTiles(end, size);
    emitTiles(0, count, size);
    start += count * size;
  }
  if (Exprs remains = {end - start - 1};
      tiling.lanes > 1 && succeeded(emitter.resolve(remains)))
    values = emitter.emitIf(emitter.emitConditions(remains), values, [&] {
      return body({start, tiling.lanes, end}, values);
    });
  return values;
}
