//===- Import.h - Reading models into the nn dialect ------------*- C++ -*-===//

#ifndef NNC_IMPORT_IMPORT_H
#define NNC_IMPORT_IMPORT_H

#include "nnc/Driver/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"

namespace nnc {

/// Reads an ONNX file, applying the shapes, dims, bindings, samples and outputs
/// of `options`. The module is verified. It counts the file's operators in
/// `nn.operators` and lists the files that were read in `nn.sources`.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
importOnnx(mlir::MLIRContext &context, llvm::StringRef path,
           const CompileOptions &options);

/// The same for ncnn's text `.param` file, and the `.bin` file beside it.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
importNcnn(mlir::MLIRContext &context, llvm::StringRef path,
           const CompileOptions &options);

} // namespace nnc

#endif // NNC_IMPORT_IMPORT_H
