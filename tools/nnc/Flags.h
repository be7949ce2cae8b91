//===- Flags.h - From the command line to the library's options -*- C++ -*-===//

#ifndef NNC_TOOLS_FLAGS_H
#define NNC_TOOLS_FLAGS_H

#include "Arguments.h"
#include "Tensors/Formats.h"

#include "nnc/Driver/Options.h"

namespace nnc::tool {

/// Fails if a file named by --bind is bad.
llvm::Expected<CompileOptions> getCompileOptions(const Arguments &args);

nnc_options getSessionOptions(const Arguments &args);

ImageOptions getImageOptions(const Arguments &args);

/// The relative L2 error that still counts as a match.
double getTolerance(const Arguments &args, Precision precision);

} // namespace nnc::tool

#endif // NNC_TOOLS_FLAGS_H
