//===- Device.cpp - A GPU that sessions share -----------------------------===//

#include "Vulkan/Device.h"
#include "Vulkan/Variants.h"

#include <stdio.h>

using namespace nnc::runtime;
using namespace nnc::runtime::vulkan;

/// Every session has waited for its own work before it lets go of the device.
nnc_vulkan_device::~nnc_vulkan_device() {
  NNC_VK_DESTROY(*this, PipelineCache, pipelineCache);
  if (handle && !foreign.device && vk.vkDestroyDevice)
    vk.vkDestroyDevice(handle, nullptr);
  for (Semaphore *mutex : {queueMutex, programsMutex})
    if (mutex)
      destroySemaphore(mutex);
}

nnc_status
nnc_vulkan_device::createDevice(const nnc_vulkan_device_options &options,
                                VkPhysicalDevice &physicalDevice) {
  Vector<Adapter> adapters;
  NNC_TRY(vk.listAdapters(adapters));
  if (options.device > adapters.size())
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "there is no Vulkan device %u; the last is %zu",
                    options.device - 1, adapters.size() - 1);
  const Adapter &adapter =
      adapters[options.device ? options.device - 1 : chooseAdapter(adapters)];
  physicalDevice = adapter.handle;
  queueFamily = adapter.queueFamily;
  NNC_TRY(capabilities.query(vk, adapter.handle, {options.disabled_features}));
  NNC_TRY(capabilities.createDevice(vk, adapter, handle));
  NNC_TRY(vk.loadDeviceFunctions(handle));
  vk.vkGetDeviceQueue(handle, queueFamily, 0, &queue);
  return NNC_OK;
}

/// Drivers reset a GPU after about two seconds in one submission. These amounts
/// take under one on the slowest device of each kind.
static uint64_t getDefaultWorkPerSubmit(const Device &device) {
  if (!device.isOfType(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU))
    return uint64_t{1} << 34;
  bool isRecent = hasFeature(device.capabilities.features, "matrix");
  return uint64_t{1} << (isRecent ? 40 : 37);
}

nnc_status nnc_vulkan_device::open(const nnc_vulkan_device_options &options) {
  for (Semaphore **mutex : {&queueMutex, &programsMutex}) {
    *mutex = createSemaphore();
    if (!*mutex)
      return failOutOfMemory(cacheLine);
    post(*mutex);
  }
  if (options.handles) {
    foreign = *options.handles;
    if (!foreign.instance || !foreign.physical_device || !foreign.device ||
        !foreign.queue)
      return nnc_fail(NNC_INVALID_ARGUMENT, "a Vulkan handle is null");
  }
  NNC_TRY(vk.open(reinterpret_cast<PFN_vkGetInstanceProcAddr>(
                      options.get_instance_proc_addr),
                  static_cast<VkInstance>(foreign.instance)));

  auto physicalDevice = static_cast<VkPhysicalDevice>(foreign.physical_device);
  if (options.handles) {
    handle = static_cast<VkDevice>(foreign.device);
    queue = static_cast<VkQueue>(foreign.queue);
    queueFamily = foreign.queue_family;
    const char *enabled = foreign.enabled_features;
    NNC_TRY(vk.loadDeviceFunctions(handle));
    NNC_TRY(capabilities.query(
        vk, physicalDevice,
        {options.disabled_features, enabled ? enabled : ""}));
  } else {
    NNC_TRY(createDevice(options, physicalDevice));
  }

  Array<VkQueueFamilyProperties> families;
  NNC_TRY(vk.listQueueFamilies(physicalDevice, families));
  if (queueFamily >= families.size() ||
      !(families[queueFamily].queueFlags & VK_QUEUE_COMPUTE_BIT))
    return nnc_fail(NNC_INVALID_ARGUMENT, "queue family %u cannot compute",
                    queueFamily);
  timestampBits = families[queueFamily].timestampValidBits;
  assumeIdle = options.assume_idle;
  workPerSubmit = options.work_per_submit ? options.work_per_submit
                                          : getDefaultWorkPerSubmit(*this);
  return createPipelineCache(options.pipeline_cache,
                             options.pipeline_cache_size);
}

nnc_status nnc_vulkan_device::check(VkResult result, const char *call) {
  if (result == VK_ERROR_DEVICE_LOST)
    markLost();
  return vulkan::check(result, call);
}

nnc_status nnc_vulkan_device::checkAlive() const {
  return isLost ? nnc_fail(NNC_DEVICE_LOST, "the device was lost earlier")
                : NNC_OK;
}

nnc_status nnc_vulkan_device::submit(VkCommandBuffer commands, VkFence fence) {
  VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO};
  info.commandBufferCount = 1;
  info.pCommandBuffers = &commands;
  Lock lock(queueMutex);
  if (foreign.lock_queue)
    foreign.lock_queue(foreign.user_data, 1);
  VkResult result = vk.vkQueueSubmit(queue, 1, &info, fence);
  if (foreign.lock_queue)
    foreign.lock_queue(foreign.user_data, 0);
  return check(result, "vkQueueSubmit");
}

nnc_status nnc_vulkan_device_create(const nnc_vulkan_device_options *given,
                                    nnc_vulkan_device **device) {
  if (!device)
    return nnc_fail(NNC_INVALID_ARGUMENT, "the place for the device is null");
  *device = nullptr;
  if (given && given->struct_size < sizeof given->struct_size)
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "nnc_vulkan_device_options.struct_size is not set");
  nnc_vulkan_device_options options = NNC_VULKAN_DEVICE_OPTIONS_INIT;
  if (given)
    memcpy(&options, given, std::min(given->struct_size, sizeof options));
  auto *created = create<Device>();
  if (!created)
    return failOutOfMemory(sizeof(Device));
  nnc_status status = created->open(options);
  if (status)
    created->release();
  else
    *device = created;
  return status;
}

void nnc_vulkan_device_destroy(nnc_vulkan_device *device) {
  if (device)
    device->release();
}

static void describe(const Capabilities &device, nnc_vulkan_device_info &info) {
  static constexpr const char *types[] = {"other", "integrated", "discrete",
                                          "virtual", "cpu"};
  const VkPhysicalDeviceProperties &properties = device.properties;
  info = {};
  snprintf(info.name, sizeof info.name, "%s", properties.deviceName);
  snprintf(info.features, sizeof info.features, "%s", device.features);
  info.type = types[properties.deviceType <= VK_PHYSICAL_DEVICE_TYPE_CPU
                        ? properties.deviceType
                        : VK_PHYSICAL_DEVICE_TYPE_OTHER];
  info.api_major = VK_API_VERSION_MAJOR(properties.apiVersion);
  info.api_minor = VK_API_VERSION_MINOR(properties.apiVersion);
  for (uint32_t i = 0; i < device.memory.memoryHeapCount; ++i)
    if (const VkMemoryHeap &heap = device.memory.memoryHeaps[i];
        heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
      info.memory_bytes = std::max(info.memory_bytes, heap.size);
}

nnc_status nnc_vulkan_list_devices(nnc_vulkan_device_info *devices,
                                   size_t capacity, size_t *count) {
  if (!count || (capacity && !devices))
    return nnc_fail(NNC_INVALID_ARGUMENT, "the place for the list is null");
  *count = 0;
  Instance vk;
  NNC_TRY(vk.open(nullptr, VK_NULL_HANDLE));
  Vector<Adapter> adapters;
  NNC_TRY(vk.listAdapters(adapters));
  for (size_t i = 0; i < std::min(capacity, adapters.size()); ++i) {
    Capabilities capabilities;
    NNC_TRY(capabilities.query(vk, adapters[i].handle, {}));
    describe(capabilities, devices[i]);
    devices[i].is_default = i == chooseAdapter(adapters);
  }
  *count = adapters.size();
  return NNC_OK;
}
