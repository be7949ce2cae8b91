//===- Running.cpp - Results, replay, limits and sharing ------------------===//

#include "Harness.h"
#include "Vulkan/Memory.h"
#include "Vulkan/Variants.h"

#include <thread>

namespace vulkan = nnc::runtime::vulkan;

static int countCalls(const char *name) { return getDriver().calls[name]; }

/// Sizes on both sides of the point where transfers become copy commands.
TEST(shapes) {
  for (bool isDiscrete : {false, true}) {
    getDriver().isDiscrete = isDiscrete;
    Session session = openSession(openDevice());
    for (size_t size : {1, 5, 300, 5, 20'000, 70'000, 1})
      CHECK_OK(run(session, makeInput(size)));
  }
}

TEST(replay) {
  Session session = openSession(openDevice());
  for (int i = 0; i < 2; ++i)
    CHECK_OK(run(session, makeInput(100)));
  getDriver().calls.clear();
  Words input = makeInput(100);
  for (input[0] = 0; input[0] < 10; ++input[0])
    CHECK_OK(run(session, input));
  CHECK(countCalls("vkBeginCommandBuffer") == 0);
  CHECK(countCalls("posix_memalign") == 0);
  CHECK(countCalls("vkQueueSubmit") == 20);

  // Each value that the host reads gives a recording, but they do not pile up.
  for (uint32_t i = 0; i < 200; ++i)
    CHECK_OK(run(session, makeInput(100, i)));
  int objects = getDriver().liveObjects;
  CHECK_OK(run(session, makeInput(100, 1000)));
  CHECK(getDriver().liveObjects == objects);
}

TEST(faults) {
  Session session = openSession(openDevice());
  CHECK(run(session, {1, poison, 3}) == NNC_INDEX_OUT_OF_RANGE);
  CHECK(lastErrorHas("'first'"));
  CHECK_OK(run(session, {1, 2, 3}));
  CHECK(run(session, {1, poison - testWeight - 6, 3}) ==
        NNC_INDEX_OUT_OF_RANGE);
  CHECK(lastErrorHas("'last'"));
  CHECK_OK(run(session, {1, 2, 3}));
}

TEST(smallLimits) {
  getDriver().isSmall = true;
  for (bool isDiscrete : {false, true}) {
    getDriver().isDiscrete = isDiscrete;
    Session session = openSession(openDevice());
    for (size_t size : {10, 8000})
      CHECK_OK(run(session, makeInput(size)));
    CHECK(run(session, makeInput(9000)) == NNC_OUT_OF_DEVICE_MEMORY);
    CHECK(lastErrorHas("36000 bytes"));
    CHECK_OK(run(session, makeInput(100)));
  }
}

TEST(longWork) {
  nnc_vulkan_device_options options = Driver::getOptions();
  options.work_per_submit = 20'000;
  Session session = openSession(openDevice(options));
  CHECK_OK(run(session, makeInput(1000)));
  CHECK(countCalls("vkQueueSubmit") > 40);
}

TEST(mappedAndFedBack) {
  getDriver().isDiscrete = true;
  Device device = openDevice();
  for (int64_t size : {10, 70'000}) {
    Session session = openSession(device);
    CHECK_OK(nnc_session_feed_back(session.get(), 0, 0));
    void *data = nullptr;
    CHECK_OK(nnc_session_input_buffer(session.get(), 0, &size, 1, &data));
    Words state = makeInput(size);
    std::ranges::copy(state, static_cast<uint32_t *>(data));
    for (int i = 0; i < 4; ++i) {
      CHECK_OK(nnc_session_run(session.get(), nullptr, 1, nullptr, 1));
      state = getExpected(state);
      CHECK(getOutput(session) == state);
    }
  }
}

TEST(profile) {
  Session session = openSession(openDevice());
  CHECK_OK(run(session, makeInput(1000)));
  CHECK_OK(nnc_session_set_profiling(session.get(), 1));
  for (int i = 0; i < 3; ++i)
    CHECK_OK(run(session, makeInput(1000)));
  const nnc_profile_entry *entries = nullptr;
  size_t count = 0;
  CHECK_OK(nnc_session_profile(session.get(), &entries, &count));
  CHECK(count == 4);
  for (size_t i = 0; i < count; ++i)
    CHECK(entries[i].calls == 3 && entries[i].nanoseconds > 0);
}

TEST(sharedDevice) {
  Device device = openDevice();
  Session first = openSession(device);
  getDriver().calls.clear();
  Session second = openSession(device);
  CHECK(countCalls("vkAllocateMemory") == 0);
  CHECK(countCalls("vkCreateComputePipelines") == 0);
  auto work = [](const Session &session, size_t size) {
    for (int i = 0; i < 20; ++i)
      CHECK_OK(run(session, makeInput(size)));
  };
  std::thread other([&] { work(first, 50); });
  work(second, 70);
  other.join();
}

TEST(pipelineCache) {
  std::vector<char> saved;
  {
    Device device = openDevice();
    Session session = openSession(device);
    size_t size = 1;
    char byte = 0;
    CHECK(nnc_vulkan_save_pipeline_cache(device.get(), &byte, &size) ==
          NNC_OUTPUT_TOO_SMALL);
    CHECK_OK(nnc_vulkan_save_pipeline_cache(device.get(), nullptr, &size));
    saved.resize(size);
    CHECK_OK(nnc_vulkan_save_pipeline_cache(device.get(), saved.data(), &size));
  }
  auto isLoaded = [](const std::vector<char> &cache) {
    nnc_vulkan_device_options options = Driver::getOptions();
    options.pipeline_cache = cache.data();
    options.pipeline_cache_size = cache.size();
    CHECK_OK(run(openSession(openDevice(options)), makeInput(3)));
    return getDriver().cacheBytesLoaded > 0;
  };
  CHECK(isLoaded(saved));
  CHECK(!isLoaded({saved.begin(), saved.end() - 1}));
  CHECK(!isLoaded({saved.begin(), saved.begin() + 5}));
  constexpr size_t driverVersionOffset = 16;
  for (size_t offset : {driverVersionOffset, saved.size() - 1}) {
    std::vector<char> changed = saved;
    changed[offset] ^= 1;
    CHECK(!isLoaded(changed));
  }
}

TEST(foreignBuffers) {
  // One nnc device plays the application, which owns the VkDevice.
  Device owner = openDevice();
  vulkan::Buffer buffer;
  CHECK_OK(buffer.reset(*owner, 1024, vulkan::Placement::Host));
  auto handle = reinterpret_cast<uint64_t>(buffer.getRange(0, 0).buffer);
  auto *words = reinterpret_cast<uint32_t *>(buffer.getData());

  int locks[2] = {};
  nnc_vulkan_handles handles = getDriver().handles;
  handles.user_data = locks;
  handles.lock_queue = [](void *counts, int lock) {
    ++static_cast<int *>(counts)[lock];
  };
  nnc_vulkan_device_options options = Driver::getOptions();
  options.handles = &handles;
  Session session = openSession(openDevice(options));
  CHECK(countCalls("vkCreateDevice") == 1);

  int64_t size = 8;
  nnc_vulkan_buffer input = {handle, 256, 32}, output = {handle, 512, 16};
  CHECK_OK(nnc_vulkan_bind_input(session.get(), 0, &input, &size, 1));
  CHECK_OK(nnc_vulkan_bind_output(session.get(), 0, &output));
  CHECK(nnc_session_run(session.get(), nullptr, 1, nullptr, 1) ==
        NNC_OUTPUT_TOO_SMALL);
  output.size = 32;
  CHECK_OK(nnc_vulkan_bind_output(session.get(), 0, &output));
  Words values = makeInput(size);
  std::ranges::copy(values, words + 64);
  CHECK_OK(nnc_session_run(session.get(), nullptr, 1, nullptr, 1));
  CHECK(Words(words + 128, words + 136) == getExpected(values));
  CHECK(locks[0] > 0 && locks[0] == locks[1]);

  CHECK(run(session, values) == NNC_INVALID_ARGUMENT);
  CHECK(nnc_session_feed_back(session.get(), 0, 0) == NNC_INVALID_ARGUMENT);
  CHECK(nnc_vulkan_bind_output(session.get(), 1, &output) ==
        NNC_INVALID_ARGUMENT);
  CHECK_OK(nnc_vulkan_bind_input(session.get(), 0, nullptr, nullptr, 0));
  CHECK_OK(nnc_vulkan_bind_output(session.get(), 0, nullptr));
  CHECK_OK(run(session, values));
}

TEST(disabledFeatures) {
  auto getVariant = [](const char *disabled) {
    nnc_vulkan_device_options options = Driver::getOptions();
    options.disabled_features = disabled;
    Session session = openSession(openDevice(options));
    CHECK_OK(run(session, makeInput(3)));
    nnc_session_info info;
    CHECK_OK(nnc_session_describe(session.get(), &info));
    return std::string(info.variant);
  };
  CHECK(getVariant("matrix") == "large");
  CHECK(getVariant("float16,subgroup-arithmetic") == "portable");
  CHECK(getVariant("all") == "portable");
}

/// The validation layer must end this one.
TEST(missingBarrier) {
  nnc_model model = *getTestModel();
  nnc_variant variant = model.variants[model.variant_count - 1];
  std::vector launches(variant.launches,
                       variant.launches + variant.launch_count);
  for (nnc_launch &launch : launches)
    launch.flags = 0;
  variant.launches = launches.data();
  model.variants = &variant;
  model.variant_count = 1;
  nnc_session *made = nullptr;
  CHECK_OK(nnc_session_create(&model, nullptr, &made));
  Session session(made);
  for (int i = 0; i < 2; ++i)
    CHECK_OK(run(session, makeInput(3)));
}

/// Needs no device.
TEST(choices) {
  auto choose = [](const std::string &features, const char *name = nullptr) {
    const nnc_variant *variant = nullptr;
    std::string all = features + ",buffers=4,images=4";
    nnc_status status =
        vulkan::chooseVariant(*getTestModel(), all.c_str(), name, variant);
    return std::string(status ? nnc_last_error() : variant->name);
  };
  std::string wave = "float16,subgroup-size=32,subgroup-size=64,";
  CHECK(choose(wave + "matrix,matrix=16x16x16:f16:f32") == "matrix");
  CHECK(choose(wave + "matrix,matrix=16x16x16:f16:f16") == "portable");
  CHECK(choose("subgroup-arithmetic,workgroup-memory=49152") == "large");
  CHECK(choose("subgroup-arithmetic,workgroup-memory=16384") == "portable");
  CHECK(choose("float160", "matrix") ==
        "variant 'matrix' needs float16, which the GPU lacks");
  CHECK(choose("", "other") == "the model has no variant 'other'");
  CHECK(choose("buffers=3") ==
        "variant 'portable' binds 4 buffers at once, but the GPU takes 3");

  vulkan::Vector<vulkan::Adapter> adapters;
  for (VkPhysicalDeviceType type :
       {VK_PHYSICAL_DEVICE_TYPE_CPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}) {
    CHECK_OK(adapters.push({VK_NULL_HANDLE, type, 0}));
    CHECK(vulkan::chooseAdapter(adapters) == adapters.size() - 1);
  }
}
