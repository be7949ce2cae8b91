//===- Recurrent.h - Recurrent layers ---------------------------*- C++ -*-===//

#ifndef NNC_IMPORT_BUILDER_RECURRENT_H
#define NNC_IMPORT_BUILDER_RECURRENT_H

#include "nnc/Import/Builder/Builder.h"

namespace nnc::importer {

/// One direction of a layer with ONNX's equations and order of gates: update,
/// reset, new for a GRU; input, output, forget, cell for an LSTM.
struct Recurrent {
  enum Cell { Plain = 1, GRU = 3, LSTM = 4 };
  using Activation = std::function<Array(const Array &)>;
  struct Result {
    /// `[time, batch, hidden]`, then twice `[batch, hidden]`.
    Array sequence, hidden, memory;
  };

  /// `x` is `[time, batch, input]`.
  Result apply(const Array &x) const;

  /// Its value is the number of gates.
  Cell cell = Plain;
  /// `[gates * hidden, input]` and `[gates * hidden, hidden]`.
  Array weights, recurrence;
  /// The rest may be null. The biases are `[gates * hidden]`.
  Array inputBias, recurrenceBias, peepholes;
  /// For an LSTM with less output than memory, `[output, memory]`.
  Array projection;
  Array initialHidden, initialMemory, lengths;
  /// ONNX's f, g and h; those left out are the usual ones.
  SmallVector<Activation, 3> activations;
  /// If set, what the input and the state go through before their products.
  Activation roundRows;
  std::optional<double> clip;
  bool reverse = false;
  /// For a GRU, whether the reset gate applies after the recurrent product.
  bool resetsProduct = false;
  /// For an LSTM, whether the forget gate is one less the input gate.
  bool couplesGates = false;

private:
  Array activate(size_t which, const Array &x) const;
  Array multiply(const Array &x, const Array &matrix) const;
  Arrays stepGRU(const Array &input, const Array &hidden) const;
  Arrays stepLSTM(const Array &input, ArrayRef<Array> state) const;
  Arrays step(const Array &input, ArrayRef<Array> state) const;
  Array projectInputs(const Array &x) const;
};

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_RECURRENT_H
