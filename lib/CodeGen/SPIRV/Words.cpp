//===- Words.cpp - Elements as parts of 32-bit words ----------------------===//

#include "Words.h"

#include "nnc/CodeGen/Common/Conversions.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

static unsigned getStoredWidth(Type scalar) {
  return std::max(scalar.getIntOrFloatBitWidth(), 8u);
}

Type vulkan::getRegisterType(Type scalar) {
  if (scalar.isF16() || scalar.isBF16())
    return Float32Type::get(scalar.getContext());
  if (scalar.isInteger(8) || scalar.isInteger(16))
    return IntegerType::get(scalar.getContext(), 32);
  return scalar;
}

Value Words::get(int32_t word) {
  return emitter.emitConstant(b.getI32IntegerAttr(word));
}

Value Words::join(ValueRange parts) {
  if (parts.size() == 1)
    return parts.front();
  return spirv::CompositeConstructOp::create(
      b, VectorType::get(parts.size(), parts.front().getType()), parts);
}

Value Words::extract(Value joined, int32_t position) {
  if (!isa<VectorType>(joined.getType()))
    return joined;
  return emitter.getOrEmit({{joined.getAsOpaquePointer()}, {position}}, [&] {
    return spirv::CompositeExtractOp::create(b, joined, ArrayRef(position));
  });
}

Value Words::shiftRight(Value word, unsigned shift) {
  return shift ? arith::ShRUIOp::create(b, word, get(shift)) : word;
}

Value Words::signExtend(Value word, unsigned width) {
  Value spare = get(32 - width);
  return arith::ShRSIOp::create(b, arith::ShLIOp::create(b, word, spare),
                                spare);
}

Value Words::zeroExtend(Value word, unsigned width) {
  return arith::AndIOp::create(b, word, get((1 << width) - 1));
}

Value Words::decode(ValueRange words, unsigned shift, Type scalar) {
  Value word = words.front();
  if (scalar.isF64())
    return spirv::BitcastOp::create(b, scalar, join(words));
  if (scalar.isInteger(64)) {
    Value low = arith::ExtUIOp::create(b, scalar, word);
    Value high = arith::ExtUIOp::create(b, scalar, words.back());
    Value width = emitter.emitConstant(b.getI64IntegerAttr(32));
    return arith::OrIOp::create(b, low, arith::ShLIOp::create(b, high, width));
  }
  if (getStoredWidth(scalar) == 32)
    return b.createOrFold<arith::BitcastOp>(scalar, word);
  if (scalar.isBF16())
    return emitFromHalfBits(b, shiftRight(word, shift), scalar);
  if (scalar.isF16()) {
    Type pair = VectorType::get(2, b.getF32Type());
    Value both = emitter.getOrEmit(
        {{word.getAsOpaquePointer(), pair.getAsOpaquePointer()}},
        [&] { return spirv::GLUnpackHalf2x16Op::create(b, pair, word); });
    Value value = extract(both, shift / 16);
    halves[value] = {word, shift};
    return value;
  }
  if (scalar.isInteger(1))
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                 zeroExtend(shiftRight(word, shift), 8),
                                 get(0));
  Value value = signExtend(shiftRight(word, shift), getStoredWidth(scalar));
  if (scalar.isInteger(8))
    bytes[value] = {word, shift};
  return value;
}

Value Words::encodeExactly(Value value, Type half) {
  if (auto known = halves.find(value); half.isF16() && known != halves.end())
    return zeroExtend(shiftRight(known->second.word, known->second.shift), 16);
  return emitToHalfBits(b, value, half);
}

Value Words::decodeExactly(Value bits, Type half) {
  Value value = emitFromHalfBits(b, bits, half);
  if (half.isF16())
    halves[value] = {bits, 0};
  return value;
}

/// One word of `f16`s, or null if it is best put together from their bits.
Value Words::encodeHalves(ArrayRef<Value> elements) {
  Value first = elements.front(), last = elements.back();
  if (isHalf(first) && isHalf(last)) {
    Part low = halves.at(first), high = halves.at(last);
    return low.word == high.word && low.shift < high.shift ? low.word : nullptr;
  }
  if (elements.size() == 1)
    last = emitter.emitConstant(b.getF32FloatAttr(0));
  return spirv::GLPackHalf2x16Op::create(b, b.getI32Type(),
                                         join({first, last}));
}

/// The word that `elements` are the four bytes of, if there is one.
Value Words::findWord(ArrayRef<Value> elements) const {
  Value word = bytes.lookup(elements.front()).word;
  for (auto [index, element] : llvm::enumerate(elements))
    if (Part part = bytes.lookup(element);
        part.word != word || part.shift != index * 8)
      return nullptr;
  return elements.size() == sizeof(int32_t) ? word : nullptr;
}

Value Words::encodePart(Value element, Type scalar) {
  if (scalar.isInteger(1))
    return arith::ExtUIOp::create(b, b.getI32Type(), element);
  if (getStoredWidth(scalar) == 32)
    return b.createOrFold<arith::BitcastOp>(b.getI32Type(), element);
  if (isa<FloatType>(scalar))
    return encodeExactly(element, scalar);
  return zeroExtend(element, getStoredWidth(scalar));
}

Values Words::encode(ArrayRef<Value> elements, Type scalar) {
  Type i32 = b.getI32Type();
  unsigned width = getStoredWidth(scalar);
  Values words;
  while (!elements.empty()) {
    ArrayRef<Value> parts = elements.take_front(std::max(32 / width, 1u));
    elements = elements.drop_front(parts.size());
    if (scalar.isF64()) {
      Value both =
          spirv::BitcastOp::create(b, VectorType::get(2, i32), parts.front());
      words.append({extract(both, 0), extract(both, 1)});
    } else if (width == 64) {
      Value high = arith::ShRUIOp::create(
          b, parts.front(), emitter.emitConstant(b.getI64IntegerAttr(32)));
      for (Value part : {parts.front(), high})
        words.push_back(arith::TruncIOp::create(b, i32, part));
    } else if (Value word =
                   scalar.isF16() ? encodeHalves(parts) : findWord(parts)) {
      words.push_back(word);
    } else {
      word = encodePart(parts.front(), scalar);
      for (unsigned index = 1; index < parts.size(); ++index) {
        Value part = encodePart(parts[index], scalar);
        word = arith::OrIOp::create(
            b, word, arith::ShLIOp::create(b, part, get(index * width)));
      }
      words.push_back(word);
    }
  }
  return words;
}
