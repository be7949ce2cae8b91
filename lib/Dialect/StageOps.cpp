//===- StageOps.cpp - Kernels, stages and their bodies --------------------===//

#include "Syntax.h"
#include "Verification.h"

using namespace mlir;
using namespace mlir::nn;

#define GET_OP_CLASSES
#include "nnc/Dialect/NNStageOps.cpp.inc"

void NNDialect::registerStageOps() {
  addOperations<
#define GET_OP_LIST
#include "nnc/Dialect/NNStageOps.cpp.inc"
      >();
}

/// Checks `exprs` against the variables of `scope` and the ops around it.
static LogicalResult verifyScope(Operation *op, Operation *scope,
                                 ArrayRef<Expr> exprs, unsigned lookups = 0) {
  unsigned tasks = 0, points = 0, folds = 0;
  for (; scope; scope = scope->getParentOp()) {
    if (auto kernel = dyn_cast<KernelOp>(scope))
      tasks = kernel.getGrid().size();
    else if (auto stage = dyn_cast<StageOp>(scope))
      points = stage.getRank();
    else if (auto fold = dyn_cast<FoldOp>(scope))
      folds = fold.getExtents().size();
  }
  return verifyVariables(op, exprs, [&](Var::Kind kind) {
    if (kind == Var::Task || kind == Var::Point)
      return kind == Var::Task ? tasks : points;
    return kind == Var::Fold ? folds : lookups;
  });
}

void KernelOp::build(OpBuilder &builder, OperationState &state,
                     ArrayRef<Expr> grid) {
  state.getOrAddProperties<Properties>().grid =
      builder.getAttr<ExprArrayAttr>(grid);
  state.addRegion()->emplaceBlock();
}

LogicalResult KernelOp::verifyRegions() {
  if (!llvm::all_of(*getBody(), llvm::IsaPred<StageOp, AllocOp>))
    return emitOpError("may hold only stages and their storage");
  return verifyScope(*this, nullptr, getGrid());
}

void StageOp::build(OpBuilder &builder, OperationState &state,
                    ArrayRef<Expr> extents) {
  auto &properties = state.getOrAddProperties<Properties>();
  properties.begin = builder.getAttr<ExprArrayAttr>(Exprs(extents.size()));
  properties.end = builder.getAttr<ExprArrayAttr>(extents);
  state.addRegion()->emplaceBlock();
}

LogicalResult StageOp::verifyRegions() {
  Operation *parent = (*this)->getParentOp();
  return failure(
      failed(verifyCount(*this, "begins", getBegin().size(), getRank())) ||
      failed(verifyScope(*this, parent, getBegin())) ||
      failed(verifyScope(*this, parent, getEnd())));
}

void FoldOp::build(OpBuilder &builder, OperationState &state, Combiner combiner,
                   ArrayRef<Expr> extents, ArrayRef<Expr> conditions,
                   function_ref<Value()> buildBody) {
  auto &properties = state.getOrAddProperties<Properties>();
  properties.combiner = builder.getAttr<CombinerAttr>(combiner);
  properties.extents = builder.getAttr<ExprArrayAttr>(extents);
  properties.conditions = builder.getAttr<ExprArrayAttr>(conditions);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(state.addRegion());
  Value value = buildBody();
  YieldOp::create(builder, state.location, value);
  state.addTypes(value.getType());
}

LogicalResult FoldOp::verifyRegions() {
  Operation &last = getBody()->back();
  if (!isa<YieldOp>(last) ||
      TypeRange(last.getOperandTypes()) != TypeRange(getResult().getType()))
    return emitOpError("must yield one ") << getResult().getType();
  if (!getBody()->getOps<StoreOp>().empty())
    return emitOpError("must not store");
  if (getCrossed() &&
      (getCombiner() != Combiner::Add || !getConditions().empty() ||
       getExtents().empty() || getExtents().back() != kCrossedTerms ||
       !getYieldedValue().getDefiningOp<arith::MulFOp>()))
    return emitOpError("can cross only whole runs of three float products");
  return failure(failed(verifyScope(*this, nullptr, getExtents())) ||
                 failed(verifyScope(*this, *this, getConditions())));
}

template <typename Op>
static LogicalResult verifyAccess(Op op, Type scalar) {
  Tensor type = op.getBuffer().getType();
  if (scalar != type.getScalarType() &&
      !(isa<FloatType>(scalar) && isa<FloatType>(type.getElementType())))
    return op.emitOpError("cannot convert between ")
           << scalar << " and " << type.getElementType();
  unsigned lookups = op.getLookups().size();
  return failure(failed(verifyCount(op, "indices", op.getIndices().size(),
                                    type.getRank())) ||
                 failed(verifyScope(op, op, op.getIndices(), lookups)) ||
                 failed(verifyScope(op, op, op.getConditions(), lookups)));
}

void LoadOp::build(OpBuilder &builder, OperationState &state, Value buffer,
                   ArrayRef<Expr> indices, ArrayRef<Expr> conditions,
                   ValueRange lookups) {
  build(builder, state, getTensorType(buffer).getScalarType(), buffer, indices,
        conditions, lookups);
}

LogicalResult LoadOp::verify() {
  return verifyAccess(*this, getResult().getType());
}

LogicalResult StoreOp::verify() {
  if (getBuffer().getDefiningOp<ConstantOp>())
    return emitOpError("cannot write to a constant");
  return verifyAccess(*this, getValue().getType());
}
