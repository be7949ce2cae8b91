//===- MatrixUnit.cpp - Products on AMX tiles -----------------------------===//
//
// Changing the tiles' shapes is slow, so a stage has one. Its rows are cut into
// equal tiles, of which the last may overlap the one before; its panels are
// padded; and the steps that do not fill a tile are padded on the stack.
//
//===----------------------------------------------------------------------===//

#include "MatrixUnit.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

static constexpr int64_t kRowBytes = 64;
/// The first register of each kind.
static constexpr int64_t kSums = 0, kRows = 4, kPanel = 6, kTiles = 8;
/// The stack holds the shapes, padded rows, and sums. An overlapping tile puts
/// some of those before the block's first.
static constexpr int64_t kSumsPitch = 2 * kRowBytes;
static constexpr int64_t kPaddedAt = kRowBytes;
static constexpr int64_t kSumsAt = kPaddedAt + MatrixUnit::kBlock * kRowBytes +
                                   MatrixUnit::kTileRows * kSumsPitch;
static constexpr int64_t kStackBytes =
    kSumsAt + 3 * MatrixUnit::kTileRows * kSumsPitch;

int64_t MatrixUnit::chooseDepth(const Expr &depth, int64_t group) {
  int64_t most = kTileRows * group, whole = depth.getConstant().value_or(most);
  // Padding on the stack costs about as much as two more steps.
  for (int64_t size = most; size > 0 && whole / size <= whole / most + 2;
       size -= group)
    if (whole % size == 0)
      return size;
  return most;
}

int64_t MatrixUnit::getLinePitch(const MatrixProduct &product,
                                 unsigned rowAxis) {
  auto getPitch = [&](unsigned axis) {
    return getStride(product.rows, Var::point(axis))
        .value_or(0)
        .getConstant()
        .value_or(0);
  };
  int64_t row = getPitch(rowAxis), line = getPitch(rowAxis - 1);
  return row > 0 && line % row == 0 ? line / row : 0;
}

MatrixUnit::MatrixUnit(Emitter &emitter, Memory &memory, const Target &target)
    : emitter(emitter), b(emitter.b), memory(memory), target(target) {
  stack =
      LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                             b.getI8Type(), emitBytes(kStackBytes), kRowBytes);
}

Value MatrixUnit::emitBytes(const Expr &bytes) {
  return createConversion(b, b.getLoc(),
                          emitter.emit(emitter.getRanges().simplify(bytes)),
                          b.getI64Type());
}

Value MatrixUnit::getStackPointer(const Expr &bytes) {
  return LLVM::GEPOp::create(b, stack.getType(), b.getI8Type(), stack,
                             emitBytes(bytes));
}

void MatrixUnit::call(StringRef intrinsic, ArrayRef<int64_t> tiles,
                      ValueRange rest) {
  Values operands;
  for (int64_t tile : tiles)
    operands.push_back(emitter.emitConstant(b.getI8IntegerAttr(tile)));
  llvm::append_range(operands, rest);
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr(intrinsic), operands);
}

void MatrixUnit::release() { call("llvm.x86.tilerelease", {}); }

void MatrixUnit::configure() {
  constexpr int64_t kWidthsAt = 16, kHeightsAt = 48;
  auto set = [&](int64_t offset, const Expr &value, Type type) {
    LLVM::StoreOp::create(
        b, createConversion(b, b.getLoc(), emitBytes(value), type),
        getStackPointer(offset));
  };
  LLVM::StoreOp::create(b,
                        emitter.emitConstant(b.getZeroAttr(
                            VectorType::get(kRowBytes, b.getI8Type()))),
                        stack);
  set(0, /*palette=*/1, b.getI8Type());
  int64_t groups = schedule.foldTile.back() / schedule.group;
  for (int64_t tile = 0; tile < kTiles; ++tile) {
    bool holdsRows = tile >= kRows && tile < kPanel;
    set(kWidthsAt + 2 * tile, holdsRows ? 4 * groups : kRowBytes,
        b.getI16Type());
    set(kHeightsAt + tile, tile < kPanel ? height : groups, b.getI8Type());
  }
  call("llvm.x86.ldtilecfg", {}, stack);
}

void MatrixUnit::emitStage(StageOp newStage, const MatrixProduct &factors,
                           Epilogue finish) {
  stage = newStage;
  product = factors;
  schedule = Schedule::get(stage);
  prefetches = planWeightPrefetch(stage);
  columnAxis = schedule.vectorAxis->index;
  for (auto [axis, size] : llvm::enumerate(schedule.tile))
    if (axis != columnAxis && size == kBlock)
      rowAxis = axis;
  lines = rowAxis > 0 && rowAxis - 1 != columnAxis
              ? schedule.tile[rowAxis - 1] / 2
              : 0;
  linePitch = lines > 1 ? getLinePitch(product, rowAxis) : kTileRows;

  Emitter::Scope scope(emitter);
  Expr rows = Expr::max(getExtents(stage)[rowAxis], 1);
  height = emitter.getRanges().simplify(
      lines ? rows + (lines - 1) * linePitch
            : rows.ceilDiv(rows.ceilDiv(kBlock) * 2));
  if (!height.isConstant())
    height = emitter.bindFresh(emitter.emit(height), 1, kTileRows + 1);
  configure();
  Exprs begin, end;
  emitBlocks(begin, end, finish);
}

void MatrixUnit::emitBlocks(Exprs &begin, Exprs &end, Epilogue finish) {
  size_t axis = begin.size();
  if (axis == stage.getRank()) {
    Emitter::Scope scope(emitter);
    emitBlock(begin);
    Schedule epilogue = schedule;
    epilogue.tile[rowAxis] = 2;
    if (lines)
      epilogue.tile[rowAxis - 1] = 1;
    return finish(epilogue, begin, end);
  }
  Expr first = stage.getBegin()[axis], last = stage.getEnd()[axis];
  Expr size = axis == rowAxis ? height * 2 : schedule.tile[axis];
  Expr count = (last - first).ceilDiv(axis == rowAxis ? kBlock : size);
  emitter.emitLoop(0, count, {}, [&](const Expr &index, ValueRange) {
    begin.push_back(first + index * size);
    end.push_back(size == 1 ? begin.back() + 1
                            : Expr::min(begin.back() + size, last));
    emitBlocks(begin, end, finish);
    begin.pop_back();
    end.pop_back();
    return Values();
  });
}

Expr MatrixUnit::getSumsRow(ArrayRef<Expr> position) const {
  Expr row = position[rowAxis] - blockBegin[rowAxis];
  if (lines)
    row += (position[rowAxis - 1] - blockBegin[rowAxis - 1]) * linePitch;
  return row;
}

void MatrixUnit::emitBlock(ArrayRef<Expr> begin) {
  blockBegin.assign(begin);
  Halves halves = {blockBegin, blockBegin};
  unsigned axis = lines ? rowAxis - 1 : rowAxis;
  Expr size = lines ? lines : height;
  for (auto [index, half] : llvm::enumerate(halves))
    half[axis] =
        Expr::min(half[axis] + size * index, stage.getEnd()[axis] - size);

  int64_t vectors = schedule.tile[columnAxis] / schedule.lanes;
  for (int64_t tile = 0; tile < 2 * vectors; ++tile)
    call("llvm.x86.tilezero", kSums + tile);
  Exprs step;
  emitSteps(halves, step);
  for (auto [index, half] : llvm::enumerate(halves))
    for (int64_t vector = 0; vector < vectors; ++vector)
      call("llvm.x86.tilestored64", kSums + index * vectors + vector,
           {getStackPointer(getSumsRow(half) * kSumsPitch + kSumsAt +
                            vector * kRowBytes),
            emitBytes(kSumsPitch)});
}

void MatrixUnit::emitSteps(const Halves &halves, Exprs &step) {
  ArrayRef<Expr> extents = getAnchor(stage).getExtents();
  Expr extent = extents[step.size()];
  bool isLast = step.size() + 1 == extents.size();
  int64_t depth = isLast ? schedule.foldTile.back() : 1;
  auto emitAt = [&](const Expr &index, const Expr &count) {
    step.push_back(index * depth);
    isLast ? emitStep(halves, step, count) : emitSteps(halves, step);
    step.pop_back();
    return Values();
  };
  Expr whole = extent.floorDiv(depth);
  emitter.emitLoop(0, whole, {}, [&](const Expr &index, ValueRange) {
    return emitAt(index, depth);
  });
  if (Exprs remains = {extent.mod(depth) - 1};
      succeeded(emitter.resolve(remains)))
    emitter.emitIf(emitter.emitConditions(remains), {},
                   [&] { return emitAt(whole, extent.mod(depth)); });
}

void MatrixUnit::emitStep(const Halves &halves, ArrayRef<Expr> step,
                          const Expr &count) {
  auto locate = [&](const Expr &expr, ArrayRef<Expr> position) {
    return emitter.getRanges().simplify(
        expr.substitute(Var::Point, position).substitute(Var::Fold, step));
  };
  Value rows = product.rows.buffer;
  int64_t element = product.rows.getType().getElementBytes();
  Expr pitch = *getStride(product.rows, Var::point(rowAxis));
  auto loadRows = [&](int64_t half) {
    Expr first = locate(product.rows.getOffset(), halves[half]);
    if (count == schedule.foldTile.back())
      return call("llvm.x86.tileloadd64", kRows + half,
                  {memory.getPointer(rows, first), emitBytes(pitch * element)});
    Lanes lanes = {unsigned(kRowBytes / element),
                   unsigned(kRowBytes / element)};
    emitter.bindLanes(lanes);
    Value mask = emitter.emitMask(lanes, count - 1 - lanes.getVar());
    Expr padded = kPaddedAt + half * kTileRows * kRowBytes;
    emitter.emitLoop(0, height, {}, [&](const Expr &row, ValueRange) {
      Value steps =
          memory.loadVector(rows, first + row * pitch, lanes.width, mask);
      LLVM::StoreOp::create(b, steps,
                            getStackPointer(padded + row * kRowBytes));
      return Values();
    });
    call("llvm.x86.tileloadd64", kRows + half,
         {getStackPointer(padded), emitBytes(kRowBytes)});
  };

  Expr panel = product.panel.getOffset(), first = locate(panel, blockBegin);
  Expr panelPitch = product.panel.getType().getShape().end()[-2] * 4;
  const char *multiply =
      DotInstruction::find(target, product)->getMatrixIntrinsic(target);
  int64_t vectors = schedule.tile[columnAxis] / schedule.lanes;
  for (int64_t half = 0; half < 2; ++half) {
    loadRows(half);
    for (int64_t vector = 0; vector < vectors; ++vector) {
      if (half == 0)
        call("llvm.x86.tileloadd64", kPanel + vector,
             {memory.getPointer(product.panel.buffer,
                                first + vector * kRowBytes / element),
              emitBytes(panelPitch)});
      call(multiply,
           {kSums + half * vectors + vector, kRows + half, kPanel + vector});
    }
  }
  for (const auto &[buffer, offset] : prefetches)
    memory.prefetch(buffer, locate(offset, blockBegin));
}

Value MatrixUnit::loadSums(const Point &point, Type element) {
  Expr column = point.position[columnAxis].substitute(point.lanes.getVar(), 0) -
                blockBegin[columnAxis];
  return LLVM::LoadOp::create(
      b, point.lanes.getType(element),
      getStackPointer(getSumsRow(point.position) * kSumsPitch + column * 4 +
                      kSumsAt),
      /*alignment=*/4);
}
