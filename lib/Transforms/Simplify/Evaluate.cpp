//===- Evaluate.cpp - Running graph ops at compile time -------------------===//

#include "nnc/Transforms/Evaluate.h"

#include "Simplify.h"

#include "nnc/Support/Saturating.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

/// A result may have this many elements more than the constants behind it.
static constexpr int64_t kMaxGrowth = 1 << 16;
/// The steps that an op may take beyond one for each of those elements.
static constexpr int64_t kMaxSteps = 1 << 22;
static constexpr int64_t kColumnSize = 1024;

static Position getStaticShape(Value value) {
  return Position(*getConstants(getShape(value)));
}

/// Saturates, and so does a symbolic shape.
static int64_t countElements(Value value) {
  Tensor type = getTensorType(value);
  return type.hasStaticShape() ? type.getNumElements().getConstantTerm()
                               : INT64_MAX;
}

static void forEachPosition(ArrayRef<int64_t> shape,
                            function_ref<void(const Position &)> visit) {
  if (llvm::is_contained(shape, 0))
    return;
  Position position(shape.size());
  do
    visit(position);
  while (advance(position, shape));
}

namespace {
/// Writes the result of one op into row-major storage.
class Evaluator {
public:
  Evaluator(Value result, ArrayRef<KnownTensor> operands,
            MutableArrayRef<char> bytes)
      : operands(operands), shape(getStaticShape(result)),
        format(getTensorType(result).getElementType()),
        elementBytes(getTensorType(result).getElementBytes()), bytes(bytes) {}

  LogicalResult copy(const KnownTensor &input, ArrayRef<int64_t> inputShape,
                     ArrayRef<int64_t> origin = {});
  LogicalResult run(ElementwiseOp op);
  LogicalResult run(ConcatOp op);
  LogicalResult run(PadOp op);
  LogicalResult run(GatherOp op);
  LogicalResult run(ScatterOp op);
  LogicalResult run(ReduceOp op);
  LogicalResult run(MatMulOp op);

private:
  void store(int64_t offset, Number number) {
    uint64_t bits = format.encode(number);
    char *target = bytes.data() + offset * elementBytes;
    if (elementBytes == 4)
      std::memcpy(target, &bits, 4);
    else
      std::memcpy(target, &bits, elementBytes);
  }
  int64_t getOffset(ArrayRef<int64_t> position) const {
    int64_t offset = 0;
    for (auto [index, extent] : llvm::zip_equal(position, shape))
      offset = offset * extent + index;
    return offset;
  }
  LogicalResult fill(function_ref<Number(const Position &)> element) {
    int64_t offset = 0;
    forEachPosition(shape,
                    [&](const Position &at) { store(offset++, element(at)); });
    return success();
  }
  Number combine(Combiner combiner, Number lhs, Number rhs) const;
  template <typename Op>
  LogicalResult
  forEachLookup(Op op, Value dense,
                function_ref<void(const Position &, const Position &)> visit);

  ArrayRef<KnownTensor> operands;
  Position shape;
  NumberFormat format;
  int64_t elementBytes;
  MutableArrayRef<char> bytes;
};
} // namespace

Number Evaluator::combine(Combiner combiner, Number lhs, Number rhs) const {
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

/// Leaves out what lands outside the result.
LogicalResult Evaluator::copy(const KnownTensor &input,
                              ArrayRef<int64_t> inputShape,
                              ArrayRef<int64_t> origin) {
  Position target;
  forEachPosition(inputShape, [&](const Position &at) {
    target = at;
    for (auto [index, offset, extent] : llvm::zip(target, origin, shape))
      if (index += offset; index < 0 || index >= extent)
        return;
    store(getOffset(target), input[at]);
  });
  return success();
}

LogicalResult Evaluator::run(ElementwiseOp op) {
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

LogicalResult Evaluator::run(ConcatOp op) {
  Position origin(shape.size());
  for (auto [input, known] : llvm::zip_equal(op.getInputs(), operands)) {
    Position inputShape = getStaticShape(input);
    (void)copy(known, inputShape, origin);
    origin[op.getAxis()] += inputShape[op.getAxis()];
  }
  return success();
}

LogicalResult Evaluator::run(PadOp op) {
  std::optional<SmallVector<int64_t>> low = getConstants(op.getLow());
  if (!low)
    return failure();
  (void)fill([&](const Position &) { return operands[1][{}]; });
  return copy(operands[0], getStaticShape(op.getInput()), *low);
}

/// Visits each position of `dense` with the position in the op's input that its
/// indices give. Fails if one is outside, or is not known.
template <typename Op>
LogicalResult Evaluator::forEachLookup(
    Op op, Value dense,
    function_ref<void(const Position &, const Position &)> visit) {
  ArrayRef<KnownTensor> lookups = operands.take_back(op.getLookups().size());
  Position inputShape = getStaticShape(op.getInput()), target = inputShape;
  bool valid = true;
  forEachPosition(getStaticShape(dense), [&](const Position &at) {
    auto valueOf = [&](const Atom &atom) -> int64_t {
      if (atom.isSymbol()) {
        valid = false;
        return 1;
      }
      auto [kind, n] = atom.getVar();
      if (kind == Var::Point)
        return at[n];
      Type type = getTensorType(op.getLookups()[n]).getElementType();
      return type.isUnsignedInteger() || type.isInteger(1)
                 ? NumberFormat(type).asUnsigned(lookups[n][at])
                 : lookups[n][at].integer;
    };
    for (auto [index, expr, extent] :
         llvm::zip_equal(target, op.getIndices(), inputShape)) {
      index = expr.evaluate(valueOf);
      valid &= index >= 0 && index < extent;
    }
    if (valid)
      visit(at, target);
  });
  return success(valid);
}

LogicalResult Evaluator::run(GatherOp op) {
  return forEachLookup(op, op, [&](const Position &at, const Position &source) {
    store(getOffset(at), operands[0][source]);
  });
}

LogicalResult Evaluator::run(ScatterOp op) {
  if (op.getCombiner())
    return failure();
  (void)copy(operands[0], shape);
  return forEachLookup(op, op.getUpdates(),
                       [&](const Position &at, const Position &target) {
                         store(getOffset(target), operands[1][at]);
                       });
}

LogicalResult Evaluator::run(ReduceOp op) {
  if (countElements(op.getInput()) == 0)
    return failure();
  Position window(shape.size(), 1), source;
  for (int64_t axis : op.getAxes())
    window[axis] = getShape(op.getInput())[axis].getConstantTerm();
  return fill([&](const Position &at) {
    Number result = operands[0][at];
    for (Position step(at.size()); advance(step, window);) {
      source = at;
      for (int64_t axis : op.getAxes())
        source[axis] = step[axis];
      result = combine(op.getCombiner(), result, operands[0][source]);
    }
    return result;
  });
}

LogicalResult Evaluator::run(MatMulOp op) {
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
  if (countElements(result) > stored + kMaxGrowth ||
      largest > stored + kMaxSteps || !type.getLayout().isRowMajor())
    return {};
  if (copies && countElements(result) && operands[0].getSource() &&
      !operands[0].getSplat())
    return createRearranged(builder, op->getLoc(), type,
                            operands[0].getSource(),
                            operands[0].getSourceIndices());

  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
      type.getStorageBytes().getConstantTerm(), alignof(Number));
  Evaluator evaluator(result, operands, blob.getMutableData());
  if (failed(TypeSwitch<Operation *, LogicalResult>(op)
                 .Case<ElementwiseOp, ConcatOp, PadOp, GatherOp, ScatterOp,
                       ReduceOp, MatMulOp>(
                     [&](auto typed) { return evaluator.run(typed); })
                 .Default([&](Operation *) {
                   return evaluator.copy(operands[0], getStaticShape(result));
                 })))
    return {};
  return createConstant(builder, op->getLoc(), type, std::move(blob));
}
