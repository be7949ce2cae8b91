//===- HostTensor.cpp - A tensor's value in host memory -------------------===//

#include "nnc/Support/HostTensor.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <cstring>
#include <limits>

using namespace llvm;
using namespace nnc;

namespace {
template <const fltSemantics &(*Semantics)()>
struct Float16 {
  uint16_t bits = 0;

  Float16() = default;
  explicit Float16(long double value) {
    APFloat number(static_cast<double>(value));
    bool losesInfo = false;
    number.convert(Semantics(), APFloat::rmNearestTiesToEven, &losesInfo);
    bits = number.bitcastToAPInt().getZExtValue();
  }
  explicit operator long double() const {
    return APFloat(Semantics(), APInt(16, bits)).convertToFloat();
  }
};
} // namespace

/// Calls `visitor` with a zero of the C++ type that stands for `dtype`.
template <typename Visitor>
static auto visitType(nnc_dtype dtype, Visitor visitor) {
  switch (dtype) {
  case NNC_FLOAT32:
    return visitor(float{});
  case NNC_FLOAT64:
    return visitor(double{});
  case NNC_FLOAT16:
    return visitor(Float16<APFloat::IEEEhalf>{});
  case NNC_BFLOAT16:
    return visitor(Float16<APFloat::BFloat>{});
  case NNC_BOOL:
  case NNC_UINT8:
    return visitor(uint8_t{});
  case NNC_UINT16:
    return visitor(uint16_t{});
  case NNC_UINT32:
    return visitor(uint32_t{});
  case NNC_UINT64:
    return visitor(uint64_t{});
  case NNC_INT8:
    return visitor(int8_t{});
  case NNC_INT16:
    return visitor(int16_t{});
  case NNC_INT32:
    return visitor(int32_t{});
  case NNC_INT64:
    return visitor(int64_t{});
  }
  llvm_unreachable("unknown element type");
}

Expected<HostTensor> HostTensor::zeros(nnc_dtype dtype,
                                       ArrayRef<int64_t> shape) {
  uint64_t size = nnc_dtype_size(dtype);
  for (int64_t extent : shape) {
    if (extent < 0)
      return createStringError(formatType(dtype, shape) +
                               " has a negative extent");
    size = SaturatingMultiply<uint64_t>(size, extent);
  }
  if (size > maxBytes)
    return createStringError(formatv("{0} passes the limit of {1} GiB",
                                     formatType(dtype, shape), maxBytes >> 30));
  return HostTensor{dtype, shape, std::vector<char>(size)};
}

bool HostTensor::isFloat() const {
  return visitType(dtype, []<typename T>(T) { return !std::is_integral_v<T>; });
}

long double HostTensor::get(size_t index) const {
  return visitType(dtype, [&](auto element) {
    std::memcpy(&element, &bytes[index * sizeof element], sizeof element);
    return static_cast<long double>(element);
  });
}

bool HostTensor::set(size_t index, long double value) {
  return visitType(dtype, [&]<typename T>(T element) {
    if constexpr (std::is_integral_v<T>) {
      T highest = dtype == NNC_BOOL ? 1 : std::numeric_limits<T>::max();
      if (value != std::trunc(value) || value < std::numeric_limits<T>::min() ||
          value > highest)
        return false;
    }
    element = static_cast<T>(value);
    std::memcpy(&bytes[index * sizeof element], &element, sizeof element);
    return std::isinf(static_cast<long double>(element)) == std::isinf(value);
  });
}

Expected<HostTensor> HostTensor::convertTo(nnc_dtype type) const {
  if (type == dtype)
    return *this;
  Expected<HostTensor> result = zeros(type, shape);
  for (size_t index = 0, end = size(); result && index < end; ++index)
    if (!result->set(index, get(index)))
      return createStringError("element %zu is %Lg, which %s cannot hold",
                               index, get(index), nnc_dtype_name(type));
  return result;
}

std::string nnc::formatType(nnc_dtype dtype, ArrayRef<int64_t> shape) {
  return formatv("{0}[{1}]", nnc_dtype_name(dtype), iterator_range(shape));
}
