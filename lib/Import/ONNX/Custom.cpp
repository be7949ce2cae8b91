//===- Custom.cpp - Operators that the application supplies ---------------===//

#include "Graph.h"
#include "Tensors.h"

#include "llvm/Support/JSON.h"

namespace nnc::importer {

using onnx::AttributeProto;
namespace json = llvm::json;

static json::Value toJson(const std::string &text) {
  return json::isUTF8(text) ? text : json::fixUTF8(text);
}

static json::Value toJson(const AttributeProto &attribute) {
  auto isFinite = [](float value) { return std::isfinite(value); };
  if (!isFinite(attribute.f()) || !llvm::all_of(attribute.floats(), isFinite))
    refuse("JSON cannot hold the value of the attribute '{0}'",
           attribute.name());
  switch (attribute.type()) {
  case AttributeProto::INT:
    return attribute.i();
  case AttributeProto::FLOAT:
    return attribute.f();
  case AttributeProto::STRING:
    return toJson(attribute.s());
  case AttributeProto::INTS:
    return json::Array(attribute.ints());
  case AttributeProto::FLOATS:
    return json::Array(attribute.floats());
  case AttributeProto::STRINGS:
    return json::Array(
        llvm::map_range(attribute.strings(),
                        [](const std::string &text) { return toJson(text); }));
  default:
    refuse("the attribute '{0}' must hold numbers or strings",
           attribute.name());
  }
}

static Tensor getDeclaredType(ModelFile &file, StringRef name) {
  const onnx::TypeProto *declared = file.findDeclaredType(name);
  if (!declared || !declared->tensor_type().has_shape())
    refuse(
        "the model must declare the type and shape of '{0}' in its value_info",
        name);
  Exprs shape;
  for (const auto &dimension : declared->tensor_type().shape().dim()) {
    std::optional<Expr> extent =
        dimension.has_dim_value()
            ? dimension.dim_value()
            : file.builder.findDimension(dimension.dim_param());
    if (!extent)
      refuse(
          "axis {0} of '{1}' must be declared as a number or as a dimension of "
          "the model's inputs",
          shape.size(), name);
    shape.push_back(*extent);
  }
  return file.builder.getTensor(
      shape, getElementType(file.builder.getContext(),
                            getDType(declared->tensor_type().elem_type())));
}

void importCustom(ModelFile &file, Node &node, const onnx::NodeProto &proto) {
  json::Object attributes;
  for (const AttributeProto &attribute : proto.attribute())
    if (const AttributeProto *value = node.findAttribute(attribute.name()))
      attributes[json::fixUTF8(attribute.name())] = toJson(*value);
  SmallVector<Type> types;
  for (const std::string &name : proto.output())
    types.push_back(getDeclaredType(file, name));
  auto operands =
      llvm::map_to_vector(node.tensors(), std::mem_fn(&Array::value));

  Builder &b = node.b;
  auto op = nn::CallOp::create(b, types, getOperatorName(proto), operands,
                               operands.size());
  op->setAttr("attributes", b.getStringAttr(llvm::formatv(
                                "{0}", json::Value(std::move(attributes)))));
  for (OpResult result : op.getResults())
    node.set(result.getResultNumber(), Array(b, result));
}

} // namespace nnc::importer
