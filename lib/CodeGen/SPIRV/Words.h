//===- Words.h - Elements as parts of 32-bit words --------------*- C++ -*-===//
//
// Vulkan promises only 32-bit types. Memory is therefore moved in words, 16-bit
// floats are held as `f32`, and narrow integers as `i32` with their sign.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_CODEGEN_SPIRV_WORDS_H
#define NNC_LIB_CODEGEN_SPIRV_WORDS_H

#include "nnc/CodeGen/Common/Emitter.h"

namespace mlir::nn::vulkan {

/// The type that holds a `scalar` in a register.
Type getRegisterType(Type scalar);

/// Converts between words and values. It remembers which bits each `f16` and
/// byte came from, so that one that is only moved is never converted.
class Words {
public:
  explicit Words(Emitter &emitter) : emitter(emitter), b(emitter.b) {}

  /// The element that starts `shift` bits into `words`, of which there are two
  /// if it has 64 bits.
  Value decode(ValueRange words, unsigned shift, Type scalar);
  /// Consecutive elements. A word that they fill in part is zero above them.
  Values encode(ArrayRef<Value> elements, Type scalar);

  /// The bits of the 16-bit float nearest to `value`, and the reverse. Unlike
  /// a device's own conversions these round to even and keep subnormals.
  Value encodeExactly(Value value, Type half);
  Value decodeExactly(Value bits, Type half);
  /// Whether `value` was decoded from an `f16`.
  bool isHalf(Value value) const { return halves.contains(value); }

  /// The low `width` bits of `word`, with or without their sign.
  Value signExtend(Value word, unsigned width);
  Value zeroExtend(Value word, unsigned width);
  Value get(int32_t word);
  /// A vector of `parts`, or the only one.
  Value join(ValueRange parts);
  Value extract(Value joined, int32_t position);

private:
  struct Part {
    Value word;
    unsigned shift;
  };

  Value shiftRight(Value word, unsigned shift);
  Value encodeHalves(ArrayRef<Value> elements);
  Value findWord(ArrayRef<Value> elements) const;
  Value encodePart(Value element, Type scalar);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  DenseMap<Value, Part> halves, bytes;
};

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_WORDS_H
