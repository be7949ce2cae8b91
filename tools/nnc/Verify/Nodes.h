//===- Nodes.h - The source nodes of an imported graph ----------*- C++ -*-===//

#ifndef NNC_TOOLS_VERIFY_NODES_H
#define NNC_TOOLS_VERIFY_NODES_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/BitVector.h"

namespace nnc::tool {

/// A run of ops with one location. Its result is the last op's.
struct Node {
  std::string name;
  /// The nodes whose results it uses.
  llvm::SmallVector<size_t> inputs;
};

/// In the order that they run, without those that give constants.
std::vector<Node> listNodes(mlir::ModuleOp module);

/// The nodes that node `index` depends on.
llvm::BitVector findAncestors(llvm::ArrayRef<Node> nodes, size_t index);

/// Makes the model return the results of the `chosen` nodes instead, with
/// floats negated. A result that was itself an output would stay in fp32 for
/// its other readers; its negation only joins the kernel's epilogue.
void returnNodes(mlir::ModuleOp module, llvm::ArrayRef<size_t> chosen);

} // namespace nnc::tool

#endif // NNC_TOOLS_VERIFY_NODES_H
