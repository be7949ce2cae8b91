//===- Driver.cpp - A driver that watches, lies and fails -----------------===//

#include "Driver.h"

#include <cerrno>
#include <dlfcn.h>
#include <mutex>
#include <string_view>

Driver &getDriver() {
  static auto *driver = new Driver;
  return *driver;
}

namespace {

/// The runtime makes pipelines on several threads.
std::mutex mutex;

/// Counts a call, and returns the failure to inject into it.
VkResult enter(std::string_view name, bool canFail) {
  std::lock_guard lock(mutex);
  Driver &driver = getDriver();
  ++driver.calls[std::string(name)];
  if (!canFail || driver.fallibleCalls++ != driver.failAt)
    return VK_SUCCESS;
  driver.failedCall = name;
  bool canLose = name == "vkQueueSubmit" || name == "vkWaitForFences" ||
                 name == "vkGetFenceStatus";
  if (canLose && driver.losesDevice)
    driver.failure = VK_ERROR_DEVICE_LOST;
  return driver.failure;
}

void countObjects(std::string_view name) {
  std::lock_guard lock(mutex);
  if (name.starts_with("vkCreate") || name == "vkAllocateMemory" ||
      name == "vkAllocateCommandBuffers")
    ++getDriver().liveObjects;
  if (name.starts_with("vkDestroy") || name.starts_with("vkFree"))
    --getDriver().liveObjects;
}

// These see the arguments of a call that has succeeded.
void observe(...) {}

void observe(VkPhysicalDevice, VkPhysicalDeviceProperties2 *all) {
  if (getDriver().isDiscrete)
    all->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (!getDriver().isSmall)
    return;
  all->properties.limits.maxStorageBufferRange = 32 << 10;
  all->properties.limits.maxComputeWorkGroupCount[0] = 1000;
  for (auto *next = static_cast<VkBaseOutStructure *>(all->pNext); next;
       next = next->pNext)
    if (next->sType ==
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
      reinterpret_cast<VkPhysicalDeviceMaintenance3Properties *>(next)
          ->maxMemoryAllocationSize = 64 << 10;
}

void observe(VkDevice, const VkPipelineCacheCreateInfo *info,
             const VkAllocationCallbacks *, VkPipelineCache *) {
  getDriver().cacheBytesLoaded = info->initialDataSize;
}

void observe(VkInstance instance, uint32_t *, VkPhysicalDevice *) {
  getDriver().handles.instance = instance;
}

void observe(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *) {
  getDriver().handles.physical_device = device;
}

void observe(VkDevice device, uint32_t family, uint32_t, VkQueue *queue) {
  getDriver().handles.device = device;
  getDriver().handles.queue = *queue;
  getDriver().handles.queue_family = family;
}

template <size_t N>
struct Name {
  constexpr Name(const char (&literal)[N]) { std::copy_n(literal, N, text); }
  char text[N];
};

template <Name Call, typename Function>
struct Hook;

template <Name Call, typename Result, typename... Args>
struct Hook<Call, Result (*)(Args...)> {
  static PFN_vkVoidFunction install(PFN_vkVoidFunction function) {
    real = reinterpret_cast<Result (*)(Args...)>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  }

  static Result call(Args... args) {
    if constexpr (std::is_void_v<Result>) {
      enter(Call.text, /*canFail=*/false);
      real(args...);
      countObjects(Call.text);
      observe(args...);
    } else {
      if (VkResult failure = enter(Call.text, /*canFail=*/true))
        return failure;
      VkResult result = real(args...);
      // Polling would make the number of calls vary from run to run.
      if constexpr (std::string_view(Call.text) == "vkGetFenceStatus")
        while (result == VK_NOT_READY && getDriver().failAt >= 0)
          result = real(args...);
      if (result == VK_SUCCESS) {
        countObjects(Call.text);
        observe(args...);
      }
      return result;
    }
  }

  static inline Result (*real)(Args...) = nullptr;
};

PFN_vkGetDeviceProcAddr realGetDeviceProcAddr = nullptr;
PFN_vkVoidFunction getDeviceProcAddr(VkDevice device, const char *name);

template <Name Call, typename Function>
PFN_vkVoidFunction install(PFN_vkVoidFunction function) {
  if constexpr (std::is_same_v<Function, PFN_vkGetDeviceProcAddr>) {
    realGetDeviceProcAddr = reinterpret_cast<Function>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(getDeviceProcAddr);
  } else {
    return Hook<Call, Function>::install(function);
  }
}

PFN_vkVoidFunction hook(std::string_view wanted, PFN_vkVoidFunction function) {
#define INSTANCE_FUNCTION(name)                                                \
  if (function && wanted == #name)                                             \
    return install<#name, PFN_##name>(function);
#define DEVICE_FUNCTION INSTANCE_FUNCTION
  INSTANCE_FUNCTION(vkCreateInstance)
  INSTANCE_FUNCTION(vkEnumerateInstanceExtensionProperties)
  INSTANCE_FUNCTION(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)
#include "Vulkan/Functions.def"
  return function;
}

PFN_vkVoidFunction getDeviceProcAddr(VkDevice device, const char *name) {
  return hook(name, realGetDeviceProcAddr(device, name));
}

PFN_vkVoidFunction getInstanceProcAddr(VkInstance instance, const char *name) {
  static auto real = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr"));
  return hook(name, real(instance, name));
}

} // namespace

nnc_vulkan_device_options Driver::getOptions() {
  nnc_vulkan_device_options options = NNC_VULKAN_DEVICE_OPTIONS_INIT;
  options.get_instance_proc_addr =
      reinterpret_cast<void (*)()>(getInstanceProcAddr);
  return options;
}

// NOLINTBEGIN: the linker's --wrap fixes these names.
extern "C" int __real_posix_memalign(void **, size_t, size_t);
extern "C" void __real_free(void *);

extern "C" int __wrap_posix_memalign(void **memory, size_t alignment,
                                     size_t size) {
  if (enter("posix_memalign", /*canFail=*/true))
    return ENOMEM;
  int error = __real_posix_memalign(memory, alignment, size);
  std::lock_guard lock(mutex);
  if (!error)
    getDriver().liveAllocations.insert(*memory);
  return error;
}

extern "C" void __wrap_free(void *memory) {
  std::lock_guard lock(mutex);
  getDriver().liveAllocations.erase(memory);
  __real_free(memory);
}
// NOLINTEND
