//===- CreatePipelines.cpp - Have a driver compile a model's kernels ------===//
//
// Takes shared libraries. It makes no session, since a driver without its
// hardware has no memory for one.
//
//===----------------------------------------------------------------------===//

#include "Vulkan/Program.h"

#include <cstdio>
#include <dlfcn.h>

using namespace nnc::runtime::vulkan;

static nnc_status createPipelines(Device &device, const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library)
    return nnc_fail(NNC_INVALID_ARGUMENT, "%s", dlerror());
  const nnc_model *model = reinterpret_cast<const nnc_model *(*)()>(
      dlsym(library, NNC_LIBRARY_ENTRY))();
  const nnc_variant *variant = nullptr;
  NNC_TRY(
      chooseVariant(*model, device.capabilities.features, nullptr, variant));
  Program program(device, *variant);
  NNC_TRY(program.pipelines.reset(variant->kernel_count));
  for (uint32_t i = 0; i < variant->kernel_count; ++i)
    NNC_TRY(program.createPipeline(i));
  printf("%s: %u pipelines of %s on %s\n", path, variant->kernel_count,
         variant->name, device.capabilities.properties.deviceName);
  return NNC_OK;
}

int main(int argc, char **argv) {
  Device *device = nullptr;
  nnc_status status = nnc_vulkan_device_create(nullptr, &device);
  for (int i = 1; i < argc && !status; ++i)
    status = createPipelines(*device, argv[i]);
  if (status)
    fprintf(stderr, "%s\n", nnc_last_error());
  nnc_vulkan_device_destroy(device);
  return status != NNC_OK;
}
