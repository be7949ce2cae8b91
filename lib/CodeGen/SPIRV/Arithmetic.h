//===- Arithmetic.h - Scalar operations on a GPU ----------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_ARITHMETIC_H
#define NNC_LIB_CODEGEN_SPIRV_ARITHMETIC_H

#include "Words.h"

namespace mlir::nn::vulkan {

/// Gives `arith` and `math` ops their meaning on register types, using only
/// ops that have a conversion to SPIR-V or to pairs of 32-bit integers.
class Arithmetic {
public:
  Arithmetic(Emitter &emitter, Words &words)
      : emitter(emitter), b(emitter.b), words(words) {}

  /// What `op` gives for `operands`, as a `type`.
  Value emit(Operation *op, ValueRange operands, Type type);
  Value emitCombine(Combiner combiner, Value accumulator, Value value);
  /// `lhs * rhs + sum`. Products of two `f16`s that follow each other are
  /// first added up in `f16`, a few at a time.
  Value emitHalfMultiplyAdd(Value lhs, Value rhs, Value sum);
  Value emitLongDivision(Value lhs, Value rhs, bool isSigned, bool remainder);

private:
  /// A sum that is `base` plus an `f16` of `count` products.
  struct PartialSum {
    Value base, partial;
    unsigned count;
  };

  Value emitOnRegisters(Operation *op, ValueRange operands, Type type);
  Value emitCopy(Operation *op, ValueRange operands, Type type);
  Value emitFloatConversion(Operation *op, Value value, Type type);
  Value emitLongToFloat(Value value, bool isUnsigned);
  Value emitDoublePower(Value base, Value exponent);
  Value emitIsNegative(Value value);
  Value negateIf(Value condition, Value value);
  Value get(Value like, double value);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  Words &words;
  DenseMap<Value, PartialSum> partialSums;
};

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_ARITHMETIC_H
