//===- Support.h - Stand-ins for the C++ library ----------------*- C++ -*-===//
//
// The runtime links with a plain C compiler, so it uses only those parts of the
// C++ library that live in headers, and no operator new.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_SUPPORT_H
#define NNC_RUNTIME_SUPPORT_H

#include "nnc/runtime.h"

#include <new>
#include <utility>

/// Returns from the enclosing function if `call` fails.
#define NNC_TRY(call)                                                          \
  do {                                                                         \
    if (nnc_status tried = (call))                                             \
      return tried;                                                            \
  } while (false)

namespace nnc::runtime {

constexpr size_t cacheLine = 64;
constexpr size_t maxMessageBytes = 512;

/// Returns memory aligned to a cache line, or null.
void *allocate(uint64_t bytes);
void deallocate(void *memory);
nnc_status failOutOfMemory(uint64_t bytes);

/// Returns a new object, or null.
template <typename T, typename... Args>
T *create(Args &&...args) {
  void *memory = allocate(sizeof(T));
  return memory ? new (memory) T(std::forward<Args>(args)...) : nullptr;
}

template <typename T>
void dispose(T *object) {
  if (!object)
    return;
  object->~T();
  deallocate(object);
}

/// An owning array whose allocation can fail.
template <typename T>
class Array {
public:
  Array() = default;
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;
  ~Array() { clear(); }

  /// Replaces the contents with `size` value-initialised elements.
  [[nodiscard]] nnc_status reset(size_t size) {
    clear();
    uint64_t bytes = uint64_t{size} * sizeof(T);
    elements = static_cast<T *>(allocate(bytes));
    if (!elements)
      return failOutOfMemory(bytes);
    for (; count < size; ++count)
      new (elements + count) T();
    return NNC_OK;
  }

  void clear() {
    for (T &element : *this)
      element.~T();
    deallocate(elements);
    elements = nullptr;
    count = 0;
  }

  size_t size() const { return count; }
  T *data() const { return elements; }
  T *begin() const { return elements; }
  T *end() const { return elements + count; }
  T &operator[](size_t index) const { return elements[index]; }

private:
  T *elements = nullptr;
  size_t count = 0;
};

/// Reads a monotonic clock.
uint64_t getNanoseconds();

} // namespace nnc::runtime

#endif // NNC_RUNTIME_SUPPORT_H
