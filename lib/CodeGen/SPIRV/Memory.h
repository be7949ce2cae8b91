//===- Memory.h - Loads and stores on a GPU ---------------------*- C++ -*-===//
//
// A kernel's body asks for single elements. A load reads the widest aligned
// chunk in which the element's place is a constant, and its neighbours then
// find that chunk already there. Stores wait for `flush`, which joins them
// likewise.
//
// No load branches. One that may miss its buffer is moved inside, where a
// binding always has a chunk, and the result is zeroed afterwards. All the
// loads of a tile can therefore be in flight together.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_CODEGEN_SPIRV_MEMORY_H
#define NNC_LIB_CODEGEN_SPIRV_MEMORY_H

#include "Shader.h"
#include "Words.h"

#include "nnc/CodeGen/Common/TileEmitter.h"

#include <map>

namespace mlir::nn::vulkan {

class Memory {
public:
  Memory(Emitter &emitter, Shader &shader, Words &words, const Target &target)
      : emitter(emitter), b(emitter.b), shader(shader), words(words),
        target(target) {}

  /// In a serial stage each access happens alone, and where it stands.
  void setSerial(bool value) { serial = value; }

  Value load(const MemoryAccess &access);
  /// Issues the loads that `load` will need.
  void prefetch(const MemoryAccess &access);
  void store(const MemoryAccess &access, Value value);
  void flush();

private:
  struct Store {
    Exprs conditions;
    Value value;
  };
  /// Stores whose offsets differ from `base` by constants.
  struct Neighbours {
    Value buffer;
    Expr base;
    std::map<int64_t, Store> stores;
  };

  /// Whether one access to `buffer` may move `width` words.
  bool canMove(Value buffer, int64_t width) const;
  Value emitPointer(Value buffer, int64_t width, Value chunk);
  Value loadChunk(Value buffer, int64_t width, const Expr &chunk);
  int64_t getLoadWidth(Value buffer, const Expr &word) const;
  Value loadWord(Value buffer, const Expr &word, Value condition);
  void storeRun(Value buffer, const Expr &offset, ArrayRef<Store> run);
  void storeElements(Value buffer, const Expr &offset, ArrayRef<Value> values);
  void storePart(Value buffer, const Expr &offset, Value bits);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Shader &shader;
  Words &words;
  const Target &target;
  SmallVector<Neighbours> pending;
  bool serial = false;
};

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_MEMORY_H
