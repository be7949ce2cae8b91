//===- GraphOps.cpp - Graph ops that make or move data --------------------===//

#include "Syntax.h"
#include "Verification.h"

#include "nnc/Support/Ranges.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::nn;

#define GET_OP_CLASSES
#include "nnc/Dialect/NNGraphOps.cpp.inc"

void NNDialect::registerGraphOps() {
  addOperations<
#define GET_OP_LIST
#include "nnc/Dialect/NNGraphOps.cpp.inc"
      >();
}

LogicalResult ConstantOp::verify() {
  std::optional<int64_t> count = getType().getStorageElements().getConstant();
  if (!count)
    return emitOpError("expects a static shape");
  Type stored = getType().getElementType();
  if (stored.isInteger(1))
    stored = IntegerType::get(getContext(), 8);
  auto expected = RankedTensorType::get({*count}, stored);
  if (getValue().getType() != expected)
    return emitOpError("expects a value of type ") << expected;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(getValue())) {
    if (resource.getData().size() != *count * getType().getElementBytes())
      return emitOpError("has a blob of the wrong size");
  } else if (!isa<DenseElementsAttr>(getValue())) {
    return emitOpError("expects dense elements");
  }
  return success();
}

LogicalResult IotaOp::verify() {
  return verifyVariables(*this, getValue(), [&](Var::Kind kind) {
    return kind == Var::Point ? getType().getRank() : 0;
  });
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static Exprs getResultIndices(Operation *op) {
  return Expr::vars(Var::Point, getTensorType(op->getResult(0)).getRank());
}

/// Skips a producer of the same kind, whose effect `op` overrides.
template <typename Op>
static OpFoldResult foldOverriding(Op op) {
  if (op.getInput().getType() == op.getType())
    return op.getInput();
  auto producer = op.getInput().template getDefiningOp<Op>();
  if (!producer)
    return {};
  op.getInputMutable().assign(producer.getInput());
  return op.getResult();
}

Exprs ReshapeOp::getInputIndices() {
  // Axes that both shapes begin or end with map to each other, which spares the
  // divisions that only knowledge of the ranges could remove.
  ArrayRef<Expr> from = getShape(getInput()), to = getType().getShape();
  Exprs position = getResultIndices(*this), indices;
  Ranges ranges;
  ranges.add(Var::Point, to);
  for (size_t fromBegin = 0, toBegin = 0; fromBegin < from.size();) {
    size_t fromCount = 1, toCount = 0;
    auto balanced = [&] {
      return product(from.slice(fromBegin, fromCount)) ==
             product(to.slice(toBegin, toCount));
    };
    // The smallest groups of axes that hold the same number of elements.
    while (!balanced()) {
      if (toBegin + toCount < to.size()) {
        ++toCount;
      } else if (fromBegin + fromCount < from.size()) {
        ++fromCount;
        toCount = 0;
      } else {
        break;
      }
    }
    Expr offset = linearize(ArrayRef(position).slice(toBegin, toCount),
                            to.slice(toBegin, toCount));
    for (const Expr &index :
         delinearize(offset, from.slice(fromBegin, fromCount)))
      indices.push_back(ranges.simplify(index));
    fromBegin += fromCount;
    toBegin += toCount;
  }
  return indices;
}

LogicalResult ReshapeOp::verify() {
  Tensor input = getInput().getType();
  Expr difference = input.getNumElements() - getType().getNumElements();
  if (difference.getConstant().value_or(0) != 0)
    return emitOpError("changes the number of elements");
  return verifyResultType(*this, getType().getShape(), input.getElementType());
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldOverriding(*this); }

void TransposeOp::build(OpBuilder &builder, OperationState &state, Value input,
                        ArrayRef<int64_t> permutation) {
  Tensor type = getTensorType(input);
  build(builder, state,
        type.withShape(applyPermutation(type.getShape(), permutation)), input,
        permutation);
}

Exprs TransposeOp::getInputIndices() {
  Exprs indices(getPermutation().size());
  for (auto [axis, source] : llvm::enumerate(getPermutation()))
    indices[source] = Var::point(axis);
  return indices;
}

LogicalResult TransposeOp::verify() {
  Tensor input = getInput().getType();
  auto axes = llvm::seq<int64_t>(input.getRank());
  if (!std::is_permutation(axes.begin(), axes.end(), getPermutation().begin(),
                           getPermutation().end()))
    return emitOpError("expects a permutation of the input's axes");
  return verifyResultType(*this,
                          applyPermutation(input.getShape(), getPermutation()),
                          input.getElementType());
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  if (isIdentityPermutation(getPermutation()))
    return getInput();
  auto producer = getInput().getDefiningOp<TransposeOp>();
  if (!producer)
    return {};
  setPermutation(applyPermutation(producer.getPermutation(), getPermutation()));
  getInputMutable().assign(producer.getInput());
  return getResult();
}

Exprs BroadcastOp::getInputIndices() {
  Exprs indices = getResultIndices(*this);
  for (auto [index, from, to] :
       llvm::zip_equal(indices, getShape(getInput()), getType().getShape())) {
    if (from == 1)
      index = 0;
    else if (from != to && !from.isConstant())
      // A stride of 0 or 1, which keeps the index linear.
      index *= Expr::min(from - 1, 1);
  }
  return indices;
}

LogicalResult BroadcastOp::verify() {
  Tensor input = getInput().getType();
  if (input.getRank() != getType().getRank())
    return emitOpError("must keep the rank");
  for (auto [from, to] : llvm::zip(input.getShape(), getType().getShape()))
    if (from != 1 && (from - to).getConstant().value_or(0) != 0 &&
        from.isConstant())
      return emitOpError("cannot broadcast ")
             << from.str() << " to " << to.str();
  return verifyResultType(*this, getType().getShape(), input.getElementType());
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldOverriding(*this); }

Exprs SliceOp::getInputIndices() {
  Exprs indices = getResultIndices(*this);
  for (auto [index, start, step] :
       llvm::zip_equal(indices, getStarts(), getSteps()))
    index = start + index * step;
  return indices;
}

LogicalResult SliceOp::verify() {
  Tensor input = getInput().getType();
  unsigned rank = input.getRank();
  if (failed(verifyCount(*this, "starts", getStarts().size(), rank)) ||
      failed(verifyCount(*this, "steps", getSteps().size(), rank)) ||
      failed(verifyCount(*this, "result axes", getType().getRank(), rank)))
    return failure();
  for (auto [axis, start, step, from, count] : llvm::enumerate(
           getStarts(), getSteps(), input.getShape(), getType().getShape())) {
    if (count.getConstant().value_or(0) == 0)
      continue;
    for (const Expr &index : {start, start + step * (count - 1)})
      if (index.getConstant().value_or(0) < 0 ||
          (from - 1 - index).getConstant().value_or(0) < 0)
        return emitOpError("reads outside axis ") << axis;
  }
  return verifyResultType(*this, getType().getShape(), input.getElementType());
}

OpFoldResult SliceOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType() &&
      getInputIndices() == getResultIndices(*this))
    return getInput();
  return {};
}

//===----------------------------------------------------------------------===//
// Concatenation and padding
//===----------------------------------------------------------------------===//

static Exprs getConcatShape(ValueRange inputs, int64_t axis) {
  Exprs shape(getShape(inputs.front()));
  for (Value input : inputs.drop_front())
    shape[axis] += getShape(input)[axis];
  return shape;
}

void ConcatOp::build(OpBuilder &builder, OperationState &state,
                     ValueRange inputs, int64_t axis) {
  build(builder, state,
        getTensorType(inputs.front()).withShape(getConcatShape(inputs, axis)),
        inputs, axis);
}

LogicalResult ConcatOp::verify() {
  if (getInputs().empty())
    return emitOpError("needs an input");
  if (failed(verifyAxis(*this, getAxis(), getType())))
    return failure();
  for (Value input : getInputs()) {
    Tensor type = getTensorType(input);
    Exprs shape(getType().getShape());
    if (type.getRank() == shape.size())
      shape[getAxis()] = type.getDim(getAxis());
    if (type != getType().withShape(shape))
      return emitOpError("cannot join ") << type << " into " << getType();
  }
  return verifyResultType(*this, getConcatShape(getInputs(), getAxis()),
                          getType().getElementType());
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  // The others are empty.
  for (Value input : getInputs())
    if (input.getType() == getType())
      return input;
  return {};
}

LogicalResult PadOp::verify() {
  Tensor input = getInput().getType();
  unsigned rank = input.getRank();
  if (failed(verifyCount(*this, "pads", getLow().size(), rank)) ||
      failed(verifyCount(*this, "result axes", getType().getRank(), rank)))
    return failure();
  if (getFill().getType() != input.withShape({}))
    return emitOpError("expects a fill of type ") << input.withShape({});
  return verifyResultType(*this, getType().getShape(), input.getElementType());
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType() &&
      llvm::all_of(getLow(), [](const Expr &low) { return low == 0; }))
    return getInput();
  return {};
}

//===----------------------------------------------------------------------===//
// Gather and scatter
//===----------------------------------------------------------------------===//

/// `dense` is the tensor whose positions the indices are given for.
static LogicalResult verifyIndexing(Operation *op, Tensor indexed, Tensor dense,
                                    ArrayRef<Expr> indices,
                                    ValueRange lookups) {
  if (failed(verifyCount(op, "indices", indices.size(), indexed.getRank())))
    return failure();
  if (indexed.getElementType() != dense.getElementType())
    return op->emitOpError("must keep the element type");
  for (Value lookup : lookups)
    if (getShape(lookup) != dense.getShape() ||
        !getTensorType(lookup).getElementType().isInteger())
      return op->emitOpError("expects lookups of integers, shaped like ")
             << dense;
  for (const Expr &index : indices)
    if (index.uses(Var::Operand) && !index.getVar())
      return op->emitOpError("cannot compute with a lookup");
  return verifyVariables(op, indices, [&](Var::Kind kind) -> unsigned {
    if (kind == Var::Operand)
      return lookups.size();
    return kind == Var::Point ? dense.getRank() : 0;
  });
}

LogicalResult GatherOp::verify() {
  return verifyIndexing(*this, getInput().getType(), getType(), getIndices(),
                        getLookups());
}

LogicalResult ScatterOp::verify() {
  return verifyIndexing(*this, getInput().getType(), getUpdates().getType(),
                        getIndices(), getLookups());
}
