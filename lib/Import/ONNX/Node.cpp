//===- Node.cpp - A node's inputs and attributes --------------------------===//

#include "Graph.h"
#include "Tensors.h"

#include <onnx/defs/schema.h>

namespace nnc::importer {

using onnx::AttributeProto;

OperatorTable::OperatorTable() {
#define FAMILY(name) add##name##Operators(*this);
#include "Operators/Families.def"
}

const OperatorTable::Importer *OperatorTable::find(StringRef name) {
  static const OperatorTable table;
  auto entry = table.importers.find(name);
  return entry == table.importers.end() ? nullptr : &entry->second;
}

Node::Node(Scope &scope, const onnx::NodeProto &proto,
           const onnx::OpSchema *schema, int64_t opset)
    : b(scope.file.builder), opset(opset), outputs(proto.output_size()),
      scope(scope), proto(proto), schema(schema) {
  for (const std::string &name : proto.input())
    inputs.push_back(name.empty() ? Datum() : scope.lookup(name));
}

//===----------------------------------------------------------------------===//
// Inputs and outputs
//===----------------------------------------------------------------------===//

std::string Node::getInputName(size_t input) const {
  if (schema && input < schema->inputs().size())
    return schema->inputs()[input].GetName();
  return "input " + std::to_string(input);
}

Array Node::optional(size_t input) const {
  if (input >= inputs.size())
    return {};
  if (inputs[input].sequence || inputs[input].pieces)
    fail("'{0}' must be a tensor, not a sequence", getInputName(input));
  return inputs[input].tensor;
}

Array Node::operator[](size_t input) const {
  Array tensor = optional(input);
  if (!tensor)
    fail("'{0}' is missing", getInputName(input));
  return tensor;
}

Arrays Node::tensors(size_t first) const {
  Arrays result;
  for (size_t input = first; input < inputs.size(); ++input)
    result.push_back((*this)[input]);
  return result;
}

const std::vector<Array> &Node::sequence(size_t input) const {
  if (input >= inputs.size() || !inputs[input].sequence)
    fail("'{0}' must be a sequence", getInputName(input));
  return *inputs[input].sequence;
}

Exprs Node::read(size_t input) const {
  return b.read((*this)[input], getInputName(input));
}

Expr Node::readOne(size_t input) const {
  return b.readOne((*this)[input], getInputName(input));
}

Exprs Node::readShape(size_t input) const {
  Exprs shape = read(input);
  for (Expr &extent : shape) {
    b.require({extent, kMaxExtent - extent},
              "'{0}' has an extent that is negative or too large",
              getInputName(input));
    extent = b.settle(extent);
  }
  return shape;
}

Ints Node::readStatic(size_t input) const {
  return b.readStatic((*this)[input], getInputName(input));
}

std::optional<Exprs> Node::readList(StringRef attribute, size_t input) const {
  if (has(attribute))
    return Exprs(ArrayRef(getInts(attribute)));
  return optional(input) ? std::optional(read(input)) : std::nullopt;
}

std::optional<Ints> Node::readStaticList(StringRef attribute,
                                         size_t input) const {
  if (has(attribute))
    return getInts(attribute);
  return optional(input) ? std::optional(readStatic(input)) : std::nullopt;
}

bool Node::wants(size_t output) const {
  return output < outputs.size() && !proto.output(output).empty();
}

void Node::set(size_t output, const Datum &value) {
  if (output < outputs.size())
    outputs[output] = value;
}

void Node::setAll(ArrayRef<Array> values) {
  check(outputs.size() <= values.size(), "has {0} outputs, but makes {1}",
        outputs.size(), values.size());
  for (auto [output, value] : llvm::enumerate(values))
    set(output, value);
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

const AttributeProto *Node::findAttribute(StringRef name) const {
  for (const AttributeProto &attribute : proto.attribute())
    if (attribute.name() == name)
      if (const AttributeProto *resolved = scope.resolve(attribute))
        return resolved;
  if (!schema)
    return nullptr;
  auto entry = schema->attributes().find(name.str());
  bool hasDefault = entry != schema->attributes().end() &&
                    entry->second.default_value.has_type();
  return hasDefault ? &entry->second.default_value : nullptr;
}

const AttributeProto *Node::getAttribute(StringRef name, int type,
                                         bool isRequired) const {
  const AttributeProto *attribute = findAttribute(name);
  check(attribute || !isRequired, "the attribute '{0}' is missing", name);
  if (attribute && attribute->has_type() && attribute->type() != type)
    fail("the attribute '{0}' must have the type {1}", name,
         AttributeProto::AttributeType_Name(type));
  return attribute;
}

bool Node::has(StringRef name) const { return findAttribute(name); }

int64_t Node::getInt(StringRef name, std::optional<int64_t> fallback) const {
  const auto *found = getAttribute(name, AttributeProto::INT, !fallback);
  return found ? found->i() : *fallback;
}

double Node::getFloat(StringRef name, std::optional<double> fallback) const {
  const auto *found = getAttribute(name, AttributeProto::FLOAT, !fallback);
  return found ? found->f() : *fallback;
}

StringRef Node::getString(StringRef name, const char *fallback) const {
  const auto *found = getAttribute(name, AttributeProto::STRING, !fallback);
  return found ? StringRef(found->s()) : fallback;
}

Ints Node::getInts(StringRef name) const {
  const auto *found = getAttribute(name, AttributeProto::INTS, false);
  return found ? llvm::to_vector(found->ints()) : Ints();
}

SmallVector<double> Node::getFloats(StringRef name) const {
  const auto *found = getAttribute(name, AttributeProto::FLOATS, false);
  return found ? llvm::to_vector_of<double>(found->floats())
               : SmallVector<double>();
}

SmallVector<StringRef> Node::getStrings(StringRef name) const {
  const auto *found = getAttribute(name, AttributeProto::STRINGS, false);
  return found ? llvm::to_vector_of<StringRef>(found->strings())
               : SmallVector<StringRef>();
}

Array Node::getTensor(StringRef name) const {
  return scope.file.getConstant(
      getAttribute(name, AttributeProto::TENSOR, true)->t());
}

Type Node::getType(StringRef name, Type fallback) const {
  // Before opset 6, Cast spells out the type.
  if (onnx::TensorProto::DataType type; opset < 6 && !fallback) {
    check(onnx::TensorProto::DataType_Parse(getString(name).str(), &type),
          "'{0}' is not an element type", getString(name));
    return getElementType(b.getContext(), getDType(type));
  }
  int64_t type = fallback ? getInt(name, 0) : getInt(name);
  if (type == 0 && fallback)
    return fallback;
  return getElementType(b.getContext(), getDType(type));
}

Data Node::runGraph(StringRef name, const Data &arguments) const {
  return Scope(&scope).importSubgraph(
      getAttribute(name, AttributeProto::GRAPH, true)->g(), arguments);
}

} // namespace nnc::importer
