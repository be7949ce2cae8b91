//===- Schedule.cpp - The order of a graph's nodes ------------------------===//

#include "Schedule.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <queue>

using namespace llvm;

namespace nnc::importer {

SmallVector<StringRef> getOutputNames(const onnx::GraphProto &graph) {
  SmallVector<StringRef> names;
  for (const onnx::ValueInfoProto &output : graph.output())
    names.push_back(output.name());
  return names;
}

std::string getNodeName(const onnx::NodeProto &node) {
  if (!node.name().empty() || node.output().empty())
    return node.name();
  return node.op_type() + ":" + node.output(0);
}

/// Its inputs, and what its subgraphs take from around them.
static SmallVector<StringRef> getNamesRead(const onnx::NodeProto &node) {
  auto names = to_vector_of<StringRef>(node.input());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    if (!attribute.has_g())
      continue;
    const onnx::GraphProto &graph = attribute.g();
    DenseSet<StringRef> local;
    SmallVector<StringRef> read = getOutputNames(graph);
    for (const onnx::ValueInfoProto &input : graph.input())
      local.insert(input.name());
    for (const onnx::TensorProto &initializer : graph.initializer())
      local.insert(initializer.name());
    for (const onnx::NodeProto &inner : graph.node()) {
      local.insert(inner.output().begin(), inner.output().end());
      read.append(getNamesRead(inner));
    }
    for (StringRef name : read)
      if (local.insert(name).second)
        names.push_back(name);
  }
  return names;
}

Schedule schedule(const NodeList &nodes, ArrayRef<StringRef> outputs) {
  DenseMap<StringRef, int> producers;
  for (auto [index, node] : enumerate(nodes))
    for (const std::string &name : node.output())
      if (!name.empty() && !producers.try_emplace(name, index).second)
        fail("node '{0}': the tensor '{1}' is defined twice", getNodeName(node),
             name);

  struct State {
    bool isNeeded = false;
    SmallVector<int, 2> producers, readers;
    size_t waitsFor = 0;
  };
  std::vector<State> states(nodes.size());
  SmallVector<int> needed;
  auto need = [&](StringRef name) {
    int producer = producers.lookup_or(name, -1);
    if (producer >= 0 && !std::exchange(states[producer].isNeeded, true))
      needed.push_back(producer);
    return producer;
  };
  for_each(outputs, need);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (size_t next = 0; next < needed.size(); ++next) {
    int index = needed[next];
    for (StringRef name : getNamesRead(nodes[index]))
      if (int producer = need(name); producer >= 0) {
        states[producer].readers.push_back(index);
        states[index].producers.push_back(producer);
        ++states[index].waitsFor;
      }
    if (states[index].waitsFor == 0)
      ready.push(index);
  }

  Schedule order;
  while (!ready.empty()) {
    int index = ready.top();
    ready.pop();
    order.push_back(&nodes[index]);
    for (int reader : states[index].readers)
      if (--states[reader].waitsFor == 0)
        ready.push(reader);
  }
  if (order.size() == needed.size())
    return order;

  // Following what waits leads into the cycle.
  auto waits = [&](int index) { return states[index].waitsFor != 0; };
  int index = *find_if(needed, waits);
  for (DenseSet<int> seen; seen.insert(index).second;)
    index = *find_if(states[index].producers, waits);
  fail("node '{0}': it depends on its own output, so the graph has a cycle",
       getNodeName(nodes[index]));
}

} // namespace nnc::importer
