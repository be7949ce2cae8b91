//===- Vector.h - A growing array of plain values ---------------*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_VECTOR_H
#define NNC_RUNTIME_VULKAN_VECTOR_H

#include "Support.h"

#include <algorithm>
#include <string.h>

namespace nnc::runtime::vulkan {

template <typename T>
class Vector {
public:
  Vector() = default;
  Vector(const Vector &) = delete;
  Vector &operator=(const Vector &) = delete;
  ~Vector() { deallocate(elements); }

  [[nodiscard]] nnc_status push(const T &element) {
    if (count == capacity)
      NNC_TRY(reserve(2 * count + 16));
    elements[count++] = element;
    return NNC_OK;
  }

  [[nodiscard]] nnc_status assign(const Vector &other) {
    count = 0;
    if (capacity < other.count)
      NNC_TRY(reserve(other.count));
    count = std::copy_n(other.elements, other.count, elements) - elements;
    return NNC_OK;
  }

  void truncate(size_t size) { count = size; }

  /// Compares bytes, so T must have no padding.
  bool operator==(const Vector &other) const {
    return count == other.count &&
           (!count || memcmp(elements, other.elements, count * sizeof(T)) == 0);
  }

  size_t size() const { return count; }
  T *begin() const { return elements; }
  T *end() const { return elements + count; }
  T &operator[](size_t index) const { return elements[index]; }

private:
  nnc_status reserve(size_t size) {
    uint64_t bytes = uint64_t{size} * sizeof(T);
    auto *larger = static_cast<T *>(allocate(bytes));
    if (!larger)
      return failOutOfMemory(bytes);
    std::copy_n(elements, count, larger);
    deallocate(elements);
    elements = larger;
    capacity = size;
    return NNC_OK;
  }

  T *elements = nullptr;
  size_t count = 0, capacity = 0;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_VECTOR_H
