//===- Program.h - A model's pipelines and weights --------------*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_PROGRAM_H
#define NNC_RUNTIME_VULKAN_PROGRAM_H

#include "Vulkan/Memory.h"
#include "Vulkan/Variants.h"

namespace nnc::runtime::vulkan {

inline VkDescriptorType getDescriptorType(KernelLayout layout, uint32_t index) {
  return layout.isImage(index) ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                               : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

struct Pipeline {
  VkDescriptorSetLayout setLayout;
  VkPipelineLayout layout;
  VkPipeline handle;
};

/// What the sessions of one variant on one device share. It goes with the last
/// of them, since the model's library may then be unloaded.
class Program {
public:
  Program(Device &device, const nnc_variant &variant)
      : variant(variant), device(device) {}
  ~Program();

  /// Finds or makes the program. `image` holds the weights.
  static nnc_status acquire(Device &device, const nnc_variant &variant,
                            const void *image, uint64_t imageBytes,
                            Program *&program);
  void release();

  /// Fills in `pipelines[index]`.
  nnc_status createPipeline(uint32_t index);

  const nnc_variant &variant;
  Array<Pipeline> pipelines;
  Block weights;

private:
  nnc_status initialize(const void *image, uint64_t imageBytes);
  nnc_status createLayouts(KernelLayout layout, Pipeline &pipeline);
  nnc_status uploadWeights(const char *image, uint64_t imageBytes);

  Device &device;
  Program *next = nullptr;
  uint32_t holders = 0;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_PROGRAM_H
