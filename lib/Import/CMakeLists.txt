nnc_add_library(NNCImport NNCEvaluate ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
