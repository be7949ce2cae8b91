//===- Reduction.cpp - Reductions and scans -------------------------------===//

#include "../Node.h"

namespace nnc::importer {

using Axes = ArrayRef<int64_t>;

static void addReduce(OperatorTable &table, StringRef name,
                      Array (*reduce)(const Array &, Axes)) {
  table.add(name, [reduce](Node &n) {
    Array x = n[0];
    Ints axes = n.readStaticList("axes", 1).value_or(Ints());
    if (axes.empty() && !n.getFlag("noop_with_empty_axes"))
      axes = x.axesFrom(0);
    Array result = reduce(x, axes).to(x.element());
    return n.getFlag("keepdims") ? result : result.squeeze(axes);
  });
}

template <Combiner Kind>
static Array reduceWith(const Array &x, Axes axes) {
  bool rounds = Kind == Combiner::Add || Kind == Combiner::Mul;
  return (rounds ? x.widened() : x).reduce(Kind, axes);
}

static Array toReal(const Array &x) {
  return x.isFloat() ? x.widened() : x.to(x.builder().getF64Type());
}

static Array logSumExp(const Array &input, Axes axes) {
  Array x = toReal(input), peak = x.reduce(Combiner::Max, axes);
  peak = where(abs(peak) < std::numeric_limits<double>::infinity(), peak, 0);
  return log(exp(x - peak).sum(axes)) + peak;
}

static void addArgReduce(OperatorTable &table, StringRef name,
                         Combiner combiner) {
  table.add(name, [combiner](Node &n) {
    int64_t axis = n.getInt("axis");
    Array result =
        argReduce(n[0], combiner, axis, n.getFlag("select_last_index"));
    return n.getFlag("keepdims") ? result : result.squeeze(axis);
  });
}

static void addScan(OperatorTable &table, StringRef name, Combiner combiner) {
  table.add(name, [combiner](Node &n) {
    Ints axes = n.readStatic(1);
    check(axes.size() == 1, "'axis' must have one element");
    int64_t axis = axes.front();
    Array x = n.getFlag("reverse") ? n[0].flip(axis) : n[0];
    if (n.getFlag("exclusive"))
      x = x.padAxis(axis, 1, -1, combiner == Combiner::Mul ? 1 : 0);
    x = x.widened().scan(combiner, axis).to(x.element());
    return n.getFlag("reverse") ? x.flip(axis) : x;
  });
}

static void importTopK(Node &n) {
  int64_t axis = n.getInt("axis");
  Array positions = topK(n[0], axis, n.has("k") ? n.getInt("k") : n.readOne(1),
                         n.getInt("largest", 1) != 0);
  n.setAll({takeAlongAxis(n[0], positions, axis), positions});
}

void addReductionOperators(OperatorTable &table) {
  addArgReduce(table, "ArgMax", Combiner::Max);
  addArgReduce(table, "ArgMin", Combiner::Min);
  addScan(table, "CumProd", Combiner::Mul);
  addScan(table, "CumSum", Combiner::Add);
  addReduce(table, "ReduceMax", reduceWith<Combiner::Max>);
  addReduce(table, "ReduceMin", reduceWith<Combiner::Min>);
  addReduce(table, "ReduceProd", reduceWith<Combiner::Mul>);
  addReduce(table, "ReduceSum", reduceWith<Combiner::Add>);
  addReduce(table, "ReduceMean",
            [](const Array &x, Axes axes) { return x.mean(axes); });
  addReduce(table, "ReduceL1", [](const Array &x, Axes axes) {
    return abs(x.widened()).sum(axes);
  });
  addReduce(table, "ReduceL2", [](const Array &x, Axes axes) {
    return sqrt(pow(toReal(x), 2).sum(axes));
  });
  addReduce(table, "ReduceLogSum",
            [](const Array &x, Axes axes) { return log(toReal(x).sum(axes)); });
  addReduce(table, "ReduceLogSumExp", logSumExp);
  addReduce(table, "ReduceSumSquare", [](const Array &x, Axes axes) {
    return pow(x.widened(), 2).sum(axes);
  });
  table.add("TopK", importTopK);
}

} // namespace nnc::importer
