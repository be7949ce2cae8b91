//===- Nodes.cpp - The source nodes of an imported graph ------------------===//

#include "Verify/Nodes.h"

#include "nnc/Dialect/NN.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace nnc;
using namespace nnc::tool;

using OpRun = SmallVector<Operation *>;

static SmallVector<OpRun> groupOps(func::FuncOp model) {
  SmallVector<OpRun> runs;
  for (Operation &op : model.front()) {
    if (op.getNumResults() == 0 || isa<nn::ConstantOp>(op))
      continue;
    if (runs.empty() || runs.back().back()->getLoc() != op.getLoc())
      runs.emplace_back();
    runs.back().push_back(&op);
  }
  return runs;
}

static std::string getName(Operation *op) {
  std::string name = llvm::join(nn::getNodeNames(op->getLoc()), ", ");
  if (name.empty())
    llvm::raw_string_ostream(name) << op->getName() << " at " << op->getLoc();
  return name;
}

std::vector<Node> tool::listNodes(ModuleOp module) {
  std::vector<Node> nodes;
  DenseMap<Operation *, size_t> indices;
  for (const OpRun &run : groupOps(nn::getModel(module))) {
    Node node{getName(run.back()), {}};
    for (Operation *op : run)
      op->walk([&](Operation *user) {
        for (Value operand : user->getOperands())
          if (auto found = indices.find(operand.getDefiningOp());
              found != indices.end())
            node.inputs.push_back(found->second);
      });
    for (Operation *op : run)
      indices[op] = nodes.size();
    nodes.push_back(std::move(node));
  }
  return nodes;
}

llvm::BitVector tool::findAncestors(ArrayRef<Node> nodes, size_t index) {
  llvm::BitVector ancestors(nodes.size());
  for (size_t user = index + 1; user-- > 0;)
    if (user == index || ancestors[user])
      for (size_t input : nodes[user].inputs)
        ancestors.set(input);
  return ancestors;
}

static Value negateFloats(Value tensor) {
  if (!isa<FloatType>(nn::getTensorType(tensor).getElementType()))
    return tensor;
  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  return nn::ElementwiseOp::create(
      builder, tensor.getLoc(), tensor.getType(), tensor,
      [](OpBuilder &body, Location loc, ValueRange elements) -> Value {
        return arith::NegFOp::create(body, loc, elements.front());
      });
}

void tool::returnNodes(ModuleOp module, ArrayRef<size_t> chosen) {
  func::FuncOp model = nn::getModel(module);
  SmallVector<OpRun> runs = groupOps(model);
  Operation *terminator = model.front().getTerminator();
  terminator->setOperands(
      llvm::map_to_vector(chosen, [&](size_t node) -> Value {
        return negateFloats(runs[node].back()->getResult(0));
      }));

  Builder builder(model);
  model.removeResAttrsAttr();
  model.setFunctionType(builder.getFunctionType(model.getArgumentTypes(),
                                                terminator->getOperandTypes()));
  for (auto [index, node] : llvm::enumerate(chosen))
    model.setResultAttr(index, nn::NNDialect::kNameAttr,
                        builder.getStringAttr("node" + Twine(node)));
}
