//===- PreparedWeights.h - Weights rearranged once at load ------*- C++ -*-===//

#ifndef NNC_RUNTIME_CPU_PREPAREDWEIGHTS_H
#define NNC_RUNTIME_CPU_PREPAREDWEIGHTS_H

#include "System.h"
#include "nnc/model.h"

#include <atomic>
#include <string.h>

namespace nnc::runtime {

/// One session's hold on a variant's prepared weights. The first to take hold
/// makes them, and the last to let go frees them.
class PreparedWeights {
public:
  PreparedWeights() = default;
  PreparedWeights(const PreparedWeights &) = delete;
  PreparedWeights &operator=(const PreparedWeights &) = delete;

  ~PreparedWeights() {
    if (!held)
      return;
    Lock lock(*held);
    if (--held->holders == 0)
      deallocate(held->data);
  }

  /// Calls `fill(memory)`, which returns a status, unless another session has.
  template <typename Fill>
  nnc_status acquire(const nnc_preparation &preparation, Fill fill) {
    State &state = *static_cast<State *>(preparation.state);
    Lock lock(state);
    if (state.holders == 0) {
      state.data = allocate(preparation.bytes + cacheLine);
      if (!state.data)
        return failOutOfMemory(preparation.bytes);
      // What happened to lie in the padding could be slow to multiply.
      memset(state.data, 0, size_t(preparation.bytes));
      if (nnc_status status = fill(state.data)) {
        deallocate(state.data);
        return status;
      }
    }
    ++state.holders;
    held = &state;
    return NNC_OK;
  }

  void *getData() const { return held->data; }

private:
  struct State {
    std::atomic<uintptr_t> locked;
    uintptr_t holders;
    void *data;
  };
  static_assert(sizeof(State) <= NNC_PREPARATION_WORDS * sizeof(void *));

  struct Lock {
    explicit Lock(State &state) : state(state) {
      while (state.locked.exchange(1, std::memory_order_acquire))
        yieldThread();
    }
    ~Lock() { state.locked.store(0, std::memory_order_release); }

    State &state;
  };

  State *held = nullptr;
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_CPU_PREPAREDWEIGHTS_H
