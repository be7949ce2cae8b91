//===- StageEmitter.cpp - A stage, as one invocation runs it --------------===//

#include "StageEmitter.h"

#include "Workgroup.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

StageEmitter::StageEmitter(Emitter &emitter, Shader &shader, KernelOp kernel,
                           const Target &target)
    : TileEmitter(emitter), shader(shader), target(target), words(emitter),
      memory(emitter, shader, words, target), arithmetic(emitter, words),
      invocations(getInvocations(kernel)) {
  const KernelInterface &interface = shader.getInterface();
  for (auto [index, symbol] : llvm::enumerate(interface.symbols)) {
    Value value = shader.emitSymbolWord(index, 0);
    if (symbol.getAtom()->getKind() == Atom::SignedSymbol) {
      value = longSymbols[symbol] = words.decode(
          {value, shader.emitSymbolWord(index, 1)}, 0, b.getI64Type());
      value = arith::MinSIOp::create(b, value, emitLong(kMaxExtent));
      value = arith::MaxSIOp::create(b, value, emitLong(-kMaxExtent));
    }
    emitter.bind(symbol,
                 arith::IndexCastOp::create(b, b.getIndexType(), value));
  }
  invocation = emitter.bindFresh(shader.emitInvocation(), 0, invocations);
}

void StageEmitter::emitTasks(KernelOp kernel, function_ref<void()> body) {
  ArrayRef<Expr> grid = kernel.getGrid();
  Value first = shader.emitFirstTask();
  auto emitTask = [&](Value offset) {
    Var task = emitter.bindFresh(arith::AddIOp::create(b, first, offset), 0,
                                 product(grid));
    for (auto [axis, position] : llvm::enumerate(delinearize(task, grid))) {
      emitter.bind(Var::task(axis),
                   emitter.emit(emitter.getRanges().simplify(position)));
      emitter.assume(Var::task(axis), 0, grid[axis]);
    }
    body();
  };
  Value group = shader.emitAlongX(spirv::BuiltIn::WorkgroupId);
  if (!kernel->hasAttr(kSequentialAttr))
    return emitTask(group);
  Value count = arith::SelectOp::create(
      b, emitter.emitConditions(-Expr(emitter.getVariable(group))),
      shader.emitAlongX(spirv::BuiltIn::NumWorkgroups), emitter.emit(0));
  emitter.emitLoop(0, emitter.getVariable(count), {},
                   [&](const Expr &offset, ValueRange) {
                     emitTask(emitter.emit(offset));
                     shader.emitBarrier();
                     return Values();
                   });
}

//===----------------------------------------------------------------------===//
// Invocations
//===----------------------------------------------------------------------===//

void StageEmitter::emitShare(const Expr &count,
                             function_ref<void(const Expr &)> body) {
  auto emitRound = [&](const Expr &round, ValueRange) {
    Expr number = round * invocations + invocation;
    Exprs exists = {count - 1 - number};
    if (failed(emitter.resolve(exists)))
      return Values();
    return emitter.emitIf(emitter.emitConditions(exists), {}, [&] {
      body(exists.empty() ? number
                          : emitter.bindFresh(emitter.emit(number), 0, count));
      return Values();
    });
  };
  emitter.emitLoop(0, count.ceilDiv(invocations), {}, emitRound);
}

void StageEmitter::emitBox(StageOp stage) {
  Emitter::Scope scope(emitter);
  const Ranges &ranges = emitter.getRanges();
  SmallVector<int64_t> tile = Schedule::get(stage).tile;
  Exprs whole = getWholeExtents(stage), counts = getBox(stage);
  for (auto [count, size] : llvm::zip_equal(counts, tile))
    count = count.ceilDiv(size);
  memory.setSerial(isSerial(stage));
  anchor = getAnchor(stage);

  auto emitTileAt = [&](ArrayRef<Expr> tiles) {
    std::vector<Point> points(1);
    for (auto [axis, size] : llvm::enumerate(tile)) {
      Expr start =
          size * Expr(emitter.bindFresh(emitter.emit(tiles[axis]),
                                        stage.getBegin()[axis].floorDiv(size),
                                        stage.getEnd()[axis].ceilDiv(size)));
      std::vector<Point> extended;
      for (const Point &outer : points)
        for (int64_t offset = 0; offset < size; ++offset) {
          Point &point = extended.emplace_back(outer);
          point.position.push_back(start + offset);
          Expr inside = whole[axis] - 1 - point.position.back();
          if (offset && !whole[axis].divideExactly(size) &&
              !ranges.isNonNegative(inside))
            point.guards.push_back(inside);
        }
      points = std::move(extended);
    }
    emitTile(stage, points);
    memory.flush();
    return Values();
  };
  emitShare(product(counts), [&](const Expr &number) {
    Exprs tiles = delinearize(number, counts), inside;
    for (auto [axis, size] : llvm::enumerate(tile)) {
      tiles[axis] =
          ranges.simplify(tiles[axis] + stage.getBegin()[axis].floorDiv(size));
      if (stage.getBegin()[axis] != 0)
        inside.push_back(whole[axis].ceilDiv(size) - 1 - tiles[axis]);
    }
    if (succeeded(emitter.resolve(inside)))
      emitter.emitIf(emitter.emitConditions(inside), {},
                     [&] { return emitTileAt(tiles); });
  });
  memory.setSerial(false);
}

void StageEmitter::emitEpilogue(StageOp stage, MutableArrayRef<Point> points) {
  for (Point &point : points)
    for (Operation &op : *stage.getBody())
      if (!isa<FoldOp>(op))
        emitOp(&op, point);
  memory.flush();
}

void StageEmitter::prefetch(LoadOp load, const Point &point) {
  if (std::optional<MemoryAccess> access = resolve(*Access::get(load), point))
    memory.prefetch(*access);
}

void StageEmitter::prefetchEpilogue(StageOp stage, const Point &point) {
  for (LoadOp load : stage.getOps<LoadOp>())
    if (load.getLookups().empty())
      prefetch(load, point);
}

//===----------------------------------------------------------------------===//
// The body
//===----------------------------------------------------------------------===//

/// The same condition in lowest terms, which the elements of a chunk then
/// share.
static Expr reduceCondition(const Expr &condition) {
  int64_t common = 0;
  for (const Term &term : condition.getTerms())
    common = std::gcd(common, term.coefficient);
  return common > 1 ? condition.floorDiv(common) : condition;
}

std::optional<MemoryAccess> StageEmitter::resolve(const Access &access,
                                                  const Point &point) {
  const Ranges &ranges = emitter.getRanges();
  auto translate = [&](const Expr &expr) {
    return locate(expr, access, point);
  };
  Exprs conditions(llvm::map_range(access.conditions, translate));

  // A load is safe anywhere. A store may run on into a row's padding, which
  // keeps its chunk whole.
  if (access.isStore() && !point.guards.empty()) {
    Exprs guards = point.guards;
    if (const Layout &layout = access.getType().getLayout();
        layout.isPacked()) {
      Expr index = translate(access.indices[layout.packedAxis]);
      Expr extent = access.getType().getDim(layout.packedAxis);
      int64_t width = layout.packWidth;
      if (ranges.isNonNegative(extent.ceilDiv(width) * width - 1 - index))
        llvm::erase(guards, extent - 1 - index);
    }
    llvm::append_range(conditions, guards);
  }
  llvm::transform(conditions, conditions.begin(), reduceCondition);
  if (failed(emitter.resolve(conditions)))
    return std::nullopt;
  auto [offset, isNew] = offsets.try_emplace(access.op);
  if (isNew)
    offset->second = access.getOffset();
  return MemoryAccess{access.buffer, ranges.simplify(translate(offset->second)),
                      conditions};
}

void StageEmitter::emitFault(Value failed, Fault fault) {
  emitter.emitIf(failed, {}, [&] {
    shader.emitStore(shader.emitFaultPointer(),
                     words.get(static_cast<int32_t>(fault)));
    return Values();
  });
}

Value StageEmitter::emitMultiplyAdd(Value lhs, Value rhs, Value sum) {
  auto isHalf = [&](Value value) { return words.isHalf(value); };
  if (!target.multipliesHalves || !isHalf(lhs) || !isHalf(rhs))
    return TileEmitter::emitMultiplyAdd(lhs, rhs, sum);
  shader.require(spirv::Capability::Float16);
  return arithmetic.emitHalfMultiplyAdd(lhs, rhs, sum);
}

Value StageEmitter::emitGroup(const Point &point, unsigned count, Value sum) {
  auto emitWord = [&](const Access &factor) {
    Values bytes;
    Point term = point;
    for (unsigned index = 0; index < count; ++index) {
      emitOp(factor.op, term);
      bytes.push_back(term.values.at(factor.op->getResult(0)));
      term.foldPosition.back() += 1;
    }
    return words.encode(bytes, b.getI8Type()).front();
  };
  Contraction product = *Contraction::match(anchor);
  Value lhs = emitWord(product.lhs), rhs = emitWord(product.rhs);
  shader.require(spirv::Capability::DotProduct);
  return arith::AddIOp::create(
      b, sum,
      spirv::SDotOp::create(
          b, sum.getType(), lhs, rhs,
          b.getAttr<spirv::PackedVectorFormatAttr>(
              spirv::PackedVectorFormat::PackedVectorFormat4x8Bit)));
}

Value StageEmitter::emitOperation(Operation *op, ValueRange operands,
                                  Type type) {
  if (isa<arith::IndexCastOp>(op) && type.isInteger(64))
    if (auto known = longIndices.find(operands[0]); known != longIndices.end())
      return emitLong(known->second);
  return arithmetic.emit(op, operands, type);
}

//===----------------------------------------------------------------------===//
// Expressions that are data, and so need all their 64 bits
//===----------------------------------------------------------------------===//

static bool isLong(const Expr &expr) {
  auto [low, high] = Ranges().getInterval(
      expr.substitute([](const Atom &atom) -> std::optional<Expr> {
        if (atom.getKind() == Atom::Variable || atom.getKind() == Atom::Symbol)
          return 1;
        return std::nullopt;
      }));
  // Products of ordinary sizes stay well within an `index`.
  constexpr int64_t kLargestShort = 1 << 24;
  return low < -kLargestShort || high > kLargestShort;
}

Value StageEmitter::emitIndex(const Expr &expr) {
  Value value = emitter.emit(expr);
  if (isLong(expr))
    longIndices[value] = expr;
  return value;
}

Value StageEmitter::emitLong(const Atom &atom) {
  if (atom.getKind() == Atom::SignedSymbol)
    return longSymbols.at(atom);
  if (!atom.isCompound() || !(isLong(atom.getLhs()) || isLong(atom.getRhs())))
    return arith::IndexCastOp::create(b, b.getI64Type(), emitter.emit(atom));
  Value lhs = emitLong(atom.getLhs()), rhs = emitLong(atom.getRhs());
  if (atom.getKind() != Atom::FloorDiv)
    return createCombine(
        b, b.getLoc(),
        atom.getKind() == Atom::Min ? Combiner::Min : Combiner::Max, lhs, rhs);
  // For a negative n, floor(n / d) is ~(~n / d).
  Value sign = arith::ShRSIOp::create(b, lhs, emitLong(63));
  Value quotient =
      arithmetic.emitLongDivision(arith::XOrIOp::create(b, lhs, sign), rhs,
                                  /*isSigned=*/false, /*remainder=*/false);
  return arith::XOrIOp::create(b, quotient, sign);
}

Value StageEmitter::emitLong(const Expr &expr) {
  Value sum = emitter.emitConstant(b.getI64IntegerAttr(expr.getConstantTerm()));
  for (const Term &term : expr.getTerms()) {
    Value value = emitLong(term.coefficient);
    for (const Atom &factor : term.factors)
      value = arith::MulIOp::create(b, value, emitLong(factor));
    sum = arith::AddIOp::create(b, sum, value);
  }
  return sum;
}
