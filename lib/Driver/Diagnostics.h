//===- Diagnostics.h - MLIR's diagnostics as an llvm::Error -----*- C++ -*-===//

#ifndef NNC_DRIVER_DIAGNOSTICS_H
#define NNC_DRIVER_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Error.h"

namespace nnc {

/// Collects a context's errors while it lives. Warnings go to standard error.
class ErrorCollector {
public:
  explicit ErrorCollector(mlir::MLIRContext *context);

  /// The errors so far, one a line. For use after a failure.
  llvm::Error takeError();
  /// Puts the errors so far before `error`, unless that is success.
  llvm::Error addTo(llvm::Error error);

private:
  std::vector<std::string> errors;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace nnc

#endif // NNC_DRIVER_DIAGNOSTICS_H
