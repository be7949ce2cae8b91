//===- Config.cpp - nnc config --------------------------------------------===//

#include "Commands/Commands.h"

#include "nnc/Driver/Installed.h"

#include "llvm/Support/Program.h"

using namespace llvm;
using namespace nnc;

Error tool::configCommand(const Arguments &args) {
  if (args.has(OPT_cmake_dir) == (args.has(OPT_cflags) || args.has(OPT_libs)))
    usageError("give --cflags, --libs or both, or else --cmake-dir");
  if (args.has(OPT_cmake_dir)) {
    Expected<std::string> folder = findInstalled("lib/cmake/nnc");
    if (folder)
      outs() << *folder << "\n";
    return folder.takeError();
  }
  Expected<RuntimeFlags> flags = getRuntimeFlags();
  if (!flags)
    return flags.takeError();
  std::vector<std::string> words;
  if (args.has(OPT_cflags))
    append_range(words, flags->compile);
  if (args.has(OPT_libs))
    append_range(words, flags->link);
  interleave(
      words, outs(),
      [](StringRef word) { sys::printArg(outs(), word, /*Quote=*/false); },
      " ");
  outs() << "\n";
  return Error::success();
}
