//===- Interpreter.cpp - Step through a host program ----------------------===//

#include "Interpreter.h"
#include "Arithmetic.h"

#include <algorithm>
#include <stdio.h>
#include <string.h>

using namespace nnc::runtime;

nnc_status Interpreter::initialize(const nnc_model &model,
                                   const nnc_options &options, Backend &device,
                                   Ports &sessionPorts) {
  program = &device.getVariant();
  backend = &device;
  ports = &sessionPorts;
  weightsBlock = getWeightsBlock(model);
  NNC_TRY(registers.reset(program->register_count));
  restart();
  NNC_TRY(peakBytes.reset(program->block_count));
  return findCustomOps(options);
}

void Interpreter::restart() {
  std::copy_n(program->registers, registers.size(), registers.data());
  isPrepared = false;
}

nnc_status Interpreter::findCustomOps(const nnc_options &options) {
  if (program->call_count == 0)
    return NNC_OK;
  NNC_TRY(customOps.reset(program->call_count));
  NNC_TRY(callTensors.reset(program->max_operands));
  NNC_TRY(callData.reset(program->max_operands));
  NNC_TRY(callExtents.reset(program->max_symbols));
  const nnc_custom_op *first = options.custom_ops;
  const nnc_custom_op *last = first ? first + options.custom_op_count : first;
  for (uint32_t i = 0; i < program->call_count; ++i) {
    const char *name = program->calls[i].name;
    const nnc_custom_op *op = std::find_if(first, last, [&](const auto &op) {
      return op.name && op.run && strcmp(op.name, name) == 0;
    });
    if (op == last)
      return nnc_fail(NNC_CUSTOM_OP_FAILED,
                      "the model needs the operator '%s' in "
                      "nnc_options.custom_ops",
                      name);
    customOps[i] = *op;
  }
  return NNC_OK;
}

nnc_status Interpreter::run() {
  bool changed = !isPrepared;
  isPrepared = false;
  NNC_TRY(ports->writeExtents(registers.data(), changed));
  if (changed)
    NNC_TRY(execute(0, program->prologue_count));
  isPrepared = true;

  // The backend may run the program on another thread, whose last error the
  // caller cannot see.
  struct Run {
    Interpreter *self;
    nnc_status status;
    char message[maxMessageBytes];
  } run;
  run.self = this;
  backend->enter(
      [](void *argument) {
        auto &[self, status, message] = *static_cast<Run *>(argument);
        status = self->execute(self->program->prologue_count,
                               self->program->instruction_count);
        if (status)
          snprintf(message, sizeof message, "%s", nnc_last_error());
      },
      &run, /*isRepeat=*/!changed);
  return run.status ? nnc_fail(run.status, "%s", run.message) : NNC_OK;
}

nnc_status Interpreter::execute(uint32_t begin, uint32_t end) {
  int64_t *r = registers.data();
  for (uint32_t next = begin; next < end;) {
    const nnc_instruction &instruction = program->instructions[next++];
    auto [opcode, dtype, a, b, c] = instruction;
    bool overflows = false;
    switch (opcode) {
    case NNC_OP_ASSIGN:
      r[a] = r[b];
      break;
    case NNC_OP_ADD:
      overflows = addOverflows(r[b], r[c], r[a]);
      break;
    case NNC_OP_MUL:
      overflows = mulOverflows(r[b], r[c], r[a]);
      break;
    case NNC_OP_FLOORDIV:
      if (r[c] == 0)
        return failOnShapes("a size is divided by zero");
      overflows = floorDivOverflows(r[b], r[c], r[a]);
      break;
    case NNC_OP_MIN:
      r[a] = std::min(r[b], r[c]);
      break;
    case NNC_OP_MAX:
      r[a] = std::max(r[b], r[c]);
      break;
    case NNC_OP_REQUIRE:
      if (r[a] < 0)
        return failOnShapes(program->messages[b]);
      break;
    case NNC_OP_RESERVE:
      NNC_TRY(reserve(instruction));
      break;
    case NNC_OP_LAUNCH:
      if (isProfiling)
        count(a);
      NNC_TRY(backend->launch(program->launches[a], r));
      break;
    case NNC_OP_READ:
      NNC_TRY(read(instruction));
      break;
    case NNC_OP_JUMP:
      next = a;
      break;
    case NNC_OP_JUMP_UNLESS:
      next = r[b] >= 0 ? next : a;
      break;
    case NNC_OP_CALL:
      NNC_TRY(callCustomOp(a));
      break;
    default:
      return nnc_fail(NNC_UNSUPPORTED_VERSION, "unknown opcode %u",
                      unsigned(opcode));
    }
    if (overflows)
      return failOnShapes("a size overflows 64 bits");
    if (cancelled.load(std::memory_order_relaxed))
      return nnc_fail(NNC_CANCELLED, "%s", nnc_status_string(NNC_CANCELLED));
  }
  return NNC_OK;
}

nnc_status Interpreter::failOnShapes(const char *problem) const {
  char shapes[maxMessageBytes];
  ports->printInputShapes(shapes);
  return nnc_fail(NNC_INVALID_SHAPE, "%s (%s)", problem, shapes);
}

nnc_status Interpreter::reserve(const nnc_instruction &instruction) {
  nnc_block block = instruction.a;
  int64_t bytes = registers[instruction.b];
  if (bytes < 0)
    return failOnShapes("a tensor has a negative size");
  if (block < weightsBlock)
    return ports->reserveOutput(block, bytes, instruction.c);
  NNC_TRY(backend->reserve(block, bytes, instruction.c));
  peakBytes[block] = std::max<uint64_t>(peakBytes[block], bytes);
  return NNC_OK;
}

nnc_status Interpreter::read(const nnc_instruction &instruction) {
  auto dtype = nnc_dtype(instruction.dtype);
  size_t size = nnc_dtype_size(dtype);
  // Every supported target is little-endian.
  uint64_t bits = 0;
  NNC_TRY(backend->read(instruction.b, registers[instruction.c], size, &bits));
  bool isSigned = dtype == NNC_INT8 || dtype == NNC_INT16 ||
                  dtype == NNC_INT32 || dtype == NNC_INT64;
  size_t unused = 64 - 8 * size;
  registers[instruction.a] =
      isSigned ? int64_t(bits << unused) >> unused
               : int64_t(std::min<uint64_t>(bits,
                                            dtype == NNC_BOOL ? 1 : INT64_MAX));
  return NNC_OK;
}

nnc_status Interpreter::callCustomOp(uint32_t index) {
  const nnc_call &call = program->calls[index];
  size_t dim = 0;
  for (uint32_t i = 0; i < call.input_count + call.output_count; ++i) {
    const nnc_operand &operand = call.operands[i];
    callData[i] = static_cast<char *>(backend->map(operand.block)) +
                  registers[operand.offset];
    callTensors[i] = {callData[i], size_t(registers[operand.size]),
                      callExtents.data() + dim, call.ranks[i]};
    for (size_t end = dim + call.ranks[i]; dim < end; ++dim)
      callExtents[dim] = registers[call.extents[dim]];
  }
  nnc_custom_call arguments = {callTensors.data(),
                               call.input_count,
                               callTensors.data() + call.input_count,
                               callData.data() + call.input_count,
                               call.output_count,
                               call.attributes};
  nnc_fail(NNC_OK, "it gave no reason");
  const nnc_custom_op &op = customOps[index];
  if (nnc_status status = op.run(op.user_data, &arguments))
    return nnc_fail(status, "'%s' failed: %s", call.name, nnc_last_error());
  return NNC_OK;
}

uint64_t Interpreter::getScratchBytes() const {
  uint64_t total = 0;
  for (uint64_t bytes : peakBytes)
    total += bytes;
  return total;
}

nnc_status Interpreter::setProfiling(bool enabled) {
  isProfiling = false;
  NNC_TRY(backend->setProfile(nullptr));
  if (!enabled)
    return NNC_OK;
  if (!profile.data())
    NNC_TRY(profile.reset(program->launch_count));
  for (uint32_t i = 0; i < program->launch_count; ++i)
    profile[i] = {
        program->launches[i].name, program->launches[i].shapes, 0, 0, 0, 0};
  NNC_TRY(backend->setProfile(profile.data()));
  isProfiling = true;
  return NNC_OK;
}

void Interpreter::count(uint32_t launchIndex) {
  const nnc_launch &launch = program->launches[launchIndex];
  nnc_profile_entry &entry = profile[launchIndex];
  ++entry.calls;
  entry.flops += registers[launch.flops];
  for (uint32_t i = 0; i < launch.operand_count; ++i)
    entry.bytes += registers[launch.operands[i].size];
}
