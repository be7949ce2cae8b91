//===- KernelEmitter.cpp - A kernel as a function for a CPU ---------------===//

#include "KernelEmitter.h"

#include "Activations.h"
#include "GroupEmitter.h"
#include "MatrixUnit.h"
#include "Memory.h"
#include "PairEmitter.h"
#include "Passes.h"
#include "Prefetch.h"
#include "RegisterTile.h"

#include "nnc/CodeGen/Common/Conversions.h"
#include "nnc/CodeGen/Common/KernelInterface.h"
#include "nnc/CodeGen/Common/MathExpansion.h"
#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_EMITPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

namespace {
class KernelEmitter final : public TileEmitter {
public:
  KernelEmitter(Emitter &emitter, const Target &target)
      : TileEmitter(emitter), target(target), memory(emitter, target) {
    interleavedPoints = target.vectorRegisters / 8;
  }

  void emitBody(KernelOp kernel, ValueRange arguments);

private:
  Value emitLoad(const MemoryAccess &access) override;
  void emitStore(const MemoryAccess &access, Value value) override;
  void emitFault(Value failed, Fault fault) override;
  Value emitOperation(Operation *op, ValueRange operands, Type type) override;
  Value emitCombine(Combiner combiner, Value accumulator, Value value) override;
  void emitFold(FoldOp fold, MutableArrayRef<Point> points) override;
  Value emitGroup(const Point &point, unsigned count, Value sum) override {
    return groups->emit(*resolve(product->rows, point),
                        *resolve(product->panel, point), point, count, sum);
  }
  unsigned countPartialSums() const override {
    return groups ? groups->countPartialSums() : 1;
  }
  void beginBlock(Block &block, ArrayRef<Point *> points) override;

  void emitScheduled(StageOp stage);
  Value emitExtremum(bool isMax, Value lhs, Value rhs);
  void transposeIfUseful(LoadOp load, ArrayRef<Point *> points);

  const Target &target;
  Memory memory;
  std::optional<MatrixUnit> unit;
  Value faultCode;
  /// The `bf16` buffers that only loads and stores see.
  DenseSet<Value> innerBuffers;
  /// What the current stage is, if it is one.
  std::optional<MatrixProduct> product;
  std::optional<GroupEmitter> groups;
  SmallVector<Prefetch> perStep, perTile;
};
} // namespace

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value KernelEmitter::emitLoad(const MemoryAccess &access) {
  return memory.decode(memory.load(access),
                       getTensorType(access.buffer).getScalarType());
}

void KernelEmitter::emitStore(const MemoryAccess &access, Value value) {
  Type scalar = getTensorType(access.buffer).getScalarType();
  // The instruction flushes subnormals, as the products do. Outputs keep
  // theirs.
  bool rounds = scalar.isBF16() && target.hasFeature("avx512bf16") &&
                access.lanes.width >= 8 && innerBuffers.contains(access.buffer);
  if (!rounds)
    return memory.store(access, memory.encode(value, scalar));
  auto rounded = LLVM::CallIntrinsicOp::create(
      b, access.lanes.getType(scalar),
      b.getStringAttr("llvm.x86.avx512bf16.cvtneps2bf16." +
                      Twine(access.lanes.width * 32)),
      value);
  memory.store(access,
               arith::BitcastOp::create(b, access.lanes.getType(b.getI16Type()),
                                        rounded.getResult(0)));
}

void KernelEmitter::emitFault(Value failed, Fault fault) {
  if (isa<VectorType>(failed.getType()))
    failed = vector::ReductionOp::create(b, vector::CombiningKind::OR, failed);
  emitter.emitIf(failed, {}, [&] {
    LLVM::StoreOp::create(
        b, emitter.emitConstant(b.getI32IntegerAttr(static_cast<int>(fault))),
        faultCode);
    return Values();
  });
}

/// Loads a whole tile at once if its points, not its lanes, are contiguous.
void KernelEmitter::transposeIfUseful(LoadOp load, ArrayRef<Point *> points) {
  Lanes lanes = points.front()->lanes;
  if (!load.getLookups().empty() || points.size() > lanes.width ||
      std::min<size_t>(points.size(), lanes.count) < 4)
    return;
  SmallVector<MemoryAccess> accesses;
  for (auto [index, point] : llvm::enumerate(points)) {
    std::optional<MemoryAccess> access = resolve(*Access::get(load), *point);
    if (!access || !access->conditions.empty() || access->lanes.isScalar() ||
        access->offset.getCoefficient(access->lanes.getVar()).value_or(1) ==
            1 ||
        (index && access->offset != accesses.front().offset + index))
      return;
    accesses.push_back(*access);
  }
  Type scalar = load.getBuffer().getType().getScalarType();
  for (auto [access, stored] : llvm::zip_equal(
           accesses, memory.loadTransposed(accesses.front(), accesses.size())))
    emitter.remember(access.getKey(), memory.decode(stored, scalar));
}

void KernelEmitter::beginBlock(Block &block, ArrayRef<Point *> points) {
  bool isStep = isa<FoldOp>(block.getParentOp());
  for (LoadOp load : block.getOps<LoadOp>())
    transposeIfUseful(load, points);
  // Arm64 joins the loads of a vector's worth of steps, to multiply by lane.
  auto joinsLoads = [&](Block &step) {
    auto stage = step.getParentOp()->getParentOfType<StageOp>();
    Schedule schedule = Schedule::get(stage);
    return target.triple.isAArch64() && !schedule.foldTile.empty() &&
           schedule.foldTile.back() == schedule.lanes * schedule.group;
  };
  if (isStep && !sharesLoadsBetweenSteps && !joinsLoads(block))
    memory.forgetLoads();
  const Point &first = *points.front();
  for (const auto &[buffer, offset] : isStep ? perStep : perTile)
    memory.prefetch(
        buffer, emitter.getRanges().simplify(
                    locate(offset, first).substitute(first.lanes.getVar(), 0)));
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// x86's instructions give their second operand if either is NaN. Built on that
/// this is one or two of them, where the IEEE operation takes six.
Value KernelEmitter::emitExtremum(bool isMax, Value lhs, Value rhs) {
  auto vector = dyn_cast<VectorType>(lhs.getType());
  if (!vector || !vector.getElementType().isF32() ||
      vector.getNumElements() < 4 || isNumber(lhs) || isNumber(rhs))
    return nn::emitExtremum(b, isMax, lhs, rhs);
  // LLVM would merge two selects into one with a longer condition.
  constexpr const char *kNames[] = {"llvm.x86.sse.{0}.ps",
                                    "llvm.x86.avx.{0}.ps.256",
                                    "llvm.x86.avx512.{0}.ps.512"};
  constexpr int kUsualRounding = 4;
  Values operands = {lhs, rhs};
  if (vector.getNumElements() == 16)
    operands.push_back(
        emitter.emitConstant(b.getI32IntegerAttr(kUsualRounding)));
  std::string name =
      llvm::formatv(kNames[llvm::Log2_64(vector.getNumElements() / 4)],
                    isMax ? "max" : "min");
  Value result =
      LLVM::CallIntrinsicOp::create(b, vector, b.getStringAttr(name), operands)
          .getResult(0);
  return arith::SelectOp::create(b, math::IsNaNOp::create(b, lhs), lhs, result);
}

Value KernelEmitter::emitCombine(Combiner combiner, Value accumulator,
                                 Value value) {
  // With the new value first, the test for NaN is off the accumulator's chain.
  if (target.triple.isX86() && isa<FloatType>(getElementTypeOrSelf(value)) &&
      (combiner == Combiner::Max || combiner == Combiner::Min))
    return emitExtremum(combiner == Combiner::Max, value, accumulator);
  return TileEmitter::emitCombine(combiner, accumulator, value);
}

void KernelEmitter::emitFold(FoldOp fold, MutableArrayRef<Point> points) {
  Schedule schedule = Schedule::get(cast<StageOp>(fold->getParentOp()));
  if (schedule.pairsRows)
    return PairEmitter(
               emitter, *groups, *product,
               [&](const Access &access, const Point &point) {
                 return *resolve(access, point);
               },
               [&](Point &point) { beginBlock(*fold.getBody(), &point); })
        .emit(points);
  if (!schedule.onMatrixUnit)
    return TileEmitter::emitFold(fold, points);
  for (Point &point : points)
    point.values[fold] = unit->loadSums(point, fold.getType());
}

Value KernelEmitter::emitOperation(Operation *op, ValueRange operands,
                                   Type type) {
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  auto emitCopy = [&] {
    if (Value expanded = expandMath(b, op, operands))
      return expanded;
    if (Value shortened = shortenActivation(b, op, operands))
      return shortened;
    return Value(b.create(b.getLoc(), op->getName().getIdentifier(), operands,
                          type, op->getAttrs())
                     ->getResult(0));
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::UIToFPOp>(
          [&](auto) {
            Value value = createConversion(b, b.getLoc(), operands[0], type,
                                           isa<arith::UIToFPOp>(op));
            return isHalf(to) ? memory.decode(memory.encode(value, to), to)
                              : value;
          })
      .Case<arith::FPToSIOp, arith::FPToUIOp>([&](auto) {
        return emitFloatToInteger(b, operands[0], type,
                                  isa<arith::FPToUIOp>(op));
      })
      .Case([&](arith::BitcastOp) -> Value {
        Value bits =
            isHalf(from) ? memory.encode(operands[0], from) : operands[0];
        if (isHalf(to))
          return memory.decode(bits, to);
        return b.createOrFold<arith::BitcastOp>(type, bits);
      })
      .Case<arith::MaximumFOp, arith::MinimumFOp>([&](auto) {
        if (!target.triple.isX86())
          return emitCopy();
        return emitExtremum(isa<arith::MaximumFOp>(op), operands[0],
                            operands[1]);
      })
      .Default([&](Operation *) { return emitCopy(); });
}

//===----------------------------------------------------------------------===//
// The function
//===----------------------------------------------------------------------===//

void KernelEmitter::emitScheduled(StageOp stage) {
  Schedule schedule = Schedule::get(stage);
  product = MatrixProduct::match(stage, schedule.vectorAxis);
  groups.reset();
  if (schedule.group > 1)
    groups.emplace(emitter, memory, target, *product, schedule.group);
  // A matrix product's tile leaves no registers to hold them in.
  sharesLoadsBetweenSteps = !product;
  perTile.clear();
  if (schedule.onMatrixUnit)
    return unit->emitStage(stage, *product,
                           [&](const auto &...box) { emitBox(stage, box...); });
  perStep = planWeightPrefetch(stage);
  perTile = planWindowPrefetch(stage, target);
  emitStage(stage);
}

/// The sum of the innermost task variables that only the last stage uses. Where
/// it is positive, the task before left the same local tiles for that stage.
static Expr sumIgnoredAxes(KernelOp kernel) {
  auto leading = llvm::to_vector(kernel.getOps<StageOp>());
  leading.pop_back();
  Expr ignored;
  for (unsigned axis = kernel.getGrid().size(); axis-- > 0;) {
    bool differs = leading.empty();
    for (StageOp stage : leading)
      stage->walk([&](Operation *op) {
        forEachExpr(op, [&](const Expr &expr) {
          differs |= expr.uses(Var::task(axis));
        });
      });
    if (differs)
      break;
    ignored += Var::task(axis);
  }
  return ignored;
}

void KernelEmitter::emitBody(KernelOp kernel, ValueRange arguments) {
  enum { Buffers, Symbols, Begin, End, Local, Resumed };
  Type pointer = arguments[Buffers].getType(), i64 = b.getI64Type();
  auto loadElement = [&](Value array, int32_t index, Type type) -> Value {
    return LLVM::LoadOp::create(
        b, type,
        LLVM::GEPOp::create(b, pointer, type, array, LLVM::GEPArg(index)));
  };
  for (const Access &access : getAccesses(kernel))
    if (access.isStore() && access.getType().getScalarType().isBF16() &&
        !innerBuffers.contains(access.buffer) &&
        isOnlyLoadedAndStored(access.buffer))
      innerBuffers.insert(access.buffer);
  KernelInterface interface(kernel);
  for (auto [index, buffer] : llvm::enumerate(interface.buffers))
    memory.setBase(buffer.value,
                   loadElement(arguments[Buffers], index, pointer));
  for (auto [index, symbol] : llvm::enumerate(interface.symbols))
    emitter.bind(symbol, arith::IndexCastOp::create(
                             b, b.getIndexType(),
                             loadElement(arguments[Symbols], index, i64)));
  for (AllocOp local : kernel.getOps<AllocOp>()) {
    Value offset = b.createOrFold<arith::IndexCastOp>(
        i64, emitter.emit(local.getOffset().value_or(0)));
    memory.setBase(local, LLVM::GEPOp::create(b, pointer, b.getI8Type(),
                                              arguments[Local], offset));
  }
  faultCode = LLVM::AllocaOp::create(b, pointer, b.getI32Type(),
                                     arith::ConstantIntOp::create(b, 1, 32));
  LLVM::StoreOp::create(b, arith::ConstantIntOp::create(b, 0, 32), faultCode);
  if (llvm::any_of(kernel.getOps<StageOp>(), [](StageOp stage) {
        return Schedule::get(stage).onMatrixUnit;
      }))
    unit.emplace(emitter, memory, target);

  auto getBound = [&](unsigned index) {
    return emitter.bindFresh(
        arith::IndexCastOp::create(b, b.getIndexType(), arguments[index]), 0,
        interface.taskCount + 1);
  };
  Var begin = getBound(Begin), end = getBound(End);
  emitter.emitLoop(begin, end, {}, [&](const Expr &task, ValueRange) {
    ArrayRef<Expr> grid = kernel.getGrid();
    for (auto [axis, position] : llvm::enumerate(delinearize(task, grid))) {
      emitter.bind(Var::task(axis), emitter.emit(position));
      emitter.assume(Var::task(axis), 0, grid[axis]);
    }
    auto stages = llvm::to_vector(kernel.getOps<StageOp>());
    if (stages.empty())
      return Values();
    auto emitLeading = [&] {
      for (StageOp stage : ArrayRef(stages).drop_back())
        emitScheduled(stage);
      return Values();
    };
    // The tiles are there if this thread ran the task before, and it made them.
    if (Expr ignored = sumIgnoredAxes(kernel); ignored != 0)
      emitter.emitIf(emitter.emitConditions(
                         -Expr::min(ignored, task - begin + getBound(Resumed))),
                     {}, emitLeading);
    else
      emitLeading();
    emitScheduled(stages.back());
    return Values();
  });
  if (unit)
    unit->release();
  func::ReturnOp::create(
      b, ValueRange{LLVM::LoadOp::create(b, b.getI32Type(), faultCode)});
}

void cpu::emitFunction(ModuleOp module, KernelOp kernel, StringRef name,
                       const Target &target) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>(), i64 = b.getI64Type();
  auto function = func::FuncOp::create(
      b, name,
      b.getFunctionType({pointer, pointer, i64, i64, pointer, i64},
                        b.getI32Type()));
  b.setInsertionPointToEnd(function.addEntryBlock());
  Emitter emitter(b);
  KernelEmitter(emitter, target).emitBody(kernel, function.getArguments());
}

namespace {
struct EmitPass : OnTarget<EmitPass, cpu::impl::EmitPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    unsigned count = 0;
    getModel(getOperation()).walk([&](KernelOp kernel) {
      emitFunction(getOperation(), kernel, "kernel" + std::to_string(count++),
                   target);
    });
  }
};
} // namespace
