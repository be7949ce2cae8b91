//===- Harness.cpp - What the Vulkan runtime's tests share ----------------===//

#include "Harness.h"

#include <cstdio>
#include <cstdlib>
#include <numeric>

static std::map<std::string, void (*)()> &getTests() {
  static std::map<std::string, void (*)()> tests;
  return tests;
}

bool addTest(const char *name, void (*body)()) noexcept {
  return getTests().emplace(name, body).second;
}

void failCheck(const char *text, const char *file, int line) {
  const Driver &driver = getDriver();
  fprintf(stderr, "%s:%d: %s is false\nlast error: %s\ninjected: %d, %s\n",
          file, line, text, nnc_last_error(), driver.failAt,
          driver.failedCall.c_str());
  _Exit(1);
}

nnc_status tryOpen(Device &device, const nnc_vulkan_device_options &options) {
  nnc_vulkan_device *made = nullptr;
  nnc_status status = nnc_vulkan_device_create(&options, &made);
  device.reset(made);
  return status;
}

nnc_status tryOpen(Session &session, const Device &device) {
  nnc_vulkan_options vulkan = NNC_VULKAN_OPTIONS_INIT;
  vulkan.device = device.get();
  nnc_options options = NNC_OPTIONS_INIT;
  options.vulkan = &vulkan;
  nnc_session *made = nullptr;
  nnc_status status = nnc_session_create(getTestModel(), &options, &made);
  session.reset(made);
  return status;
}

Device openDevice(const nnc_vulkan_device_options &options) {
  Device device;
  CHECK_OK(tryOpen(device, options));
  return device;
}

Session openSession(const Device &device) {
  Session session;
  CHECK_OK(tryOpen(session, device));
  return session;
}

Words makeInput(size_t size, uint32_t first) {
  Words input(size);
  std::iota(input.begin(), input.end(), first);
  return input;
}

Words getExpected(Words input) {
  uint32_t n = input.size();
  uint32_t last = input.back() + testWeight + 2 * n;
  for (uint32_t &word : input)
    word += 2 * testWeight + 3 * n + last;
  return input;
}

Words getOutput(const Session &session) {
  nnc_tensor output;
  CHECK_OK(nnc_session_output(session.get(), 0, &output));
  const auto *words = static_cast<const uint32_t *>(output.data);
  return {words, words + output.shape[0]};
}

nnc_status submit(const Session &session, const Words &input) {
  auto n = int64_t(input.size());
  nnc_tensor tensor = {input.data(), input.size() * sizeof(uint32_t), &n, 1};
  return nnc_session_submit(session.get(), &tensor, 1, nullptr, 1);
}

nnc_status run(const Session &session, const Words &input) {
  NNC_TRY(submit(session, input));
  NNC_TRY(nnc_session_wait(session.get()));
  CHECK(getOutput(session) == getExpected(input));
  return NNC_OK;
}

bool lastErrorHas(const char *text) { return strstr(nnc_last_error(), text); }

void checkNothingLeaked() {
  CHECK(getDriver().liveObjects == 0);
  CHECK(getDriver().liveAllocations.empty());
}

int main(int argc, char **argv) {
  CHECK(argc > 1);
  for (int i = 1; i < argc; ++i) {
    CHECK(getTests().contains(argv[i]));
    getDriver() = {};
    getTests()[argv[i]]();
    checkNothingLeaked();
  }
}
