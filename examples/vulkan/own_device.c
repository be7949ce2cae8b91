/* Names the shape in a 64x64 picture on the application's own Vulkan device.
 * The model reads and writes one of the application's buffers, as it would a
 * frame that a renderer or a camera had left on the GPU.
 *
 *   nnc compile ../shapes/shapes.onnx --target vulkan
 *   gcc own_device.c shapes.o $(nnc config --cflags --libs) -lvulkan -lstb
 *   ./a.out ../shapes/star.png
 */

#include "../shapes/picture.h"
#include "shapes.h"

#include <nnc/vulkan.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

/* The input's size is a multiple of every device's offset alignment. */
typedef struct {
  float picture[SHAPES_INPUT_0_ELEMENTS];
  float probabilities[SHAPES_OUTPUT_0_ELEMENTS];
} Tensors;

typedef struct {
  VkInstance instance;
  VkPhysicalDevice physical;
  VkDevice device;
  uint32_t family;
  VkQueue queue;
  VkBuffer buffer;
  VkDeviceMemory memory;
  Tensors *tensors;
} Gpu;

static void require(int holds, const char *problem) {
  if (!holds) {
    fprintf(stderr, "%s\n", problem);
    exit(1);
  }
}

#define VK(call) require((call) >= VK_SUCCESS, #call " failed")

static void check(nnc_status status) {
  require(status == NNC_OK, nnc_last_error());
}

static void open_device(Gpu *gpu) {
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo instance = {.sType =
                                       VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
  VK(vkCreateInstance(&instance, NULL, &gpu->instance));
  uint32_t count = 1;
  VK(vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical));
  require(count == 1, "there is no GPU");

  VkQueueFamilyProperties families[16];
  count = sizeof families / sizeof *families;
  vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);
  while (!(families[gpu->family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    require(++gpu->family < count, "the GPU has no compute queue");

  float priority = 1;
  VkDeviceQueueCreateInfo queue = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = gpu->family,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
  VK(vkCreateDevice(gpu->physical, &device, NULL, &gpu->device));
  vkGetDeviceQueue(gpu->device, gpu->family, 0, &gpu->queue);
}

static void make_buffer(Gpu *gpu) {
  VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = sizeof(Tensors),
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
  VK(vkCreateBuffer(gpu->device, &buffer, NULL, &gpu->buffer));

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu->device, gpu->buffer, &needs);
  VkPhysicalDeviceMemoryProperties offers;
  vkGetPhysicalDeviceMemoryProperties(gpu->physical, &offers);
  VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                   VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) ||
         (offers.memoryTypes[type].propertyFlags & mappable) != mappable)
    require(++type < offers.memoryTypeCount, "no memory can be mapped");

  VkMemoryAllocateInfo memory = {.sType =
                                     VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = needs.size,
                                 .memoryTypeIndex = type};
  void *mapped;
  VK(vkAllocateMemory(gpu->device, &memory, NULL, &gpu->memory));
  VK(vkBindBufferMemory(gpu->device, gpu->buffer, gpu->memory, 0));
  VK(vkMapMemory(gpu->device, gpu->memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  gpu->tensors = mapped;
}

static nnc_session *create_session(const Gpu *gpu) {
  nnc_vulkan_handles handles = {.instance = gpu->instance,
                                .physical_device = gpu->physical,
                                .device = gpu->device,
                                .queue = gpu->queue,
                                .queue_family = gpu->family};
  nnc_vulkan_device_options wanted = NNC_VULKAN_DEVICE_OPTIONS_INIT;
  wanted.handles = &handles;
  nnc_vulkan_options vulkan = NNC_VULKAN_OPTIONS_INIT;
  check(nnc_vulkan_device_create(&wanted, &vulkan.device));

  nnc_options options = NNC_OPTIONS_INIT;
  options.vulkan = &vulkan;
  nnc_session *session;
  check(nnc_session_create(shapes_model(), &options, &session));
  /* The session keeps its own hold. */
  nnc_vulkan_device_destroy(vulkan.device);

  nnc_vulkan_buffer input = {(uint64_t)gpu->buffer, offsetof(Tensors, picture),
                             sizeof gpu->tensors->picture};
  nnc_vulkan_buffer output = {(uint64_t)gpu->buffer,
                              offsetof(Tensors, probabilities),
                              sizeof gpu->tensors->probabilities};
  check(nnc_vulkan_bind_input(session, 0, &input, NULL, 0));
  check(nnc_vulkan_bind_output(session, 0, &output));
  return session;
}

int main(int argc, char **argv) {
  Gpu gpu = {0};
  open_device(&gpu);
  make_buffer(&gpu);
  nnc_session *session = create_session(&gpu);

  for (int i = 1; i < argc; ++i) {
    if (!read_picture(argv[i], gpu.tensors->picture))
      return 1;
    check(shapes_run(session, NULL, NULL));
    print_shape(argv[i], gpu.tensors->probabilities);
  }

  nnc_session_destroy(session);
  vkDestroyBuffer(gpu.device, gpu.buffer, NULL);
  vkFreeMemory(gpu.device, gpu.memory, NULL);
  vkDestroyDevice(gpu.device, NULL);
  vkDestroyInstance(gpu.instance, NULL);
  return 0;
}
