//===- Sequence.cpp - Sequences and optionals -----------------------------===//
//
// Both exist only while importing. A sequence of known length is a list of
// tensors, and any other is the pieces of one tensor.
//
//===----------------------------------------------------------------------===//

#include "Sequence.h"

namespace nnc::importer {

using Sequence = std::vector<Array>;
static constexpr int64_t kMaxLength = 4096;

Array Pieces::at(const Expr &position) const {
  if (!keepsAxis)
    return whole.slice(axis, position, 1).squeeze(axis);
  Builder &b = whole.builder();
  Expr start = position * each;
  return whole.slice(
      axis, start,
      each == 1 ? 1 : b.settle(b.min(each, whole.dim(axis) - start)));
}

Array Pieces::stack() const {
  if (!whole)
    return {};
  if (!keepsAxis)
    return whole.moveAxis(axis, 0);
  whole.builder().require(-whole.dim(axis).mod(each),
                          "needs pieces of one shape, but the last is shorter");
  return whole.reshapeAxes(axis, 1, {getLength(), each}).moveAxis(axis, 0);
}

static Datum toDatum(const Pieces &pieces) {
  Datum datum;
  datum.pieces = std::make_shared<Pieces>(pieces);
  return datum;
}

Datum unstack(const Array &stacked) { return toDatum({stacked}); }

Datum asPieces(const Datum &sequence) {
  if (sequence.pieces)
    return sequence;
  if (!sequence.sequence)
    refuse("a carried sequence must stay a sequence");
  return unstack(sequence.sequence->empty() ? Array()
                                            : stack(*sequence.sequence, 0));
}

/// The first input, if it is pieces.
static const Pieces *getPieces(Node &n) { return n.inputs[0].pieces.get(); }

static Expr getLength(Node &n, size_t input = 0) {
  const Datum &datum = n.inputs[input];
  return datum.pieces ? datum.pieces->getLength() : n.sequence(input).size();
}

/// A position that may come at run time. `spare` is 1 if the end is one too.
static Expr readPosition(Node &n, size_t input, int64_t spare = 0) {
  Expr length = getLength(n), last = length - 1 + spare;
  Expr given = n.optional(input) ? n.readOne(input) : last;
  n.b.require({given + length, last - given, last},
              "the position is outside a sequence of length {0}", length);
  return n.b.settle(n.b.choose(given, given, given + length));
}

/// Replaces `count` rows of `stacked`, from `position` on, by `rows`.
static Datum splice(const Array &stacked, const Expr &position, int64_t count,
                    Arrays rows = {}) {
  Expr rest = stacked.dim(0) - position - count;
  rows.insert(rows.begin(), stacked.slice(0, 0, position));
  if (rest != 0)
    rows.push_back(stacked.slice(0, position + count, rest));
  return unstack(concat(rows, 0));
}

static Datum insertPiece(Node &n) {
  Array stacked = getPieces(n)->stack(), x = n[1];
  if (!stacked)
    throw FirstElement{getPieces(n), x.type()};
  const char *rule = "a sequence of unknown length needs tensors of one shape";
  if (stacked.rank() != x.rank() + 1)
    refuse("{0}", rule);
  // The other extents of an empty sequence mean nothing.
  Expr length = stacked.dim(0);
  for (auto [old, extent] : llvm::zip(stacked.shape().drop_front(), x.shape()))
    n.b.require({length * (old - extent), length * (extent - old)}, "{0}",
                rule);
  Array row = x.unsqueeze(0);
  return splice(stacked.reshape(row.shapeWith(0, length)),
                readPosition(n, 2, /*spare=*/1), 0, {row});
}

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
  Expr position = readPosition(n, 1);
  if (const Pieces *pieces = getPieces(n))
    return pieces->at(position);
  const Sequence &items = n.sequence(0);
  if (!llvm::all_equal(llvm::map_range(items, std::mem_fn(&Array::rank))))
    return items[resolvePosition(n, 1)];
  return selectAt(n.b, items, position);
}

static Datum importSplitToSequence(Node &n) {
  Array x = n[0];
  int64_t axis = n.getInt("axis");
  bool keepsAxis = n.optional(1) || n.getFlag("keepdims");
  Exprs sizes;
  if (n.optional(1) && n[1].rank() > 0) {
    sizes = n.read(1);
  } else {
    Expr each = n.optional(1) ? n.readOne(1) : 1;
    n.b.require(each - 1, "'split' must be positive");
    std::optional<Ints> known = getConstants({x.dim(axis), each});
    if (!known || (*known)[0] / (*known)[1] > kMaxLength)
      return toDatum({x, x.axis(axis), n.b.settle(each), keepsAxis});
    for (int64_t rest = (*known)[0]; rest > 0; rest -= (*known)[1])
      sizes.push_back(std::min((*known)[1], rest));
  }
  Sequence parts;
  for (const Array &part : x.split(axis, sizes))
    parts.push_back(keepsAxis ? part : part.squeeze(axis));
  return Datum(parts);
}

/// Runs SequenceMap's body on the elements at `position`.
static Arrays mapElements(Node &n, const Expr &position) {
  Data arguments = n.inputs;
  for (Datum &argument : arguments) {
    if (argument.sequence && position.isConstant())
      argument = Datum((*argument.sequence)[position.getConstantTerm()]);
    else if (!argument.tensor)
      argument = asPieces(argument).pieces->at(position);
  }
  Data results = n.runGraph("body", arguments);
  check(results.size() == n.outputs.size() &&
            llvm::all_of(results, [](const Datum &x) { return !!x.tensor; }),
        "its body must give a tensor for each output");
  return llvm::map_to_vector(results, std::mem_fn(&Datum::tensor));
}

static void importSequenceMap(Node &n) {
  Expr length = getLength(n);
  for (auto [index, input] : llvm::enumerate(n.inputs))
    if (!input.tensor)
      length = n.b.unify(length, getLength(n, index),
                         "the sequences differ in length");
  if (!length.isConstant() || length.getConstantTerm() > kMaxLength) {
    Arrays stacked = n.b.loop(length, {}, {}, [&](const Expr &position, auto) {
      return Builder::Iteration{{}, mapElements(n, position)};
    });
    llvm::transform(stacked, n.outputs.begin(), unstack);
    return;
  }
  llvm::fill(n.outputs, Datum(Sequence()));
  for (int64_t index : llvm::seq(length.getConstantTerm()))
    for (auto [output, result] :
         llvm::zip_equal(n.outputs, mapElements(n, index)))
      output.sequence->push_back(result);
}

static Array importConcatFromSequence(Node &n) {
  bool isStack = n.getFlag("new_axis");
  int64_t axis = n.getInt("axis");
  const Pieces *pieces = getPieces(n);
  if (!pieces)
    return (isStack ? stack : concat)(n.sequence(0), axis);
  n.b.require(pieces->getLength() - 1, "the sequence is empty");
  if (isStack)
    return pieces->stack().moveAxis(0, axis);
  axis = pieces->at(0).axis(axis);
  if (pieces->keepsAxis && axis == pieces->axis)
    return pieces->whole;
  return pieces->stack().moveAxis(0, axis).mergeAxes(axis, 2);
}

void addSequenceOperators(OperatorTable &table) {
  table.add("ConcatFromSequence", importConcatFromSequence);
  table.add("SequenceAt", importSequenceAt);
  table.add("SequenceConstruct",
            [](Node &n) { return Datum(ArrayRef(n.tensors()).vec()); });
  table.add("SequenceEmpty", [](Node &) { return Datum(Sequence()); });
  table.add("SequenceErase", [](Node &n) {
    if (const Pieces *pieces = getPieces(n)) {
      Expr position = readPosition(n, 1);
      return splice(pieces->stack(), position, 1);
    }
    Sequence items = n.sequence(0);
    items.erase(items.begin() + resolvePosition(n, 1));
    return Datum(items);
  });
  table.add("SequenceInsert", [](Node &n) {
    if (getPieces(n))
      return insertPiece(n);
    Sequence items = n.sequence(0);
    if (items.size() >= kMaxLength)
      refuse("the sequence passes the limit of {0} tensors", kMaxLength);
    items.insert(items.begin() + resolvePosition(n, 2, /*spare=*/1), n[1]);
    return Datum(items);
  });
  table.add("SequenceLength", [](Node &n) { return n.b.number(getLength(n)); });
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
