//===- PipelineCache.cpp - Keep pipelines between starts ------------------===//
//
// Some drivers crash on cache data that is damaged or comes from another
// version, so it reaches them only behind a header that rules out both.
//
//===----------------------------------------------------------------------===//

#include "Vulkan/Device.h"

using namespace nnc::runtime;
using namespace nnc::runtime::vulkan;

namespace {

struct CacheHeader {
  CacheHeader(const Device &device, const void *payload, size_t payloadSize)
      : vendor(device.capabilities.properties.vendorID),
        model(device.capabilities.properties.deviceID),
        driver(device.capabilities.properties.driverVersion),
        size(payloadSize) {
    memcpy(uuid, device.capabilities.properties.pipelineCacheUUID, sizeof uuid);
    // FNV-1a.
    for (size_t i = 0; i < payloadSize; ++i)
      hash = (hash ^ static_cast<const uint8_t *>(payload)[i]) * 0x100000001b3;
  }

  char magic[8] = {'n', 'n', 'c', 'p', 'i', 'p', 'e', '1'};
  uint32_t vendor, model, driver;
  uint32_t pointerSize = sizeof(void *);
  uint8_t uuid[VK_UUID_SIZE];
  uint64_t size;
  uint64_t hash = 0xcbf29ce484222325;
};

} // namespace

nnc_status nnc_vulkan_device::createPipelineCache(const void *data,
                                                  size_t size) {
  VkPipelineCacheCreateInfo info = {
      VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  if (data && size > sizeof(CacheHeader)) {
    const char *payload = static_cast<const char *>(data) + sizeof(CacheHeader);
    CacheHeader expected(*this, payload, size - sizeof(CacheHeader));
    if (memcmp(&expected, data, sizeof expected) == 0) {
      info.initialDataSize = size - sizeof(CacheHeader);
      info.pInitialData = payload;
    }
  }
  return NNC_VK_CREATE(*this, PipelineCache, info, pipelineCache);
}

nnc_status nnc_vulkan_save_pipeline_cache(nnc_vulkan_device *device, void *data,
                                          size_t *size) {
  if (!device || !size)
    return nnc_fail(NNC_INVALID_ARGUMENT, "the device or the size is null");
  // No pipeline is added while this is held.
  Lock lock(device->programsMutex);
  size_t payloadSize = 0;
  NNC_TRY(NNC_VK_CALL(*device, vkGetPipelineCacheData, device->pipelineCache,
                      &payloadSize, nullptr));
  size_t room = std::exchange(*size, sizeof(CacheHeader) + payloadSize);
  if (!data)
    return NNC_OK;
  if (room < *size)
    return nnc_fail(
        NNC_OUTPUT_TOO_SMALL,
        "the pipeline cache takes %zu bytes, but its buffer has %zu", *size,
        room);
  char *payload = static_cast<char *>(data) + sizeof(CacheHeader);
  NNC_TRY(NNC_VK_CALL(*device, vkGetPipelineCacheData, device->pipelineCache,
                      &payloadSize, payload));
  CacheHeader header(*device, payload, payloadSize);
  memcpy(data, &header, sizeof header);
  *size = sizeof header + payloadSize;
  return NNC_OK;
}
