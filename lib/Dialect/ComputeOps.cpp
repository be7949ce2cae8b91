//===- ComputeOps.cpp - Graph ops that do arithmetic ----------------------===//

#include "Syntax.h"
#include "Verification.h"

using namespace mlir;
using namespace mlir::nn;

#define GET_OP_CLASSES
#include "nnc/Dialect/NNComputeOps.cpp.inc"

void NNDialect::registerComputeOps() {
  addOperations<
#define GET_OP_LIST
#include "nnc/Dialect/NNComputeOps.cpp.inc"
      >();
}

void ElementwiseOp::build(
    OpBuilder &builder, OperationState &state, Type resultType,
    ValueRange inputs,
    function_ref<Value(OpBuilder &, Location, ValueRange)> buildBody) {
  state.addTypes(resultType);
  state.addOperands(inputs);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(state.addRegion());
  for (Value input : inputs)
    body->addArgument(getTensorType(input).getScalarType(), state.location);
  YieldOp::create(builder, state.location,
                  buildBody(builder, state.location, body->getArguments()));
}

LogicalResult ElementwiseOp::verifyRegions() {
  Block *body = getBody();
  if (failed(verifyCount(*this, "arguments", body->getNumArguments(),
                         getInputs().size())))
    return failure();
  for (auto [input, argument] : llvm::zip(getInputs(), body->getArguments())) {
    if (getShape(input) != getType().getShape())
      return emitOpError("expects inputs shaped like the result, not ")
             << input.getType();
    if (argument.getType() != getTensorType(input).getScalarType())
      return emitOpError("has an argument that is not its input's scalar type");
  }
  if (!isa<YieldOp>(body->back()) ||
      TypeRange(body->back().getOperandTypes()) !=
          TypeRange(getType().getScalarType()))
    return emitOpError("must yield one ") << getType().getScalarType();
  return success();
}

LogicalResult MatMulOp::verify() {
  ArrayRef<Expr> lhs = getShape(getLhs()), rhs = getShape(getRhs());
  if (lhs.size() < 2 || lhs.size() != rhs.size() ||
      lhs.drop_back(2) != rhs.drop_back(2))
    return emitOpError("expects matrices with equal batch axes");
  if (lhs.back() != rhs.drop_back().back())
    return emitOpError("expects as many columns on the left as rows on the "
                       "right");
  Exprs shape(lhs);
  shape.back() = rhs.back();
  return verifyResultType(*this, shape, getType().getElementType());
}

/// Checks the window attributes, and that the result has `channels`.
template <typename Op>
static LogicalResult verifyWindow(Op op, size_t windowRank,
                                  const Expr &channels) {
  ArrayRef<Expr> input = getShape(op.getInput());
  size_t rank = input.size() - 2;
  if (failed(verifyCount(op, "window axes", windowRank, rank)) ||
      failed(verifyCount(op, "strides", op.getStrides().size(), rank)) ||
      failed(verifyCount(op, "dilations", op.getDilations().size(), rank)) ||
      failed(verifyCount(op, "pads", op.getPads().size(), rank)) ||
      failed(verifyCount(op, "result axes", op.getType().getRank(), rank + 2)))
    return failure();
  for (int64_t value :
       llvm::concat<const int64_t>(op.getStrides(), op.getDilations()))
    if (value <= 0)
      return op.emitOpError("expects positive strides and dilations");
  Exprs shape(op.getType().getShape());
  shape[0] = input[0];
  shape[1] = channels;
  return verifyResultType(op, shape, op.getType().getElementType());
}

LogicalResult ConvOp::verify() {
  ArrayRef<Expr> input = getShape(getInput()), filter = getShape(getFilter());
  if (input.size() < 2 || filter.size() < 2)
    return emitOpError("expects operands of rank 2 or more");
  int64_t groups = getGroups();
  if (groups <= 0 || filter[1] * groups != input[1] ||
      !filter[0].divideExactly(groups))
    return emitOpError("cannot divide the channels into ")
           << groups << " groups";
  return verifyWindow(*this, filter.size() - 2, filter[0]);
}

LogicalResult PoolOp::verify() {
  ArrayRef<Expr> input = getShape(getInput());
  if (input.size() < 2)
    return emitOpError("expects operands of rank 2 or more");
  return verifyWindow(*this, getWindow().size(), input[1]);
}

static Exprs getReducedShape(Value input, ArrayRef<int64_t> axes) {
  Exprs shape(getShape(input));
  for (int64_t axis : axes)
    shape[axis] = 1;
  return shape;
}

void ReduceOp::build(OpBuilder &builder, OperationState &state,
                     Combiner combiner, Value input, ArrayRef<int64_t> axes) {
  build(builder, state,
        getTensorType(input).withShape(getReducedShape(input, axes)), combiner,
        input, axes);
}

LogicalResult ReduceOp::verify() {
  Tensor input = getInput().getType();
  for (int64_t axis : getAxes())
    if (failed(verifyAxis(*this, axis, input)))
      return failure();
  if (llvm::adjacent_find(getAxes(), std::greater_equal<>()) != getAxes().end())
    return emitOpError("expects ascending axes");
  return verifyResultType(*this, getReducedShape(getInput(), getAxes()),
                          input.getElementType());
}

OpFoldResult ReduceOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? getInput() : OpFoldResult();
}

LogicalResult ScanOp::verify() {
  return verifyAxis(*this, getAxis(), getType());
}

LogicalResult TopKOp::verify() {
  if (failed(verifyAxis(*this, getAxis(), getInput().getType())) ||
      failed(verifyAxis(*this, getAxis(), getType())))
    return failure();
  Exprs shape(getShape(getInput()));
  const Expr &count = getType().getDim(getAxis());
  if ((shape[getAxis()] - count).getConstant().value_or(0) < 0)
    return emitOpError("cannot take more elements than there are");
  shape[getAxis()] = count;
  return verifyResultType(*this, shape, IntegerType::get(getContext(), 64));
}

LogicalResult SuppressOp::verify() {
  Tensor boxes = getBoxes().getType();
  if (boxes.getRank() != 3 || boxes.getDim(2) != 4 ||
      getThreshold().getType() != boxes.withShape({}))
    return emitOpError("expects [G, N, 4] boxes and a scalar threshold");
  return verifyResultType(*this, boxes.getShape().drop_back(),
                          IntegerType::get(getContext(), 1));
}
