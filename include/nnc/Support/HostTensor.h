//===- HostTensor.h - A tensor's value in host memory -----------*- C++ -*-===//

#ifndef NNC_SUPPORT_HOSTTENSOR_H
#define NNC_SUPPORT_HOSTTENSOR_H

#include "nnc/runtime.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace nnc {

struct HostTensor {
  nnc_dtype dtype;
  std::vector<int64_t> shape;
  /// Dense and row-major.
  std::vector<char> bytes;

  /// Fails if an extent is negative or the tensor would pass `maxBytes`.
  static llvm::Expected<HostTensor> zeros(nnc_dtype dtype,
                                          llvm::ArrayRef<int64_t> shape);
  static constexpr uint64_t maxBytes = uint64_t{16} << 30;

  size_t size() const { return bytes.size() / nnc_dtype_size(dtype); }
  bool isFloat() const;

  /// A long double holds every value of every element type exactly.
  long double get(size_t index) const;
  /// Rounds to a float type. Returns false if the type cannot hold `value`.
  bool set(size_t index, long double value);

  /// Fails on a value that overflows, or is not whole where it must be.
  llvm::Expected<HostTensor> convertTo(nnc_dtype type) const;
};

/// Returns text such as "float32[1, 3, 224, 224]".
std::string formatType(nnc_dtype dtype, llvm::ArrayRef<int64_t> shape);

} // namespace nnc

#endif // NNC_SUPPORT_HOSTTENSOR_H
