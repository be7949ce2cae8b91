nnc_add_library(NNCImport NNCDialect ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
