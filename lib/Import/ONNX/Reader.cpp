//===- Reader.cpp - From an ONNX file to a module -------------------------===//

#include "Graph.h"
#include "Tensors.h"

#include "nnc/Import/Import.h"
#include "nnc/Support/Suggest.h"

#include <onnx/defs/parser.h>

namespace nnc::importer {

static void parseFile(StringRef path, onnx::ModelProto &model) {
  std::unique_ptr<llvm::MemoryBuffer> buffer = readModelFile(path);
  StringRef bytes = buffer->getBuffer();
  check(bytes.size() <= INT32_MAX,
        "an ONNX file cannot pass 2 GiB; save the model with external data");
  if (path.ends_with(".onnxtxt")) {
    auto status = onnx::OnnxParser::Parse(model, bytes.data());
    check(status.IsOK(), "{0}", status.ErrorMessage());
  } else {
    check(model.ParseFromArray(bytes.data(), bytes.size()),
          "the file is cut off, damaged or not an ONNX model");
  }
  check(model.has_graph(),
        "the file has no graph; it is cut off or not an ONNX model");
  check(model.opset_import_size() > 0 || model.ir_version() < 3,
        "the file names no opset; it is cut off or damaged");
}

static InputDeclaration::Dimension
getDimension(const onnx::TensorShapeProto::Dimension &dimension) {
  if (dimension.has_dim_value() && dimension.dim_value() >= 0)
    return {dimension.dim_value()};
  // Some exporters write these for every open dimension.
  if (llvm::is_contained({"?", "-1", "None"}, dimension.dim_param()))
    return {};
  return {std::nullopt, dimension.dim_param()};
}

static InputDeclaration getDeclaration(const onnx::ValueInfoProto &input) {
  const onnx::TypeProto &type = input.type().has_optional_type()
                                    ? input.type().optional_type().elem_type()
                                    : input.type();
  InputDeclaration declaration{input.name()};
  try {
    check(type.has_tensor_type(), "only tensors are supported");
    declaration.dtype = getDType(type.tensor_type().elem_type());
  } catch (const ImportError &error) {
    refuse("input '{0}': {1}", input.name(), error.message);
  }
  if (type.tensor_type().has_shape())
    declaration.shape =
        llvm::map_to_vector(type.tensor_type().shape().dim(), getDimension);
  return declaration;
}

static void defineInputs(Scope &scope, const onnx::GraphProto &graph) {
  ModelBuilder &b = scope.file.builder;
  DenseSet<StringRef> initialized, seen;
  for (const onnx::TensorProto &initializer : graph.initializer())
    initialized.insert(initializer.name());
  std::vector<InputDeclaration> inputs;
  for (const onnx::ValueInfoProto &input : graph.input()) {
    check(seen.insert(input.name()).second, "two inputs are called '{0}'",
          input.name());
    // Early files list every weight as an input. It stays a constant.
    if (!initialized.contains(input.name()) ||
        b.options.bindings.contains(input.name()))
      inputs.push_back(getDeclaration(input));
  }
  for (auto [input, array] : llvm::zip_equal(inputs, b.addInputs(inputs)))
    scope.define(input.name, array);
}

static SmallVector<StringRef> chooseOutputs(const onnx::GraphProto &graph,
                                            const CompileOptions &options) {
  SmallVector<StringRef> names = getOutputNames(graph);
  if (options.outputs.empty())
    return names;
  for (const onnx::NodeProto &node : graph.node())
    llvm::append_range(names, node.output());
  for (const onnx::ValueInfoProto &input : graph.input())
    names.push_back(input.name());
  DenseSet<StringRef> known(llvm::from_range, names);
  for (const std::string &name : options.outputs)
    if (!known.contains(name))
      fail("--output: there is no tensor '{0}'{1}", name, suggest(name, names));
  return llvm::to_vector_of<StringRef>(options.outputs);
}

static void readModel(ModelBuilder &b, StringRef path) {
  onnx::ModelProto model;
  parseFile(path, model);
  ModelFile file(b, model, path);

  const onnx::GraphProto &graph = model.graph();
  SmallVector<StringRef> outputs = chooseOutputs(graph, b.options);
  Schedule nodes = schedule(graph.node(), outputs);
  file.surveyOperators(nodes);
  Scope scope(file);
  scope.addInitializers(graph);
  defineInputs(scope, graph);
  for (auto [name, result] :
       llvm::zip_equal(outputs, scope.importNodes(nodes, outputs))) {
    if (!result.tensor)
      refuse("output '{0}': only tensors are supported", name);
    const onnx::TypeProto *type = file.findDeclaredType(name);
    int32_t declared = type ? type->tensor_type().elem_type() : 0;
    if (b.options.outputs.empty() && declared != 0 &&
        declared != getOnnxType(result.tensor.element()))
      fail("output '{0}' is declared as {1}, but is {2}", name,
           getTypeName(declared), result.tensor);
    b.addOutput(name, result.tensor);
  }
}

} // namespace nnc::importer

llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
nnc::importOnnx(mlir::MLIRContext &context, llvm::StringRef path,
                const CompileOptions &options) {
  return importer::buildModel(
      context, path, options,
      [&](importer::ModelBuilder &b) { importer::readModel(b, path); });
}
