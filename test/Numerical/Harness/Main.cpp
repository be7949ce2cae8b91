//===- Main.cpp - Run numerical cases under many configurations -----------===//
//
// Each axis is a list of values. A case runs as the plain reference, then with
// the first value of every axis at each kind of shape, then under `--mixes`
// further configurations. These walk through every axis in an order that the
// case's name seeds, so a suite covers the combinations that one case leaves.
//
//===----------------------------------------------------------------------===//

#include "Case.h"
#include "Choices.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/xxhash.h"

#include <random>

using namespace llvm;
using namespace nnc;
using namespace nnc::numerical;

namespace {
struct Configuration {
  CompileOptions options;
  unsigned threads = 1;
  bool isStatic = false;
  /// The flags that select it.
  std::string flags;
};

struct Axis {
  Axis(StringRef name, std::initializer_list<StringRef> usual,
       void (*apply)(Configuration &, StringRef))
      : given(name, cl::CommaSeparated, cl::desc("The values of this axis")),
        usual(usual), apply(apply) {}

  SmallVector<StringRef> getValues() const {
    return given.empty() ? usual
                         : SmallVector<StringRef>(given.begin(), given.end());
  }

  cl::list<std::string> given;
  SmallVector<StringRef> usual;
  void (*apply)(Configuration &, StringRef);
};

struct Counts {
  unsigned passed = 0, failed = 0, skipped = 0;
};
} // namespace

static cl::list<std::string> folders(cl::Positional, cl::OneOrMore,
                                     cl::desc("CASE..."));
static cl::opt<unsigned> mixes("mixes", cl::init(3),
                               cl::desc("Further configurations for a case"));
static cl::opt<bool> reference("reference", cl::init(true),
                               cl::desc("Run the plain reference first"));

static unsigned toNumber(StringRef text) { return std::stoul(text.str()); }

template <typename T>
static T choose(StringRef word, tool::Choices<T> choices) {
  for (auto [name, value] : choices)
    if (name == word)
      return value;
  reportFatalUsageError("unknown value '" + word + "'");
}

static Axis axes[] = {
    {"shapes",
     {"static", "dynamic"},
     [](Configuration &to, StringRef value) {
       to.isStatic =
           choose<bool>(value, {{"static", true}, {"dynamic", false}});
     }},
    {"pack",
     {"0", "1", "4", "8", "16"},
     [](Configuration &to, StringRef value) {
       to.options.pack = toNumber(value);
     }},
    {"cpu",
#ifdef __x86_64__
     {"host", "x86-64-v3", "x86-64-v2"},
#else
     {"host"},
#endif
     [](Configuration &to, StringRef value) {
       if (value != "host")
         to.options.cpus = {value.str()};
     }},
    {"session-threads",
     {"2", "1"},
     [](Configuration &to, StringRef value) { to.threads = toNumber(value); }},
    {"target",
     {"cpu"},
     [](Configuration &to, StringRef value) {
       to.options.target = choose(value, tool::kTargets);
     }},
    {"gpu",
     {"usual"},
     [](Configuration &to, StringRef value) {
       if (value != "usual")
         to.options.gpus = {value.str()};
     }},
    {"precision",
     {"fp32"},
     [](Configuration &to, StringRef value) {
       to.options.precision = choose(value, tool::kPrecisions);
     }},
    {"fp16",
     {"best"},
     [](Configuration &to, StringRef value) {
       if (value != "best")
         to.options.fp16 = choose(value, tool::kFp16Modes);
     }},
    {"storage", {"buffer"}, [](Configuration &to, StringRef value) {
       to.options.storage = choose(value, tool::kStorages);
     }}};

/// Takes element `pick(axis)` of each list of values, going round.
static Configuration configure(ArrayRef<SmallVector<StringRef>> values,
                               function_ref<size_t(size_t)> pick) {
  Configuration result;
  result.options.verifyEach = true;
  for (auto [index, axis, choices] : enumerate(axes, values)) {
    StringRef value = choices[pick(index) % choices.size()];
    axis.apply(result, value);
    if (choices.size() > 1 || !axis.given.empty())
      result.flags += formatv(" --{0}={1}", axis.given.ArgStr, value);
  }
  return result;
}

static std::vector<Configuration> getConfigurations(StringRef caseName) {
  SmallVector<SmallVector<StringRef>> values;
  for (const Axis &axis : axes)
    values.push_back(axis.getValues());
  std::vector<Configuration> all;
  if (reference) {
    Configuration &plain = all.emplace_back();
    plain.options.reference = plain.options.verifyEach = true;
    plain.flags = " --reference";
  }
  auto add = [&](Configuration next) {
    if (!is_contained(map_range(all, std::mem_fn(&Configuration::flags)),
                      next.flags))
      all.push_back(std::move(next));
  };
  for (size_t shapes = 0; shapes < values.front().size(); ++shapes)
    add(configure(values, [&](size_t axis) { return axis ? 0 : shapes; }));
  std::mt19937_64 random(xxh3_64bits(caseName));
  for (SmallVector<StringRef> &choices : values)
    llvm::shuffle(choices.begin(), choices.end(), random);
  for (size_t mix = 0; mix < mixes; ++mix)
    add(configure(values, [&](size_t) { return mix; }));
  return all;
}

static void runCase(StringRef folder, ArrayRef<Configuration> configurations,
                    Counts &counts) {
  Case test = ExitOnError()(Case::read(folder));
  for (const auto &[options, threads, isStatic, flags] : configurations) {
    std::string title = folder.str() + flags;
    PrettyStackTraceFormat trace("CRASH %s", title.c_str());
    Expected<bool> ran = test.check(options, threads, isStatic);
    if (!ran) {
      outs() << "FAIL " << title << ": " << toString(ran.takeError()) << "\n";
      ++counts.failed;
    } else if (*ran) {
      ++counts.passed;
    } else {
      outs() << "SKIP " << title << ": this machine lacks a feature\n";
      ++counts.skipped;
    }
  }
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  cl::ParseCommandLineOptions(argc, argv);
  outs().SetUnbuffered();
  // The linker resets all command-line options when it first runs.
  std::vector<std::pair<std::string, std::vector<Configuration>>> jobs;
  for (const std::string &folder : folders)
    jobs.emplace_back(folder, getConfigurations(sys::path::filename(folder)));
  Counts counts;
  for (const auto &[folder, configurations] : jobs)
    runCase(folder, configurations, counts);
  outs() << formatv("{0} passed, {1} failed, {2} skipped\n", counts.passed,
                    counts.failed, counts.skipped);
  return counts.failed || !counts.passed;
}
