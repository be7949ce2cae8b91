//===- Compilation.h - From a model to files in a folder --------*- C++ -*-===//

#ifndef NNC_DRIVER_COMPILATION_H
#define NNC_DRIVER_COMPILATION_H

#include "nnc/Driver/Files.h"

#include "nnc/Driver/Driver.h"

namespace nnc {

/// The files of a compilation, each with the name that it is to have.
struct Artifacts {
  CompileSummary summary;
  /// The first is the header, and the last the object or library.
  std::vector<Output> outputs;
};

/// Does all of `compile` but for moving the files out of `scratch`.
llvm::Expected<Artifacts> compileInto(const ScratchFolder &scratch, Model model,
                                      const CompileOptions &options,
                                      llvm::StringRef outputPath);

/// Likewise for several of Apple's triples, separated by commas.
llvm::Expected<Artifacts> compileUniversalInto(const ScratchFolder &scratch,
                                               Model model,
                                               const CompileOptions &options,
                                               llvm::StringRef outputPath);

/// A copy that owns its constants' data, since passes free what they replace.
Model cloneWithConstants(mlir::ModuleOp model);

} // namespace nnc

#endif // NNC_DRIVER_COMPILATION_H
