//===- Recurrent.cpp - RNN, GRU and LSTM ----------------------------------===//

#include "nnc/Import/Builder/Recurrent.h"

#include "../Node.h"

namespace nnc::importer {

/// Each function that has parameters takes the next of the two lists.
static SmallVector<Recurrent::Activation> getActivations(Node &n) {
  SmallVector<double> alphas = n.getFloats("activation_alpha");
  SmallVector<double> betas = n.getFloats("activation_beta");
  auto next = [](SmallVector<double> &list, double fallback) {
    if (list.empty())
      return fallback;
    double value = list.front();
    list.erase(list.begin());
    return value;
  };
  auto parse = [&](StringRef text) -> Recurrent::Activation {
    std::string name = text.lower();
    if (name == "sigmoid")
      return sigmoid;
    if (name == "tanh")
      return tanh;
    if (name == "softsign")
      return softsign;
    if (name == "softplus")
      return softplus;
    if (name == "relu")
      return [](const Array &x) { return maximum(x, 0); };
    if (name == "leakyrelu")
      return std::bind(leakyRelu, std::placeholders::_1, next(alphas, 0.01));
    if (name == "elu")
      return std::bind(elu, std::placeholders::_1, next(alphas, 1));
    if (name == "thresholdedrelu")
      return [limit = next(alphas, 1)](const Array &x) {
        return where(x > limit, x, 0);
      };
    if (name == "hardsigmoid")
      return std::bind(hardSigmoid, std::placeholders::_1, next(alphas, 0.2),
                       next(betas, 0.5));
    if (name == "affine")
      return [scale = next(alphas, 1), shift = next(betas, 0)](const Array &x) {
        return x * scale + shift;
      };
    check(name == "scaledtanh", "'{0}' is not an activation", text);
    return [outer = next(alphas, 1), inner = next(betas, 1)](const Array &x) {
      return tanh(x * inner) * outer;
    };
  };
  return llvm::map_to_vector(n.getStrings("activations"), parse);
}

static void importRecurrent(Node &n, Recurrent::Cell cell,
                            size_t activationsEach) {
  enum Direction { Forward, Reverse, Both };
  auto direction = n.choose<Direction>(
      "direction",
      {{"forward", Forward}, {"reverse", Reverse}, {"bidirectional", Both}});
  int64_t count = direction == Both ? 2 : 1;
  bool isBatchFirst = n.getFlag("layout");
  auto swapLeading = [&](const Array &x) {
    return isBatchFirst ? x.moveAxis(0, 1) : x;
  };
  Array x = swapLeading(n[0].expectRank(3, "X")).widened();
  Expr size = n.has("hidden_size") ? n.getInt("hidden_size") : n[2].dim(-1);
  Expr rows = size * static_cast<int64_t>(cell);
  SmallVector<Recurrent::Activation> activations = getActivations(n);
  check(activations.empty() || activations.size() >= count * activationsEach,
        "has too few activations");

  Arrays sequences, hidden, memory;
  for (int64_t side : llvm::seq(count)) {
    auto part = [&](size_t input, Exprs shape) -> Array {
      if (!n.optional(input))
        return {};
      bool isState = input == 5 || input == 6;
      shape.insert(shape.begin() + (isState && isBatchFirst), count);
      return n[input]
          .expectShape(shape, n.getInputName(input))
          .at(isState && isBatchFirst, side)
          .widened();
    };
    Recurrent layer;
    layer.cell = cell;
    layer.weights = part(1, {rows, x.dim(2)});
    layer.recurrence = part(2, {rows, size});
    if (Array biases = part(3, {2 * rows})) {
      layer.inputBias = biases.slice(0, 0, rows);
      layer.recurrenceBias = biases.slice(0, rows, rows);
    }
    layer.lengths = n.optional(4);
    layer.initialHidden = part(5, {x.dim(1), size});
    layer.initialMemory = part(6, {x.dim(1), size});
    layer.peepholes = part(7, {3 * size});
    if (!activations.empty())
      layer.activations.assign(
          ArrayRef(activations).slice(side * activationsEach, activationsEach));
    if (n.has("clip"))
      layer.clip = n.getFloat("clip");
    layer.reverse = direction == Reverse || side == 1;
    layer.resetsProduct = n.getFlag("linear_before_reset");
    layer.couplesGates = n.getFlag("input_forget");
    Recurrent::Result result = layer.apply(x);
    sequences.push_back(swapLeading(result.sequence));
    hidden.push_back(result.hidden);
    memory.push_back(result.memory);
  }
  Type element = n[0].element();
  n.setAll({stack(sequences, isBatchFirst ? 2 : 1).to(element),
            stack(hidden, isBatchFirst).to(element),
            stack(memory, isBatchFirst).to(element)});
}

void addRecurrentOperators(OperatorTable &table) {
  table.add("GRU", [](Node &n) { importRecurrent(n, Recurrent::GRU, 2); });
  table.add("LSTM", [](Node &n) { importRecurrent(n, Recurrent::LSTM, 3); });
  table.add("RNN", [](Node &n) { importRecurrent(n, Recurrent::Plain, 1); });
}

} // namespace nnc::importer
