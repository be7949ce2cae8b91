//===- Einsum.cpp - Einsum as matrix products -----------------------------===//
//
// Operands are contracted from left to right. Each axis has a label: a letter,
// or for the axes under an ellipsis a control character that counts from the
// ellipsis's end, so that they line up as in broadcasting.
//
//===----------------------------------------------------------------------===//

#include "nnc/Import/Builder/Layers.h"

#include "llvm/ADT/StringExtras.h"

namespace nnc::importer {
namespace {
struct Operand {
  bool has(char label) const { return StringRef(labels).contains(label); }
  Expr dim(char label) const { return array.dim(labels.find(label)); }
  /// Transposes to `order`, a permutation of the labels.
  Array arrange(StringRef order) const {
    return array.transpose(llvm::map_to_vector(
        order, [&](char label) -> int64_t { return labels.find(label); }));
  }

  Array array;
  std::string labels;
};
} // namespace

static std::string getEllipsisLabels(int64_t count) {
  std::string labels;
  for (; count > 0; --count)
    labels += static_cast<char>(count);
  return labels;
}

static std::string expand(StringRef term, int64_t ellipsisRank) {
  auto [before, after] = term.split("...");
  check(llvm::all_of((before + after).str(), llvm::isAlpha),
        "'{0}' is not a term of an equation", term);
  return (before + getEllipsisLabels(term.contains("...") ? ellipsisRank : 0) +
          after)
      .str();
}

/// Takes the diagonal wherever a label repeats.
static Operand makeOperand(const Array &x, StringRef labels) {
  check(labels.size() == x.rank(), "the equation does not fit {0}", x);
  Operand result{x};
  Exprs shape;
  Indices indices;
  for (auto [label, extent] : llvm::zip_equal(labels, x.shape())) {
    if (!result.has(label)) {
      result.labels += label;
      shape.push_back(extent);
    }
    size_t axis = result.labels.find(label);
    x.builder().unify(extent, shape[axis], "{0} has no such diagonal", x);
    indices.push_back(Expr(Var::point(axis)));
  }
  if (shape.size() < x.rank())
    result.array = gather(x, indices, shape);
  return result;
}

static Operand sumAllBut(const Operand &x, StringRef kept) {
  Ints axes;
  std::string labels;
  for (auto [axis, label] : llvm::enumerate(x.labels)) {
    if (kept.contains(label))
      labels += label;
    else
      axes.push_back(axis);
  }
  return {x.array.sum(axes).squeeze(axes), labels};
}

static Operand contract(Operand lhs, Operand rhs, const std::string &kept) {
  lhs = sumAllBut(lhs, kept + rhs.labels);
  rhs = sumAllBut(rhs, kept + lhs.labels);
  std::string batch, rows, depth, columns;
  for (char label : lhs.labels)
    (!rhs.has(label)                   ? rows
     : StringRef(kept).contains(label) ? batch
                                       : depth) += label;
  for (char label : rhs.labels)
    if (!lhs.has(label))
      columns += label;

  for (char label : depth) {
    Expr extent =
        lhs.array.builder().broadcast(lhs.dim(label), rhs.dim(label)).front();
    for (Operand *side : {&lhs, &rhs})
      side->array = side->array.broadcastTo(
          side->array.shapeWith(side->labels.find(label), extent));
  }
  int64_t first = batch.size();
  Array left = lhs.arrange(batch + rows + depth);
  Array right = rhs.arrange(batch + depth + columns);
  Exprs extents(left.shape().slice(first, rows.size()));
  llvm::append_range(extents, right.shape().take_back(columns.size()));
  left = left.mergeAxes(first, rows.size()).mergeAxes(first + 1, depth.size());
  right =
      right.mergeAxes(first, depth.size()).mergeAxes(first + 1, columns.size());
  return {(depth.empty() ? left * right : matmul(left, right))
              .reshapeAxes(first, 2, extents),
          batch + rows + columns};
}

Array einsum(std::string equation, ArrayRef<Array> inputs) {
  llvm::erase(equation, ' ');
  auto [left, right] = StringRef(equation).split("->");
  SmallVector<StringRef> terms;
  left.split(terms, ',');
  check(terms.size() == inputs.size(),
        "the equation has {0} terms for {1} inputs", terms.size(),
        inputs.size());
  std::vector<Operand> operands;
  std::string remaining;
  int64_t ellipsisRank = 0;
  for (auto [term, x] : llvm::zip_equal(terms, inputs)) {
    int64_t count = x.rank() - llvm::count_if(term, llvm::isAlpha);
    ellipsisRank = std::max(ellipsisRank, count);
    operands.push_back(makeOperand(x, expand(term, count)));
    remaining += operands.back().labels;
  }

  std::string output = expand(right, ellipsisRank);
  if (left.size() == equation.size()) {
    output = getEllipsisLabels(ellipsisRank);
    for (char label = 'A'; label <= 'z'; ++label)
      if (llvm::isAlpha(label) && left.count(label) == 1)
        output += label;
  }
  for (char label : output)
    check(StringRef(remaining).contains(label) &&
              llvm::count(output, label) == 1,
          "the output of '{0}' has a new or repeated label", equation);

  std::optional<Operand> result;
  for (const Operand &next : operands) {
    remaining.erase(0, next.labels.size());
    result = result ? contract(*result, next, output + remaining) : next;
  }
  return sumAllBut(*result, output).arrange(output);
}

} // namespace nnc::importer
