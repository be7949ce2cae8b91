//===- Tensors.h - Decoding ONNX's tensors ----------------------*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_ONNX_TENSORS_H
#define NNC_LIB_IMPORT_ONNX_TENSORS_H

#include "nnc/Import/Builder/Model.h"

namespace onnx {
class TensorProto;
} // namespace onnx

namespace nnc::importer {

/// Refuses the element types that nnc does not have.
nnc_dtype getDType(int64_t onnxType);
int32_t getOnnxType(Type element);
/// As the standard writes it, such as "float" or "int64".
std::string getTypeName(int32_t onnxType);

/// Makes a constant, and moves the elements of `proto` into it. External data
/// must lie in the folder of `modelPath`.
Array takeTensor(ModelBuilder &b, onnx::TensorProto &proto,
                 StringRef modelPath);

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_ONNX_TENSORS_H
