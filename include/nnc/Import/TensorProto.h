//===- TensorProto.h - ONNX's tensor files ----------------------*- C++ -*-===//

#ifndef NNC_IMPORT_TENSORPROTO_H
#define NNC_IMPORT_TENSORPROTO_H

#include "nnc/Support/HostTensor.h"

namespace nnc {

llvm::Expected<HostTensor> parseTensorProto(llvm::StringRef bytes,
                                            std::string *name = nullptr);

std::string serializeTensorProto(const HostTensor &tensor,
                                 llvm::StringRef name);

} // namespace nnc

#endif // NNC_IMPORT_TENSORPROTO_H
