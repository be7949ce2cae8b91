//===- Sources.h - The files that a model was read from ---------*- C++ -*-===//

#ifndef NNC_DRIVER_SOURCES_H
#define NNC_DRIVER_SOURCES_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace nnc {

/// Every file that `loadModel` read.
std::vector<std::string> getSources(mlir::ModuleOp model);

/// Fails if writing `output` would replace one of `sources`.
llvm::Error checkIsNoSource(llvm::StringRef output,
                            llvm::ArrayRef<std::string> sources);

} // namespace nnc

#endif // NNC_DRIVER_SOURCES_H
