//===- Session.cpp - The session calls of the C API -----------------------===//

#include "Interpreter.h"
#include "Weights.h"

#include <algorithm>
#include <string.h>

using namespace nnc::runtime;

struct nnc_session {
  enum class Phase { Idle, Submitted, Finished };

  explicit nnc_session(const nnc_model &model) : model(model) {}
  ~nnc_session() {
    if (backend)
      backend->destroy();
  }

  nnc_status initialize(const nnc_options &options) {
    NNC_TRY(weights.open(model, options.weights_path));
    NNC_TRY(staticInputs.reset(model.input_count));
    NNC_TRY(staticOutputs.reset(model.output_count));
    Backend *created = nullptr;
    NNC_TRY(
        model.backend()->create(model, options, weights.getImage(), created));
    backend = created;
    NNC_TRY(ports.initialize(model, *backend));
    return interpreter.initialize(model, options, *backend, ports);
  }

  nnc_status start(const nnc_tensor *inputs, const nnc_buffer *outputs) {
    interpreter.clearCancellation();
    NNC_TRY(ports.bind(inputs, outputs));
    NNC_TRY(interpreter.run());
    NNC_TRY(ports.download(interpreter.getRegisters()));
    return backend->submit();
  }

  /// Moves on to `next` if the step that gave `status` succeeded.
  nnc_status advance(nnc_status status, Phase next) {
    if (status)
      backend->abandon();
    phase = status ? Phase::Idle : next;
    return status;
  }

  const nnc_model &model;
  Weights weights;
  Backend *backend = nullptr;
  Ports ports;
  Interpreter interpreter;
  Phase phase = Phase::Idle;
  /// The arguments that nnc_session_run_static passes on.
  Array<nnc_tensor> staticInputs;
  Array<nnc_buffer> staticOutputs;
};

using Phase = nnc_session::Phase;

Backend &nnc::runtime::getBackend(nnc_session &session) {
  return *session.backend;
}

const nnc_model &nnc::runtime::getModel(const nnc_session &session) {
  return session.model;
}

static nnc_status checkPointer(const void *pointer, const char *name) {
  return pointer ? NNC_OK : nnc_fail(NNC_INVALID_ARGUMENT, "%s is null", name);
}

static nnc_status checkIdle(const nnc_session *session) {
  NNC_TRY(checkPointer(session, "the session"));
  if (session->phase == Phase::Submitted)
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "a run is pending; call nnc_session_wait first");
  return NNC_OK;
}

static nnc_status checkIndex(size_t index, uint32_t count, const char *kind) {
  if (index < count)
    return NNC_OK;
  return nnc_fail(NNC_INVALID_ARGUMENT, "there is no %s %zu; the model has %u",
                  kind, index, count);
}

static nnc_status checkCount(const void *array, size_t given, uint32_t count,
                             const char *kind) {
  if (!array || given == count)
    return NNC_OK;
  return nnc_fail(NNC_INVALID_ARGUMENT, "%zu %s given, but the model has %u",
                  given, kind, count);
}

nnc_status nnc::runtime::releasePort(nnc_session *session, bool isInput,
                                     size_t index) {
  NNC_TRY(checkIdle(session));
  const nnc_model &model = session->model;
  NNC_TRY(isInput ? checkIndex(index, model.input_count, "input")
                  : checkIndex(index, model.output_count, "output"));
  return session->ports.release(isInput, index);
}

nnc_status nnc_session_create(const nnc_model *model, const nnc_options *given,
                              nnc_session **session) {
  NNC_TRY(checkPointer(session, "the place for the session"));
  *session = nullptr;
  NNC_TRY(checkPointer(model, "the model"));
  if (model->version == 0 || model->version > NNC_MODEL_VERSION)
    return nnc_fail(NNC_UNSUPPORTED_VERSION,
                    "the model has format %u, but this runtime reads up to %d",
                    model->version, NNC_MODEL_VERSION);
  if (given && given->struct_size < sizeof given->struct_size)
    return nnc_fail(NNC_INVALID_ARGUMENT, "nnc_options.struct_size is not set; "
                                          "start from NNC_OPTIONS_INIT");
  nnc_options options = NNC_OPTIONS_INIT;
  if (given)
    memcpy(&options, given, std::min(given->struct_size, sizeof options));

  auto *created = create<nnc_session>(*model);
  if (!created)
    return failOutOfMemory(sizeof(nnc_session));
  nnc_status status = created->initialize(options);
  if (status)
    dispose(created);
  else
    *session = created;
  return status;
}

void nnc_session_destroy(nnc_session *session) { dispose(session); }

nnc_status nnc_session_submit(nnc_session *session, const nnc_tensor *inputs,
                              size_t inputCount, const nnc_buffer *outputs,
                              size_t outputCount) {
  NNC_TRY(checkIdle(session));
  const nnc_model &model = session->model;
  NNC_TRY(checkCount(inputs, inputCount, model.input_count, "inputs"));
  NNC_TRY(checkCount(outputs, outputCount, model.output_count, "outputs"));
  return session->advance(session->start(inputs, outputs), Phase::Submitted);
}

nnc_status nnc_session_wait(nnc_session *session) {
  NNC_TRY(checkPointer(session, "the session"));
  if (session->phase != Phase::Submitted)
    return nnc_fail(NNC_INVALID_ARGUMENT, "no run has been submitted");
  NNC_TRY(session->advance(session->backend->wait(), Phase::Finished));
  session->ports.deliver();
  return NNC_OK;
}

nnc_status nnc_session_run(nnc_session *session, const nnc_tensor *inputs,
                           size_t inputCount, const nnc_buffer *outputs,
                           size_t outputCount) {
  NNC_TRY(
      nnc_session_submit(session, inputs, inputCount, outputs, outputCount));
  return nnc_session_wait(session);
}

/// Sets `bytes` to the size of a tensor, whose shape must be static.
static nnc_status getStaticBytes(const nnc_tensor_info &info, size_t &bytes) {
  bytes = nnc_dtype_size(info.dtype);
  for (uint32_t dim = 0; dim < info.rank; ++dim) {
    if (info.shape[dim] == NNC_DYNAMIC)
      return nnc_fail(NNC_INVALID_ARGUMENT,
                      "'%s' is dynamic; use nnc_session_run", info.name);
    bytes *= size_t(info.shape[dim]);
  }
  return NNC_OK;
}

nnc_status nnc_session_run_static(nnc_session *session, const nnc_model *model,
                                  const void *const *inputs,
                                  void *const *outputs) {
  NNC_TRY(checkIdle(session));
  NNC_TRY(checkPointer(model, "the model"));
  if (model->variants != session->model.variants)
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "the session was made for '%s', not '%s'",
                    session->model.name, model->name);
  for (uint32_t i = 0; i < model->input_count; ++i) {
    nnc_tensor &input = session->staticInputs[i];
    input.data = inputs ? inputs[i] : nullptr;
    NNC_TRY(getStaticBytes(model->inputs[i], input.size));
  }
  for (uint32_t i = 0; i < model->output_count; ++i) {
    nnc_buffer &output = session->staticOutputs[i];
    output.data = outputs ? outputs[i] : nullptr;
    NNC_TRY(getStaticBytes(model->outputs[i], output.capacity));
  }
  return nnc_session_run(session, session->staticInputs.data(),
                         model->input_count, session->staticOutputs.data(),
                         model->output_count);
}

nnc_status nnc_session_output(nnc_session *session, size_t index,
                              nnc_tensor *output) {
  NNC_TRY(checkIdle(session));
  NNC_TRY(checkPointer(output, "the place for the output"));
  NNC_TRY(checkIndex(index, session->model.output_count, "output"));
  if (session->phase != Phase::Finished)
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "there are no outputs until a run succeeds");
  *output = session->ports.getOutput(index);
  return NNC_OK;
}

nnc_status nnc_session_input_buffer(nnc_session *session, size_t index,
                                    const int64_t *shape, size_t rank,
                                    void **data) {
  NNC_TRY(checkIdle(session));
  NNC_TRY(checkPointer(data, "the place for the buffer"));
  NNC_TRY(checkIndex(index, session->model.input_count, "input"));
  return session->ports.getInputBuffer(index, shape, rank, *data);
}

nnc_status nnc_session_feed_back(nnc_session *session, size_t output,
                                 size_t input) {
  NNC_TRY(checkIdle(session));
  NNC_TRY(checkIndex(output, session->model.output_count, "output"));
  NNC_TRY(checkIndex(input, session->model.input_count, "input"));
  return session->ports.feedBack(output, input);
}

nnc_status nnc_session_reset_state(nnc_session *session) {
  NNC_TRY(checkIdle(session));
  session->interpreter.restart();
  return session->ports.resetState();
}

void nnc_session_cancel(nnc_session *session) {
  if (session)
    session->interpreter.cancel();
}

nnc_status nnc_session_describe(const nnc_session *session,
                                nnc_session_info *info) {
  NNC_TRY(checkPointer(session, "the session"));
  NNC_TRY(checkPointer(info, "the place for the description"));
  *info = {session->backend->getVariant().name, "", session->model.weights_size,
           session->interpreter.getScratchBytes(), 0};
  session->backend->describe(*info);
  return NNC_OK;
}

nnc_status nnc_session_set_profiling(nnc_session *session, int enabled) {
  NNC_TRY(checkIdle(session));
  return session->interpreter.setProfiling(enabled);
}

nnc_status nnc_session_profile(const nnc_session *session,
                               const nnc_profile_entry **entries,
                               size_t *count) {
  NNC_TRY(checkIdle(session));
  NNC_TRY(checkPointer(entries, "the place for the entries"));
  NNC_TRY(checkPointer(count, "the place for the count"));
  *entries = session->interpreter.getProfile().data();
  *count = session->interpreter.getProfile().size();
  return NNC_OK;
}
