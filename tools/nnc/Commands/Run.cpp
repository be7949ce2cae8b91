//===- Run.cpp - nnc run --------------------------------------------------===//

#include "Commands/Commands.h"
#include "Inputs.h"

#include "nnc/Driver/Files.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

static void printSummary(StringRef name, const HostTensor &tensor) {
  constexpr size_t mostShown = 10;
  auto show = [&](long double value) {
    return format(tensor.isFloat() ? "%.6Lg" : "%.0Lf", value);
  };
  size_t size = tensor.size(), nans = 0;
  outs() << name << ": " << formatType(tensor.dtype, tensor.shape);
  long double lowest = INFINITY, highest = -INFINITY, sum = 0;
  for (size_t index : seq(size)) {
    long double value = tensor.get(index);
    nans += std::isnan(value);
    lowest = std::fmin(lowest, value);
    highest = std::fmax(highest, value);
    sum += value;
  }
  if (size > 1)
    outs() << ", min " << show(lowest) << ", max " << show(highest)
           << format(", mean %.6Lg", sum / size);
  if (nans)
    outs() << ", " << nans << " NaN";
  outs() << "\n  [";
  interleaveComma(seq(std::min(size, mostShown)), outs(),
                  [&](size_t index) { outs() << show(tensor.get(index)); });
  outs() << (size > mostShown ? ", ...]\n" : "]\n");
}

static Expected<std::vector<std::string>> readLabels(StringRef path) {
  auto file = readFile(path);
  if (!file)
    return file.takeError();
  StringRef text = (*file)->getBuffer();
  text.consume_front("\xef\xbb\xbf");
  std::vector<std::string> labels;
  for (StringRef line : split(text.rtrim(), '\n'))
    labels.emplace_back(line.trim());
  return labels;
}

/// Ranks the first output that has one score per label.
static Error printTopClasses(ArrayRef<HostTensor> outputs,
                             ArrayRef<std::string> labels, size_t count) {
  const HostTensor *scores = find_if(outputs, [&](const HostTensor &output) {
    return output.size() == labels.size();
  });
  if (scores == outputs.end())
    return createStringError(formatv(
        "there are {0} labels, but no output of that size", labels.size()));
  SmallVector<std::pair<double, size_t>> ranking;
  for (size_t index : seq(labels.size()))
    if (double score = scores->get(index); !std::isnan(score))
      ranking.emplace_back(-score, index);
  sort(ranking);
  for (auto [negated, index] : ArrayRef(ranking).take_front(count))
    outs() << formatv("{0,10:f4}  {1}\n", -negated, labels[index]);
  return Error::success();
}

static Error writeOutputs(StringRef folder, StringRef suffix,
                          ArrayRef<nnc_tensor_info> infos,
                          ArrayRef<HostTensor> outputs) {
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::vector<Output> files;
  for (auto [index, info, output] : enumerate(infos, outputs)) {
    std::string name = formatv("output_{0}.{1}", index, suffix);
    files.push_back({scratch->getPath(name), (folder + "/" + name).str()});
    if (Error error = writeTensor(files.back().scratchPath, output, info.name))
      return error;
  }
  if (std::error_code code = sys::fs::create_directories(folder))
    return createFileError(folder, code);
  return publish(files);
}

Error tool::runCommand(const Arguments &args) {
  StringRef suffix = args.getChoice<StringRef>(OPT_output_format,
                                               {{"npy", "npy"}, {"pb", "pb"}})
                         .value_or("npy");
  size_t top = args.getInteger(OPT_top, 1, INT_MAX).value_or(5);
  std::vector<std::string> labels;
  if (args.has(OPT_labels))
    if (Error error = readLabels(args.get(OPT_labels)).moveInto(labels))
      return error;

  Expected<Workload> work = Workload::load(args, MissingInputs::Refuse);
  if (!work)
    return work.takeError();
  auto outputs = work->session.run(work->inputs);
  if (!outputs)
    return outputs.takeError();

  ArrayRef<nnc_tensor_info> infos = getOutputs(work->session.getModel());
  for (auto [info, output] : zip(infos, *outputs))
    printSummary(info.name, output);
  if (!labels.empty())
    if (Error error = printTopClasses(*outputs, labels, top))
      return error;

  if (!args.has(OPT_output_dir))
    return Error::success();
  return writeOutputs(args.get(OPT_output_dir), suffix, infos, *outputs);
}
