//===- Variants.cpp - Match a model's needs with a device -----------------===//

#include "Vulkan/Variants.h"
#include "Support.h"

#include <algorithm>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

namespace nnc::runtime::vulkan {

static const char *skipItem(const char *item) {
  item += strcspn(item, ",");
  return *item ? item + 1 : item;
}

/// Returns what follows the `length` characters of `text` in the first item
/// that they are the whole of, or the name of.
static const char *findItem(const char *list, const char *text, size_t length) {
  for (const char *item = list; item && *item; item = skipItem(item))
    if (strncmp(item, text, length) == 0 && strchr(",=", item[length]))
      return item + length;
  return nullptr;
}

static uint64_t parseValue(const char *rest) {
  return rest && *rest == '=' ? strtoull(rest + 1, nullptr, 10) : 0;
}

bool hasFeature(const char *list, const char *name) {
  return findItem(list, name, strlen(name));
}

uint64_t getFeatureValue(const char *list, const char *name) {
  return parseValue(findItem(list, name, strlen(name)));
}

static bool isMet(const char *need, const char *features) {
  size_t nameLength = strcspn(need, ",=");
  if (findItem("invocations,workgroup-memory", need, nameLength))
    return parseValue(findItem(features, need, nameLength)) >=
           parseValue(need + nameLength);
  return findItem(features, need, strcspn(need, ","));
}

static nnc_status checkBindings(const nnc_variant &variant,
                                const char *features, bool images) {
  uint32_t most = 0;
  for (uint32_t i = 0; i < variant.kernel_count; ++i) {
    KernelLayout layout(variant.kernels[i]);
    uint32_t count = 0;
    for (uint32_t binding = 0; binding < layout.getBindingCount(); ++binding)
      count += layout.isImage(binding) == images;
    most = std::max(most, count);
  }
  const char *kind = images ? "images" : "buffers";
  uint64_t limit = getFeatureValue(features, kind);
  if (most <= limit)
    return NNC_OK;
  return nnc_fail(
      NNC_UNSUPPORTED_DEVICE,
      "variant '%s' binds %u %s at once, but the GPU takes %" PRIu64,
      variant.name, most, kind, limit);
}

static nnc_status checkVariant(const nnc_variant &variant,
                               const char *features) {
  for (const char *need = variant.features; need && *need;
       need = skipItem(need))
    if (!isMet(need, features))
      return nnc_fail(NNC_UNSUPPORTED_DEVICE,
                      "variant '%s' needs %.*s, which the GPU lacks",
                      variant.name, int(strcspn(need, ",")), need);
  NNC_TRY(checkBindings(variant, features, /*images=*/false));
  return checkBindings(variant, features, /*images=*/true);
}

nnc_status chooseVariant(const nnc_model &model, const char *features,
                         const char *name, const nnc_variant *&chosen) {
  // The last variant needs the least, so its failure is the one to report.
  nnc_status status = NNC_OK;
  for (uint32_t i = 0; i < model.variant_count; ++i) {
    chosen = &model.variants[i];
    if (name && strcmp(name, chosen->name) != 0)
      continue;
    status = checkVariant(*chosen, features);
    if (!status)
      return NNC_OK;
  }
  return status ? status
                : nnc_fail(NNC_INVALID_ARGUMENT,
                           "the model has no variant '%s'", name ? name : "");
}

} // namespace nnc::runtime::vulkan
