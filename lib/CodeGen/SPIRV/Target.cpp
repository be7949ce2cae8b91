//===- Target.cpp - What the GPU generators know of a device --------------===//

#include "nnc/CodeGen/SPIRV/Target.h"

using namespace mlir;
using namespace mlir::nn::vulkan;

static std::optional<MatrixShape> parseMatrixShape(StringRef text) {
  MatrixShape shape{};
  auto consume = [&](StringRef separator, int64_t &size) {
    return text.consume_front(separator) && !text.consumeInteger(10, size) &&
           size >= 8 && size <= 64 && llvm::isPowerOf2_64(size);
  };
  if (consume("", shape.rows) && consume("x", shape.columns) &&
      consume("x", shape.depth) && consume("/", shape.subgroupSize) &&
      text.empty())
    return shape;
  return std::nullopt;
}

llvm::Expected<Target> Target::get(StringRef name) {
  Target target{name.str()};
  if (name == "portable")
    return target;
  target.hasIntegerDots = true;
  if (name == "int-dot")
    return target;
  target.matrix = parseMatrixShape(name);
  if (!target.matrix)
    return llvm::createStringError(
        "unknown GPU '" + name +
        "'; give 'portable', 'int-dot', or a cooperative matrix shape and a "
        "subgroup size "
        "as in '16x16x16/32', each a power of two from 8 to 64");
  // The least that the devices with such subgroups offer.
  bool isWide = target.matrix->subgroupSize >= 32;
  target.invocations = isWide ? 512 : 256;
  target.workgroupBytes = isWide ? 48 << 10 : 32 << 10;
  target.storesHalves = true;
  return target;
}
