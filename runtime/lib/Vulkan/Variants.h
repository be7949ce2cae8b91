//===- Variants.h - Match a model's needs with a device ---------*- C++ -*-===//
//
// What a device has and what a variant needs are both lists in the syntax of
// <nnc/model.h>, so that choosing needs no device. A device's list also gives
// its limits on bindings, as buffers=N and images=N.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_VULKAN_VARIANTS_H
#define NNC_RUNTIME_VULKAN_VARIANTS_H

#include "nnc/model.h"

namespace nnc::runtime::vulkan {

/// Whether `list`, which may be null, has an item `name` or `name=...`.
bool hasFeature(const char *list, const char *name);

/// Returns N of the first item `name=N`, or 0.
uint64_t getFeatureValue(const char *list, const char *name);

/// Picks the first variant that a device with `features` runs, of those called
/// `name` unless that is null.
nnc_status chooseVariant(const nnc_model &model, const char *features,
                         const char *name, const nnc_variant *&chosen);

/// Reads a kernel's properties.
class KernelLayout {
public:
  explicit KernelLayout(const nnc_kernel &kernel) : kernel(kernel) {}

  bool has(uint32_t flag) const {
    return kernel.properties[NNC_GPU_PROPERTY_FLAGS] & flag;
  }
  /// The operands, and then the control buffer if there is one.
  uint32_t getBindingCount() const {
    return getOperandCount() + has(NNC_GPU_CONTROL);
  }
  /// An operand's word; NNC_GPU_BUFFER for the control buffer.
  uint32_t getBinding(uint32_t index) const {
    return index < getOperandCount()
               ? kernel.properties[NNC_GPU_PROPERTY_OPERANDS + index]
               : uint32_t{NNC_GPU_BUFFER};
  }
  bool isImage(uint32_t index) const {
    return getBinding(index) != NNC_GPU_BUFFER;
  }

private:
  uint32_t getOperandCount() const {
    return kernel.property_count - NNC_GPU_PROPERTY_OPERANDS;
  }

  const nnc_kernel &kernel;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_VARIANTS_H
