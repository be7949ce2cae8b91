//===- Case.cpp - A model with inputs and the right outputs ---------------===//

#include "Case.h"

#include "Session.h"
#include "Tensors/Compare.h"
#include "Tensors/Formats.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Memory.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::numerical;

static Expected<HostTensor> readArray(StringRef folder,
                                      const json::Value &name) {
  return tool::readTensor((folder + "/" + *name.getAsString()).str());
}

Expected<Case> Case::read(StringRef folder) {
  auto file = tool::readFile((folder + "/case.json").str());
  if (!file)
    return file.takeError();
  Expected<json::Value> parsed = json::parse((*file)->getBuffer());
  if (!parsed)
    return parsed.takeError();
  const json::Object &root = *parsed->getAsObject();

  Case result;
  SmallString<128> model(*root.getString("model"));
  sys::path::make_absolute(folder, model);
  result.model = model.str();
  for (const auto &[output, input] : *root.getObject("feedback"))
    result.feedback[output.str()] = *input.getAsString();
  for (const json::Value &entry : *root.getArray("runs")) {
    const json::Object &files = *entry.getAsObject();
    Run &run = result.runs.emplace_back();
    for (const auto &[input, name] : *files.getObject("inputs"))
      if (Error error =
              readArray(folder, name).moveInto(run.inputs[input.str()]))
        return error;
    for (const json::Value &name : *files.getArray("outputs"))
      if (Error error =
              readArray(folder, name).moveInto(run.outputs.emplace_back()))
        return error;
    for (const json::Value &tolerance : *files.getArray("tolerances"))
      run.tolerances.push_back(*tolerance.getAsNumber());
  }
  return result;
}

namespace {
/// Memory that touches a forbidden page at one end, so that an access past that
/// end crashes. It starts as NaNs, so that an element left out shows.
class FencedBuffer {
public:
  FencedBuffer(size_t size, bool fenceAfter) {
    using sys::Memory;
    size_t page = sys::Process::getPageSizeEstimate();
    size_t usable = alignTo(size + 1, page);
    std::error_code code;
    pages = sys::OwningMemoryBlock(Memory::allocateMappedMemory(
        usable + 2 * page, nullptr, /*Flags=*/0, code));
    char *begin = static_cast<char *>(pages.base()) + page;
    if (code || Memory::protectMappedMemory({begin, usable},
                                            Memory::MF_READ | Memory::MF_WRITE))
      report_fatal_error("cannot map a buffer");
    std::memset(begin, 0xff, usable);
    data = fenceAfter ? begin + usable - size : begin;
  }

  char *data;

private:
  sys::OwningMemoryBlock pages;
};
} // namespace

/// Integers may be `steps` apart.
static bool isWithinSteps(const HostTensor &actual, const HostTensor &expected,
                          double steps) {
  return actual.dtype == expected.dtype &&
         all_of(seq(expected.size()), [&](size_t index) {
           return std::abs(actual.get(index) - expected.get(index)) <= steps;
         });
}

static Error checkRun(const nnc_model *model, nnc_session *session,
                      const Run &run, double tolerance, bool fenceAfter) {
  std::vector<FencedBuffer> buffers;
  auto allocate = [&](const HostTensor &like) {
    return buffers.emplace_back(like.bytes.size(), fenceAfter).data;
  };
  std::vector<nnc_tensor> inputs;
  for (const nnc_tensor_info &info : tool::getInputs(model)) {
    nnc_tensor &view = inputs.emplace_back();
    if (auto given = run.inputs.find(info.name); given != run.inputs.end()) {
      view = tool::viewOf(given->second);
      view.data = std::memcpy(allocate(given->second), view.data, view.size);
    }
  }
  std::vector<nnc_buffer> outputs;
  for (const HostTensor &expected : run.outputs)
    outputs.push_back({allocate(expected), expected.bytes.size()});
  if (Error error =
          tool::check(nnc_session_run(session, inputs.data(), inputs.size(),
                                      outputs.data(), outputs.size())))
    return error;

  for (auto [index, info, expected, explained] :
       enumerate(tool::getOutputs(model), run.outputs, run.tolerances)) {
    nnc_tensor view{};
    if (Error error = tool::check(nnc_session_output(session, index, &view)))
      return error;
    const auto *bytes = static_cast<const char *>(outputs[index].data);
    HostTensor actual{info.dtype,
                      {view.shape, view.shape + view.rank},
                      {bytes, bytes + view.size}};
    tool::Difference difference = tool::compare(actual, expected);
    bool matches = expected.isFloat() || actual.shape != expected.shape
                       ? difference.error <= std::max(tolerance, explained)
                       : isWithinSteps(actual, expected, explained);
    if (!matches)
      return createStringError(formatv("output '{0}': {1} (error {2:e1})",
                                       info.name, difference.description,
                                       difference.error));
  }
  return Error::success();
}

Expected<bool> Case::check(CompileOptions options, unsigned threads,
                           bool isStatic) const {
  if (isStatic)
    for (const auto &[name, input] : runs.front().inputs)
      options.shapes[name] = input.shape;
  Expected<Library> library = tool::openOrBuild(model, options);
  if (!library)
    return library.takeError();
  const nnc_model *compiled = library->getModel();

  nnc_options sessionOptions = NNC_OPTIONS_INIT;
  sessionOptions.threads = threads;
  nnc_session *session = nullptr;
  nnc_status status = nnc_session_create(compiled, &sessionOptions, &session);
  if (status == NNC_UNSUPPORTED_DEVICE)
    return false;
  if (Error error = tool::check(status))
    return error;
  std::unique_ptr<nnc_session, decltype(&nnc_session_destroy)> owner(
      session, nnc_session_destroy);
  for (const auto &[output, input] : feedback)
    if (Error error = tool::check(nnc_session_feed_back(
            session, nnc_model_find_output(compiled, output.c_str()),
            nnc_model_find_input(compiled, input.c_str()))))
      return error;

  for (auto [index, run] : enumerate(runs)) {
    if (isStatic && any_of(run.inputs, [&](const auto &input) {
          return options.shapes[input.first] != input.second.shape;
        }))
      continue;
    // A second run also shows that the first left nothing behind.
    for (bool fenceAfter : {true, false}) {
      if (Error error =
              checkRun(compiled, session, run,
                       tool::getUsualTolerance(options.precision), fenceAfter))
        return createStringError(
            formatv("run {0}: {1}", index, toString(std::move(error))));
      if (!feedback.empty())
        break;
    }
  }
  return true;
}
