//===- StageEmitter.h - A stage, as one invocation runs it ------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_STAGEEMITTER_H
#define NNC_LIB_CODEGEN_SPIRV_STAGEEMITTER_H

#include "Arithmetic.h"
#include "Memory.h"

namespace mlir::nn::vulkan {

/// Every value is a scalar: a GPU's lanes are its invocations.
class StageEmitter final : public TileEmitter {
public:
  /// Binds the kernel's symbols.
  StageEmitter(Emitter &emitter, Shader &shader, KernelOp kernel,
               const Target &target);

  /// Runs `body` for the workgroup's tasks, with their variables bound.
  void emitTasks(KernelOp kernel, function_ref<void()> body);

  /// Deals the register tiles of the stage's box out to the invocations.
  void emitBox(StageOp stage);

  /// Runs `body` on the numbers below `count` that fall to this invocation.
  void emitShare(const Expr &count, function_ref<void(const Expr &)> body);
  /// Emits what follows the fold for `points`, which know the fold's value.
  void emitEpilogue(StageOp stage, MutableArrayRef<Point> points);
  /// Issues a load, or those that follow the fold, ahead of their use.
  void prefetch(LoadOp load, const Point &point);
  void prefetchEpilogue(StageOp stage, const Point &point);
  using TileEmitter::emitOp;
  using TileEmitter::locate;

  Var getInvocation() const { return invocation; }
  Words &getWords() { return words; }

private:
  std::optional<MemoryAccess> resolve(const Access &access,
                                      const Point &point) override;
  Value emitLoad(const MemoryAccess &access) override {
    return memory.load(access);
  }
  void emitStore(const MemoryAccess &access, Value value) override {
    memory.store(access, value);
  }
  void emitFault(Value failed, Fault fault) override;
  Value emitOperation(Operation *op, ValueRange operands, Type type) override;
  Type getRegisterType(Type scalar) const override {
    return vulkan::getRegisterType(scalar);
  }
  Value emitCombine(Combiner combiner, Value accumulator,
                    Value value) override {
    return arithmetic.emitCombine(combiner, accumulator, value);
  }
  Value emitMultiplyAdd(Value lhs, Value rhs, Value sum) override;
  Value emitGroup(const Point &point, unsigned count, Value sum) override;
  Value emitIndex(const Expr &expr) override;

  Value emitLong(const Atom &atom);
  Value emitLong(const Expr &expr);

  Shader &shader;
  const Target &target;
  Words words;
  Memory memory;
  Arithmetic arithmetic;
  /// That of the stage that `emitBox` is emitting.
  FoldOp anchor;
  int64_t invocations;
  Var invocation;
  /// The full value of each symbol, which as an `index` is clamped.
  std::map<Expr, Value, Expr::Less> longSymbols;
  DenseMap<Operation *, Expr> offsets;
  /// The values of `nn.index` ops that may need more than 32 bits.
  DenseMap<Value, Expr> longIndices;
};

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_STAGEEMITTER_H
