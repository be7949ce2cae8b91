//===- Memory.cpp - Loads and stores on a CPU -----------------------------===//

#include "Memory.h"

#include "nnc/CodeGen/Common/Conversions.h"
#include "nnc/Dialect/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

static constexpr int64_t kNone = vector::ShuffleOp::kPoisonIndex;

/// One vector's worth of consecutive elements, some of which an access uses.
struct Memory::Window {
  Expr offset;
  /// For each lane of the access, its position in the window, or kNone.
  SmallVector<int64_t> positions;

  /// For each position, a lane that uses it, or kNone.
  SmallVector<int64_t> getLanes() const {
    SmallVector<int64_t> lanes(positions.size(), kNone);
    for (auto [lane, position] : llvm::enumerate(positions))
      if (position != kNone)
        lanes[position] = lane;
    return lanes;
  }
};

Type Memory::getStoredType(Value buffer) {
  Tensor type = getTensorType(buffer);
  Type scalar = type.getScalarType();
  if (scalar.isF32() || scalar.isF64())
    return scalar;
  return IntegerType::get(type.getContext(), type.getElementBytes() * 8);
}

static unsigned getAlignment(Value buffer) {
  return getTensorType(buffer).getElementBytes();
}

Value Memory::getPointer(Value buffer, const Expr &offset) {
  Value base = bases.at(buffer);
  if (offset == 0)
    return base;
  return emitter.getOrEmit({{base.getAsOpaquePointer()}, {offset}}, [&] {
    // A tile's accesses share one pointer and differ in their displacements.
    Expr step = offset.getConstantTerm();
    if (step == 0)
      step = offset;
    Value from = getPointer(buffer, offset - step), index = emitter.emit(step);
    Type integers = b.getI64Type(), pointers = base.getType();
    if (auto vector = dyn_cast<VectorType>(index.getType()))
      integers = vector.clone(integers);
    for (Value operand : {from, index})
      if (auto vector = dyn_cast<VectorType>(operand.getType()))
        pointers = vector.clone(base.getType());
    return LLVM::GEPOp::create(
        b, pointers, getStoredType(buffer), from,
        ValueRange{b.createOrFold<arith::IndexCastOp>(integers, index)});
  });
}

/// Covers the lanes with windows, if their distances are constants and so few
/// windows do that shuffles beat going lane by lane.
SmallVector<Memory::Window, 0>
Memory::findWindows(const MemoryAccess &access) const {
  auto [width, count] = access.lanes;
  auto getOffset = [&](int64_t lane) {
    return access.offset.substitute(access.lanes.getVar(), lane);
  };
  Expr first = getOffset(0);
  if (emitter.isVector(first))
    return {};
  SmallVector<std::pair<int64_t, unsigned>> distances;
  for (unsigned lane = 0; lane < count; ++lane) {
    std::optional<int64_t> distance = (getOffset(lane) - first).getConstant();
    if (!distance)
      return {};
    distances.emplace_back(*distance, lane);
  }
  llvm::sort(distances);

  SmallVector<Window, 0> windows;
  int64_t start = 0;
  for (auto [distance, lane] : distances) {
    if (windows.empty() || distance >= start + width) {
      start = distance;
      windows.push_back({first + start, SmallVector<int64_t>(width, kNone)});
    }
    windows.back().positions[lane] = distance - start;
  }
  if (windows.size() > std::max(count / 2, 1u))
    return {};
  return windows;
}

Value Memory::getConstantMask(ArrayRef<int64_t> lanes) {
  if (!llvm::is_contained(lanes, kNone))
    return nullptr;
  return emitter.emitConstant(b.getBoolVectorAttr(
      llvm::map_to_vector(lanes, [](int64_t lane) { return lane != kNone; })));
}

Value Memory::loadVector(Value buffer, const Expr &offset, unsigned width,
                         Value mask) {
  auto type = VectorType::get(width, getStoredType(buffer));
  Value pointer = getPointer(buffer, offset);
  if (!mask)
    return LLVM::LoadOp::create(b, type, pointer, getAlignment(buffer));
  return LLVM::MaskedLoadOp::create(b, type, pointer, mask,
                                    emitter.emitConstant(b.getZeroAttr(type)),
                                    getAlignment(buffer));
}

Value Memory::loadRepeated(Value buffer, const Expr &offset, unsigned count,
                           unsigned size, unsigned copies) {
  unsigned bits = getAlignment(buffer) * 8;
  // As one integer, a short group is sure to be broadcast by its load.
  bool isWord = size * bits <= 64;
  Value group = emitter.getOrEmit(
      {{buffer.getAsOpaquePointer(), this}, {offset, count}}, [&]() -> Value {
        if (!isWord)
          return loadVector(buffer, offset, size,
                            emitter.emitMask({size, count}, {}));
        Value word = LLVM::LoadOp::create(b, b.getIntegerType(count * bits),
                                          getPointer(buffer, offset), bits / 8);
        return createConversion(b, b.getLoc(), word,
                                b.getIntegerType(size * bits),
                                /*isUnsigned=*/true);
      });
  return emitter.getOrEmit(
      {{group.getAsOpaquePointer()}, {copies}}, [&]() -> Value {
        if (isWord)
          return vector::BitCastOp::create(
              b, VectorType::get(size * copies, getStoredType(buffer)),
              vector::BroadcastOp::create(
                  b, VectorType::get(copies, group.getType()), group));
        return vector::ShuffleOp::create(
            b, group, group,
            llvm::map_to_vector(llvm::seq<int64_t>(size * copies),
                                [&](int64_t at) { return at % size; }));
      });
}

void Memory::storeVector(Value buffer, const Expr &offset, Value value,
                         Value mask) {
  Value pointer = getPointer(buffer, offset);
  if (mask)
    LLVM::MaskedStoreOp::create(b, value, pointer, mask, getAlignment(buffer));
  else
    LLVM::StoreOp::create(b, value, pointer, getAlignment(buffer));
}

/// One permutation picks from 128 bytes, and the top bit picks the half.
Value Memory::lookUp(const MemoryAccess &access) {
  constexpr int64_t kRegister = 64;
  int64_t width = access.lanes.width;
  Value index = createConversion(b, b.getLoc(), emitter.emit(access.offset),
                                 access.lanes.getType(b.getI8Type()));
  auto picks = llvm::to_vector(llvm::seq(width)), padded = picks;
  padded.resize(kRegister, kNone);
  index = vector::ShuffleOp::create(b, index, index, padded);
  auto permute = [&](int64_t first) {
    Value low = loadVector(access.buffer, first, kRegister);
    Value high = loadVector(access.buffer, first + kRegister, kRegister);
    return LLVM::CallIntrinsicOp::create(
               b, low.getType(),
               b.getStringAttr("llvm.x86.avx512.vpermi2var.qi.512"),
               ValueRange{low, index, high})
        .getResult(0);
  };
  Value lower = permute(0), upper = permute(2 * kRegister);
  Value isUpper = arith::CmpIOp::create(
      b, arith::CmpIPredicate::slt, index,
      emitter.emitConstant(b.getZeroAttr(index.getType())));
  Value all = arith::SelectOp::create(b, isUpper, upper, lower);
  return vector::ShuffleOp::create(b, all, all, picks);
}

Value Memory::load(const MemoryAccess &access) {
  Value buffer = access.buffer;
  Lanes lanes = access.lanes;
  Type type = lanes.getType(getStoredType(buffer));
  Value zero = emitter.emitConstant(b.getZeroAttr(type));
  if (lanes.isScalar())
    return emitter.emitIf(emitter.emitConditions(access.conditions), zero, [&] {
      return Values{LLVM::LoadOp::create(
          b, type, getPointer(buffer, access.offset), getAlignment(buffer))};
    })[0];

  Expr first = access.offset - lanes.getVar();
  if (!emitter.isVector(first))
    return loadVector(buffer, first, lanes.width,
                      emitter.emitMask(lanes, access.conditions));

  if (SmallVector<Window, 0> windows = findWindows(access); !windows.empty()) {
    Value used = emitter.emitConditions(access.conditions), result = zero;
    Expr size = getTensorType(buffer).getStorageElements();
    for (const Window &window : windows) {
      SmallVector<int64_t> sources = window.getLanes(), picks;
      Value mask;
      if (used && std::count(sources.begin(), sources.end(), kNone) !=
                      llvm::count(window.positions, kNone))
        break; // Lanes that share an element have a condition each.
      if (used)
        mask = getWindowMask(emitter.emitSplat(used, lanes.width), sources);
      else if (!emitter.getRanges().isNonNegative(size - window.offset -
                                                  lanes.width))
        mask = getConstantMask(sources);
      for (auto [lane, position] : llvm::enumerate(window.positions))
        picks.push_back(position == kNone ? lane : lanes.width + position);
      result = vector::ShuffleOp::create(
          b, result, loadVector(buffer, window.offset, lanes.width, mask),
          picks);
      if (&window == &windows.back())
        return result;
    }
  }
  if (hasTables(target) && getAlignment(buffer) == 1 &&
      getTensorType(buffer).getStorageElements() == kTableSize) {
    Value value = lookUp(access);
    Value used = emitter.emitConditions(access.conditions);
    return used ? arith::SelectOp::create(b, used, value, zero) : value;
  }
  return LLVM::masked_gather::create(
      b, type,
      emitter.emitSplat(getPointer(buffer, access.offset), lanes.width),
      getFullMask(access), ValueRange{zero}, getAlignment(buffer));
}

void Memory::store(const MemoryAccess &access, Value value) {
  Value buffer = access.buffer;
  Lanes lanes = access.lanes;
  if (lanes.isScalar()) {
    emitter.emitIf(emitter.emitConditions(access.conditions), {}, [&] {
      storeVector(buffer, access.offset, value, nullptr);
      return Values();
    });
    return;
  }

  Expr first = access.offset - lanes.getVar();
  if (!emitter.isVector(first))
    return storeVector(buffer, first, value,
                       emitter.emitMask(lanes, access.conditions));

  SmallVector<Window, 0> windows = findWindows(access);
  if (windows.empty())
    LLVM::masked_scatter::create(
        b, value,
        emitter.emitSplat(getPointer(buffer, access.offset), lanes.width),
        getFullMask(access), getAlignment(buffer));
  Value used = emitter.emitConditions(access.conditions);
  for (const Window &window : windows) {
    SmallVector<int64_t> sources = window.getLanes();
    Value mask =
        used ? getWindowMask(emitter.emitSplat(used, lanes.width), sources)
             : getConstantMask(sources);
    storeVector(buffer, window.offset,
                vector::ShuffleOp::create(b, value, value, sources), mask);
  }
}

Value Memory::getFullMask(const MemoryAccess &access) {
  if (Value mask = emitter.emitMask(access.lanes, access.conditions))
    return mask;
  return emitter.emitSplat(emitter.emitConstant(b.getBoolAttr(true)),
                           access.lanes.width);
}

Value Memory::getWindowMask(Value mask, ArrayRef<int64_t> lanes) {
  int64_t width = lanes.size();
  return vector::ShuffleOp::create(
      b, mask, emitter.emitConstant(b.getZeroAttr(mask.getType())),
      llvm::map_to_vector(
          lanes, [&](int64_t lane) { return lane == kNone ? width : lane; }));
}

Values Memory::loadTransposed(const MemoryAccess &access, unsigned count) {
  unsigned width = access.lanes.width;
  Value mask = emitter.emitMask({width, count}, {});
  Values rows;
  for (unsigned lane = 0; lane < width; ++lane)
    rows.push_back(
        lane >= access.lanes.count
            ? rows.front()
            : loadVector(access.buffer,
                         access.offset.substitute(access.lanes.getVar(), lane),
                         width, mask));

  // Each round swaps the off-diagonal blocks of one size.
  for (unsigned block = 1; block < width; block *= 2) {
    SmallVector<int64_t> upper, lower;
    for (unsigned lane = 0; lane < width; ++lane) {
      upper.push_back(lane & block ? width + lane - block : lane);
      lower.push_back(upper.back() + block);
    }
    for (unsigned row = 0; row < width; ++row) {
      if (row & block)
        continue;
      Value top = rows[row], bottom = rows[row + block];
      rows[row] = vector::ShuffleOp::create(b, top, bottom, upper);
      rows[row + block] = vector::ShuffleOp::create(b, top, bottom, lower);
    }
  }
  rows.truncate(count);
  return rows;
}

void Memory::forgetLoads() {
  auto barrier = LLVM::InlineAsmOp::create(
      b, TypeRange(), ValueRange(),
      {b.getNamedAttr("asm_string", b.getStringAttr("")),
       b.getNamedAttr("constraints", b.getStringAttr("~{memory}"))});
  barrier.setHasSideEffects(true);
}

void Memory::prefetch(Value buffer, const Expr &offset) {
  constexpr int kRead = 0, kSecondLevel = 2, kData = 1;
  LLVM::Prefetch::create(b, getPointer(buffer, offset), kRead, kSecondLevel,
                         kData);
}

Value Memory::convert(Value value, Type element) {
  return createConversion(b, b.getLoc(), value, getTypeLike(value, element),
                          /*isUnsigned=*/true);
}

Value Memory::decode(Value stored, Type scalar) {
  if (scalar.isInteger(1))
    return arith::CmpIOp::create(
        b, arith::CmpIPredicate::ne, stored,
        emitter.emitConstant(b.getZeroAttr(stored.getType())));
  if (scalar.isF16() && target.hasHalfConversions)
    return convert(
        arith::BitcastOp::create(b, getTypeLike(stored, scalar), stored),
        b.getF32Type());
  if (isHalf(scalar))
    return emitFromHalfBits(b, convert(stored, b.getI32Type()), scalar);
  return stored;
}

Value Memory::encode(Value value, Type scalar) {
  if (scalar.isInteger(1))
    return convert(value, b.getI8Type());
  if (!isHalf(scalar))
    return value;
  value = convert(value, b.getF32Type());
  if (scalar.isF16() ? target.hasHalfConversions
                     : target.triple.isAArch64() && target.hasFeature("bf16"))
    return arith::BitcastOp::create(b, getTypeLike(value, b.getI16Type()),
                                    convert(value, scalar));
  return convert(emitToHalfBits(b, value, scalar), b.getI16Type());
}
