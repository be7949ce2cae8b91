//===- runtime.hpp - Run compiled models from C++20 -------------*- C++ -*-===//
//
// A header-only wrapper of <nnc/runtime.h>. Failures throw nnc::Error.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_HPP
#define NNC_RUNTIME_HPP

#include "nnc/runtime.h"

#include <array>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <type_traits>

namespace nnc {

class Error : public std::runtime_error {
public:
  explicit Error(nnc_status status)
      : std::runtime_error(nnc_last_error()), code(status) {}
  nnc_status status() const { return code; }

private:
  nnc_status code;
};

inline void check(nnc_status status) {
  if (status != NNC_OK)
    throw Error(status);
}

/// The element type that T stands for. Pass 16-bit floats as uint16_t.
template <typename T>
constexpr nnc_dtype dtypeOf() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  constexpr bool isSigned = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>)
    return NNC_BOOL;
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? NNC_FLOAT32 : NNC_FLOAT64;
  return sizeof(T) == 1   ? (isSigned ? NNC_INT8 : NNC_UINT8)
         : sizeof(T) == 2 ? (isSigned ? NNC_INT16 : NNC_UINT16)
         : sizeof(T) == 4 ? (isSigned ? NNC_INT32 : NNC_UINT32)
                          : (isSigned ? NNC_INT64 : NNC_UINT64);
}

/// An input's elements and shape. It owns neither.
class Input {
public:
  /// Taken from the session: fed-back state, or its own buffer.
  Input() = default;

  /// A static shape may be left out.
  template <std::ranges::contiguous_range Range>
  Input(const Range &elements, std::span<const int64_t> shape = {})
      : dtype(dtypeOf<std::ranges::range_value_t<Range>>()),
        tensor{std::ranges::data(elements), std::span(elements).size_bytes(),
               shape.data(), shape.size()} {}

  /// The braces last until the end of the statement, so use this in the call.
  template <std::ranges::contiguous_range Range>
  Input(const Range &elements, std::initializer_list<int64_t> shape)
      : Input(elements, std::span(shape.begin(), shape.size())) {}

private:
  friend class Session;
  nnc_dtype dtype{};
  nnc_tensor tensor{};
};

/// Serves one thread at a time.
class Session {
public:
  explicit Session(const nnc_model *model,
                   const nnc_options &options = NNC_OPTIONS_INIT)
      : model(model) {
    nnc_session *created = nullptr;
    check(nnc_session_create(model, &options, &created));
    session.reset(created);
  }

  /// Takes an Input or a contiguous range for each input, in the model's order.
  template <typename... Inputs>
  void run(const Inputs &...inputs) {
    [[maybe_unused]] size_t index = 0;
    std::array<nnc_tensor, sizeof...(Inputs)> tensors{
        unwrap(Input(inputs), index++)...};
    check(nnc_session_run(get(), tensors.data(), tensors.size(), nullptr,
                          nnc_model_output_count(model)));
  }

  /// The elements of an output, which last until the next run.
  template <typename T>
  std::span<const T> output(size_t index = 0) const {
    nnc_tensor tensor = describeOutput(index);
    checkType(*nnc_model_output(model, index), dtypeOf<T>());
    return {static_cast<const T *>(tensor.data), tensor.size / sizeof(T)};
  }

  std::span<const int64_t> outputShape(size_t index = 0) const {
    nnc_tensor tensor = describeOutput(index);
    return {tensor.shape, tensor.rank};
  }

  /// Makes each run's `output` the next run's `input`; pass Input() for it.
  void feedBack(size_t output, size_t input) {
    check(nnc_session_feed_back(get(), output, input));
  }
  void resetState() { check(nnc_session_reset_state(get())); }

  /// May be called from any thread.
  void cancel() const { nnc_session_cancel(get()); }

  /// For the C calls, such as PREFIX_run.
  nnc_session *get() const { return session.get(); }

private:
  struct Destroy {
    void operator()(nnc_session *session) const {
      nnc_session_destroy(session);
    }
  };

  static void checkType(const nnc_tensor_info &info, nnc_dtype dtype) {
    bool isHalf = info.dtype == NNC_FLOAT16 || info.dtype == NNC_BFLOAT16;
    if (dtype != (isHalf ? NNC_UINT16 : info.dtype))
      check(nnc_fail(NNC_INVALID_ARGUMENT, "'%s' holds %s, not %s", info.name,
                     nnc_dtype_name(info.dtype), nnc_dtype_name(dtype)));
  }

  nnc_tensor unwrap(const Input &input, size_t index) const {
    const nnc_tensor_info *info = nnc_model_input(model, index);
    if (info && input.tensor.data)
      checkType(*info, input.dtype);
    return input.tensor;
  }

  nnc_tensor describeOutput(size_t index) const {
    nnc_tensor tensor{};
    check(nnc_session_output(get(), index, &tensor));
    return tensor;
  }

  const nnc_model *model;
  std::unique_ptr<nnc_session, Destroy> session;
};

} // namespace nnc

#endif // NNC_RUNTIME_HPP
