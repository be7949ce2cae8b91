//===- Lifetime.cpp - Destruction, exit, unloading and failure ------------===//

#include "Harness.h"

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <sched.h>

TEST(destroyWhilePending) {
  Device device = openDevice();
  Session session = openSession(device);
  CHECK_OK(submit(session, makeInput(50'000)));
  device.reset();
  int waits = getDriver().calls["vkWaitForFences"];
  session.reset();
  CHECK(getDriver().calls["vkWaitForFences"] == waits + 1);
}

TEST(assumeIdle) {
  nnc_vulkan_device_options options = Driver::getOptions();
  options.assume_idle = 1;
  Session session = openSession(openDevice(options));
  CHECK_OK(submit(session, makeInput(100)));
  auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      options.get_instance_proc_addr);
  const nnc_vulkan_handles &handles = getDriver().handles;
  auto waitIdle = reinterpret_cast<PFN_vkDeviceWaitIdle>(
      find(static_cast<VkInstance>(handles.instance), "vkDeviceWaitIdle"));
  CHECK(waitIdle(static_cast<VkDevice>(handles.device)) == VK_SUCCESS);
  getDriver().calls.clear();
  session.reset();
  CHECK(getDriver().calls["vkWaitForFences"] == 0);
}

TEST(twoDevices) {
  for (int first : {0, 1}) {
    Session sessions[] = {openSession(openDevice()), openSession(openDevice())};
    for (const Session &session : sessions)
      CHECK_OK(run(session, makeInput(10)));
    sessions[first].reset();
    CHECK_OK(run(sessions[1 - first], makeInput(20)));
  }
}

TEST(exitWithoutDestroy) {
  // Registered first, so that it runs after anything that the runtime adds.
  atexit([] { CHECK(getDriver().calls.empty()); });
  Session session = openSession(openDevice());
  CHECK_OK(run(session, makeInput(10)));
  getDriver().calls.clear();
  exit(0);
}

TEST(reloadLibrary) {
  auto count = [](const char *folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  ptrdiff_t files = 0;
  for (int i = 0; i < 100; ++i) {
    const char *name = "libvulkan-test-model.so";
    void *library = dlopen(name, RTLD_NOW);
    CHECK(library);
    CHECK(reinterpret_cast<decltype(&runTestModel)>(
        dlsym(library, "runTestModel"))());
    dlclose(library);
    CHECK(!dlopen(name, RTLD_NOW | RTLD_NOLOAD));
    if (i == 0)
      files = count("/proc/self/fd");
  }
  CHECK(count("/proc/self/fd") == files);
}

/// Run with no driver installed.
TEST(noDriver) {
  Session session;
  CHECK(tryOpen(session, nullptr) == NNC_NO_DRIVER && !session);
  size_t count = 1;
  CHECK(nnc_vulkan_list_devices(nullptr, 0, &count) == NNC_NO_DRIVER && !count);
}

TEST(listDevices) {
  nnc_vulkan_device_info info;
  size_t count = 0;
  CHECK_OK(nnc_vulkan_list_devices(&info, 1, &count));
  CHECK(count == 1 && info.is_default && std::string(info.type) == "cpu");
  nnc_vulkan_device_options options = Driver::getOptions();
  options.device = 2;
  Device device;
  CHECK(tryOpen(device, options) == NNC_INVALID_ARGUMENT);
  CHECK(lastErrorHas("no Vulkan device 1"));
}

/// Makes every kind of call that the runtime can make on a device.
static nnc_status doEverything(const Device &device, Session &session) {
  NNC_TRY(tryOpen(session, device));
  size_t size = 0;
  NNC_TRY(nnc_vulkan_save_pipeline_cache(device.get(), nullptr, &size));
  NNC_TRY(nnc_session_set_profiling(session.get(), 1));
  return run(session, makeInput(3));
}

/// Fails each call in turn, Vulkan's and the allocator's.
TEST(injectFailures) {
  // On one core the runtime starts no threads, so calls keep their order.
  cpu_set_t core = {};
  CPU_SET(sched_getcpu(), &core);
  CHECK(sched_setaffinity(0, sizeof core, &core) == 0);

  std::set<std::string> failed;
  Driver &driver = getDriver();
  Device device;
  for (int call = 0, deviceCalls = 0;; ++call) {
    // Once making a device has been covered, one serves until it is lost.
    driver.isDiscrete = true;
    driver.failAt = call;
    driver.fallibleCalls = device ? deviceCalls : 0;
    driver.failure =
        call % 2 ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    driver.losesDevice = call % 3 == 0;
    driver.failedCall.clear();
    nnc_status status = device ? NNC_OK : tryOpen(device, Driver::getOptions());
    deviceCalls = driver.fallibleCalls;
    Session session;
    if (!status)
      status = doEverything(device, session);
    if (driver.failedCall.empty()) {
      CHECK_OK(status);
      break;
    }
    failed.insert(driver.failedCall);

    if (driver.failure == VK_ERROR_DEVICE_LOST) {
      CHECK(status == NNC_DEVICE_LOST);
      CHECK(!session || run(session, makeInput(3)) == NNC_DEVICE_LOST);
      CHECK(tryOpen(session, device) == NNC_DEVICE_LOST);
      device.reset();
    } else {
      bool isHost = driver.failure == VK_ERROR_OUT_OF_HOST_MEMORY ||
                    driver.failedCall == "posix_memalign";
      CHECK(status == (isHost ? NNC_OUT_OF_MEMORY : NNC_OUT_OF_DEVICE_MEMORY));
      CHECK(!session || run(session, makeInput(3)) == NNC_OK);
    }
    if (!device)
      checkNothingLeaked();
  }
  for (const auto &[name, count] : driver.calls)
    if (name.starts_with("vkCreate") || name.starts_with("vkAllocate"))
      CHECK(failed.contains(name));
  CHECK(failed.contains("vkQueueSubmit"));
}

TEST(deviceLost) {
  Driver &driver = getDriver();
  for (bool isWhileWaiting : {false, true}) {
    Session session = openSession(openDevice());
    Words input = makeInput(100);
    for (int i = 0; i < 2; ++i)
      CHECK_OK(run(session, input));
    driver.losesDevice = true;
    if (isWhileWaiting) {
      CHECK_OK(submit(session, input));
      driver.failAt = driver.fallibleCalls;
      CHECK(nnc_session_wait(session.get()) == NNC_DEVICE_LOST);
    } else {
      // The fence is reset first.
      driver.failAt = driver.fallibleCalls + 1;
      CHECK(submit(session, input) == NNC_DEVICE_LOST);
    }
    CHECK(run(session, input) == NNC_DEVICE_LOST);
  }
  CHECK_OK(run(openSession(openDevice()), makeInput(3)));
}
