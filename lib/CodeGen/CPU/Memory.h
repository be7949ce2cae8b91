//===- Memory.h - Loads and stores on a CPU ---------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_MEMORY_H
#define NNC_LIB_CODEGEN_CPU_MEMORY_H

#include "nnc/CodeGen/CPU/Target.h"
#include "nnc/CodeGen/Common/TileEmitter.h"

namespace mlir::nn::cpu {

/// Moves elements as they are stored: `i8` for `i1`, `i16` for a 16-bit float.
/// Each access is the cheapest of a contiguous one, a few contiguous ones with
/// shuffles, and a gather or scatter.
class Memory {
public:
  Memory(Emitter &emitter, const Target &target)
      : emitter(emitter), b(emitter.b), target(target) {}

  /// Whether a buffer of `kTableSize` bytes is indexed in registers.
  static bool hasTables(const Target &target) {
    return target.hasFeature("avx512vbmi");
  }
  static constexpr int64_t kTableSize = 256;

  void setBase(Value buffer, Value pointer) { bases[buffer] = pointer; }
  static Type getStoredType(Value buffer);
  /// From the way an element is stored to the way it is held, and back.
  Value decode(Value stored, Type scalar);
  Value encode(Value value, Type scalar);

  Value getPointer(Value buffer, const Expr &offset);
  Value load(const MemoryAccess &access);
  void store(const MemoryAccess &access, Value value);
  /// What `load` gives for `access`, which has no conditions, and for the same
  /// access at each of the next `count - 1` offsets.
  Values loadTransposed(const MemoryAccess &access, unsigned count);
  /// `copies` of the `count` elements from `offset` on, each padded to `size`
  /// with zeros.
  Value loadRepeated(Value buffer, const Expr &offset, unsigned count,
                     unsigned size, unsigned copies);
  Value loadVector(Value buffer, const Expr &offset, unsigned width,
                   Value mask = nullptr);
  /// Keeps LLVM from reusing an earlier load, or moving one across this point.
  void forgetLoads();
  void prefetch(Value buffer, const Expr &offset);

private:
  struct Window;

  Value convert(Value value, Type element);
  SmallVector<Window, 0> findWindows(const MemoryAccess &access) const;
  void storeVector(Value buffer, const Expr &offset, Value value, Value mask);
  Value lookUp(const MemoryAccess &access);
  Value getFullMask(const MemoryAccess &access);
  /// Position n is set if `lanes[n]` is a lane, and one that `mask` has set.
  Value getWindowMask(Value mask, ArrayRef<int64_t> lanes);
  Value getConstantMask(ArrayRef<int64_t> lanes);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  const Target &target;
  DenseMap<Value, Value> bases;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_MEMORY_H
