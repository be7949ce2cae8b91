//===- Ports.h - A session's inputs and outputs -----------------*- C++ -*-===//
//
// Decides where each input and output lives during a run: in the caller's
// memory where the backend can use it, and otherwise in the backend's.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_PORTS_H
#define NNC_RUNTIME_PORTS_H

#include "Backend.h"
#include "Support.h"

namespace nnc::runtime {

class Ports {
public:
  nnc_status initialize(const nnc_model &model, Backend &backend);

  /// Checks a run's arguments and hands the inputs to the backend.
  nnc_status bind(const nnc_tensor *inputs, const nnc_buffer *outputs);
  /// Sets the registers of the inputs' extents, and `changed` if any differs.
  nnc_status writeExtents(int64_t *registers, bool &changed) const;
  /// Finds memory for the output that is `block`.
  nnc_status reserveOutput(nnc_block block, uint64_t bytes, bool keep);
  /// Takes the outputs' shapes from the finished program and requests the data.
  nnc_status download(const int64_t *registers);
  /// Hands over the outputs, once the backend has finished.
  void deliver();

  nnc_tensor getOutput(size_t index) const;
  nnc_status getInputBuffer(size_t index, const int64_t *shape, size_t rank,
                            void *&data);
  nnc_status feedBack(size_t output, size_t input);
  nnc_status resetState();
  /// Forgets a port's value. Fails if it is fed back.
  nnc_status release(bool isInput, size_t index);

  /// Writes text such as "x: 1x3x8x8, y: 4".
  void printInputShapes(char (&text)[maxMessageBytes]) const;

private:
  struct Port {
    const nnc_tensor_info *info;
    const nnc_register *registers;
    nnc_block block;
    uint32_t elementSize;
    bool isStatic;
    /// Whether the block is the caller's memory in this run.
    bool borrowed;
    int64_t *shape;
    /// Where the host sees the tensor, and its bytes.
    const void *data;
    size_t size;
  };

  struct Output : Port {
    nnc_buffer buffer;
    bool isFedBack;
  };

  struct Input : Port {
    /// The output that is fed back, if any.
    Output *source;
    /// Whether `source` holds a newer value than this input.
    bool isStale;
    /// Whether the session's own memory holds a value.
    bool isHeld;
  };

  static nnc_status setShape(Input &input, const int64_t *shape, size_t rank);
  nnc_status hold(Input &input);
  nnc_status bindHeld(Input &input);
  nnc_status bindGiven(Input &input, const nnc_tensor &tensor);
  nnc_status resetState(Input &input);
  nnc_status failMismatch(const Input &input, uint32_t dim) const;

  Backend *backend = nullptr;
  Array<Input> inputs;
  Array<Output> outputs;
  Array<int64_t> shapes;
  /// For each dimension of each input, the first one that shares its register.
  Array<uint32_t> firstUses;
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_PORTS_H
