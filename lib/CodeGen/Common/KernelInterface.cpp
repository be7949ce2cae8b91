//===- KernelInterface.cpp - A kernel as its caller sees it ---------------===//

#include "nnc/CodeGen/Common/KernelInterface.h"

#include "nnc/Transforms/Axes.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::nn;

KernelInterface::KernelInterface(KernelOp kernel)
    : taskCount(product(kernel.getGrid())) {
  auto addSymbols = [&](const Expr &expr) {
    expr.walk([&](const Atom &atom) {
      if (atom.isSymbol() && !llvm::is_contained(symbols, Expr(atom)))
        symbols.push_back(atom);
    });
  };
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    forEachExpr(op, addSymbols);
    canFault |= isa<AssertOp>(op);
  });
  for (AllocOp local : kernel.getOps<AllocOp>())
    localBytes = Expr::max(localBytes, local.getOffset().value_or(0) +
                                           local.getType().getStorageBytes());

  for (const Access &access : getAccesses(kernel)) {
    llvm::for_each(access.getType().getShape(), addSymbols);
    if (access.isLocal())
      continue;
    auto *buffer = llvm::find_if(buffers, [&](const Buffer &known) {
      return known.value == access.buffer;
    });
    if (buffer == buffers.end())
      buffer = &buffers.emplace_back(Buffer{access.buffer});
    (access.isStore() ? buffer->written : buffer->read) = true;
  }
}

std::string nn::getKernelKey(KernelOp kernel) {
  // Types and attributes are uniqued, so their addresses identify them.
  std::string key;
  auto append = [&](auto word) {
    key.append(reinterpret_cast<const char *>(&word), sizeof(word));
  };
  DenseMap<Value, unsigned> numbers;
  auto appendValue = [&](Value value) {
    append(numbers.try_emplace(value, numbers.size()).first->second);
    append(value.getType().getAsOpaquePointer());
  };
  kernel.walk([&](Operation *op) {
    append(op->getName().getAsOpaquePointer());
    append(op->getAttrDictionary().getAsOpaquePointer());
    append(op->getNumOperands());
    llvm::for_each(op->getOperands(), appendValue);
    llvm::for_each(op->getResults(), appendValue);
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        append(block.getOperations().size());
        llvm::for_each(block.getArguments(), appendValue);
      }
  });
  return key;
}

static int64_t countArithmetic(Block &block) {
  return llvm::count_if(block, [](Operation &op) {
    return isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) &&
           !isa<arith::ConstantOp, CastOpInterface>(op);
  });
}

static StringRef getKind(FoldOp fold) {
  if (!fold)
    return "map";
  return Contraction::match(fold) ? "contract"
                                  : stringifyCombiner(fold.getCombiner());
}

KernelSummary::KernelSummary(KernelOp kernel) {
  name = llvm::join(getNodeNames(kernel.getLoc()), ", ");
  for (const KernelInterface::Buffer &buffer : KernelInterface(kernel).buffers)
    bytes += getTensorType(buffer.value).getStorageBytes();

  llvm::raw_string_ostream os(description);
  llvm::ListSeparator separator(" ");
  for (StageOp stage : kernel.getOps<StageOp>()) {
    Exprs extents = getWholeExtents(stage);
    Expr perPoint = countArithmetic(*stage.getBody());
    FoldOp anchor;
    for (FoldOp fold : stage.getOps<FoldOp>()) {
      perPoint +=
          product(fold.getExtents()) * (countArithmetic(*fold.getBody()) + 1);
      anchor = fold;
    }
    flops += product(extents) * perPoint;

    os << separator << getKind(anchor) << '[';
    llvm::interleave(extents, os, "x");
    if (anchor)
      llvm::interleave(anchor.getExtents(), os << " / ", "x");
    os << ']';
  }
}
