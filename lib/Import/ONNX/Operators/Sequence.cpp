//===- Sequence.cpp - Sequences and optionals -----------------------------===//
//
// Both exist only while importing, so a sequence's length must be known.
//
//===----------------------------------------------------------------------===//

#include "../Node.h"

namespace nnc::importer {

using Sequence = std::vector<Array>;
static constexpr int64_t kMaxLength = 4096;

/// `spare` is 1 if the end is a position too.
static int64_t resolvePosition(Node &n, size_t input, int64_t spare = 0) {
  auto length = static_cast<int64_t>(n.sequence(0).size());
  Ints given =
      n.optional(input) ? n.readStatic(input) : Ints{length - 1 + spare};
  check(given.size() == 1 && given[0] >= -length && given[0] < length + spare,
        "the position is outside a sequence of length {0}", length);
  return given[0] < 0 ? given[0] + length : given[0];
}

/// Chooses by halving, so that the branches nest only a few deep.
static Array selectAt(Builder &b, ArrayRef<Array> items, const Expr &position) {
  size_t half = items.size() / 2;
  if (half == 0)
    return items.front();
  auto front = [&] {
    return Arrays{selectAt(b, items.take_front(half), position)};
  };
  auto back = [&] {
    return Arrays{selectAt(b, items.drop_front(half), position - half)};
  };
  return b.branch(position - half, back, front).front();
}

static Array importSequenceAt(Node &n) {
  const Sequence &items = n.sequence(0);
  Expr position = n.readOne(1), length = items.size();
  n.b.require({position + length, length - 1 - position, length - 1},
              "the position is outside a sequence of length {0}", length);
  if (!llvm::all_equal(llvm::map_range(items, std::mem_fn(&Array::rank))))
    return items[resolvePosition(n, 1)];
  return selectAt(n.b, items, position.mod(length));
}

static Datum importSplitToSequence(Node &n) {
  Array x = n[0];
  int64_t axis = n.getInt("axis");
  Exprs sizes;
  if (n.optional(1) && n[1].rank() > 0) {
    sizes = n.read(1);
  } else {
    int64_t each = n.optional(1) ? n.readStatic(1).front() : 1;
    int64_t extent = x.staticDim(axis);
    check(each > 0, "'split' must be positive");
    if (extent / each > kMaxLength)
      refuse("the sequence passes the limit of {0} tensors", kMaxLength);
    for (; extent > 0; extent -= each)
      sizes.push_back(std::min(each, extent));
  }
  Sequence parts;
  for (const Array &part : x.split(axis, sizes))
    parts.push_back(
        n.optional(1) || n.getFlag("keepdims") ? part : part.squeeze(axis));
  return Datum(parts);
}

static void importSequenceMap(Node &n) {
  size_t length = n.sequence(0).size();
  llvm::fill(n.outputs, Datum(Sequence()));
  for (size_t index : llvm::seq(length)) {
    Data arguments = n.inputs;
    for (Datum &argument : arguments)
      if (argument.sequence) {
        check(argument.sequence->size() == length,
              "the sequences differ in length");
        argument = Datum((*argument.sequence)[index]);
      }
    Data results = n.runGraph("body", arguments);
    check(results.size() == n.outputs.size() &&
              llvm::all_of(results, [](const Datum &x) { return !!x.tensor; }),
          "its body must give a tensor for each output");
    for (auto [output, result] : llvm::zip_equal(n.outputs, results))
      output.sequence->push_back(result.tensor);
  }
}

void addSequenceOperators(OperatorTable &table) {
  table.add("ConcatFromSequence", [](Node &n) {
    return (n.getFlag("new_axis") ? stack : concat)(n.sequence(0),
                                                    n.getInt("axis"));
  });
  table.add("SequenceAt", importSequenceAt);
  table.add("SequenceConstruct",
            [](Node &n) { return Datum(ArrayRef(n.tensors()).vec()); });
  table.add("SequenceEmpty", [](Node &) { return Datum(Sequence()); });
  table.add("SequenceErase", [](Node &n) {
    Sequence items = n.sequence(0);
    items.erase(items.begin() + resolvePosition(n, 1));
    return Datum(items);
  });
  table.add("SequenceInsert", [](Node &n) {
    Sequence items = n.sequence(0);
    if (items.size() >= kMaxLength)
      refuse("the sequence passes the limit of {0} tensors", kMaxLength);
    items.insert(items.begin() + resolvePosition(n, 2, /*spare=*/1), n[1]);
    return Datum(items);
  });
  table.add("SequenceLength",
            [](Node &n) { return n.b.number(n.sequence(0).size()); });
  table.add("SequenceMap", importSequenceMap);
  table.add("SplitToSequence", importSplitToSequence);

  table.add("Optional",
            [](Node &n) { return n.inputs.empty() ? Datum() : n.inputs[0]; });
  table.add("OptionalGetElement", [](Node &n) {
    check(n.inputs[0].isPresent(), "the optional is empty");
    return n.inputs[0];
  });
  table.add("OptionalHasElement", [](Node &n) {
    return n.b.scalar(!n.inputs.empty() && n.inputs[0].isPresent(),
                      n.b.getI1Type());
  });
}

} // namespace nnc::importer
