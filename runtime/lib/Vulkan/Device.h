//===- Device.h - A GPU that sessions share ---------------------*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_DEVICE_H
#define NNC_RUNTIME_VULKAN_DEVICE_H

#include "System.h"
#include "Vulkan/Capabilities.h"

#include <atomic>

/// Calls a function of `device` that takes its VkDevice first; gives a status.
#define NNC_VK_CALL(device, function, ...)                                     \
  (device).check((device).vk.function((device).handle, __VA_ARGS__), #function)

/// Calls vkCreate`Type`, and sets `result` only if that succeeds.
#define NNC_VK_CREATE(device, Type, info, result)                              \
  (device).make((device).vk.vkCreate##Type, "vkCreate" #Type, info, result)

#define NNC_VK_DESTROY(device, Type, object)                                   \
  (device).unmake((device).vk.vkDestroy##Type, object)

namespace nnc::runtime::vulkan {

class Program;

/// Holds a semaphore that serves as a mutex.
class Lock {
public:
  explicit Lock(Semaphore *mutex) : mutex(mutex) { await(mutex); }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;
  ~Lock() { post(mutex); }

private:
  Semaphore *mutex;
};

using Device = nnc_vulkan_device;

} // namespace nnc::runtime::vulkan

struct nnc_vulkan_device {
  ~nnc_vulkan_device();
  nnc_status open(const nnc_vulkan_device_options &options);

  void retain() { ++holders; }
  void release() {
    if (--holders == 0)
      nnc::runtime::dispose(this);
  }

  /// Also remembers if the device is lost.
  nnc_status check(VkResult result, const char *call);
  nnc_status checkAlive() const;
  void markLost() { isLost = true; }

  template <typename Function, typename Info, typename Handle>
  nnc_status make(Function function, const char *call, const Info &info,
                  Handle &result) {
    Handle made = VK_NULL_HANDLE;
    NNC_TRY(check(function(handle, &info, nullptr, &made), call));
    result = made;
    return NNC_OK;
  }

  template <typename Function, typename Handle>
  void unmake(Function function, Handle &object) const {
    if (object)
      function(handle, object, nullptr);
    object = VK_NULL_HANDLE;
  }

  nnc_status submit(VkCommandBuffer commands, VkFence fence);

  const VkPhysicalDeviceLimits &getLimits() const {
    return capabilities.properties.limits;
  }
  bool isOfType(VkPhysicalDeviceType type) const {
    return capabilities.properties.deviceType == type;
  }
  /// Whether the device reads the host's memory as fast as its own.
  bool hasUnifiedMemory() const {
    return isOfType(VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) ||
           isOfType(VK_PHYSICAL_DEVICE_TYPE_CPU);
  }

  nnc::runtime::vulkan::Instance vk;
  nnc::runtime::vulkan::Capabilities capabilities;
  VkDevice handle = VK_NULL_HANDLE;
  VkPipelineCache pipelineCache = VK_NULL_HANDLE;
  uint32_t queueFamily = 0;
  uint32_t timestampBits = 0;
  uint64_t workPerSubmit = 0;
  bool assumeIdle = false;

  /// The models that have sessions, and the mutex that guards the list.
  nnc::runtime::vulkan::Program *programs = nullptr;
  nnc::runtime::Semaphore *programsMutex = nullptr;

private:
  nnc_status createDevice(const nnc_vulkan_device_options &options,
                          VkPhysicalDevice &physicalDevice);
  nnc_status createPipelineCache(const void *data, size_t size);

  VkQueue queue = VK_NULL_HANDLE;
  nnc::runtime::Semaphore *queueMutex = nullptr;
  /// All null unless the VkDevice is the application's.
  nnc_vulkan_handles foreign = {};
  std::atomic<uint32_t> holders = 1;
  std::atomic<bool> isLost = false;
};

#endif // NNC_RUNTIME_VULKAN_DEVICE_H
