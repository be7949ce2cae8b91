//===- WeightFile.cpp - ncnn's weights, one after the other ---------------===//

#include "WeightFile.h"

#include "nnc/Dialect/Constants.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"

#include <cmath>

namespace nnc::importer::ncnn {

enum Tag : uint32_t {
  Float32 = 0,
  ScaledFloat32 = 0x0002C056,
  Float16 = 0x01306B47,
  BFloat16 = 0x01348B83,
  Int8 = 0x000D4B38,
};

static constexpr int64_t kMaxInventedElements = 1 << 28;

WeightFile::WeightFile(ModelBuilder &b, std::string path)
    : b(b), path(std::move(path)), stream(this->path, std::ios::binary) {
  openError = llvm::sys::fs::file_size(this->path, remaining);
  if (openError == std::errc::no_such_file_or_directory &&
      b.options.onInventedWeights) {
    b.options.onInventedWeights(this->path);
    random.emplace();
  } else if (!openError) {
    b.addSource(this->path);
    std::string start(32, 0);
    stream.rdbuf()->sgetn(start.data(), std::ssize(start));
    stream.seekg(0);
    checkNotPointer(start, this->path);
  }
}

void WeightFile::expect(uint64_t bytes) const {
  check(!openError, "cannot open the weights '{0}': {1}", path,
        openError.message());
  check(bytes <= remaining,
        "the weights '{0}' are too short: {1} bytes are left, and the layer "
        "needs {2}",
        path, remaining, bytes);
}

/// Each item starts at a multiple of four bytes.
void WeightFile::readBytes(MutableArrayRef<char> bytes) {
  uint64_t padded = llvm::alignTo(bytes.size(), 4);
  expect(padded);
  stream.read(bytes.data(), std::ssize(bytes))
      .ignore(static_cast<std::streamsize>(padded - bytes.size()));
  check(!stream.fail(), "cannot read the weights '{0}'", path);
  remaining -= padded;
}

Array WeightFile::read(ArrayRef<Expr> shape, Type element) {
  Tensor type = b.getTensor(shape, element);
  expect(type.getStorageBytes().getConstantTerm());
  return b.finish(createConstant(
      b, b.getLoc(), type, [&](MutableArrayRef<char> to) { readBytes(to); }));
}

Array WeightFile::invent(ArrayRef<Expr> shape, double low, double high) {
  Tensor type = b.getTensor(shape, b.getF32Type());
  int64_t count = type.getNumElements().getConstantTerm();
  check(count <= kMaxInventedElements, "will not make up {0} weights", count);
  double step = (high - low) / std::minstd_rand::max();
  return b.finish(
      createConstant(b, b.getLoc(), type, [&](MutableArrayRef<char> bytes) {
        std::generate_n(reinterpret_cast<float *>(bytes.data()), count,
                        [&] { return low + step * (*random)(); });
      }));
}

Array WeightFile::readFloats(ArrayRef<Expr> shape) {
  // These may be variances.
  return random ? invent(shape, 0.05, 0.15) : read(shape, b.getF32Type());
}

Array WeightFile::readTagged(ArrayRef<Expr> shape, bool mayBeInt8) {
  if (random) {
    // Values keep their size from layer to layer, and so stay normal floats.
    double limit =
        std::sqrt(3. / product(shape.drop_front()).getConstantTerm());
    return invent(shape, -limit, limit);
  }
  char tag[4];
  readBytes(tag);
  switch (llvm::support::endian::read32le(tag)) {
  case Float32:
  case ScaledFloat32:
    return read(shape, b.getF32Type());
  case Float16:
    return read(shape, b.getF16Type()).to(b.getF32Type());
  case BFloat16:
    return read(shape, b.getBF16Type()).to(b.getF32Type());
  case Int8:
    check(mayBeInt8, "has int8 weights, but no scales for them");
    return read(shape, b.getI8Type());
  default: {
    Array table = read({256}, b.getF32Type());
    return take(table, read(shape, b.getIntegerType(8, /*isSigned=*/false)), 0);
  }
  }
}

void WeightFile::finish() {
  check(remaining == 0,
        "the weights '{0}' are too long: {1} bytes follow those of this layer, "
        "which is the last to have any",
        path, remaining);
}

} // namespace nnc::importer::ncnn
