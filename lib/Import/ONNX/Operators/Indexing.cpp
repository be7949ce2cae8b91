//===- Indexing.cpp - Gathering and scattering ----------------------------===//

#include "../Node.h"

namespace nnc::importer {

/// The indices of GatherElements and ScatterElements.
static Indices getElementIndices(Node &n) {
  Array x = n[0], indices = n[1].expectRank(x.rank(), "indices");
  int64_t axis = x.axis(n.getInt("axis"));
  for (int64_t other : x.axesFrom(0))
    if (other != axis)
      n.b.require(x.dim(other) - indices.dim(other),
                  "the indices {0} reach outside the data {1}", indices, x);
  Indices result = Index::identity(x.rank());
  result[axis] = wrapIndices(indices, x.dim(axis));
  return result;
}

/// The indices of GatherND and ScatterND, and the shape that they range over.
static std::pair<Indices, Exprs> getTupleIndices(Node &n) {
  Array x = n[0], tuples = n[1].expectMinRank(1, "indices");
  int64_t batch = n.getInt("batch_dims", 0), length = tuples.staticDim(-1);
  check(batch >= 0 && batch < tuples.rank() && length <= x.rank() - batch,
        "the indices {0} do not fit the data {1}", tuples, x);
  Exprs shape(tuples.shape().drop_back());
  for (int64_t axis : llvm::seq(batch))
    n.b.unify(shape[axis], x.dim(axis),
              "the indices {0} and the data {1} have different batches", tuples,
              x);
  Indices indices = Index::identity(batch);
  int64_t rank = shape.size() + x.rank() - batch - length;
  for (int64_t entry : llvm::seq(length))
    indices.push_back(wrapIndices(tuples.at(-1, entry), x.dim(batch + entry))
                          .placeAt(0, rank));
  for (const Expr &extent : x.shape().drop_front(batch + length)) {
    indices.push_back(Expr(Var::point(shape.size())));
    shape.push_back(extent);
  }
  return {indices, shape};
}

static Array scatterUpdates(Node &n, ArrayRef<Index> indices,
                            ArrayRef<Expr> shape) {
  return scatter(
      n[0], indices, n[2].expectShape(shape, "updates"),
      n.choose<std::optional<Combiner>>("reduction", {{"none", std::nullopt},
                                                      {"add", Combiner::Add},
                                                      {"mul", Combiner::Mul},
                                                      {"max", Combiner::Max},
                                                      {"min", Combiner::Min}}));
}

static Array importTensorScatter(Node &n) {
  Array cache = n[0], update = n[1].expectRank(cache.rank(), "update");
  int64_t axis = cache.axis(n.getInt("axis"));
  check(axis > 0, "the sequence axis cannot be the batch axis");
  update =
      update.expectShape(cache.shapeWith(axis, update.dim(axis)), "update");
  Array positions = n.b.range(update.dim(axis)).placeAt(axis, cache.rank());
  if (n.optional(2))
    positions = positions + n[2].expectShape(cache.dim(0), "write_indices")
                                .placeAt(0, cache.rank());
  if (n.choose<bool>("mode", {{"linear", false}, {"circular", true}}))
    positions = floorMod(positions, n.b.number(cache.dim(axis)));
  Indices indices = Index::identity(cache.rank());
  indices[axis] = positions;
  return scatter(cache, indices, update);
}

static Array importReverseSequence(Node &n) {
  Array x = n[0];
  int64_t time = x.axis(n.getInt("time_axis"));
  int64_t batch = x.axis(n.getInt("batch_axis"));
  Array lengths =
      n[1].expectShape(x.dim(batch), "sequence_lens").placeAt(batch, x.rank());
  return reverseWithin(x, time, lengths);
}

static Array importNonZero(Node &n) {
  Array x = n[0].withRank(std::max<int64_t>(n[0].rank(), 1));
  return stack(unravel(findTrue(x.to(n.b.getI1Type())), x.shape()), 0)
      .slice(0, 0, n[0].rank());
}

static Array importCompress(Node &n) {
  Array positions = findTrue(n[1].expectRank(1, "condition"));
  return n.has("axis") ? take(n[0], positions, n.getInt("axis"))
                       : take(n[0].flatten(), positions, 0);
}

void addIndexingOperators(OperatorTable &table) {
  table.add("Compress", importCompress);
  table.add("Gather", [](Node &n) {
    int64_t axis = n.getInt("axis");
    return take(n[0], wrapIndices(n[1], n[0].dim(axis)), axis);
  });
  table.add("GatherElements", [](Node &n) {
    return gather(n[0], getElementIndices(n), n[1].shape());
  });
  table.add("GatherND", [](Node &n) {
    auto [indices, shape] = getTupleIndices(n);
    return gather(n[0], indices, shape);
  });
  table.add("NonZero", importNonZero);
  table.add("ReverseSequence", importReverseSequence);
  for (StringRef name : {"Scatter", "ScatterElements"})
    table.add(name, [](Node &n) {
      return scatterUpdates(n, getElementIndices(n), n[1].shape());
    });
  table.add("ScatterND", [](Node &n) {
    auto [indices, shape] = getTupleIndices(n);
    return scatterUpdates(n, indices, shape);
  });
  table.add("TensorScatter", importTensorScatter);
}

} // namespace nnc::importer
