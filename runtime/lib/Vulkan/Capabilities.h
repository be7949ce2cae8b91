//===- Capabilities.h - What a physical device offers -----------*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_CAPABILITIES_H
#define NNC_RUNTIME_VULKAN_CAPABILITIES_H

#include "Vulkan/Instance.h"
#include "nnc/vulkan.h"

namespace nnc::runtime::vulkan {

/// Which of a device's optional features may be used.
struct FeatureFilter {
  bool admits(const char *name) const;

  /// Null means those named by the environment.
  const char *disabled = nullptr;
  /// Those that an application's VkDevice has enabled; null for our own.
  const char *enabled = nullptr;
};

class Capabilities {
public:
  nnc_status query(const Instance &vk, VkPhysicalDevice device,
                   FeatureFilter filter);
  /// Makes a device that has all the listed features enabled, and one queue.
  nnc_status createDevice(const Instance &vk, const Adapter &adapter,
                          VkDevice &device) const;

  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  uint64_t maxAllocationBytes = 0;
  /// Whether a pipeline can ask for a subgroup size.
  bool canRequireSubgroupSize = false;
  /// In the syntax of Variants.h.
  char features[sizeof nnc_vulkan_device_info::features] = "";

private:
  /// Appends an item, if it fits.
  template <typename... Args>
  void add(const char *format, Args... args);
  void addOptionalFeatures(const Instance &vk, VkPhysicalDevice device,
                           const FeatureFilter &filter);
  void addProperties(const Instance &vk, VkPhysicalDevice device,
                     const FeatureFilter &filter);
  nnc_status addMatrixShapes(const Instance &vk, VkPhysicalDevice device);

  Array<VkExtensionProperties> extensions;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_CAPABILITIES_H
