//===- Evaluate.cpp - Running graph ops on constants ----------------------===//

#include "nnc/Evaluate/Evaluate.h"

#include "nnc/Evaluate/OpEvaluator.h"
#include "nnc/Support/Saturating.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

/// A result may have this many elements more than the constants behind it.
static constexpr int64_t kMaxGrowth = 1 << 16;
/// The steps that an op may take beyond one for each of those elements.
static constexpr int64_t kMaxSteps = 1 << 22;
static constexpr int64_t kColumnSize = 1024;

/// Saturates, and so does a symbolic shape.
static int64_t countElements(Value value) {
  Tensor type = getTensorType(value);
  return type.hasStaticShape() ? type.getNumElements().getConstantTerm()
                               : INT64_MAX;
}

namespace {
/// The elements of one op's constant operands, and row-major storage for its
/// result.
class Constants {
public:
  Constants(Operation *op, ArrayRef<KnownTensor> operands,
            MutableArrayRef<char> bytes)
      : op(op), operands(operands), shape(getStaticShape(op->getResult(0))),
        format(getTensorType(op->getResult(0)).getElementType()),
        elementBytes(getTensorType(op->getResult(0)).getElementBytes()),
        bytes(bytes) {}

  Number load(unsigned operand, ArrayRef<int64_t> position) const {
    return operands[operand][position];
  }
  std::optional<int64_t> loadIndex(unsigned operand,
                                   ArrayRef<int64_t> position) const {
    Type type = getTensorType(op->getOperand(operand)).getElementType();
    Number index = load(operand, position);
    return type.isUnsignedInteger() || type.isInteger(1)
               ? NumberFormat(type).asUnsigned(index)
               : index.integer;
  }
  void store(int64_t offset, Number number) {
    uint64_t bits = format.encode(number);
    char *target = bytes.data() + offset * elementBytes;
    if (elementBytes == 4)
      std::memcpy(target, &bits, 4);
    else
      std::memcpy(target, &bits, elementBytes);
  }
  bool combine(Combiner combiner, Number &total, Number next) const {
    total = apply(combiner, total, next);
    return true;
  }
  LogicalResult compute(Operation *) {
    auto map = dyn_cast<ElementwiseOp>(op);
    return map ? run(map) : run(cast<MatMulOp>(op));
  }

  LogicalResult fill(function_ref<Number(const Position &)> element) {
    int64_t offset = 0;
    return forEachPosition(shape, [&](const Position &at) {
      store(offset++, element(at));
      return true;
    });
  }

private:
  Number apply(Combiner combiner, Number lhs, Number rhs) const;
  LogicalResult run(ElementwiseOp op);
  LogicalResult run(MatMulOp op);

  Operation *op;
  ArrayRef<KnownTensor> operands;
  Position shape;
  NumberFormat format;
  int64_t elementBytes;
  MutableArrayRef<char> bytes;
};
} // namespace

Number Constants::apply(Combiner combiner, Number lhs, Number rhs) const {
  bool isFloat = format.isFloat();
  uint64_t left = format.asUnsigned(lhs), right = format.asUnsigned(rhs);
  switch (combiner) {
  case Combiner::Add:
    return isFloat ? Number{lhs.real + rhs.real} : format.decode(left + right);
  case Combiner::Mul:
    return isFloat ? Number{lhs.real * rhs.real} : format.decode(left * right);
  case Combiner::Max:
  case Combiner::Min: {
    if (isFloat && std::isunordered(lhs.real, rhs.real))
      return {NAN};
    bool less = isFloat ? lhs.real < rhs.real : lhs.integer < rhs.integer;
    return less == (combiner == Combiner::Min) ? lhs : rhs;
  }
  case Combiner::MaxUnsigned:
    return left > right ? lhs : rhs;
  case Combiner::MinUnsigned:
    return left < right ? lhs : rhs;
  }
  llvm_unreachable("unknown combiner");
}

LogicalResult Constants::run(ElementwiseOp op) {
  Position position(shape.size());
  int64_t total = llvm::product_of(shape);
  for (int64_t first = 0; first < total; first += kColumnSize) {
    int64_t count = std::min(kColumnSize, total - first);
    SmallVector<Column> arguments(operands.size(), Column(count));
    for (int64_t at = 0; at < count; ++at, advance(position, shape))
      for (size_t n = 0; n < operands.size(); ++n)
        arguments[n][at] = operands[n][position];
    FailureOr<Column> result = evaluateBody(*op.getBody(), arguments, count);
    if (failed(result))
      return failure();
    for (int64_t at = 0; at < count; ++at)
      store(first + at, (*result)[at]);
  }
  return success();
}

LogicalResult Constants::run(MatMulOp op) {
  int64_t depth = getStaticShape(op.getLhs()).back();
  if (!format.isFloat() ||
      saturatingMul(countElements(op), depth) > kMaxSteps ||
      llvm::any_of(op->getOperands(), [](Value operand) {
        return !isa<FloatType>(getTensorType(operand).getElementType());
      }))
    return failure();
  return fill([&](const Position &at) {
    Position lhs = at, rhs = at;
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      lhs.back() = rhs[rhs.size() - 2] = k;
      sum += operands[0][lhs].real * operands[1][rhs].real;
    }
    return Number{sum};
  });
}

ConstantOp nn::evaluateToConstant(OpBuilder &builder, Operation *op) {
  bool copies = isView(op) || isa<IotaOp>(op);
  if (!copies && !isa<ElementwiseOp, ConcatOp, PadOp, GatherOp, ScatterOp,
                      ReduceOp, MatMulOp>(op))
    return {};
  Value result = op->getResult(0);
  SmallVector<KnownTensor, 2> operands;
  int64_t stored = 0, largest = 0;
  for (Value operand : copies ? ValueRange(result) : op->getOperands()) {
    std::optional<KnownTensor> known = KnownTensor::get(operand);
    if (!known)
      return {};
    stored += known->getNumStored();
    largest = std::max(largest, countElements(operand));
    operands.push_back(std::move(*known));
  }
  Tensor type = getTensorType(result);
  // A lookup, such as each head's bias by position, is slow to repeat at run
  // time.
  constexpr int64_t kGatherGrowth = 16;
  auto gather = dyn_cast<GatherOp>(op);
  int64_t factor = gather && !gather.getLookups().empty() ? kGatherGrowth : 1;
  if (countElements(result) > factor * stored + kMaxGrowth ||
      largest > stored + kMaxSteps || !type.getLayout().isRowMajor())
    return {};
  if (copies && countElements(result) && operands[0].getSource() &&
      !operands[0].getSplat())
    return createRearranged(builder, op->getLoc(), type,
                            operands[0].getSource(),
                            operands[0].getSourceIndices());

  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
      type.getStorageBytes().getConstantTerm(), alignof(Number));
  Constants constants(op, operands, blob.getMutableData());
  auto copy = [&](const Position &at) { return operands[0][at]; };
  if (failed(copies ? constants.fill(copy) : OpEvaluator(op, constants).run()))
    return {};
  return createConstant(builder, op->getLoc(), type, std::move(blob));
}
