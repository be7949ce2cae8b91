//===- Window.h - The attributes of a sliding window ------------*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_ONNX_OPERATORS_WINDOW_H
#define NNC_LIB_IMPORT_ONNX_OPERATORS_WINDOW_H

#include "../Node.h"

namespace nnc::importer {

Window getWindow(const Node &n);

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_ONNX_OPERATORS_WINDOW_H
