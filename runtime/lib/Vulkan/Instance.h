//===- Instance.h - The Vulkan loader and its devices -----------*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_INSTANCE_H
#define NNC_RUNTIME_VULKAN_INSTANCE_H

#include "Vulkan/Vector.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#ifndef VK_KHR_cooperative_matrix
#error "nnc needs Vulkan headers 1.3.255 or later, or -DNNC_ENABLE_VULKAN=OFF"
#endif

// Vulkan's structures are written with their type first and the rest zero.
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

namespace nnc::runtime::vulkan {

/// Turns the result of the Vulkan function `call` into a status.
nnc_status check(VkResult result, const char *call);

/// Fills `list` through a call that takes a count and an array.
template <typename T, typename Call>
nnc_status enumerate(Array<T> &list, const char *name, Call call,
                     const T &blank = {}) {
  uint32_t count = 0;
  NNC_TRY(check(call(&count, nullptr), name));
  NNC_TRY(list.reset(count));
  std::fill(list.begin(), list.end(), blank);
  return check(call(&count, list.data()), name);
}

bool hasExtension(const Array<VkExtensionProperties> &list, const char *name);

/// A physical device that can run models.
struct Adapter {
  VkPhysicalDevice handle;
  VkPhysicalDeviceType type;
  uint32_t queueFamily;
};

/// Returns the index of the first adapter of the fastest type.
size_t chooseAdapter(const Vector<Adapter> &adapters);

class Instance {
public:
  Instance() = default;
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;
  ~Instance();

  /// Opens the system's loader unless `loader` is given, and makes a VkInstance
  /// unless `existing` is.
  nnc_status open(PFN_vkGetInstanceProcAddr loader, VkInstance existing);
  nnc_status loadDeviceFunctions(VkDevice device);

  /// Fails if there are none.
  nnc_status listAdapters(Vector<Adapter> &adapters) const;
  nnc_status listQueueFamilies(VkPhysicalDevice device,
                               Array<VkQueueFamilyProperties> &families) const;

  template <typename Function>
  Function find(const char *name) const {
    return reinterpret_cast<Function>(getProcAddr(handle, name));
  }

#define INSTANCE_FUNCTION(name) PFN_##name name = nullptr;
#define DEVICE_FUNCTION(name) PFN_##name name = nullptr;
#include "Vulkan/Functions.def"

private:
  nnc_status openLoader();
  nnc_status createInstance();

  void *library = nullptr;
  PFN_vkGetInstanceProcAddr getProcAddr = nullptr;
  VkInstance handle = VK_NULL_HANDLE;
  bool isOwned = false;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_INSTANCE_H
