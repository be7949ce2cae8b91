//===- Memory.cpp - Loads and stores on a GPU -----------------------------===//

#include "Memory.h"

#include "Workgroup.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

static constexpr int64_t kChunkWords = kChunkBytes / kWordBytes;

static AllocOp getLocal(Value buffer) {
  auto alloc = buffer.getDefiningOp<AllocOp>();
  return alloc && isa<KernelOp>(alloc->getParentOp()) ? alloc : nullptr;
}

/// Whether the remainder of `expr` by `divisor` is a constant.
static bool hasKnownRemainder(const Expr &expr, int64_t divisor) {
  return llvm::all_of(expr.getTerms(), [&](const Term &term) {
    return term.coefficient % divisor == 0;
  });
}

bool Memory::canMove(Value buffer, int64_t width) const {
  // Two views of a binding are not ordered, and workgroup memory has only one.
  return width == 1 || (!serial && (width == kChunkWords || !getLocal(buffer)));
}

Value Memory::emitPointer(Value buffer, int64_t width, Value chunk) {
  if (AllocOp local = getLocal(buffer)) {
    Values indices = {chunk};
    if (width == 1)
      indices = {arith::DivUIOp::create(b, chunk, emitter.emit(kChunkWords)),
                 arith::RemUIOp::create(b, chunk, emitter.emit(kChunkWords))};
    indices[0] = arith::AddIOp::create(
        b, indices[0], emitter.emit(local.getOffset()->floorDiv(kChunkBytes)));
    return shader.emitLocalPointer(indices);
  }
  Type word = b.getI32Type();
  return shader.emitOperandPointer(
      buffer, width == 1 ? word : VectorType::get(width, word), chunk);
}

//===----------------------------------------------------------------------===//
// Loads
//===----------------------------------------------------------------------===//

Value Memory::loadChunk(Value buffer, int64_t width, const Expr &chunk) {
  Tensor type = getTensorType(buffer);
  auto emit = [&]() -> Value {
    const Ranges &ranges = emitter.getRanges();
    Expr count =
        Expr::max(type.getStorageBytes(), 1).ceilDiv(width * kWordBytes);
    Value index = emitter.emit(chunk);
    if (!ranges.isNonNegative(chunk) ||
        !ranges.isNonNegative(count - 1 - chunk))
      index = arith::MinUIOp::create(b, index, emitter.emit(count - 1));
    Value pointer = emitPointer(buffer, width, index);
    // The stage may have written a part of this word, atomically.
    if (serial && type.getElementBytes() < kWordBytes &&
        shader.isWritten(buffer))
      return spirv::AtomicOrOp::create(
          b, pointer, shader.getAtomicScope(pointer),
          spirv::MemorySemantics::None, words.get(0));
    return shader.emitLoad(pointer);
  };
  if (serial)
    return emit();
  return emitter.getOrEmit(
      {{this, buffer.getAsOpaquePointer()}, {chunk, width}}, emit);
}

int64_t Memory::getLoadWidth(Value buffer, const Expr &word) const {
  int64_t width = kChunkWords;
  while (!canMove(buffer, width) || !hasKnownRemainder(word, width))
    width /= 2;
  return width;
}

void Memory::prefetch(const MemoryAccess &access) {
  Expr word = (access.offset * getTensorType(access.buffer).getElementBytes())
                  .floorDiv(kWordBytes);
  int64_t width = getLoadWidth(access.buffer, word);
  loadChunk(access.buffer, width, word.floorDiv(width));
}

Value Memory::loadWord(Value buffer, const Expr &word, Value condition) {
  int64_t width = getLoadWidth(buffer, word);
  Value value = words.extract(loadChunk(buffer, width, word.floorDiv(width)),
                              llvm::mod(word.getConstantTerm(), width));
  if (!condition)
    return value;
  return emitter.getOrEmit(
      {{this, value.getAsOpaquePointer(), condition.getAsOpaquePointer()}},
      [&] {
        return arith::SelectOp::create(b, condition, value, words.get(0));
      });
}

Value Memory::load(const MemoryAccess &access) {
  Tensor type = getTensorType(access.buffer);
  Value condition = emitter.emitConditions(access.conditions);
  Expr byte = access.offset * type.getElementBytes();
  Expr word = byte.floorDiv(kWordBytes);
  Values loaded = {loadWord(access.buffer, word, condition)};
  if (type.getElementBytes() > kWordBytes)
    loaded.push_back(loadWord(access.buffer, word + 1, condition));

  Expr shift = (byte - word * kWordBytes) * 8;
  if (!shift.isConstant())
    loaded[0] = arith::ShRUIOp::create(
        b, loaded[0],
        arith::IndexCastOp::create(b, b.getI32Type(), emitter.emit(shift)));
  return words.decode(loaded, shift.getConstant().value_or(0),
                      type.getScalarType());
}

//===----------------------------------------------------------------------===//
// Stores
//===----------------------------------------------------------------------===//

void Memory::store(const MemoryAccess &access, Value value) {
  int64_t distance = access.offset.getConstantTerm();
  Expr base = access.offset - distance;
  // Points that may lie outside the stage can share an offset with others.
  auto *group = llvm::find_if(pending, [&](const Neighbours &known) {
    return known.buffer == access.buffer && known.base == base &&
           !known.stores.contains(distance);
  });
  if (group == pending.end())
    group = &pending.emplace_back(Neighbours{access.buffer, base});
  group->stores[distance] = {access.conditions, value};
  if (serial)
    flush();
}

void Memory::flush() {
  for (const auto &[buffer, base, stores] : pending) {
    int64_t bytes = getTensorType(buffer).getElementBytes();
    for (auto next = stores.begin(); next != stores.end();) {
      int64_t first = next->first;
      auto isWhole = [&](int64_t count) {
        return hasKnownRemainder(base, count) && first % count == 0 &&
               llvm::all_of(llvm::seq(first, first + count),
                            [&](int64_t at) { return stores.contains(at); });
      };
      int64_t count = kChunkBytes / bytes;
      while (count > 1 && (count * bytes < kWordBytes || !isWhole(count)))
        count /= 2;
      SmallVector<Store> run;
      do
        run.push_back((next++)->second);
      while (run.size() < count);
      storeRun(buffer, base + first, run);
    }
  }
  pending.clear();
}

/// Stores an aligned run at once if all its conditions hold, else one by one.
void Memory::storeRun(Value buffer, const Expr &offset, ArrayRef<Store> run) {
  Exprs all;
  Values values;
  for (const Store &store : run) {
    llvm::append_range(all, store.conditions);
    values.push_back(store.value);
  }
  bool canHold = succeeded(emitter.resolve(all));
  Value holds = canHold ? emitter.emitConditions(all) : nullptr;
  if (canHold)
    emitter.emitIf(holds, {}, [&] {
      storeElements(buffer, offset, values);
      return Values();
    });
  if (llvm::all_equal(llvm::map_range(
          run, [](const Store &store) { return ArrayRef(store.conditions); })))
    return;
  Value fails;
  if (holds)
    fails = arith::XOrIOp::create(b, holds,
                                  emitter.emitConstant(b.getBoolAttr(true)));
  emitter.emitIf(fails, {}, [&] {
    for (auto [index, store] : llvm::enumerate(run))
      storeRun(buffer, offset + index, store);
    return Values();
  });
}

void Memory::storeElements(Value buffer, const Expr &offset,
                           ArrayRef<Value> values) {
  Tensor type = getTensorType(buffer);
  Values encoded = words.encode(values, type.getScalarType());
  if (values.size() * type.getElementBytes() < kWordBytes)
    return storePart(buffer, offset, encoded.front());
  int64_t width = canMove(buffer, encoded.size()) ? encoded.size() : 1;
  Expr first = (offset * type.getElementBytes()).floorDiv(width * kWordBytes);
  for (int64_t chunk = 0; chunk * width < encoded.size(); ++chunk) {
    Value pointer = emitPointer(buffer, width, emitter.emit(first + chunk));
    shader.emitStore(pointer,
                     words.join(ArrayRef(encoded).slice(chunk * width, width)));
  }
}

/// Stores one element into a word whose other bits belong to other invocations.
void Memory::storePart(Value buffer, const Expr &offset, Value bits) {
  int64_t bytes = getTensorType(buffer).getElementBytes();
  if (bytes == 2 && target.storesHalves && !serial && !getLocal(buffer)) {
    shader.require(spirv::Capability::StorageBuffer16BitAccess);
    Value pointer =
        shader.emitOperandPointer(buffer, b.getI16Type(), emitter.emit(offset));
    return shader.emitStore(pointer,
                            spirv::UConvertOp::create(b, b.getI16Type(), bits));
  }
  Expr byte = offset * bytes;
  Value pointer =
      emitPointer(buffer, 1, emitter.emit(byte.floorDiv(kWordBytes)));
  Value shift = arith::IndexCastOp::create(
      b, b.getI32Type(), emitter.emit(byte.mod(kWordBytes) * 8));
  Value mask = arith::ShLIOp::create(b, words.get((1 << bytes * 8) - 1), shift);
  spirv::Scope scope = shader.getAtomicScope(pointer);
  spirv::AtomicAndOp::create(b, pointer, scope, spirv::MemorySemantics::None,
                             arith::XOrIOp::create(b, mask, words.get(-1)));
  spirv::AtomicOrOp::create(b, pointer, scope, spirv::MemorySemantics::None,
                            arith::ShLIOp::create(b, bits, shift));
}
