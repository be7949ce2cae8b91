//===- Instance.cpp - The Vulkan loader and its devices -------------------===//

#include "Vulkan/Instance.h"

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace nnc::runtime::vulkan {

#if defined(_WIN32)
constexpr const char *loaderName = "vulkan-1.dll";
#elif defined(__APPLE__)
constexpr const char *loaderName = "libvulkan.1.dylib";
#elif defined(__ANDROID__)
constexpr const char *loaderName = "libvulkan.so";
#else
constexpr const char *loaderName = "libvulkan.so.1";
#endif

static nnc_status getStatus(VkResult result) {
  switch (result) {
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return NNC_OUT_OF_MEMORY;
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
  case VK_ERROR_OUT_OF_POOL_MEMORY:
  case VK_ERROR_TOO_MANY_OBJECTS:
    return NNC_OUT_OF_DEVICE_MEMORY;
  case VK_ERROR_DEVICE_LOST:
    return NNC_DEVICE_LOST;
  case VK_ERROR_INCOMPATIBLE_DRIVER:
  case VK_ERROR_INITIALIZATION_FAILED:
    return NNC_NO_DRIVER;
  default:
    return NNC_DRIVER_ERROR;
  }
}

nnc_status check(VkResult result, const char *call) {
  if (result >= VK_SUCCESS)
    return NNC_OK;
  nnc_status status = getStatus(result);
  return nnc_fail(status, "%s (%s returned %d)", nnc_status_string(status),
                  call, int(result));
}

bool hasExtension(const Array<VkExtensionProperties> &list, const char *name) {
  return std::any_of(list.begin(), list.end(), [&](const auto &extension) {
    return strcmp(extension.extensionName, name) == 0;
  });
}

size_t chooseAdapter(const Vector<Adapter> &adapters) {
  for (VkPhysicalDeviceType type : {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                    VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                    VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU})
    for (size_t i = 0; i < adapters.size(); ++i)
      if (adapters[i].type == type)
        return i;
  return 0;
}

Instance::~Instance() {
  if (isOwned && vkDestroyInstance)
    vkDestroyInstance(handle, nullptr);
  if (!library)
    return;
#ifdef _WIN32
  FreeLibrary(static_cast<HMODULE>(library));
#else
  dlclose(library);
#endif
}

nnc_status Instance::openLoader() {
  constexpr const char *entry = "vkGetInstanceProcAddr";
  void *address = nullptr;
#ifdef _WIN32
  if ((library = LoadLibraryA(loaderName)))
    address = reinterpret_cast<void *>(
        GetProcAddress(static_cast<HMODULE>(library), entry));
#else
  if ((library = dlopen(loaderName, RTLD_NOW | RTLD_LOCAL)))
    address = dlsym(library, entry);
#endif
  getProcAddr = reinterpret_cast<PFN_vkGetInstanceProcAddr>(address);
  return address
             ? NNC_OK
             : nnc_fail(NNC_NO_DRIVER,
                        "cannot load %s; install a Vulkan driver", loaderName);
}

nnc_status Instance::createInstance() {
  auto create = find<PFN_vkCreateInstance>("vkCreateInstance");
  auto listExtensions = find<PFN_vkEnumerateInstanceExtensionProperties>(
      "vkEnumerateInstanceExtensionProperties");
  if (!create || !listExtensions)
    return nnc_fail(NNC_NO_DRIVER, "the Vulkan loader has no driver");
  Array<VkExtensionProperties> extensions;
  NNC_TRY(enumerate(extensions, "vkEnumerateInstanceExtensionProperties",
                    [&](uint32_t *count, VkExtensionProperties *list) {
                      return listExtensions(nullptr, count, list);
                    }));

  VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO};
  application.pEngineName = "nnc";
  application.apiVersion = VK_API_VERSION_1_1;
  VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
  info.pApplicationInfo = &application;
  // Without this the loader hides drivers such as MoltenVK.
  const char *portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  if (hasExtension(extensions, portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  NNC_TRY(check(create(&info, nullptr, &handle), "vkCreateInstance"));
  isOwned = true;
  return NNC_OK;
}

static nnc_status checkFound(const char *missing) {
  return missing
             ? nnc_fail(NNC_NO_DRIVER,
                        "the driver lacks %s, which Vulkan 1.1 has", missing)
             : NNC_OK;
}

nnc_status Instance::open(PFN_vkGetInstanceProcAddr loader,
                          VkInstance existing) {
  getProcAddr = loader;
  if (!getProcAddr)
    NNC_TRY(openLoader());
  handle = existing;
  if (!handle)
    NNC_TRY(createInstance());
  const char *missing = nullptr;
#define INSTANCE_FUNCTION(name)                                                \
  if (!(name = find<PFN_##name>(#name)))                                       \
    missing = #name;
#include "Vulkan/Functions.def"
  return checkFound(missing);
}

nnc_status Instance::loadDeviceFunctions(VkDevice device) {
  const char *missing = nullptr;
#define DEVICE_FUNCTION(name)                                                  \
  if (!(name = PFN_##name(vkGetDeviceProcAddr(device, #name))))                \
    missing = #name;
#include "Vulkan/Functions.def"
  return checkFound(missing);
}

nnc_status
Instance::listQueueFamilies(VkPhysicalDevice device,
                            Array<VkQueueFamilyProperties> &families) const {
  return enumerate(
      families, "", [&](uint32_t *count, VkQueueFamilyProperties *list) {
        vkGetPhysicalDeviceQueueFamilyProperties(device, count, list);
        return VK_SUCCESS;
      });
}

/// A queue without graphics starts its work sooner. Returns the number of
/// families if none can compute.
static uint32_t
chooseQueueFamily(const Array<VkQueueFamilyProperties> &families) {
  for (VkQueueFlags unwanted : {VkQueueFlags{VK_QUEUE_GRAPHICS_BIT}, 0U})
    for (uint32_t i = 0; i < families.size(); ++i)
      if ((families[i].queueFlags & (VK_QUEUE_COMPUTE_BIT | unwanted)) ==
          VK_QUEUE_COMPUTE_BIT)
        return i;
  return uint32_t(families.size());
}

nnc_status Instance::listAdapters(Vector<Adapter> &adapters) const {
  Array<VkPhysicalDevice> devices;
  NNC_TRY(enumerate(devices, "vkEnumeratePhysicalDevices",
                    [&](uint32_t *count, VkPhysicalDevice *list) {
                      return vkEnumeratePhysicalDevices(handle, count, list);
                    }));
  for (VkPhysicalDevice device : devices) {
    // A device that was unplugged between the two calls leaves a gap.
    if (!device)
      continue;
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(device, &properties);
    Array<VkQueueFamilyProperties> families;
    NNC_TRY(listQueueFamilies(device, families));
    uint32_t family = chooseQueueFamily(families);
    if (properties.apiVersion >= VK_API_VERSION_1_1 && family < families.size())
      NNC_TRY(adapters.push({device, properties.deviceType, family}));
  }
  return adapters.size()
             ? NNC_OK
             : nnc_fail(NNC_NO_DRIVER, "there is no Vulkan 1.1 device");
}

} // namespace nnc::runtime::vulkan
