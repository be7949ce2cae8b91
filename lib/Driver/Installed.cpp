//===- Installed.cpp - The files that come with this program --------------===//

#include "nnc/Driver/Installed.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace nnc;

Expected<std::string> nnc::findInstalled(StringRef relativePath) {
  std::string program = sys::fs::getMainExecutable(
      "nnc", reinterpret_cast<void *>(&nnc::findInstalled));
  SmallString<128> path(
      sys::path::parent_path(sys::path::parent_path(program)));
  sys::path::append(path, relativePath);
  if (!sys::fs::exists(path))
    return createStringError("'" + path + "' is missing from this copy of nnc");
  return std::string(path);
}

Expected<RuntimeFlags> nnc::getRuntimeFlags() {
  Expected<std::string> headers = findInstalled("include");
  if (!headers)
    return headers.takeError();
  Expected<std::string> libraries = findInstalled("lib");
  if (!libraries)
    return libraries.takeError();
  RuntimeFlags flags = {{"-I" + *headers},
                        {"-L" + *libraries, "-lnnc_runtime"}};
#ifdef NNC_OPENMP_LIBRARY
  flags.link.emplace_back("-l" NNC_OPENMP_LIBRARY);
#endif
  append_values(flags.link, "-lm", "-ldl", "-pthread");
  return flags;
}
