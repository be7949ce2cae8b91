//===- Graph.cpp - Importing graphs and functions -------------------------===//

#include "Graph.h"
#include "Tensors.h"

#include "llvm/ADT/ScopeExit.h"

#include <onnx/defs/schema.h>

namespace nnc::importer {

static constexpr unsigned kMaxDepth = 64;
/// Counts the nodes of functions and unrolled loops each time they are used.
static constexpr size_t kMaxExpandedNodes = 200'000;

Scope::Scope(ModelFile &file) : file(file) {}

Scope::Scope(Scope *parent)
    : file(parent->file), parent(parent), depth(parent->depth + 1),
      caller(parent->caller), function(parent->function),
      namePrefix(parent->namePrefix) {
  if (depth > kMaxDepth)
    refuse("graphs and functions nest deeper than the limit of {0}", kMaxDepth);
}

Scope::Scope(Scope &outer, const Node &caller,
             const onnx::FunctionProto &function)
    : Scope(&outer) {
  parent = nullptr;
  this->caller = &caller;
  this->function = &function;
}

void Scope::addInitializers(const onnx::GraphProto &graph) {
  if (graph.sparse_initializer_size())
    refuse("sparse initializers are not supported");
  for (const onnx::TensorProto &initializer : graph.initializer())
    initializers[initializer.name()] = &initializer;
}

Datum Scope::lookup(StringRef name) const {
  for (const Scope *scope = this; scope; scope = scope->parent) {
    if (auto entry = scope->values.find(name); entry != scope->values.end())
      return entry->second;
    if (const onnx::TensorProto *initializer = scope->initializers.lookup(name))
      return file.getConstant(*initializer);
  }
  refuse("no node, input or initializer defines the tensor '{0}'", name);
}

const onnx::AttributeProto *
Scope::resolve(const onnx::AttributeProto &attribute) const {
  if (attribute.ref_attr_name().empty())
    return &attribute;
  check(caller, "the attribute '{0}' is a reference outside a function",
        attribute.name());
  if (const auto *given = caller->findAttribute(attribute.ref_attr_name()))
    return given;
  for (const onnx::AttributeProto &fallback : function->attribute_proto())
    if (fallback.name() == attribute.ref_attr_name())
      return &fallback;
  return nullptr;
}

int64_t Scope::getOpset(StringRef domain) const {
  for (const OpsetList *opsets :
       {function ? &function->opset_import() : nullptr,
        &file.model.opset_import()})
    if (opsets)
      for (const onnx::OperatorSetIdProto &opset : *opsets)
        if (normalizeDomain(opset.domain()) == normalizeDomain(domain))
          return opset.version();
  return 1;
}

//===----------------------------------------------------------------------===//
// One node
//===----------------------------------------------------------------------===//

static const onnx::OpSchema *findSchema(const onnx::NodeProto &proto,
                                        int64_t opset) {
  if (!normalizeDomain(proto.domain()).empty())
    return nullptr;
  auto [oldest, newest] =
      onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("");
  if (opset < oldest || opset > newest)
    refuse("opset {0} is not among the known ones, {1} to {2}", opset, oldest,
           newest);
  // ONNX Runtime had some operators before the standard did.
  const onnx::OpSchema *schema = nullptr;
  for (int version = opset; !schema && version <= newest; ++version)
    schema = onnx::OpSchemaRegistry::Schema(proto.op_type(), version);
  return schema;
}

static void checkAgainstSchema(const Node &node, const onnx::NodeProto &proto,
                               const onnx::OpSchema &schema) {
  auto checkCount = [](int count, int least, int most, StringRef what) {
    check(count >= least, "has {0} {1}, but needs {2}", count, what, least);
    check(count <= most, "has {0} {1}, but takes {2}", count, what, most);
  };
  checkCount(proto.input_size(), schema.min_input(), schema.max_input(),
             "inputs");
  checkCount(proto.output_size(), schema.min_output(), schema.max_output(),
             "outputs");
  for (const auto &[name, attribute] : schema.attributes())
    check(!attribute.required || node.has(name),
          "the attribute '{0}' is missing", name);
  for (auto [index, formal] : llvm::enumerate(schema.inputs()))
    if (index < proto.input_size() &&
        formal.GetOption() == onnx::OpSchema::Single &&
        schema.Name() != "Resize")
      check(!proto.input(index).empty(), "'{0}' is missing", formal.GetName());
  for (const onnx::AttributeProto &attribute : proto.attribute())
    check(schema.attributes().contains(attribute.name()) ||
              StringRef(attribute.name()).starts_with("__"),
          "opset {0} gives this operator no attribute '{1}'", node.opset,
          attribute.name());

  // Later opsets only add types, and exporters run ahead of them.
  const onnx::OpSchema &newest = *onnx::OpSchemaRegistry::Schema(schema.Name());
  for (auto [index, input] : llvm::enumerate(node.inputs)) {
    if (!input.tensor)
      continue;
    const auto &formal =
        schema.inputs()[std::min(index, schema.inputs().size() - 1)];
    std::string type =
        "tensor(" + getTypeName(getOnnxType(input.tensor.element())) + ")";
    auto allows = [&](const onnx::OpSchema::FormalParameter &parameter) {
      return parameter.GetName() == formal.GetName() &&
             llvm::any_of(parameter.GetTypes(), [&](onnx::DataType allowed) {
               return StringRef(*allowed).contains(type);
             });
    };
    check(allows(formal) || llvm::any_of(newest.inputs(), allows),
          "'{0}' cannot have elements of type {1}", formal.GetName(),
          input.tensor.element());
  }
}

const onnx::FunctionProto &Scope::expand(const Node &node,
                                         const onnx::NodeProto &proto,
                                         const onnx::OpSchema &schema) {
  if (!schema.HasContextDependentFunction()) {
    const onnx::FunctionProto *body = schema.GetFunction();
    if (!body)
      refuse("opset {0}'s form of this operator is not supported", node.opset);
    // A copy, since importing a constant takes its elements.
    return file.expansions.emplace_back(*body);
  }
  onnx::NodeProto resolved = proto;
  resolved.clear_attribute();
  for (const onnx::AttributeProto &attribute : proto.attribute())
    if (const onnx::AttributeProto *value = resolve(attribute))
      (*resolved.add_attribute() = *value).set_name(attribute.name());
  std::vector<onnx::TypeProto> types(node.inputs.size());
  for (auto [type, input] : llvm::zip_equal(types, node.inputs)) {
    if (!input.tensor)
      continue;
    onnx::TypeProto::Tensor *tensor = type.mutable_tensor_type();
    tensor->set_elem_type(getOnnxType(input.tensor.element()));
    onnx::TensorShapeProto *shape = tensor->mutable_shape();
    for (const Expr &extent : input.tensor.shape())
      if (auto *dimension = shape->add_dim(); extent.isConstant())
        dimension->set_dim_value(extent.getConstantTerm());
  }
  onnx::FunctionProto &body = file.expansions.emplace_back();
  check(schema.BuildContextDependentFunction(
            onnx::FunctionBodyBuildContextImpl(resolved, types), body),
        "its attributes and inputs do not fit together");
  return body;
}

void Scope::call(Node &node, const onnx::FunctionProto &body, bool isBuiltIn) {
  check(node.inputs.size() <= body.input_size() &&
            node.outputs.size() <= body.output_size(),
        "has more inputs or outputs than its function");
  Scope inner(*this, node, body);
  if (isBuiltIn || !namePrefix)
    inner.namePrefix.reset();
  else
    inner.namePrefix =
        cast<NameLoc>(LocationAttr(node.b.getLoc())).getName().str() + "/";
  for (auto [index, name] : llvm::enumerate(body.input()))
    inner.define(name,
                 index < node.inputs.size() ? node.inputs[index] : Datum());
  SmallVector<size_t> wanted;
  SmallVector<StringRef> names;
  for (auto [index, name] : llvm::enumerate(body.output()))
    if (node.wants(index)) {
      wanted.push_back(index);
      names.push_back(name);
    }
  Data results = inner.importNodes(schedule(body.node(), names), names);
  for (auto [index, result] : llvm::zip_equal(wanted, results))
    node.set(index, result);
}

void Scope::dispatch(const onnx::NodeProto &proto) {
  if (depth > 0 && ++file.numImportedNodes > kMaxExpandedNodes)
    refuse("subgraphs and functions expand past the limit of {0} nodes",
           kMaxExpandedNodes);
  int64_t opset = getOpset(proto.domain());
  const onnx::FunctionProto *local = file.findFunction(proto);
  bool isCustom = file.isCustom(proto);
  const onnx::OpSchema *schema =
      local || isCustom ? nullptr : findSchema(proto, opset);
  Node node(*this, proto, schema, opset);
  if (schema && namePrefix)
    checkAgainstSchema(node, proto, *schema);

  if (isCustom)
    importCustom(file, node, proto);
  else if (local)
    call(node, *local, /*isBuiltIn=*/false);
  else if (const auto *importer = OperatorTable::find(getOperatorName(proto)))
    (*importer)(node);
  else if (schema)
    call(node, expand(node, proto, *schema), /*isBuiltIn=*/true);
  else
    refuse("the operator {0} is not supported", getOperatorName(proto));

  for (auto [name, output] : llvm::zip_equal(proto.output(), node.outputs))
    if (!name.empty())
      define(name, output);
}

void Scope::importNode(const onnx::NodeProto &proto) {
  if (!namePrefix)
    return dispatch(proto);
  Builder &b = file.builder;
  std::string name = *namePrefix + getNodeName(proto);
  llvm::scope_exit restore([&, outer = b.getLoc()] { b.setLoc(outer); });
  b.setLoc(NameLoc::get(b.getStringAttr(name)));
  try {
    dispatch(proto);
  } catch (const std::exception &thrown) {
    const auto *own = dynamic_cast<const ImportError *>(&thrown);
    if (own && own->namesNode)
      throw;
    ImportError error(own ? own->kind : ImportError::Invalid,
                      llvm::formatv("node '{0}' ({1}): {2}", name,
                                    getOperatorName(proto), thrown.what()));
    error.namesNode = true;
    throw error;
  }
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

/// For an If whose sides differ in rank, as when one squeezes and the other
/// does not: each side takes the rest of the graph with it.
Data Scope::importBothWays(ArrayRef<const onnx::NodeProto *> nodes,
                           Continuation finish) {
  const onnx::NodeProto &proto = *nodes.front();
  Node node(*this, proto, nullptr, getOpset(""));
  return branchOnData(node.b, node.readOne(0) - 1, [&](bool taken) {
    const onnx::GraphProto &graph =
        node.findAttribute(taken ? "then_branch" : "else_branch")->g();
    SmallVector<StringRef> results = getOutputNames(graph);
    Scope side(this);
    side.addInitializers(graph);
    return side.continueWith(schedule(graph.node(), results), [&](Scope &done) {
      Scope rest(this);
      for (auto [name, result] : llvm::zip(proto.output(), results))
        rest.define(name, done.lookup(result));
      return rest.continueWith(nodes.drop_front(), finish);
    });
  });
}

Data Scope::continueWith(ArrayRef<const onnx::NodeProto *> nodes,
                         Continuation finish) {
  for (; !nodes.empty(); nodes = nodes.drop_front()) {
    try {
      importNode(*nodes.front());
    } catch (ImportError &error) {
      if (error.kind != ImportError::Divergent ||
          getOperatorName(*nodes.front()) != "If" ||
          file.findFunction(*nodes.front()))
        throw;
      try {
        return importBothWays(nodes, finish);
      } catch (const ImportError &later) {
        // The first error is the one that names the node.
        throw later.kind == ImportError::Divergent ? error : later;
      }
    }
  }
  return finish(*this);
}

Data Scope::importNodes(ArrayRef<const onnx::NodeProto *> nodes,
                        ArrayRef<StringRef> outputs) {
  return continueWith(nodes, [&](Scope &done) {
    Data results;
    for (StringRef name : outputs)
      results.push_back(done.lookup(name));
    return results;
  });
}

Data Scope::importSubgraph(const onnx::GraphProto &graph,
                           const Data &arguments) {
  addInitializers(graph);
  check(graph.input_size() >= arguments.size(),
        "passes {0} values to a graph with {1} inputs", arguments.size(),
        graph.input_size());
  for (auto [input, argument] : llvm::zip(graph.input(), arguments))
    define(input.name(), argument);
  SmallVector<StringRef> outputs = getOutputNames(graph);
  return importNodes(schedule(graph.node(), outputs), outputs);
}

} // namespace nnc::importer
