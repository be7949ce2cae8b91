//===- Signature.h - A model as C sees it -----------------------*- C++ -*-===//

#ifndef NNC_DRIVER_SIGNATURE_H
#define NNC_DRIVER_SIGNATURE_H

#include "nnc/Dialect/NN.h"
#include "nnc/runtime.h"

namespace nnc {

struct Signature {
  struct Tensor {
    std::string name;
    nnc_dtype dtype;
    /// With NNC_DYNAMIC for each extent that is not constant.
    std::vector<int64_t> shape;
    /// Each extent as text.
    std::vector<std::string> extents;
  };

  Signature(mlir::func::FuncOp model, std::string prefix);

  /// Whether there is a typed PREFIX_run.
  bool isStatic() const;

  std::string prefix;
  std::vector<Tensor> inputs, outputs;
};

/// Replaces all that a C identifier cannot hold by single underscores, with
/// none at either end.
std::string makeIdentifier(llvm::StringRef text);

/// `name` if it is given and can serve, or else a prefix made from `stem`.
llvm::Expected<std::string> choosePrefix(llvm::StringRef name,
                                         llvm::StringRef stem);

} // namespace nnc

#endif // NNC_DRIVER_SIGNATURE_H
