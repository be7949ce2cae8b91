//===- Memory.cpp - Buffers and images with their memory ------------------===//

#include "Vulkan/Memory.h"
#include "nnc/model.h"

#include <inttypes.h>

namespace nnc::runtime::vulkan {

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags mapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

nnc_status Allocation::allocate(const VkMemoryRequirements &needs,
                                Placement placement) {
  // The best first. A full heap sends the allocation on to the next choice, as
  // the part of a discrete GPU's memory that can be mapped is often small.
  static constexpr VkMemoryPropertyFlags choices[][2] = {
      {local, local}, {local | mapped, local}, {mapped | cached, mapped}};
  const VkPhysicalDeviceMemoryProperties &types = device->capabilities.memory;
  uint32_t untried = needs.memoryTypeBits;
  for (VkMemoryPropertyFlags wanted : choices[int(placement)]) {
    for (uint32_t type = 0; type < types.memoryTypeCount; ++type) {
      VkMemoryPropertyFlags flags = types.memoryTypes[type].propertyFlags;
      if (!(untried >> type & 1) || (flags & wanted) != wanted ||
          flags & ~(local | mapped | cached) ||
          needs.size >
              types.memoryHeaps[types.memoryTypes[type].heapIndex].size)
        continue;
      untried &= ~(1U << type);
      VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   nullptr, needs.size, type};
      nnc_status status = device->make(device->vk.vkAllocateMemory,
                                       "vkAllocateMemory", info, memory);
      if (status == NNC_OUT_OF_DEVICE_MEMORY)
        continue;
      if (status || !(wanted & mapped))
        return status;
      void *address = nullptr;
      NNC_TRY(NNC_VK_CALL(*device, vkMapMemory, memory, 0, VK_WHOLE_SIZE, 0,
                          &address));
      data = static_cast<char *>(address);
      return NNC_OK;
    }
  }
  return nnc_fail(NNC_OUT_OF_DEVICE_MEMORY,
                  "the GPU cannot allocate %" PRIu64 " bytes", needs.size);
}

void Allocation::release() {
  if (device)
    device->unmake(device->vk.vkFreeMemory, memory);
  data = nullptr;
}

void Buffer::clear() {
  if (device)
    NNC_VK_DESTROY(*device, Buffer, handle);
  release();
  size = 0;
}

nnc_status Buffer::reset(Device &owner, uint64_t bytes, Placement placement) {
  clear();
  device = &owner;
  if (bytes > owner.capabilities.maxAllocationBytes)
    return nnc_fail(NNC_OUT_OF_DEVICE_MEMORY,
                    "%" PRIu64 " bytes are more than the GPU's largest buffer",
                    bytes);
  VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
  info.size = bytes;
  info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  NNC_TRY(NNC_VK_CREATE(owner, Buffer, info, handle));
  VkMemoryRequirements needs;
  owner.vk.vkGetBufferMemoryRequirements(owner.handle, handle, &needs);
  nnc_status status = allocate(needs, placement);
  if (!status)
    status = NNC_VK_CALL(owner, vkBindBufferMemory, handle, memory, 0);
  if (status)
    clear();
  else
    size = bytes;
  return status;
}

Image::~Image() {
  if (!device)
    return;
  NNC_VK_DESTROY(*device, ImageView, view);
  NNC_VK_DESTROY(*device, Image, handle);
}

nnc_status Image::initialize(Device &owner, uint32_t kind, uint64_t bytes) {
  static constexpr struct {
    VkFormat format;
    uint32_t texelBytes;
  } formats[] = {{VK_FORMAT_R32G32B32A32_UINT, 16},
                 {VK_FORMAT_R16G16B16A16_UINT, 8},
                 {VK_FORMAT_R32_UINT, 4}};
  uint32_t width = kind >> NNC_GPU_WIDTH_SHIFT;
  auto [format, texelBytes] =
      formats[kind - (width << NNC_GPU_WIDTH_SHIFT) - NNC_GPU_IMAGE_RGBA32UI];
  uint64_t rowBytes = uint64_t{width} * texelBytes;
  uint64_t height = std::max<uint64_t>(roundUp(bytes, rowBytes) / rowBytes, 1);
  if (std::max<uint64_t>(width, height) > owner.getLimits().maxImageDimension2D)
    return nnc_fail(NNC_UNSUPPORTED_DEVICE,
                    "the GPU has no images of %u x %" PRIu64 " texels", width,
                    height);

  device = &owner;
  VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO};
  info.imageType = VK_IMAGE_TYPE_2D;
  info.format = format;
  info.extent = {width, uint32_t(height), 1};
  info.mipLevels = info.arrayLayers = 1;
  info.samples = VK_SAMPLE_COUNT_1_BIT;
  info.usage = VK_IMAGE_USAGE_STORAGE_BIT;
  NNC_TRY(NNC_VK_CREATE(owner, Image, info, handle));
  VkMemoryRequirements needs;
  owner.vk.vkGetImageMemoryRequirements(owner.handle, handle, &needs);
  NNC_TRY(allocate(needs, Placement::Device));
  NNC_TRY(NNC_VK_CALL(owner, vkBindImageMemory, handle, memory, 0));

  VkImageViewCreateInfo viewInfo = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO};
  viewInfo.image = handle;
  viewInfo.viewType = VK_IMAGE_VIEW_TYPE_2D;
  viewInfo.format = format;
  viewInfo.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
  return NNC_VK_CREATE(owner, ImageView, viewInfo, view);
}

nnc_status Block::initialize(Device &device, uint64_t bytes,
                             Placement placement) {
  constexpr uint64_t step = NNC_GPU_ALIGNMENT;
  const VkPhysicalDeviceMemoryProperties &memory = device.capabilities.memory;
  if (std::none_of(memory.memoryHeaps,
                   memory.memoryHeaps + memory.memoryHeapCount,
                   [&](const VkMemoryHeap &heap) { return bytes < heap.size; }))
    return nnc_fail(NNC_OUT_OF_DEVICE_MEMORY,
                    "%" PRIu64 " bytes are more than the GPU has", bytes);

  // Even an empty tensor at the very end has a binding.
  uint64_t size = roundUp(bytes, step) + step;
  uint64_t limit = device.capabilities.maxAllocationBytes / step * step;
  uint64_t overlap =
      std::min<uint64_t>(device.getLimits().maxStorageBufferRange, limit / 2);
  uint64_t stride = (limit - overlap) / step * step;
  NNC_TRY(windows.reset(
      size <= limit ? 1 : size_t(roundUp(size - limit, stride) / stride + 1)));
  uint64_t start = 0;
  for (Window &window : windows) {
    window.start = std::exchange(start, start + stride);
    NNC_TRY(window.buffer.reset(device, std::min(limit, size - window.start),
                                placement));
  }
  return NNC_OK;
}

Block::Window &Block::getWindow(uint64_t offset) const {
  Window *window = windows.end() - 1;
  while (window->start > offset)
    --window;
  return *window;
}

bool Block::locate(uint64_t offset, uint64_t bytes, Range &range) const {
  const Window &window = getWindow(offset);
  range = window.buffer.getRange(offset - window.start, bytes);
  return range.offset + bytes <= window.buffer.getSize();
}

void Block::noteWrite(uint64_t offset, uint64_t bytes) {
  Window *window = &getWindow(offset);
  if (window != windows.begin() && offset < window[-1].overhang)
    window[-1].overhang = 0;
  if (window + 1 != windows.end() && offset + bytes > window[1].start)
    window->overhang = offset + bytes;
}

Range Block::locateWritten(uint64_t offset, uint64_t bytes) const {
  const Window *window = &getWindow(offset);
  if (window != windows.begin() && offset < window[-1].overhang)
    --window;
  return window->buffer.getRange(offset - window->start, bytes);
}

} // namespace nnc::runtime::vulkan
