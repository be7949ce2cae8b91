//===- SimplifyBytes.cpp - Shorter epilogues for quantised ops ------------===//

#include "Memory.h"
#include "Passes.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Evaluate/Evaluate.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_SIMPLIFYBYTESPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

/// For each value that depends on one byte and constants alone, that byte.
static DenseMap<Value, Value> findRoots(Block &body) {
  DenseMap<Value, Value> roots;
  for (Operation &op : body) {
    if (op.getNumResults() != 1 || isa<arith::ConstantOp>(op))
      continue;
    SmallPtrSet<Value, 2> found;
    for (Value operand : op.getOperands())
      if (!matchPattern(operand, m_Constant()))
        found.insert(roots.lookup(operand));
    Value result = op.getResult(0);
    if (isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) &&
        found.size() == 1 && *found.begin())
      roots[result] = *found.begin();
    else if (result.getType().isInteger(8))
      roots[result] = result;
  }
  return roots;
}

/// Copies the ops that compute `value` from what `mapping` has.
static Value cloneSlice(OpBuilder &builder, Value value, IRMapping &mapping) {
  if (!mapping.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      cloneSlice(builder, operand, mapping);
    builder.clone(*value.getDefiningOp(), mapping);
  }
  return mapping.lookup(value);
}

static void tabulate(Value result, Value root) {
  ImplicitLocOpBuilder b(result.getLoc(), result.getContext());
  Block function;
  b.setInsertionPointToStart(&function);
  IRMapping mapping;
  mapping.map(root, function.addArgument(root.getType(), b.getLoc()));
  YieldOp::create(b, cloneSlice(b, result, mapping));
  constexpr size_t kShortest = 12;
  if (llvm::count_if(function, [](Operation &op) {
        return !isa<arith::ConstantOp, YieldOp>(op);
      }) < kShortest)
    return;

  Column bytes;
  for (int64_t byte = 0; byte < Memory::kTableSize; ++byte)
    bytes.push_back({.integer = static_cast<int8_t>(byte)});
  FailureOr<Column> values = evaluateBody(function, bytes, bytes.size());
  if (failed(values))
    return;
  b.setInsertionPoint(result.getParentBlock()->getParentOp());
  Value table = createConstant(
      b, b.getLoc(), Tensor::get({Memory::kTableSize}, result.getType()),
      [&](MutableArrayRef<char> entries) {
        for (auto [entry, value] : llvm::zip_equal(entries, *values))
          entry = static_cast<char>(value.integer);
      });
  b.setInsertionPointAfterValue(result);
  Value index = arith::IndexCastUIOp::create(b, b.getIndexType(), root);
  result.replaceAllUsesWith(
      LoadOp::create(b, table, Expr(Var::operand(0)), Exprs(), index));
}

/// Goes backwards, so that the longest function takes in the shorter ones.
static void tabulateAll(Block &body) {
  DenseMap<Value, Value> roots = findRoots(body);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
    Value result = op.getNumResults() == 1 ? op.getResult(0) : nullptr;
    if (Value root = roots.lookup(result);
        root && !op.use_empty() && result.getType().isInteger(8))
      tabulate(result, root);
    if (isOpTriviallyDead(&op))
      op.erase();
  }
}

//===----------------------------------------------------------------------===//
// Round trips
//===----------------------------------------------------------------------===//

/// If `value` is `Op` of something and a constant, steps to that something.
template <typename Op>
static std::optional<double> peel(Value &value) {
  auto op = value.getDefiningOp<Op>();
  Attribute constant;
  if (!op || !matchPattern(op.getRhs(), m_Constant(&constant)))
    return std::nullopt;
  value = op.getLhs();
  if (auto number = dyn_cast<FloatAttr>(constant))
    return number.getValueAsDouble();
  return cast<IntegerAttr>(constant).getInt();
}

template <typename Op>
static bool peelCast(Value &value) {
  auto op = value.getDefiningOp<Op>();
  if (op)
    value = op.getIn();
  return !!op;
}

/// The importer rounds by adding a number whose last place is one, and takes
/// the low bits of the sum. Subtracting that number again gives their value.
static void skipRoundTrip(Operation *op) {
  Value value = op->getOperand(0);
  double zero = peel<arith::SubIOp>(value).value_or(0);
  bool isUnsigned = isa<arith::UIToFPOp>(op) || peelCast<arith::ExtUIOp>(value);
  if (isa<arith::SIToFPOp>(op) && !isUnsigned)
    peelCast<arith::ExtSIOp>(value);
  if (!op->getResult(0).getType().isF32() || !value.getType().isInteger(8) ||
      (isa<arith::UIToFPOp>(op) && zero != 0) ||
      !peelCast<arith::TruncIOp>(value) ||
      peel<arith::AddIOp>(value).value_or(0) != zero ||
      !peelCast<arith::BitcastOp>(value) || !value.getType().isF32())
    return;
  Value sum = value;
  double lowest = (isUnsigned ? 0 : INT8_MIN) - zero;
  if (peel<arith::AddFOp>(value) != kRounder ||
      peel<arith::MinimumFOp>(value) != lowest + UINT8_MAX ||
      peel<arith::MaximumFOp>(value) != lowest)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  op->replaceAllUsesWith(arith::SubFOp::create(
      b, sum, createScalar(b, b.getLoc(), sum.getType(), kRounder)));
}

namespace {
struct SimplifyBytesPass
    : OnTarget<SimplifyBytesPass, cpu::impl::SimplifyBytesPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    getOperation().walk([&](StageOp stage) {
      if (isSerial(stage) || stage.getOps<arith::TruncIOp>().empty())
        return;
      if (Memory::hasTables(target))
        tabulateAll(*stage.getBody());
      for (Operation &op : *stage.getBody())
        if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
          skipRoundTrip(&op);
      simplifyStage(stage);
    });
  }
};
} // namespace
