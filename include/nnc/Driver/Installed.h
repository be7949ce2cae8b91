//===- Installed.h - The files that come with this program ------*- C++ -*-===//

#ifndef NNC_DRIVER_INSTALLED_H
#define NNC_DRIVER_INSTALLED_H

#include "llvm/Support/Error.h"

#include <vector>

namespace nnc {

/// The path of a file that was installed, or built, with this program.
llvm::Expected<std::string> findInstalled(llvm::StringRef relativePath);

/// Where the runtime is, in a build tree or an installed copy.
struct RuntimeFlags {
  std::vector<std::string> compile, link;
};

/// Returns the flags that a C compiler needs to use a compiled model.
llvm::Expected<RuntimeFlags> getRuntimeFlags();

} // namespace nnc

#endif // NNC_DRIVER_INSTALLED_H
