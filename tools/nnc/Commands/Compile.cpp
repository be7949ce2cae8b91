//===- Compile.cpp - nnc compile ------------------------------------------===//

#include "Commands/Commands.h"
#include "Flags.h"
#include "Progress.h"
#include "Session.h"
#include "Units.h"

#include "nnc/Driver/Files.h"
#include "nnc/Driver/Sources.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

static void printSummary(const CompileSummary &summary, StringRef output,
                         double seconds, raw_ostream &os) {
  os << "Wrote " << output;
  if (!summary.weightsPath.empty())
    os << ", " << summary.weightsPath;
  os << formatv(" and {0} in {1:f1} s: {2}, {3} of weights", summary.headerPath,
                seconds, formatCount(summary.launches, "kernel"),
                formatQuantity(summary.weightBytes, "B"));
  if (summary.scratchBytes)
    os << ", " << formatQuantity(*summary.scratchBytes, "B") << " of scratch";

  os << ".\nLink with: cc app.c ";
  if (StringRef folder = sys::path::parent_path(output); !folder.empty()) {
    sys::printArg(os, ("-I" + folder).str(), /*Quote=*/false);
    os << " ";
  } else if (isLibrary(output)) {
    os << "./";
  }
  sys::printArg(os, output, /*Quote=*/false);
  os << " $(nnc config --cflags" << (isLibrary(output) ? "" : " --libs")
     << ")\n";
}

/// A make rule for `output`, with one source on each line.
static std::string formatDependencies(StringRef output,
                                      ArrayRef<std::string> sources) {
  std::string rule;
  auto appendPath = [&](StringRef path) {
    for (char c : path) {
      if (StringRef(" #$").contains(c))
        rule += c == '$' ? '$' : '\\';
      rule += c;
    }
  };
  appendPath(output);
  rule += ":";
  for (const std::string &source : sources) {
    rule += " \\\n  ";
    appendPath(source);
  }
  return rule + "\n";
}

Error tool::compileCommand(const Arguments &args) {
  Clock::time_point start = Clock::now();
  StringRef path = args.getOperand("a model");
  if (isLibrary(path))
    return createFileError(path, createStringError("it is compiled already"));
  std::optional<EmitStage> stage =
      args.getChoice<EmitStage>(OPT_emit, {{"nn", EmitStage::NN},
                                           {"kernels", EmitStage::Kernels},
                                           {"llvm", EmitStage::LLVM},
                                           {"asm", EmitStage::Assembly},
                                           {"spirv", EmitStage::SPIRV}});
  if (args.has(OPT_input_group) && !args.has(OPT_image))
    usageError("--mean, --std and --bgr go with --image");
  std::string output = args.has(OPT_o) ? args.get(OPT_o).str()
                       : stage         ? "-"
                                       : sys::path::stem(path).str() + ".o";
  Expected<CompileOptions> options = getCompileOptions(args);
  if (!options)
    return options.takeError();

  std::optional<Progress> progress;
  if (!stage && !args.has(OPT_quiet))
    progress.emplace(*options);
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  Expected<Model> model = loadModel(*context, path, *options);
  if (!model)
    return model.takeError();
  std::vector<std::string> sources = getSources(**model);
  for (Assignment binding : args.getAssignments(OPT_bind))
    if (sys::fs::is_regular_file(binding.value))
      sources.emplace_back(binding.value);
  for (StringRef written : {StringRef(output), args.get(OPT_depfile)})
    if (Error error = checkIsNoSource(written, sources))
      return error;
  if (stage)
    return writeOutput(output, [&](raw_ostream &os) {
      return emit(std::move(*model), *options, *stage, os);
    });

  if (args.has(OPT_depfile))
    if (Error error = writeOutput(args.get(OPT_depfile), [&](raw_ostream &os) {
          os << formatDependencies(output, sources);
          return Error::success();
        }))
      return error;

  Expected<CompileSummary> summary =
      compile(std::move(*model), *options, output);
  progress.reset();
  if (summary && !args.has(OPT_quiet))
    printSummary(*summary, output, secondsSince(start), errs());
  return summary.takeError();
}
