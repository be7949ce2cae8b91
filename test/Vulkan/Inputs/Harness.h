//===- Harness.h - What the Vulkan runtime's tests share --------*- C++ -*-===//

#ifndef NNC_TEST_VULKAN_HARNESS_H
#define NNC_TEST_VULKAN_HARNESS_H

#include "Driver.h"
#include "Model.h"

#include <memory>
#include <vector>

[[noreturn]] void failCheck(const char *text, const char *file, int line);
#define CHECK(condition)                                                       \
  ((condition) ? void() : failCheck(#condition, __FILE__, __LINE__))
#define CHECK_OK(call) CHECK((call) == NNC_OK)

/// Defines a test that `vulkan-test NAME` runs.
#define TEST(name)                                                             \
  static void name();                                                          \
  static const bool name##IsKnown = addTest(#name, name);                      \
  static void name()
bool addTest(const char *name, void (*body)()) noexcept;

struct Destroy {
  void operator()(nnc_vulkan_device *device) const {
    nnc_vulkan_device_destroy(device);
  }
  void operator()(nnc_session *session) const { nnc_session_destroy(session); }
};
using Device = std::unique_ptr<nnc_vulkan_device, Destroy>;
using Session = std::unique_ptr<nnc_session, Destroy>;
using Words = std::vector<uint32_t>;

nnc_status tryOpen(Device &device, const nnc_vulkan_device_options &options);
nnc_status tryOpen(Session &session, const Device &device);
Device
openDevice(const nnc_vulkan_device_options &options = Driver::getOptions());
Session openSession(const Device &device);

Words makeInput(size_t size, uint32_t first = 100'000);
Words getExpected(Words input);
Words getOutput(const Session &session);
nnc_status submit(const Session &session, const Words &input);
/// If the run succeeds, checks its result.
nnc_status run(const Session &session, const Words &input);

bool lastErrorHas(const char *text);
void checkNothingLeaked();

#endif // NNC_TEST_VULKAN_HARNESS_H
