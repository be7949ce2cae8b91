//===- Graph.h - Importing graphs and functions -----------------*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_ONNX_GRAPH_H
#define NNC_LIB_IMPORT_ONNX_GRAPH_H

#include "Node.h"
#include "Schedule.h"

#include <deque>

namespace nnc::importer {

using OpsetList = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

/// What all graphs and functions of one model share.
class ModelFile {
public:
  ModelFile(ModelBuilder &builder, const onnx::ModelProto &model,
            StringRef path);

  /// The first call moves the elements out of `proto`.
  Array getConstant(const onnx::TensorProto &proto);
  const onnx::FunctionProto *findFunction(const onnx::NodeProto &node) const;
  bool isCustom(const onnx::NodeProto &node) const;
  /// What the main graph says of a tensor, or null.
  const onnx::TypeProto *findDeclaredType(StringRef name) const {
    return declaredTypes.lookup(name);
  }
  /// Counts the operators of `nodes`, and refuses all unsupported ones at once.
  void surveyOperators(const Schedule &nodes);

  ModelBuilder &builder;
  const onnx::ModelProto &model;
  /// The bodies that libonnx has made; constants are known by their address.
  std::deque<onnx::FunctionProto> expansions;
  size_t numImportedNodes = 0;

private:
  std::string path;
  DenseMap<StringRef, const onnx::TypeProto *> declaredTypes;
  std::map<std::array<StringRef, 3>, const onnx::FunctionProto *> functions;
  DenseMap<const onnx::TensorProto *, Array> constants;
};

/// The names of one graph or function body.
class Scope {
public:
  /// For the main graph.
  explicit Scope(ModelFile &file);
  /// For a subgraph, which sees the names of `parent`.
  explicit Scope(Scope *parent);
  /// For a function's body.
  Scope(Scope &outer, const Node &caller, const onnx::FunctionProto &function);

  void define(StringRef name, const Datum &value) { values[name] = value; }
  void addInitializers(const onnx::GraphProto &graph);
  Datum lookup(StringRef name) const;
  /// Follows a reference to an attribute of the enclosing function.
  const onnx::AttributeProto *resolve(const onnx::AttributeProto &) const;

  Data importNodes(ArrayRef<const onnx::NodeProto *> nodes,
                   ArrayRef<StringRef> outputs);
  Data importSubgraph(const onnx::GraphProto &graph, const Data &arguments);

  ModelFile &file;

private:
  void importNode(const onnx::NodeProto &proto);
  void dispatch(const onnx::NodeProto &proto);
  void call(Node &node, const onnx::FunctionProto &function, bool isBuiltIn);
  const onnx::FunctionProto &expand(const Node &node,
                                    const onnx::NodeProto &proto,
                                    const onnx::OpSchema &schema);
  using Continuation = function_ref<Data(Scope &)>;
  Data continueWith(ArrayRef<const onnx::NodeProto *> nodes,
                    Continuation finish);
  Data importBothWays(ArrayRef<const onnx::NodeProto *> nodes,
                      Continuation finish);
  int64_t getOpset(StringRef domain) const;

  const Scope *parent = nullptr;
  llvm::StringMap<Datum> values;
  llvm::StringMap<const onnx::TensorProto *> initializers;
  unsigned depth = 0;
  /// The innermost function, if any.
  const Node *caller = nullptr;
  const onnx::FunctionProto *function = nullptr;
  /// What the names of nodes start with. Those of libonnx's bodies have none.
  std::optional<std::string> namePrefix = "";
};

/// Makes an `nn.call`, whose results have the types that the model declares.
void importCustom(ModelFile &file, Node &node, const onnx::NodeProto &proto);

/// The key of `node`'s operator in the OperatorTable.
std::string getOperatorName(const onnx::NodeProto &node);
/// "ai.onnx" is another name for the default domain, "".
StringRef normalizeDomain(StringRef domain);

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_ONNX_GRAPH_H
