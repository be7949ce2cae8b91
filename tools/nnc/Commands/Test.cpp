//===- Test.cpp - nnc test ------------------------------------------------===//
//
// A case is a folder with model.onnx and test_data_set_N folders, each holding
// input_N.pb and output_N.pb files. Each case prints one line: PASS, REFUSED
// with nnc's error, WRONG with the difference, or CRASHED.
//
//===----------------------------------------------------------------------===//

#include "Commands/Commands.h"
#include "Flags.h"
#include "Session.h"
#include "SharedGpu.h"
#include "Tensors/Compare.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

namespace {
struct Settings {
  CompileOptions compile;
  nnc_options session;
  double tolerance;
};

struct NamedTensor {
  std::string name;
  HostTensor value;
};

/// Unset if every output is right.
using Mismatch = std::optional<std::string>;
} // namespace

static constexpr unsigned isolatedTimeoutSeconds = 600;
/// From a child that has printed its line. LLVM exits with 1 on a fatal error.
static constexpr int failedCaseStatus = 3;

static Expected<std::vector<std::string>> listFolders(StringRef parent) {
  std::vector<std::string> folders;
  std::error_code code;
  for (sys::fs::directory_iterator entry(parent, code), end;
       !code && entry != end; entry.increment(code))
    if (sys::fs::is_directory(entry->path()))
      folders.push_back(entry->path());
  if (code)
    return createFileError(parent, code);
  sort(folders,
       [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
  return folders;
}

static bool isCase(StringRef folder) {
  return sys::fs::exists(folder + "/model.onnx");
}

/// Each operand is a case, or a folder of them.
static Expected<std::vector<std::string>> findCases(const Arguments &args) {
  std::vector<std::string> cases;
  for (StringRef operand : args.getAll(OPT_INPUT)) {
    if (isCase(operand)) {
      cases.emplace_back(operand);
      continue;
    }
    auto children = listFolders(operand);
    if (!children)
      return children.takeError();
    if (none_of(*children, isCase))
      return createFileError(
          operand, createStringError("no model.onnx in or just below it"));
    append_range(cases, make_filter_range(*children, isCase));
  }
  return cases;
}

static Expected<std::vector<NamedTensor>> readTensors(StringRef dataSet,
                                                      StringRef role) {
  std::vector<NamedTensor> tensors;
  while (true) {
    std::string path = formatv("{0}/{1}_{2}.pb", dataSet, role, tensors.size());
    if (!sys::fs::exists(path))
      return tensors;
    NamedTensor &tensor = tensors.emplace_back();
    if (Error error = readTensor(path, &tensor.name).moveInto(tensor.value))
      return error;
  }
}

/// Puts `tensors` in the model's order: by name if each of the model's is
/// found, or else as numbered.
static Expected<std::vector<HostTensor>>
arrange(std::vector<NamedTensor> tensors, ArrayRef<nnc_tensor_info> infos,
        StringRef role) {
  auto findNamed = [&](const nnc_tensor_info &info) {
    return std::ranges::find(tensors, info.name, &NamedTensor::name);
  };
  bool byName = all_of(
      infos, [&](auto &info) { return findNamed(info) != tensors.end(); });
  if (tensors.size() != infos.size())
    return createStringError(
        formatv("there are {0} {1} files, but the model needs {2}",
                tensors.size(), role, infos.size()));
  std::vector<HostTensor> arranged;
  for (auto [info, numbered] : zip(infos, tensors)) {
    HostTensor &tensor =
        arranged.emplace_back((byName ? *findNamed(info) : numbered).value);
    // Older test data holds bfloat16 as its bits.
    if (tensor.dtype == NNC_UINT16 && info.dtype == NNC_BFLOAT16)
      tensor.dtype = NNC_BFLOAT16;
    if (role == "input" && tensor.dtype != info.dtype)
      return createStringError(
          formatv("input '{0}' is {1}, but the model takes {2}", info.name,
                  nnc_dtype_name(tensor.dtype), nnc_dtype_name(info.dtype)));
  }
  return arranged;
}

static Expected<Mismatch> runDataSet(StringRef folder, StringRef dataSet,
                                     const Settings &settings) {
  auto inputFiles = readTensors(dataSet, "input");
  if (!inputFiles)
    return inputFiles.takeError();
  CompileOptions options = settings.compile;
  for (const NamedTensor &input : *inputFiles)
    options.samples.emplace(input.name, input.value);
  Expected<Session> session = Session::create(
      openOrBuild((folder + "/model.onnx").str(), std::move(options)),
      settings.session);
  if (!session)
    return session.takeError();

  auto inputs =
      arrange(std::move(*inputFiles), getInputs(session->getModel()), "input");
  if (!inputs)
    return inputs.takeError();
  auto outputFiles = readTensors(dataSet, "output");
  if (!outputFiles)
    return outputFiles.takeError();
  ArrayRef<nnc_tensor_info> infos = getOutputs(session->getModel());
  auto expected = arrange(std::move(*outputFiles), infos, "output");
  if (!expected)
    return expected.takeError();
  auto outputs = session->run(*inputs);
  if (!outputs)
    return outputs.takeError();

  for (auto [info, got, wanted] : zip(infos, *outputs, *expected)) {
    Difference difference = compare(got, wanted);
    if (!difference.elementsAreClose && difference.error > settings.tolerance)
      return formatv("output '{0}': {1} (relative error {2:e1})", info.name,
                     difference.description, difference.error)
          .str();
  }
  return std::nullopt;
}

static Expected<Mismatch> runCase(StringRef folder, const Settings &settings) {
  auto dataSets = listFolders(folder);
  if (!dataSets)
    return dataSets.takeError();
  erase_if(*dataSets, [](StringRef dataSet) {
    return !sys::fs::exists(dataSet + "/output_0.pb");
  });
  if (dataSets->empty())
    return createStringError("no data set holds an output_0.pb");
  for (StringRef dataSet : *dataSets)
    if (auto mismatch = runDataSet(folder, dataSet, settings);
        !mismatch || *mismatch)
      return mismatch;
  return std::nullopt;
}

static bool runHere(StringRef folder, const Settings &settings) {
  PrettyStackTraceFormat trace("Testing %s", folder.str().c_str());
  Expected<Mismatch> mismatch = runCase(folder, settings);
  if (!mismatch) {
    std::string message = toString(mismatch.takeError());
    std::ranges::replace(message, '\n', ' ');
    outs() << "REFUSED " << folder << ": " << message << "\n";
    return false;
  }
  if (*mismatch)
    outs() << "WRONG " << folder << ": " << **mismatch << "\n";
  else
    outs() << "PASS " << folder << "\n";
  return !*mismatch;
}

static bool runIsolated(StringRef folder, const Arguments &args) {
  std::string self = sys::fs::getMainExecutable(nullptr, nullptr);
  SmallVector<StringRef> command{self, "test", "--child"};
  append_range(command, args.renderOptions(OPT_isolate));
  command.append({"--", folder});
  std::string cause;
  int status = sys::ExecuteAndWait(self, command, std::nullopt, {},
                                   isolatedTimeoutSeconds, 0, &cause);
  if (status != 0 && status != failedCaseStatus)
    outs() << "CRASHED " << folder << ": "
           << (cause.empty() ? "exit status " + std::to_string(status) : cause)
           << "\n";
  return status == 0;
}

Error tool::testCommand(const Arguments &args) {
  if (!args.has(OPT_INPUT))
    usageError("give a folder; see 'nnc test --help'");
  Expected<CompileOptions> options = getCompileOptions(args);
  if (!options)
    return options.takeError();
  Settings settings{*options, getSessionOptions(args),
                    getTolerance(args, options->precision)};
  outs().SetUnbuffered();
  if (args.has(OPT_child))
    std::exit(runHere(args.get(OPT_INPUT), settings) ? 0 : failedCaseStatus);

  auto cases = findCases(args);
  if (!cases)
    return cases.takeError();
  SharedGpu gpu;
  if (options->target == TargetKind::Vulkan && !args.has(OPT_isolate))
    if (Error error = gpu.open(settings.session))
      return error;
  size_t failed = count_if(*cases, [&](StringRef folder) {
    return !(args.has(OPT_isolate) ? runIsolated(folder, args)
                                   : runHere(folder, settings));
  });
  outs() << formatv("{0} passed, {1} failed\n", cases->size() - failed, failed);
  if (failed)
    return createStringError(
        formatv("{0} of {1} cases failed", failed, cases->size()));
  return Error::success();
}
