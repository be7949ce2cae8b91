//===- nnc.cpp - The nnc command ------------------------------------------===//

#include "Commands/Commands.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/WithColor.h"

#include <csignal>

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

namespace {
struct Command {
  StringRef name, operands, summary;
  CommandVisibility visibility;
  Error (*run)(const Arguments &);
  std::vector<StringRef> examples;
};
} // namespace

static std::vector<Command> getCommands() {
  return {
      {"compile",
       "MODEL",
       "Write an object or library, and its C header",
       ForCompile,
       compileCommand,
       {"model.onnx", "model.onnx -o model.so --dim batch=1",
        "model.onnx --target vulkan --precision fp16"}},
      {"run",
       "MODEL|LIB",
       "Run once and summarise each output",
       ForRun,
       runCommand,
       {"model.onnx --input x=x.npy --output-dir results",
        "model.so --input photo.jpg --labels labels.txt"}},
      {"bench",
       "MODEL|LIB",
       "Time whole calls, from host input to host output",
       ForBench,
       benchCommand,
       {"model.onnx --threads 1 --profile", "model.so --json"}},
      {"test",
       "DIR...",
       "Run folders in ONNX's test-data layout",
       ForTest,
       testCommand,
       {"data/node/test_conv_*", "data/node --isolate --target vulkan"}},
      {"verify",
       "MODEL",
       "Compare with the plain fp32 reference, node by node",
       ForVerify,
       verifyCommand,
       {"model.onnx --precision fp16 --input x=x.npy"}},
      {"inspect",
       "MODEL|LIB",
       "Show inputs, outputs, operators and sizes",
       ForInspect,
       inspectCommand,
       {"model.onnx"}},
      {"devices",
       "",
       "List this CPU's features and the Vulkan devices",
       ForDevices,
       devicesCommand,
       {}},
      {"config",
       "",
       "Print the flags for a C compiler",
       ForConfig,
       configCommand,
       {"--cflags --libs"}},
  };
}

static void printOverview(ArrayRef<Command> commands, raw_ostream &os) {
  os << "nnc compiles neural networks ahead of time, for CPUs and Vulkan.\n\n"
        "USAGE: nnc COMMAND [options]\n\nCOMMANDS:\n";
  for (const Command &command : commands)
    os << formatv("  {0,-8}{1,-11}{2}\n", command.name, command.operands,
                  command.summary);
  os << R"(
MODEL is an ONNX file, an ncnn .param file or nn dialect IR. LIB is a shared
library made by 'nnc compile'. 'nnc COMMAND --help' lists a command's options.

EXAMPLES:
  nnc compile model.onnx
  gcc app.c model.o $(nnc config --cflags --libs)
  nnc bench model.onnx --profile
)";
}

static void printHelp(const Command &command) {
  std::string usage =
      formatv("nnc {0} [options] {1}", command.name, command.operands);
  getOptionTable().printHelp(outs(), usage.c_str(), command.summary.data(),
                             /*ShowHidden=*/false, /*ShowAllAliases=*/false,
                             opt::Visibility(command.visibility));
  if (!command.examples.empty())
    outs() << "\nEXAMPLES:\n";
  for (StringRef example : command.examples)
    outs() << "  nnc " << command.name << " " << example << "\n";
}

static Error dispatch(const Command &command, ArrayRef<const char *> words) {
  Arguments args(command.name, command.visibility, words);
  if (args.has(OPT_help)) {
    printHelp(command);
    return Error::success();
  }
  if (command.operands.empty() && args.has(OPT_INPUT))
    usageError("unexpected argument '" + args.get(OPT_INPUT) + "'");
  return command.run(args);
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  // A limit on file size is a failed write, not a crash.
  std::signal(SIGXFSZ, SIG_IGN);
  setBugReportMsg("nnc has crashed. Please report it, with the model.\n");
  std::vector<Command> commands = getCommands();
  if (argc < 2) {
    printOverview(commands, errs());
    return 2;
  }

  StringRef name = argv[1];
  if (name == "--help" || name == "-h" || name == "help") {
    printOverview(commands, outs());
    return 0;
  }
  if (name == "--version") {
    outs() << "nnc " NNC_VERSION "\n";
    return 0;
  }
  auto names = map_to_vector(commands, [](auto &each) { return each.name; });
  const auto *found = find(names, name);
  if (found == names.end())
    usageError("unknown command '" + name + "'" + suggest(name, names));

  SmallVector<const char *> words(argv + 2, argv + argc);
  if (Error error = dispatch(commands[found - names.begin()], words)) {
    outs().flush();
    WithColor::error(errs(), "nnc")
        << StringRef(toString(std::move(error))).rtrim() << "\n";
    return 1;
  }
  return 0;
}
