//===- Memory.h - Buffers and images with their memory ----------*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_MEMORY_H
#define NNC_RUNTIME_VULKAN_MEMORY_H

#include "Vulkan/Device.h"

namespace nnc::runtime::vulkan {

constexpr uint64_t roundUp(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

enum class Placement {
  /// The device's fastest memory.
  Device,
  /// The same, and mapped if the device allows; the host should only write it.
  DeviceMapped,
  /// Mapped, and cached by the host.
  Host
};

/// One allocation of device memory. All mapped memory is coherent.
class Allocation {
public:
  Allocation() = default;
  Allocation(const Allocation &) = delete;
  Allocation &operator=(const Allocation &) = delete;

  /// Null unless the memory is mapped.
  char *getData() const { return data; }

protected:
  ~Allocation() { release(); }
  nnc_status allocate(const VkMemoryRequirements &needs, Placement placement);
  void release();

  Device *device = nullptr;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  char *data = nullptr;
};

using Range = VkDescriptorBufferInfo;

class Buffer : public Allocation {
public:
  ~Buffer() { clear(); }

  /// Replaces the buffer; on failure it is left empty.
  nnc_status reset(Device &owner, uint64_t bytes, Placement placement);
  void clear();

  uint64_t getSize() const { return size; }
  Range getRange(uint64_t offset, uint64_t bytes) const {
    return {handle, offset, bytes};
  }

private:
  VkBuffer handle = VK_NULL_HANDLE;
  uint64_t size = 0;
};

/// A storage image that stands in for a tensor of the arena.
class Image : public Allocation {
public:
  ~Image();

  /// `kind` is the operand's word in the kernel's properties.
  nnc_status initialize(Device &owner, uint32_t kind, uint64_t bytes);

  VkImage handle = VK_NULL_HANDLE;
  VkImageView view = VK_NULL_HANDLE;
};

/// The memory of one block of the host program.
///
/// A block of many tensors may outgrow the device's largest allocation. It is
/// then covered by windows that overlap by the size of the largest tensor, each
/// a buffer of its own. A tensor lives wholly in the last window that starts at
/// or before it, so the overlaps need not agree.
class Block {
public:
  nnc_status initialize(Device &device, uint64_t bytes, Placement placement);

  struct Window {
    Buffer buffer;
    /// The window's offset in the block.
    uint64_t start;
    /// The end of the last tensor written here that reaches into the next
    /// window's part, or 0 once something else has replaced it.
    uint64_t overhang;
  };
  const Array<Window> &getWindows() const { return windows; }

  /// Finds a tensor. Returns false if it does not lie within a window.
  bool locate(uint64_t offset, uint64_t bytes, Range &range) const;
  void noteWrite(uint64_t offset, uint64_t bytes);
  /// Finds bytes that may be in the middle of a tensor written earlier.
  Range locateWritten(uint64_t offset, uint64_t bytes) const;

private:
  Window &getWindow(uint64_t offset) const;

  Array<Window> windows;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_MEMORY_H
