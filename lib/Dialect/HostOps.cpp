//===- HostOps.cpp - Symbols, checks and control flow ---------------------===//

#include "Syntax.h"
#include "Verification.h"

#include "nnc/Support/Ranges.h"

#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::nn;

#define GET_OP_CLASSES
#include "nnc/Dialect/NNHostOps.cpp.inc"

void NNDialect::registerHostOps() {
  addOperations<
#define GET_OP_LIST
#include "nnc/Dialect/NNHostOps.cpp.inc"
      >();
}

static LogicalResult verifySymbols(Operation *op, ArrayRef<Expr> symbols) {
  for (const Expr &symbol : symbols)
    if (!symbol.getAtom() || !symbol.getAtom()->isSymbol())
      return op->emitOpError("cannot set ")
             << symbol.str() << ", which is not a symbol";
  return success();
}

LogicalResult ReadSymbolOp::verify() {
  Tensor type = getInput().getType();
  if (!type.getElementType().isInteger() ||
      type.getNumElements() != static_cast<int64_t>(getSymbols().size()))
    return emitOpError("expects one integer for each symbol");
  return verifySymbols(*this, getSymbols());
}

LogicalResult AssignOp::verify() {
  if (failed(verifyCount(*this, "values", getValues().size(),
                         getSymbols().size())))
    return failure();
  return verifySymbols(*this, getSymbols());
}

LogicalResult RequireOp::canonicalize(RequireOp op, PatternRewriter &rewriter) {
  if (!llvm::all_of(op.getConditions(), [](const Expr &condition) {
        return Ranges().isNonNegative(condition);
      }))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

/// Checks that `values` can flow into `types`, less their first `stackedAxes`.
static LogicalResult verifyFlow(Operation *op, ValueRange values,
                                TypeRange types, ArrayRef<Expr> binds,
                                unsigned stackedAxes = 0) {
  if (failed(verifyCount(op, "values", values.size(), types.size())))
    return failure();
  auto accepts = [&](const Expr &to, const Expr &from) {
    return to == from || llvm::is_contained(binds, to);
  };
  for (auto [value, type] : llvm::zip(values, types)) {
    auto from = dyn_cast<Tensor>(value.getType()), to = dyn_cast<Tensor>(type);
    if (!from || !to || from.getElementType() != to.getElementType() ||
        from.getRank() + stackedAxes != to.getRank() ||
        !llvm::equal(to.getShape().drop_front(stackedAxes), from.getShape(),
                     accepts))
      return op->emitOpError("cannot pass ")
             << value.getType() << " as " << type;
  }
  return success();
}

LogicalResult IfOp::verifyRegions() {
  for (Region *region : getRegions())
    if (failed(verifyFlow(*this, region->front().back().getOperands(),
                          getResultTypes(), getBinds())))
      return failure();
  return verifySymbols(*this, getBinds());
}

LogicalResult LoopOp::verifyRegions() {
  size_t carried = getInits().size();
  TypeRange results = getResultTypes();
  ValueRange yielded = getBody()->back().getOperands();
  if (results.size() < carried ||
      results.take_front(carried) != TypeRange(getBody()->getArgumentTypes()))
    return emitOpError("expects an argument and a result for each init");
  return failure(
      failed(verifyCount(*this, "values", yielded.size(), results.size())) ||
      failed(verifySymbols(*this, getCounter())) ||
      failed(verifySymbols(*this, getBinds())) ||
      failed(verifyFlow(*this, getInits(), results.take_front(carried),
                        getBinds())) ||
      failed(verifyFlow(*this, yielded.take_front(carried),
                        results.take_front(carried), getBinds())) ||
      failed(verifyFlow(*this, yielded.drop_front(carried),
                        results.drop_front(carried), getBinds(), 1)));
}

LogicalResult ReserveOp::verify() {
  auto alloc = getBuffer().getDefiningOp<AllocOp>();
  if (!alloc || !alloc.getDeferred())
    return emitOpError("expects deferred storage");
  return success();
}
