//===- Matrix.cpp - Products of matrices ----------------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Array importGemm(Node &n) {
  auto operand = [&](size_t input, StringRef flag) {
    Array matrix = n[input].expectRank(2, n.getInputName(input));
    return n.getFlag(flag) ? matrix.transposed() : matrix;
  };
  auto scaled = [&](const Array &x, double factor) {
    if (factor == 1)
      return x;
    return x.isFloat() ? x * factor
                       : (x.to(n.b.getF64Type()) * factor).to(x.element());
  };
  Array result = scaled(matmul(operand(0, "transA"), operand(1, "transB")),
                        n.getFloat("alpha", 1));
  if (!n.optional(2) || n.getFloat("beta", 1) == 0)
    return result;
  return result +
         scaled(n[2], n.getFloat("beta", 1)).broadcastTo(result.shape());
}

/// Gaussian elimination. Each step moves the row with the largest leading
/// element to the top, and leaves a matrix that is smaller by one.
static Array importDet(Node &n) {
  constexpr int64_t kMaxOrder = 64;
  Builder &b = n.b;
  Array x = n[0].expectMinRank(2, "X").widened();
  int64_t order = x.staticDim(-1);
  x = x.expectShape(x.shapeWith(-2, order), "X");
  if (order > kMaxOrder)
    refuse("a matrix of order {0} passes the limit of {1}", order, kMaxOrder);
  Array result = b.scalar(1, x.element());
  for (int64_t size = order; size > 0; --size) {
    Array best = argReduce(abs(x.slice(-1, 0, 1)), Combiner::Max, -2, false);
    Array rows = b.iota({size, 1}, Var::point(0));
    Array swapped =
        where(equal(rows, 0), best, where(equal(rows, best), 0, rows));
    x = takeAlongAxis(x, swapped.broadcastTo(x.shape()), -2);
    Array top = x.slice(-2, 0, 1), pivot = top.slice(-1, 0, 1);
    result = result * where(equal(best, 0), pivot, -pivot);
    Array below = x.slice(-2, 1, size - 1);
    Array factors = below.slice(-1, 0, 1) / where(equal(pivot, 0), 1, pivot);
    x = (below - factors * top).slice(-1, 1, size - 1);
  }
  Exprs shape(x.shape().drop_back(2));
  shape.append({1, 1});
  return result.broadcastTo(shape).squeeze({-2, -1}).to(n[0].element());
}

void addMatrixOperators(OperatorTable &table) {
  table.add("Det", importDet);
  table.add("Einsum", [](Node &n) {
    return einsum(n.getString("equation").str(), n.tensors());
  });
  table.add("Gemm", importGemm);
  table.add("MatMul", [](Node &n) { return matmul(n[0], n[1]); });
}

} // namespace nnc::importer
