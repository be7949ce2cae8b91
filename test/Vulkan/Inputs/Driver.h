//===- Driver.h - A driver that watches, lies and fails ---------*- C++ -*-===//
//
// Sits between the runtime and the real Vulkan loader, and also between the
// runtime and the C library's allocator.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_TEST_VULKAN_DRIVER_H
#define NNC_TEST_VULKAN_DRIVER_H

#include "Vulkan/Instance.h"
#include "nnc/vulkan.h"

#include <map>
#include <set>
#include <string>

struct Driver {
  /// Options for a device whose calls come here.
  static nnc_vulkan_device_options getOptions();

  /// Report a discrete GPU, which needs staging buffers.
  bool isDiscrete = false;
  /// Report buffers of at most 64 KiB and dispatches of 1000 workgroups.
  bool isSmall = false;

  /// Of the calls that can fail, the one with this number does.
  int failAt = -1;
  int fallibleCalls = 0;
  /// What it returns, unless it is one that can lose the device and
  /// `losesDevice` is set.
  VkResult failure = VK_ERROR_OUT_OF_HOST_MEMORY;
  bool losesDevice = false;
  std::string failedCall;

  std::map<std::string, int> calls;
  int liveObjects = 0;
  std::set<void *> liveAllocations;
  size_t cacheBytesLoaded = 0;
  /// Those of the device made last.
  nnc_vulkan_handles handles = {};
};

Driver &getDriver();

#endif // NNC_TEST_VULKAN_DRIVER_H
