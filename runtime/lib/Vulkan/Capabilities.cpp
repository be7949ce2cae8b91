//===- Capabilities.cpp - What a physical device offers -------------------===//

#include "Vulkan/Capabilities.h"
#include "Vulkan/Variants.h"

#include <stdio.h>
#include <stdlib.h>

namespace nnc::runtime::vulkan {
namespace {

/// Every structure that holds an optional feature.
struct FeatureSet {
  VkPhysicalDeviceFeatures2 core;
  VkPhysicalDevice16BitStorageFeatures storage16;
  VkPhysicalDevice8BitStorageFeatures storage8;
  VkPhysicalDeviceShaderFloat16Int8Features narrow;
  VkPhysicalDeviceVulkanMemoryModelFeatures memoryModel;
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot;
  VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroupTypes;
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroupSize;
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
#ifdef VK_KHR_shader_bfloat16
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16;
#endif
};

/// Where a feature's flag is in a FeatureSet.
struct OptionalFeature {
  /// Puts the feature's structure in the chain of `set`, and returns its flag.
  VkBool32 &link(FeatureSet &set) const {
    char *bytes = reinterpret_cast<char *>(&set);
    auto *header = reinterpret_cast<VkBaseOutStructure *>(bytes + structure);
    if (header->sType != type) {
      header->sType = type;
      header->pNext = static_cast<VkBaseOutStructure *>(set.core.pNext);
      set.core.pNext = header;
    }
    return *reinterpret_cast<VkBool32 *>(bytes + flag);
  }

  const char *name;
  /// Null for a feature of Vulkan 1.1.
  const char *extension;
  VkStructureType type;
  uint16_t structure, flag;
};

#define FEATURE(name, extension, type, structure, flag)                        \
  {name, extension, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type,                  \
   offsetof(FeatureSet, structure), offsetof(FeatureSet, structure.flag)}

constexpr OptionalFeature optionalFeatures[] = {
    FEATURE("float64", nullptr, FEATURES_2, core, features.shaderFloat64),
    FEATURE("int16", nullptr, FEATURES_2, core, features.shaderInt16),
    FEATURE("int64", nullptr, FEATURES_2, core, features.shaderInt64),
    FEATURE("storage16", nullptr, 16BIT_STORAGE_FEATURES, storage16,
            storageBuffer16BitAccess),
    FEATURE("storage8", "VK_KHR_8bit_storage", 8BIT_STORAGE_FEATURES, storage8,
            storageBuffer8BitAccess),
    FEATURE("float16", "VK_KHR_shader_float16_int8",
            SHADER_FLOAT16_INT8_FEATURES, narrow, shaderFloat16),
    FEATURE("int8", "VK_KHR_shader_float16_int8", SHADER_FLOAT16_INT8_FEATURES,
            narrow, shaderInt8),
    FEATURE("memory-model", "VK_KHR_vulkan_memory_model",
            VULKAN_MEMORY_MODEL_FEATURES, memoryModel, vulkanMemoryModel),
    FEATURE("device-scope", "VK_KHR_vulkan_memory_model",
            VULKAN_MEMORY_MODEL_FEATURES, memoryModel,
            vulkanMemoryModelDeviceScope),
    FEATURE("int-dot", "VK_KHR_shader_integer_dot_product",
            SHADER_INTEGER_DOT_PRODUCT_FEATURES, dot, shaderIntegerDotProduct),
    FEATURE("subgroup-types", "VK_KHR_shader_subgroup_extended_types",
            SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES, subgroupTypes,
            shaderSubgroupExtendedTypes),
    FEATURE("size-control", "VK_EXT_subgroup_size_control",
            SUBGROUP_SIZE_CONTROL_FEATURES, subgroupSize, subgroupSizeControl),
    FEATURE("full-subgroups", "VK_EXT_subgroup_size_control",
            SUBGROUP_SIZE_CONTROL_FEATURES, subgroupSize, computeFullSubgroups),
    FEATURE("matrix", "VK_KHR_cooperative_matrix",
            COOPERATIVE_MATRIX_FEATURES_KHR, matrix, cooperativeMatrix),
#ifdef VK_KHR_shader_bfloat16
    FEATURE("bfloat16", "VK_KHR_shader_bfloat16", SHADER_BFLOAT16_FEATURES_KHR,
            bfloat16, shaderBFloat16Type),
    FEATURE("bfloat16-matrix", "VK_KHR_shader_bfloat16",
            SHADER_BFLOAT16_FEATURES_KHR, bfloat16,
            shaderBFloat16CooperativeMatrix),
#endif
};

#undef FEATURE

constexpr const char *floatControls = "VK_KHR_shader_float_controls";

} // namespace

bool FeatureFilter::admits(const char *name) const {
  const char *list = disabled ? disabled : getenv("NNC_VULKAN_DISABLE");
  return !hasFeature(list, "all") && !hasFeature(list, name) &&
         (!enabled || hasFeature(enabled, name));
}

template <typename... Args>
void Capabilities::add(const char *format, Args... args) {
  char item[64];
  size_t length = snprintf(item, sizeof item, format, args...);
  size_t used = strlen(features);
  if (used + length + 2 > sizeof features)
    return;
  if (used)
    features[used++] = ',';
  memcpy(features + used, item, length + 1);
}

void Capabilities::addOptionalFeatures(const Instance &vk,
                                       VkPhysicalDevice device,
                                       const FeatureFilter &filter) {
  auto isKnown = [&](const OptionalFeature &feature) {
    return !feature.extension || hasExtension(extensions, feature.extension);
  };
  FeatureSet set = {{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2}};
  for (const OptionalFeature &feature : optionalFeatures)
    if (isKnown(feature))
      feature.link(set);
  vk.vkGetPhysicalDeviceFeatures2(device, &set.core);
  // One extension needs the other.
  if (!set.memoryModel.vulkanMemoryModel || !filter.admits("memory-model"))
    set.matrix.cooperativeMatrix = VK_FALSE;
  for (const OptionalFeature &feature : optionalFeatures)
    if (isKnown(feature) && feature.link(set) && filter.admits(feature.name))
      add("%s", feature.name);
}

void Capabilities::addProperties(const Instance &vk, VkPhysicalDevice device,
                                 const FeatureFilter &filter) {
  VkPhysicalDeviceProperties2 all = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  auto link = [&](auto &structure) {
    structure.pNext = std::exchange(all.pNext, &structure);
  };
  VkPhysicalDeviceMaintenance3Properties sizes = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceSubgroupProperties subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties control = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  link(sizes);
  link(subgroups);
  if (hasFeature(features, "size-control") &&
      hasFeature(features, "full-subgroups"))
    link(control);
  if (hasExtension(extensions, floatControls))
    link(floats);
  vk.vkGetPhysicalDeviceProperties2(device, &all);
  properties = all.properties;
  maxAllocationBytes = sizes.maxMemoryAllocationSize;

  const VkPhysicalDeviceLimits &limits = properties.limits;
  add("invocations=%u", std::min(limits.maxComputeWorkGroupInvocations,
                                 limits.maxComputeWorkGroupSize[0]));
  add("workgroup-memory=%u", limits.maxComputeSharedMemorySize);
  add("buffers=%u", limits.maxPerStageDescriptorStorageBuffers);
  add("images=%u", limits.maxPerStageDescriptorStorageImages);

  if (floats.shaderRoundingModeRTEFloat16 &&
      floats.shaderDenormPreserveFloat16 && filter.admits("rte16"))
    add("%s", "rte16");
  if (floats.shaderSignedZeroInfNanPreserveFloat32 &&
      filter.admits("special32"))
    add("%s", "special32");

  // Subgroup operations need no enabling.
  FeatureFilter unlessDisabled = {filter.disabled};
  auto addOperations = [&](VkSubgroupFeatureFlags flag, const char *name) {
    if (subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT &&
        subgroups.supportedOperations & flag && unlessDisabled.admits(name))
      add("%s", name);
  };
  addOperations(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, "subgroup-arithmetic");
  addOperations(VK_SUBGROUP_FEATURE_SHUFFLE_BIT, "subgroup-shuffle");
  addOperations(VK_SUBGROUP_FEATURE_BALLOT_BIT, "subgroup-ballot");
  addOperations(VK_SUBGROUP_FEATURE_VOTE_BIT, "subgroup-vote");

  canRequireSubgroupSize =
      control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
  if (canRequireSubgroupSize ||
      control.minSubgroupSize == control.maxSubgroupSize)
    for (uint32_t size = control.minSubgroupSize;
         size && size <= control.maxSubgroupSize; size *= 2)
      add("subgroup-size=%u", size);
}

/// Returns null for a type that kernels do not use.
static const char *getTypeName(VkComponentTypeKHR type, const char *features) {
  switch (type) {
  case VK_COMPONENT_TYPE_FLOAT16_KHR:
    return "f16";
  case VK_COMPONENT_TYPE_FLOAT32_KHR:
    return "f32";
  case VK_COMPONENT_TYPE_SINT8_KHR:
    return "i8";
  case VK_COMPONENT_TYPE_UINT8_KHR:
    return "u8";
  case VK_COMPONENT_TYPE_SINT32_KHR:
    return "i32";
  case VK_COMPONENT_TYPE_UINT32_KHR:
    return "u32";
#ifdef VK_KHR_shader_bfloat16
  case VK_COMPONENT_TYPE_BFLOAT16_KHR:
    return hasFeature(features, "bfloat16-matrix") ? "bf16" : nullptr;
#endif
  default:
    (void)features;
    return nullptr;
  }
}

nnc_status Capabilities::addMatrixShapes(const Instance &vk,
                                         VkPhysicalDevice device) {
  constexpr const char *name =
      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
  auto listShapes =
      vk.find<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(name);
  if (!listShapes)
    return NNC_OK;
  Array<VkCooperativeMatrixPropertiesKHR> shapes;
  NNC_TRY(
      enumerate(shapes, name,
                [&](uint32_t *count, VkCooperativeMatrixPropertiesKHR *list) {
                  return listShapes(device, count, list);
                },
                {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}));
  for (const VkCooperativeMatrixPropertiesKHR &shape : shapes) {
    const char *factor = getTypeName(shape.AType, features);
    const char *sum = getTypeName(shape.CType, features);
    if (factor && sum && shape.AType == shape.BType &&
        shape.CType == shape.ResultType && !shape.saturatingAccumulation &&
        shape.scope == VK_SCOPE_SUBGROUP_KHR)
      add("matrix=%ux%ux%u:%s:%s", shape.MSize, shape.NSize, shape.KSize,
          factor, sum);
  }
  return NNC_OK;
}

nnc_status Capabilities::query(const Instance &vk, VkPhysicalDevice device,
                               FeatureFilter filter) {
  NNC_TRY(enumerate(extensions, "vkEnumerateDeviceExtensionProperties",
                    [&](uint32_t *count, VkExtensionProperties *list) {
                      return vk.vkEnumerateDeviceExtensionProperties(
                          device, nullptr, count, list);
                    }));
  vk.vkGetPhysicalDeviceMemoryProperties(device, &memory);
  addOptionalFeatures(vk, device, filter);
  addProperties(vk, device, filter);
  return hasFeature(features, "matrix") ? addMatrixShapes(vk, device) : NNC_OK;
}

nnc_status Capabilities::createDevice(const Instance &vk,
                                      const Adapter &adapter,
                                      VkDevice &device) const {
  FeatureSet set = {{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2}};
  Vector<const char *> names;
  auto enable = [&](const char *extension) {
    auto isSame = [&](const char *name) { return !strcmp(name, extension); };
    return extension && hasExtension(extensions, extension) &&
                   std::none_of(names.begin(), names.end(), isSame)
               ? names.push(extension)
               : NNC_OK;
  };
  for (const OptionalFeature &feature : optionalFeatures) {
    if (!hasFeature(features, feature.name))
      continue;
    feature.link(set) = VK_TRUE;
    NNC_TRY(enable(feature.extension));
  }
  if (hasFeature(features, "rte16") || hasFeature(features, "special32"))
    NNC_TRY(enable(floatControls));
  NNC_TRY(enable("VK_KHR_portability_subset"));

  float priority = 1;
  VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO};
  queue.queueFamilyIndex = adapter.queueFamily;
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;
  VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &set.core};
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  info.enabledExtensionCount = uint32_t(names.size());
  info.ppEnabledExtensionNames = names.begin();
  VkDevice made = VK_NULL_HANDLE;
  NNC_TRY(check(vk.vkCreateDevice(adapter.handle, &info, nullptr, &made),
                "vkCreateDevice"));
  device = made;
  return NNC_OK;
}

} // namespace nnc::runtime::vulkan
