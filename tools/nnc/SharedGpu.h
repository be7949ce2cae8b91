//===- SharedGpu.h - One GPU start-up for many sessions ---------*- C++ -*-===//

#ifndef NNC_TOOLS_SHAREDGPU_H
#define NNC_TOOLS_SHAREDGPU_H

#include "Session.h"

#include "nnc/vulkan.h"

namespace nnc::tool {

class SharedGpu {
public:
  /// Opens the device that `options` names, and points `options` at it.
  llvm::Error open(nnc_options &options) {
#ifdef NNC_ENABLE_VULKAN
    nnc_vulkan_device_options wanted = NNC_VULKAN_DEVICE_OPTIONS_INIT;
    wanted.device = options.device;
    if (nnc_status status = nnc_vulkan_device_create(&wanted, &vulkan.device))
      return check(status);
    owner.reset(vulkan.device, nnc_vulkan_device_destroy);
#endif
    options.vulkan = &vulkan;
    return llvm::Error::success();
  }

private:
  nnc_vulkan_options vulkan = NNC_VULKAN_OPTIONS_INIT;
  std::shared_ptr<nnc_vulkan_device> owner;
};

} // namespace nnc::tool

#endif // NNC_TOOLS_SHAREDGPU_H
