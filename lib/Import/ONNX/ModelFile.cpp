//===- ModelFile.cpp - A model's constants and functions ------------------===//

#include "Graph.h"
#include "Tensors.h"

#include <onnx/defs/schema.h>

namespace nnc::importer {

StringRef normalizeDomain(StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::string getOperatorName(const onnx::NodeProto &node) {
  if (normalizeDomain(node.domain()).empty())
    return node.op_type();
  return node.domain() + "." + node.op_type();
}

ModelFile::ModelFile(ModelBuilder &builder, const onnx::ModelProto &model,
                     StringRef path)
    : builder(builder), model(model), path(path) {
  for (const onnx::FunctionProto &function : model.functions())
    functions[{normalizeDomain(function.domain()), function.name(),
               function.overload()}] = &function;
  for (const auto *list :
       {&model.graph().value_info(), &model.graph().output()})
    for (const onnx::ValueInfoProto &value : *list)
      declaredTypes[value.name()] = &value.type();
}

bool ModelFile::isCustom(const onnx::NodeProto &node) const {
  return llvm::is_contained(builder.options.customOps, getOperatorName(node));
}

const onnx::FunctionProto *
ModelFile::findFunction(const onnx::NodeProto &node) const {
  auto entry = functions.find(
      {normalizeDomain(node.domain()), node.op_type(), node.overload()});
  return entry == functions.end() ? nullptr : entry->second;
}

Array ModelFile::getConstant(const onnx::TensorProto &proto) {
  if (Array known = constants.lookup(&proto))
    return known;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(builder.getEntryBlock());
  try {
    // The reader owns the model, and nothing else looks at these elements.
    return constants[&proto] = takeTensor(
               builder, const_cast<onnx::TensorProto &>(proto), path);
  } catch (const ImportError &error) {
    // Not Invalid: no branch can avoid a damaged file.
    refuse("tensor '{0}': {1}", proto.name(), error.message);
  }
}

static bool isSupported(const onnx::NodeProto &node) {
  if (OperatorTable::find(getOperatorName(node)))
    return true;
  const onnx::OpSchema *schema = onnx::OpSchemaRegistry::Schema(node.op_type());
  return normalizeDomain(node.domain()).empty() && schema &&
         (schema->HasFunction() || schema->HasContextDependentFunction());
}

void ModelFile::surveyOperators(const Schedule &nodes) {
  std::map<std::string, Schedule> unsupported;
  DenseSet<const onnx::FunctionProto *> visited;
  Schedule pending = nodes;
  auto enqueue = [&](const NodeList &inner) {
    llvm::append_range(pending, llvm::make_pointer_range(inner));
  };
  for (size_t next = 0; next < pending.size(); ++next) {
    const onnx::NodeProto &node = *pending[next];
    std::string name = getOperatorName(node);
    check(!node.op_type().empty(), "node '{0}' has no operator",
          getNodeName(node));
    builder.countOperator(name);
    if (isCustom(node))
      continue;
    for (const onnx::AttributeProto &attribute : node.attribute())
      enqueue(attribute.g().node());
    if (const onnx::FunctionProto *function = findFunction(node)) {
      if (visited.insert(function).second)
        enqueue(function->node());
    } else if (!isSupported(node)) {
      unsupported[name].push_back(&node);
    }
  }
  if (unsupported.empty())
    return;
  std::string list;
  for (const auto &[name, users] : unsupported) {
    list += llvm::formatv("\n  {0}, in node '{1}'", name,
                          getNodeName(*users.front()));
    if (users.size() > 1)
      list += llvm::formatv(" and {0} more", users.size() - 1);
  }
  refuse("unsupported operators:{0}\n--output can stop before them, and "
         "--custom-op lets a C function stand in",
         list);
}

} // namespace nnc::importer
