//===- Control.cpp - If, Loop and Scan ------------------------------------===//

#include "Sequence.h"

namespace nnc::importer {

/// A loop that carries a sequence is unrolled if it can be, since the tensors
/// may then differ in shape.
static constexpr int64_t kMaxUnrolled = 1024;

/// The tensors that `data` consists of.
static Arrays flatten(ArrayRef<Datum> data) {
  Arrays tensors;
  for (const Datum &datum : data) {
    if (datum.tensor)
      tensors.push_back(datum.tensor);
    else if (datum.sequence)
      llvm::append_range(tensors, *datum.sequence);
    else if (datum.pieces && datum.pieces->whole)
      tensors.push_back(datum.pieces->stack());
  }
  return tensors;
}

/// Data like `layout` that consists of the first `tensors`, and then the rest.
static Data unflatten(Data layout, ArrayRef<Array> tensors) {
  for (Datum &datum : layout) {
    if (datum.tensor)
      datum = tensors.consume_front();
    else if (datum.sequence)
      for (Array &tensor : *datum.sequence)
        tensor = tensors.consume_front();
    else if (datum.pieces && datum.pieces->whole)
      datum = unstack(tensors.consume_front());
  }
  llvm::append_range(layout, tensors);
  return layout;
}

static bool isAlike(const Datum &lhs, const Datum &rhs) {
  return !lhs.tensor == !rhs.tensor && !lhs.sequence == !rhs.sequence &&
         !lhs.pieces == !rhs.pieces &&
         (!lhs.sequence || lhs.sequence->size() == rhs.sequence->size()) &&
         (!lhs.pieces || !lhs.pieces->whole == !rhs.pieces->whole);
}

Data branchOnData(Builder &b, const Expr &condition,
                  function_ref<Data(bool taken)> build) {
  if (std::optional<bool> decided = b.decide(condition))
    return build(*decided);
  std::optional<Data> layout;
  auto buildSide = [&](bool taken) {
    Data data = build(taken);
    if (layout && !llvm::equal(*layout, data, isAlike))
      throw ImportError(ImportError::Divergent,
                        "the branches give different kinds of results");
    Arrays tensors = flatten(data);
    layout = data;
    return tensors;
  };
  Arrays tensors = b.branch(
      condition, [&] { return buildSide(true); },
      [&] { return buildSide(false); });
  return unflatten(*layout, tensors);
}

static void setOutputs(Node &n, const Data &results) {
  check(results.size() == n.outputs.size(),
        "has {0} outputs, but its graph gives {1}", n.outputs.size(),
        results.size());
  n.outputs = results;
}

static void importIf(Node &n) {
  setOutputs(n, branchOnData(n.b, n.readOne(0) - 1, [&](bool taken) {
               return n.runGraph(taken ? "then_branch" : "else_branch");
             }));
}

static Arrays getTensors(ArrayRef<Datum> data) {
  return llvm::map_to_vector(data, [](const Datum &datum) {
    if (!datum.tensor)
      refuse("its body must give tensors");
    return datum.tensor;
  });
}

/// Runs a Loop's body: the condition, the carried values, the stacked ones.
static Data runLoopBody(Node &n, const Expr &counter, ArrayRef<Datum> carried) {
  Data arguments{n.b.number(counter), n.b.scalar(1, n.b.getI1Type())};
  llvm::append_range(arguments, carried);
  Data results = n.runGraph("body", arguments);
  check(results.size() == n.outputs.size() + 1 &&
            results.size() > carried.size() && results.front().tensor,
        "its body does not give a condition and a value for each output");
  // With a trip count alone, the body's condition is ignored.
  if (n.optional(0) && !n.optional(1))
    results.front() = arguments[1];
  return results;
}

/// Fails, and builds nothing, unless the iterations are known and few.
static LogicalResult unrollLoop(Node &n, const std::optional<Expr> &limit) {
  Block unrolled;
  std::optional<Builder::Scope> scope(std::in_place, n.b, &unrolled);
  Data carried(n.inputs.begin() + 2, n.inputs.end());
  std::vector<Arrays> stacked;
  Array proceed = n.optional(1);
  for (int64_t counter = 0;; ++counter) {
    Expr condition = limit ? *limit - 1 - counter : 0;
    if (proceed)
      condition = n.b.min(condition, n.b.readOne(proceed, "condition") - 1);
    std::optional<bool> runs = n.b.decide(condition);
    if (!runs || counter > kMaxUnrolled)
      return failure();
    if (!*runs)
      break;
    Data results = runLoopBody(n, counter, carried);
    proceed = results.front().tensor;
    llvm::copy(ArrayRef(results).slice(1, carried.size()), carried.begin());
    Arrays rows = getTensors(ArrayRef(results).drop_front(1 + carried.size()));
    stacked.resize(rows.size());
    for (auto [list, row] : llvm::zip_equal(stacked, rows))
      list.push_back(row);
  }
  for (const Arrays &rows : stacked)
    carried.push_back(stack(rows, 0));
  setOutputs(n, carried);
  scope.reset();
  n.b.getInsertionBlock()->getOperations().splice(n.b.getInsertionPoint(),
                                                  unrolled.getOperations());
  return success();
}

/// Gives `next` the form that the carried value `current` has.
static Datum conform(const Datum &next, const Datum &current) {
  if (!current.pieces) {
    if (!isAlike(next, current))
      refuse("a carried value changes its kind");
    return next;
  }
  Datum result = asPieces(next);
  if (isAlike(result, current))
    return result;
  if (!current.pieces->whole)
    throw FirstElement{current.pieces.get(), result.pieces->at(0).type()};
  return unstack(current.pieces->stack().slice(0, 0, 0));
}

static Data buildLoop(Node &n, const std::optional<Expr> &limit,
                      const Data &inits) {
  auto body = [&](const Expr &counter, ArrayRef<Array> tensors) {
    Data carried = unflatten(inits, tensors);
    Data results = runLoopBody(n, counter, carried);
    for (auto [datum, next] : llvm::zip(carried, llvm::drop_begin(results)))
      datum = conform(next, datum);
    return Builder::Iteration{
        flatten(carried),
        getTensors(ArrayRef(results).drop_front(1 + carried.size())),
        results.front().tensor};
  };
  return unflatten(inits, n.b.loop(limit, n.optional(1), flatten(inits), body));
}

/// No tensors like `element`. Its symbols may mean nothing outside the loop.
static Datum getEmptySequence(Builder &b, Tensor element) {
  Exprs shape{0};
  for (const Expr &extent : element.getShape())
    shape.push_back(extent.getConstant().value_or(0));
  return unstack(b.full(shape, 0, element.getElementType()));
}

static void importLoop(Node &n) {
  std::optional<Expr> limit;
  if (n.optional(0))
    limit = n.readOne(0);
  check(n.inputs.size() >= 2, "needs a trip count and a condition");
  ArrayRef<Datum> given = ArrayRef(n.inputs).drop_front(2);
  if (llvm::any_of(given, [](const Datum &input) { return !input.tensor; }) &&
      succeeded(unrollLoop(n, limit)))
    return;
  Data inits;
  for (const Datum &input : given)
    inits.push_back(input.sequence ? asPieces(input) : input);
  while (true) {
    try {
      setOutputs(n, buildLoop(n, limit, inits));
      break;
    } catch (const FirstElement &first) {
      size_t index = llvm::find_if(inits,
                                   [&](const Datum &init) {
                                     return init.pieces.get() == first.sequence;
                                   }) -
                     inits.begin();
      // It may be an outer loop's.
      if (index == inits.size() || !given[index].sequence)
        throw;
      inits[index] = getEmptySequence(n.b, first.type);
    }
  }
  // A sequence that the body never filled is what it was.
  for (auto [output, input] : llvm::zip(n.outputs, given))
    if (output.pieces && !output.pieces->whole)
      output = input;
}

/// A Scan over the first axis of the last `num_scan_inputs` of `inputs`.
static Arrays scanForward(Node &n, ArrayRef<Array> inputs) {
  ArrayRef<Array> states = inputs.drop_back(n.getInt("num_scan_inputs"));
  ArrayRef<Array> scanned = inputs.drop_front(states.size());
  Expr length = scanned.front().dim(0);
  for (const Array &input : scanned)
    length = n.b.unify(length, input.dim(0), "its inputs differ in length");
  return n.b.loop(
      length, {}, states,
      [&](const Expr &counter, ArrayRef<Array> carried) -> Builder::Iteration {
        Data arguments(carried.begin(), carried.end());
        for (const Array &input : scanned)
          arguments.push_back(input.slice(0, counter, 1).squeeze(0));
        Arrays results = getTensors(n.runGraph("body", arguments));
        check(results.size() == n.outputs.size() &&
                  results.size() >= carried.size(),
              "its body does not give a value for each output");
        return {Arrays(ArrayRef(results).take_front(carried.size())),
                Arrays(ArrayRef(results).drop_front(carried.size()))};
      });
}

static int64_t getEntry(Node &n, StringRef name, size_t index) {
  Ints list = n.getInts(name);
  check(list.empty() || index < list.size(), "'{0}' is too short", name);
  return list.empty() ? 0 : list[index];
}

static Arrays scanInputs(Node &n, Arrays inputs) {
  int64_t count = n.getInt("num_scan_inputs");
  check(count > 0 && count <= inputs.size(), "cannot scan {0} inputs", count);
  size_t states = inputs.size() - count;
  StringRef directions = n.opset < 9 ? "directions" : "scan_input_directions";
  for (auto [index, x] : llvm::enumerate(llvm::drop_begin(inputs, states))) {
    x = x.moveAxis(getEntry(n, "scan_input_axes", index), 0);
    if (getEntry(n, directions, index))
      x = x.flip(0);
  }
  Arrays results = scanForward(n, inputs);
  for (auto [index, x] : llvm::enumerate(llvm::drop_begin(results, states))) {
    if (getEntry(n, "scan_output_directions", index))
      x = x.flip(0);
    x = x.moveAxis(0, getEntry(n, "scan_output_axes", index));
  }
  return results;
}

static void importScan(Node &n) {
  if (n.opset >= 9)
    return n.setAll(scanInputs(n, n.tensors()));
  // In opset 8 everything has a batch axis.
  if (n.optional(0))
    refuse("'sequence_lens' is not supported");
  n.setAll(
      n.b.loop(n[1].dim(0), {}, {},
               [&](const Expr &batch, ArrayRef<Array>) -> Builder::Iteration {
                 Arrays inputs = n.tensors(1);
                 for (Array &input : inputs)
                   input = input.at(0, batch);
                 return {{}, scanInputs(n, inputs)};
               }));
}

void addControlOperators(OperatorTable &table) {
  table.add("If", importIf);
  table.add("Loop", importLoop);
  table.add("Scan", importScan);
}

} // namespace nnc::importer
