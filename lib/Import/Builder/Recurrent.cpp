//===- Recurrent.cpp - Recurrent layers -----------------------------------===//

#include "nnc/Import/Builder/Recurrent.h"

#include "nnc/Import/Builder/Layers.h"

namespace nnc::importer {

Array Recurrent::activate(size_t which, const Array &x) const {
  return map({x}, [&](const Array &x) {
    Array bounded = clip ? clamp(x, -*clip, *clip) : x;
    if (which < activations.size())
      return activations[which](bounded);
    return which == 0 && cell != Plain ? sigmoid(bounded) : tanh(bounded);
  });
}

Array Recurrent::multiply(const Array &x, const Array &matrix) const {
  return matmul(roundRows ? roundRows(x) : x, matrix.transposed());
}

Arrays Recurrent::stepGRU(const Array &input, const Array &hidden) const {
  Arrays in = input.chunks(1, GRU);
  Expr size = hidden.dim(1);
  Array products =
      multiply(hidden, recurrence.slice(0, 0, size * (resetsProduct ? 3 : 2)));
  Array update = activate(0, in[0] + products.slice(1, 0, size));
  Array reset = activate(0, in[1] + products.slice(1, size, size));
  Array memory;
  if (resetsProduct) {
    memory = products.slice(1, 2 * size, size);
    if (recurrenceBias)
      memory = memory + recurrenceBias.slice(0, 2 * size, size);
    memory = reset * memory;
  } else {
    memory = multiply(reset * hidden, recurrence.slice(0, 2 * size, size));
  }
  return {(1 - update) * activate(1, in[2] + memory) + update * hidden};
}

Arrays Recurrent::stepLSTM(const Array &input, ArrayRef<Array> state) const {
  Arrays sums = (input + multiply(state[0], recurrence)).chunks(1, LSTM);
  auto gate = [&](size_t which, const Array &memory) {
    return activate(0, peepholes ? sums[which] +
                                       peepholes.chunks(0, 3)[which] * memory
                                 : sums[which]);
  };
  Array admit = gate(0, state[1]);
  Array keep = couplesGates ? 1 - admit : gate(2, state[1]);
  Array memory = keep * state[1] + admit * activate(1, sums[3]);
  Array squashed =
      activations.size() > 2 ? activations[2](memory) : tanh(memory);
  Array hidden = gate(1, memory) * squashed;
  return {projection ? matmul(hidden, projection.transposed()) : hidden,
          memory};
}

Arrays Recurrent::step(const Array &input, ArrayRef<Array> state) const {
  if (cell == GRU)
    return stepGRU(input, state[0]);
  if (cell == LSTM)
    return stepLSTM(input, state);
  return {activate(0, input + multiply(state[0], recurrence))};
}

/// All steps' input products at once, with each bias that can join them.
Array Recurrent::projectInputs(const Array &x) const {
  Array bias = recurrenceBias;
  if (bias && cell == GRU && resetsProduct) {
    Expr size = recurrence.dim(1);
    bias = bias.slice(0, 0, 2 * size).padAxis(0, 0, size);
  }
  if (inputBias)
    bias = bias ? bias + inputBias : inputBias;
  Array products = multiply(x, weights);
  return bias ? products + bias : products;
}

Recurrent::Result Recurrent::apply(const Array &x) const {
  Builder &b = x.builder();
  Expr steps = x.expectRank(3, "input").dim(0);
  auto start = [&](const Array &given, const Array &matrix) {
    Exprs shape{x.dim(1), matrix.dim(1)};
    return given ? given.expectShape(shape, "initial state")
                 : b.full(shape, 0, x.element());
  };
  Arrays state{start(initialHidden, recurrence)};
  if (cell == LSTM)
    state.push_back(start(initialMemory, projection ? projection : recurrence));
  Array limits;
  if (lengths)
    limits = lengths.expectShape(x.dim(1), "lengths").unsqueeze(1);
  Array inputs = projectInputs(x);

  // Going backward, a short sequence waits until its last step comes up.
  auto body = [&](const Expr &counter, ArrayRef<Array> previous) {
    Expr time = reverse ? steps - 1 - counter : counter;
    Arrays next = step(inputs.slice(0, time, 1).squeeze(0), previous);
    Array output = next.front();
    if (limits) {
      Array isActive = b.number(time, limits.element()) < limits;
      output = where(isActive, output, 0);
      for (auto [value, old] : llvm::zip_equal(next, previous))
        value = where(isActive, value, old);
    }
    return Builder::Iteration{next, {output}};
  };
  Array sequence;
  if (steps == 1) {
    Builder::Iteration only = body(0, state);
    state = only.carried;
    sequence = only.stacked.front().unsqueeze(0);
  } else {
    b.assume(steps);
    state = b.loop(steps, {}, state, body);
    sequence = state.pop_back_val();
  }
  if (limits)
    for (Array &value : state)
      value = where(limits > 0, value, 0);
  return {reverse ? sequence.flip(0) : sequence, state.front(), state.back()};
}

} // namespace nnc::importer
