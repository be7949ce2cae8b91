//===- Counting.cpp - Unique and TfIdfVectorizer --------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Array sortPositions(const Array &keys) {
  return topK(keys, 0, keys.dim(0), /*largest=*/false);
}

/// A stable sort by each column in turn, the last one first.
static Array sortRows(const Array &rows) {
  Builder &b = rows.builder();
  if (rows.dim(1) == 1)
    return sortPositions(rows.squeeze(1));
  auto refine = [&](const Expr &counter, ArrayRef<Array> order) {
    Array column = rows.slice(1, rows.dim(1) - 1 - counter, 1).squeeze(1);
    return Builder::Iteration{
        {take(order[0], sortPositions(take(column, order[0], 0)), 0)}};
  };
  return b.loop(rows.dim(1), {}, b.range(rows.dim(0)), refine).front();
}

/// The tensor that holds `values[i]` at `permutation[i]`.
static Array unpermute(const Array &values, const Array &permutation) {
  return scatter(values, Index(permutation), values);
}

static void importUnique(Node &n) {
  Builder &b = n.b;
  Array x = n.has("axis") ? n[0] : n[0].flatten();
  int64_t axis = n.getInt("axis", 0);
  Array rows = x.moveAxis(axis, 0).mergeAxes(1, x.rank() - 1);
  Array order = sortRows(rows), sorted = take(rows, order, 0);
  Array startsRun = notEqual(sorted, sorted.padAxis(0, 1, -1))
                        .reduce(Combiner::Max, 1)
                        .squeeze(1) |
                    equal(b.range(rows.dim(0)), 0);
  Array starts = findTrue(startsRun);
  Array firsts = take(order, starts, 0);
  Array counts = starts.padAxis(0, -1, 1, b.number(rows.dim(0))) - starts;
  Array inverse =
      unpermute(startsRun.to(b.getI64Type()).scan(Combiner::Add, 0) - 1, order);
  if (!n.getFlag("sorted")) {
    Array appearance = sortPositions(firsts);
    inverse = take(unpermute(b.range(firsts.dim(0)), appearance), inverse, 0);
    firsts = take(firsts, appearance, 0);
    counts = take(counts, appearance, 0);
  }
  n.setAll({take(x, firsts, axis), firsts, inverse, counts});
}

/// How often each of `grams`, `[count, length]`, occurs in each row of `x`.
static Array countGrams(const Array &x, const Array &grams, int64_t maxSkip) {
  Builder &b = x.builder();
  Expr length = grams.dim(1);
  // These are [row, gram, skip, start, item].
  Exprs at = Expr::vars(Var::Point, 5);
  Expr skips = length == 1 ? 1 : b.min(Expr(maxSkip) + 1, x.dim(1));
  Exprs shape{x.dim(0), 1, skips, x.dim(1), length};
  Expr position = at[3] + (at[2] + 1) * at[4];
  Array items = gather(x, {at[0], Expr::min(position, x.dim(1) - 1)}, shape);
  Array matches = equal(items, grams.reshapeAxes(1, 0, {1, 1})) &
                  (b.iota(shape, x.dim(1) - position) > 0);
  return matches.reduce(Combiner::Min, 4)
      .to(b.getF32Type())
      .sum({2, 3})
      .squeeze({2, 3, 4});
}

static Array importTfIdfVectorizer(Node &n) {
  Builder &b = n.b;
  Array x = n[0].withRank(2).to(b.getI64Type());
  auto getList = [&](StringRef name) {
    return b.ints(Exprs(ArrayRef(n.getInts(name))));
  };
  Array pool = getList("pool_int64s");
  Ints starts = n.getInts("ngram_counts"), slots = n.getInts("ngram_indexes");
  check(!starts.empty() && !slots.empty(), "has no n-grams");
  Exprs sizes;
  for (auto [index, start] : llvm::enumerate(starts))
    sizes.push_back(
        (index + 1 < starts.size() ? starts[index + 1] : pool.dim(0)) - start);
  Arrays counts;
  for (auto [index, part] : llvm::enumerate(pool.split(0, sizes))) {
    int64_t length = index + 1;
    Array grams = part.reshape({part.dim(0).floorDiv(length), length});
    bool isCounted = length >= n.getInt("min_gram_length") &&
                     length <= n.getInt("max_gram_length");
    counts.push_back(isCounted
                         ? countGrams(x, grams, n.getInt("max_skip_count"))
                         : b.full({x.dim(0), grams.dim(0)}, 0, b.getF32Type()));
  }
  Array found =
      concat(counts, 1).expectShape({x.dim(0), slots.size()}, "n-grams");
  enum Mode { Counts, Weights, Both };
  auto mode = n.choose<Mode>(
      "mode", {{"TF", Counts}, {"IDF", Weights}, {"TFIDF", Both}});
  if (mode == Weights)
    found = minimum(found, 1);
  if (mode != Counts && n.has("weights"))
    found = found * b.floats(n.getFloats("weights"), b.getF32Type())
                        .broadcastTo(found.shape());
  Array result = scatter(b.full({x.dim(0), Expr(*llvm::max_element(slots)) + 1},
                                0, b.getF32Type()),
                         {Expr(Var::point(0)), getList("ngram_indexes")}, found,
                         Combiner::Add);
  return n[0].rank() == 1 ? result.squeeze(0) : result;
}

void addCountingOperators(OperatorTable &table) {
  table.add("TfIdfVectorizer", importTfIdfVectorizer);
  table.add("Unique", importUnique);
}

} // namespace nnc::importer
