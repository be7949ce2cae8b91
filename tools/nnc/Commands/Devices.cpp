//===- Devices.cpp - nnc devices ------------------------------------------===//

#include "Commands/Commands.h"
#include "Units.h"

#include "nnc/vulkan.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

static void printCpu() {
  SmallVector<StringRef> present;
  StringMap<bool> features = sys::getHostCPUFeatures();
  for (const auto &[name, isPresent] : features)
    if (isPresent)
      present.push_back(name);
  sort(present);
  outs() << "cpu: " << sys::getHostCPUName() << ", " << sys::getProcessTriple()
         << ", " << formatCount(nnc_default_thread_count(), "thread")
         << "\n  features: " << join(present, " ") << "\n";
}

static void printGpus() {
#ifdef NNC_ENABLE_VULKAN
  constexpr size_t maxDevices = 64;
  std::vector<nnc_vulkan_device_info> devices(maxDevices);
  size_t count = 0;
  if (nnc_vulkan_list_devices(devices.data(), maxDevices, &count) != NNC_OK)
    outs() << "vulkan: " << nnc_last_error() << "\n";
  devices.resize(std::min(count, maxDevices));
  for (auto [index, device] : enumerate(devices))
    outs() << formatv("vulkan {0}: {1}, {2}, Vulkan {3}.{4}, {5}{6}\n", index,
                      device.name, device.type, device.api_major,
                      device.api_minor,
                      formatQuantity(device.memory_bytes, "B"),
                      device.is_default ? ", the default" : "")
           << "  features: " << join(split(device.features, ','), " ") << "\n";
#else
  outs() << "vulkan: left out of this build\n";
#endif
}

Error tool::devicesCommand(const Arguments &) {
  printCpu();
  printGpus();
  return Error::success();
}
