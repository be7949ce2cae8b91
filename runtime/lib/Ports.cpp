//===- Ports.cpp - A session's inputs and outputs -------------------------===//

#include "Ports.h"
#include "Arithmetic.h"

#include <algorithm>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

using namespace nnc::runtime;

/// Returns the bytes of a tensor, or -1 if they could not be addressed.
static int64_t countBytes(const int64_t *shape, size_t rank, int64_t bytes) {
  if (std::find(shape, shape + rank, 0) != shape + rank)
    return 0;
  for (size_t dim = 0; dim < rank; ++dim)
    if (mulOverflows(bytes, shape[dim], bytes))
      return -1;
  return bytes <= PTRDIFF_MAX ? bytes : -1;
}

static bool overlap(const void *first, size_t firstSize, const void *second,
                    size_t secondSize) {
  return uintptr_t(first) - uintptr_t(second) < secondSize ||
         uintptr_t(second) - uintptr_t(first) < firstSize;
}

nnc_status Ports::initialize(const nnc_model &model, Backend &device) {
  backend = &device;
  const nnc_register *registers = backend->getVariant().extents;
  size_t inputDims = 0, outputDims = 0;
  for (uint32_t i = 0; i < model.input_count; ++i)
    inputDims += model.inputs[i].rank;
  for (uint32_t i = 0; i < model.output_count; ++i)
    outputDims += model.outputs[i].rank;
  NNC_TRY(inputs.reset(model.input_count));
  NNC_TRY(outputs.reset(model.output_count));
  NNC_TRY(shapes.reset(inputDims + outputDims));
  NNC_TRY(firstUses.reset(inputDims));
  for (size_t dim = 0; dim < inputDims; ++dim)
    firstUses[dim] = uint32_t(
        std::find(registers, registers + dim, registers[dim]) - registers);

  nnc_block block = 0;
  size_t firstDim = 0;
  auto describe = [&](Port &port, const nnc_tensor_info &info) {
    port.info = &info;
    port.registers = registers + firstDim;
    port.block = block++;
    port.elementSize = uint32_t(nnc_dtype_size(info.dtype));
    port.shape = shapes.data() + firstDim;
    firstDim += info.rank;
    std::copy_n(info.shape, info.rank, port.shape);
    port.isStatic =
        !std::count(port.shape, port.shape + info.rank, NNC_DYNAMIC);
    if (!port.isStatic)
      return NNC_OK;
    int64_t bytes = countBytes(port.shape, info.rank, port.elementSize);
    port.size = size_t(bytes);
    return bytes >= 0 ? NNC_OK
                      : nnc_fail(NNC_OUT_OF_MEMORY,
                                 "'%s' is too large to address", info.name);
  };
  for (uint32_t i = 0; i < model.input_count; ++i)
    NNC_TRY(describe(inputs[i], model.inputs[i]));
  for (uint32_t i = 0; i < model.output_count; ++i)
    NNC_TRY(describe(outputs[i], model.outputs[i]));
  return NNC_OK;
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

nnc_status Ports::setShape(Input &input, const int64_t *shape, size_t rank) {
  const nnc_tensor_info &info = *input.info;
  if (!shape)
    return input.isStatic
               ? NNC_OK
               : nnc_fail(NNC_INVALID_ARGUMENT,
                          "input '%s' is dynamic and needs a shape", info.name);
  if (rank != info.rank)
    return nnc_fail(NNC_INVALID_SHAPE,
                    "input '%s' has rank %zu, but the model takes rank %u",
                    info.name, rank, info.rank);
  for (size_t dim = 0; dim < rank; ++dim) {
    if (shape[dim] < 0)
      return nnc_fail(NNC_INVALID_SHAPE,
                      "dimension %zu of input '%s' is negative", dim,
                      info.name);
    if (info.shape[dim] != NNC_DYNAMIC && info.shape[dim] != shape[dim])
      return nnc_fail(NNC_INVALID_SHAPE,
                      "dimension %zu of input '%s' is %" PRId64
                      ", but the model takes %" PRId64,
                      dim, info.name, shape[dim], info.shape[dim]);
  }
  int64_t bytes = countBytes(shape, rank, input.elementSize);
  if (bytes < 0)
    return nnc_fail(NNC_INVALID_SHAPE, "input '%s' is too large to address",
                    info.name);
  std::copy_n(shape, rank, input.shape);
  input.size = size_t(bytes);
  return NNC_OK;
}

/// Puts the input in the session's own memory.
nnc_status Ports::hold(Input &input) {
  NNC_TRY(backend->reserve(input.block, input.size, /*keep=*/false));
  input.data = backend->map(input.block);
  input.borrowed = false;
  return NNC_OK;
}

nnc_status Ports::bindHeld(Input &input) {
  if (input.isStale) {
    Output &source = *input.source;
    NNC_TRY(setShape(input, source.shape, source.info->rank));
    NNC_TRY(backend->reserve(input.block, 0, /*keep=*/false));
    backend->swap(input.block, source.block);
    input.isStale = false;
    input.isHeld = true;
    // The device has the value already.
    return hold(input);
  }
  if (!input.isHeld)
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "input '%s' is null, and the session holds no value for it",
                    input.info->name);
  return backend->upload(input.block, input.size);
}

nnc_status Ports::bindGiven(Input &input, const nnc_tensor &tensor) {
  const char *name = input.info->name;
  NNC_TRY(backend->checkMappable(input.block));
  input.isHeld = input.isStale = false;
  NNC_TRY(setShape(input, tensor.shape, tensor.rank));
  if (!tensor.data && input.size)
    return nnc_fail(NNC_INVALID_ARGUMENT, "input '%s' has no data", name);
  if (tensor.size != input.size)
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "input '%s' has %zu bytes, but its shape in %s takes %zu",
                    name, tensor.size, nnc_dtype_name(input.info->dtype),
                    input.size);

  // The run will overwrite, and may free, the outputs that the session holds.
  auto holdsInput = [&](const Output &output) {
    return output.data && !output.borrowed &&
           overlap(tensor.data, input.size, output.data, output.size);
  };
  bool isAligned = (uintptr_t(tensor.data) & (input.elementSize - 1)) == 0;
  if (input.size && isAligned &&
      std::none_of(outputs.begin(), outputs.end(), holdsInput) &&
      backend->borrow(input.block, const_cast<void *>(tensor.data))) {
    input.data = tensor.data;
    input.borrowed = true;
    return NNC_OK;
  }
  NNC_TRY(hold(input));
  return backend->write(input.block, tensor.data, input.size);
}

nnc_status Ports::bind(const nnc_tensor *tensors, const nnc_buffer *buffers) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    bool isGiven = tensors && (tensors[i].data || tensors[i].shape);
    NNC_TRY(isGiven ? bindGiven(inputs[i], tensors[i]) : bindHeld(inputs[i]));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    Output &output = outputs[i];
    nnc_buffer buffer = buffers ? buffers[i] : nnc_buffer{};
    auto isOverwritten = [&](const Input &input) {
      return overlap(buffer.data, buffer.capacity, input.data, input.size);
    };
    if (buffer.data)
      NNC_TRY(backend->checkMappable(output.block));
    output.buffer = buffer;
    output.data = nullptr;
    output.borrowed =
        buffer.data && !output.isFedBack &&
        (uintptr_t(buffer.data) & (output.elementSize - 1)) == 0 &&
        std::none_of(inputs.begin(), inputs.end(), isOverwritten) &&
        backend->borrow(output.block, buffer.data);
  }
  return NNC_OK;
}

nnc_status Ports::failMismatch(const Input &input, uint32_t dim) const {
  const int64_t *first = &shapes[firstUses[input.shape + dim - shapes.data()]];
  const Input *other = inputs.begin();
  while (first >= other->shape + other->info->rank)
    ++other;
  return nnc_fail(NNC_INVALID_SHAPE,
                  "'%s' is %" PRId64 " in input '%s', but %" PRId64
                  " in input '%s'",
                  input.info->dim_names[dim], *first, other->info->name,
                  input.shape[dim], input.info->name);
}

nnc_status Ports::writeExtents(int64_t *registers, bool &changed) const {
  for (const Input &input : inputs) {
    for (uint32_t dim = 0; !input.isStatic && dim < input.info->rank; ++dim) {
      int64_t extent = input.shape[dim];
      if (shapes[firstUses[input.shape + dim - shapes.data()]] != extent)
        return failMismatch(input, dim);
      changed |= registers[input.registers[dim]] != extent;
      registers[input.registers[dim]] = extent;
    }
  }
  return NNC_OK;
}

nnc_status Ports::getInputBuffer(size_t index, const int64_t *shape,
                                 size_t rank, void *&data) {
  Input &input = inputs[index];
  NNC_TRY(setShape(input, shape, rank));
  input.isHeld = input.isStale = false;
  NNC_TRY(hold(input));
  input.isHeld = true;
  data = const_cast<void *>(input.data);
  return NNC_OK;
}

void Ports::printInputShapes(char (&text)[maxMessageBytes]) const {
  size_t length = 0;
  text[0] = 0;
  auto advance = [&](int added) {
    length = std::min(length + std::max(added, 0), sizeof text - 1);
  };
  for (const Input &input : inputs) {
    advance(snprintf(text + length, sizeof text - length, "%s%s: %s",
                     length ? ", " : "", input.info->name,
                     input.info->rank ? "" : "scalar"));
    for (uint32_t dim = 0; dim < input.info->rank; ++dim)
      advance(snprintf(text + length, sizeof text - length, "%s%" PRId64,
                       dim ? "x" : "", input.shape[dim]));
  }
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

nnc_status Ports::reserveOutput(nnc_block block, uint64_t bytes, bool keep) {
  Output &output = outputs[block - inputs.size()];
  if (output.buffer.data && bytes > output.buffer.capacity)
    return nnc_fail(NNC_OUTPUT_TOO_SMALL,
                    "output '%s' takes %" PRIu64
                    " bytes, but its buffer has %zu",
                    output.info->name, bytes, output.buffer.capacity);
  return output.borrowed ? NNC_OK : backend->reserve(block, bytes, keep);
}

nnc_status Ports::download(const int64_t *registers) {
  for (Output &output : outputs) {
    if (!output.isStatic) {
      for (uint32_t dim = 0; dim < output.info->rank; ++dim)
        output.shape[dim] = registers[output.registers[dim]];
      // The program has reserved this much, so it does not overflow.
      output.size = size_t(
          countBytes(output.shape, output.info->rank, output.elementSize));
    }
    if (!output.borrowed)
      NNC_TRY(backend->download(output.block, output.size));
  }
  return NNC_OK;
}

void Ports::deliver() {
  for (Output &output : outputs) {
    output.data =
        output.borrowed ? output.buffer.data : backend->map(output.block);
    if (output.buffer.data && !output.borrowed && output.size)
      memmove(output.buffer.data, output.data, output.size);
  }
  for (Input &input : inputs)
    input.isStale = input.source != nullptr;
}

nnc_tensor Ports::getOutput(size_t index) const {
  const Output &output = outputs[index];
  return {output.buffer.data ? output.buffer.data : output.data, output.size,
          output.shape, output.info->rank};
}

//===----------------------------------------------------------------------===//
// State
//===----------------------------------------------------------------------===//

nnc_status Ports::feedBack(size_t outputIndex, size_t inputIndex) {
  Input &input = inputs[inputIndex];
  Output &output = outputs[outputIndex];
  const nnc_tensor_info &from = *output.info, &to = *input.info;
  if (input.source || output.isFedBack)
    return nnc_fail(NNC_INVALID_ARGUMENT, "'%s' is already fed back",
                    input.source ? to.name : from.name);
  auto mayEqual = [](int64_t first, int64_t second) {
    return first == second || first == NNC_DYNAMIC || second == NNC_DYNAMIC;
  };
  if (from.dtype != to.dtype ||
      !std::equal(from.shape, from.shape + from.rank, to.shape,
                  to.shape + to.rank, mayEqual))
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "output '%s' and input '%s' differ in type or shape",
                    from.name, to.name);
  NNC_TRY(backend->checkMappable(input.block));
  NNC_TRY(backend->checkMappable(output.block));
  NNC_TRY(resetState(input));
  input.source = &output;
  output.isFedBack = true;
  return NNC_OK;
}

nnc_status Ports::resetState(Input &input) {
  input.isHeld = input.isStale = false;
  if (!input.isStatic)
    return NNC_OK;
  NNC_TRY(hold(input));
  if (input.size)
    memset(const_cast<void *>(input.data), 0, input.size);
  input.isHeld = true;
  return NNC_OK;
}

nnc_status Ports::release(bool isInput, size_t index) {
  if (isInput ? inputs[index].source != nullptr : outputs[index].isFedBack)
    return nnc_fail(NNC_INVALID_ARGUMENT, "'%s' is fed back",
                    (isInput ? inputs[index].info : outputs[index].info)->name);
  if (isInput)
    inputs[index].isHeld = false;
  else
    outputs[index].data = nullptr;
  return NNC_OK;
}

nnc_status Ports::resetState() {
  for (Input &input : inputs)
    if (input.source)
      NNC_TRY(resetState(input));
  return NNC_OK;
}
