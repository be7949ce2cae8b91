//===- Schedule.h - The order of a graph's nodes ----------------*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_ONNX_SCHEDULE_H
#define NNC_LIB_IMPORT_ONNX_SCHEDULE_H

#include "nnc/Import/Builder/Error.h"

#include "llvm/ADT/ArrayRef.h"

#include <onnx/onnx_pb.h>

namespace nnc::importer {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using Schedule = std::vector<const onnx::NodeProto *>;

/// The nodes that `outputs` need, each after those it reads from, and otherwise
/// in the file's order.
Schedule schedule(const NodeList &nodes,
                  llvm::ArrayRef<llvm::StringRef> outputs);

llvm::SmallVector<llvm::StringRef>
getOutputNames(const onnx::GraphProto &graph);

/// The node's name, or else its operator and first output.
std::string getNodeName(const onnx::NodeProto &node);

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_ONNX_SCHEDULE_H
