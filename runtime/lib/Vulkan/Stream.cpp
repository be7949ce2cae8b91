//===- Stream.cpp - Collect commands, and replay what repeats -------------===//

#include "Vulkan/Stream.h"

namespace nnc::runtime::vulkan {

using Kind = Command::Kind;

constexpr size_t maxRecordings = 128;
constexpr size_t maxSegmentCommands = 4096;
/// The arithmetic that a GPU does in the time that it moves a byte.
constexpr double workPerByte = 16;
/// Waking from a blocking wait takes tens of microseconds, which matters only
/// to work that is shorter than this.
constexpr uint64_t pollNanoseconds = 2'000'000;

Stream::~Stream() {
  if (!device.assumeIdle)
    abandon();
  forget();
  NNC_VK_DESTROY(device, Fence, fence);
  NNC_VK_DESTROY(device, CommandPool, pool);
}

void Stream::forget() {
  for (Recording *recording : recordings)
    dispose(recording);
  recordings.truncate(0);
}

void Stream::clearSegment() {
  segment.words.truncate(0);
  segment.bindings.truncate(0);
  segment.commands.truncate(0);
  work = 0;
  owesBarrier = false;
}

nnc_status Stream::add(Command command, const Binding *bindings,
                       uint32_t count) {
  command.firstBinding = uint32_t(segment.bindings.size());
  for (uint32_t i = 0; i < count; ++i)
    NNC_TRY(segment.bindings.push(bindings[i]));
  return segment.commands.push(command);
}

nnc_status Stream::copy(Range from, Range to) {
  Binding bindings[] = {{from}, {to}};
  return from.range ? add({Kind::Copy}, bindings, 2) : NNC_OK;
}

nnc_status Stream::prepare(const Image &image) {
  Binding binding = {{}, image.handle};
  return add({Kind::Prepare}, &binding, 1);
}

nnc_status Stream::addSymbols(const nnc_launch &launch,
                              const int64_t *registers) {
  bool isWide = KernelLayout(program.variant.kernels[launch.kernel])
                    .has(NNC_GPU_WIDE_SYMBOLS);
  for (uint32_t i = 0; i < launch.symbol_count; ++i) {
    int64_t value = registers[launch.symbols[i]];
    if (!isWide)
      value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
    NNC_TRY(segment.words.push(uint32_t(value)));
    if (isWide)
      NNC_TRY(segment.words.push(uint32_t(uint64_t(value) >> 32)));
  }
  return NNC_OK;
}

nnc_status Stream::dispatch(const nnc_launch &launch, const Binding *operands,
                            const int64_t *registers) {
  owesBarrier |= (launch.flags & NNC_LAUNCH_BARRIER) != 0;
  int64_t tasks = registers[launch.tasks];
  if (tasks <= 0)
    return NNC_OK;
  if (tasks > INT32_MAX)
    return nnc_fail(NNC_INVALID_SHAPE, "'%s' is too large for a GPU",
                    launch.name);

  double launchWork = 1 + double(registers[launch.flops]);
  for (uint32_t i = 0; i < launch.operand_count; ++i)
    launchWork += workPerByte * double(registers[launch.operands[i].size]);
  double taskWork = launchWork / double(tasks);
  double budget = double(device.workPerSubmit);
  auto step = int64_t(std::clamp<double>(
      budget / taskWork, 1, device.getLimits().maxComputeWorkGroupCount[0]));

  for (int64_t first = 0; first < tasks; first += step) {
    int64_t count = std::min(step, tasks - first);
    double added = taskWork * double(count);
    if (work + added > budget || segment.commands.size() >= maxSegmentCommands)
      NNC_TRY(submit());
    work += added;
    // The parts of a launch bind the same outputs, so validation asks for
    // barriers between them, which cost nothing beside so much work.
    Command command = {Kind::Dispatch,
                       std::exchange(owesBarrier, false) || first > 0,
                       uint32_t(&launch - program.variant.launches),
                       uint32_t(first), uint32_t(count)};
    command.firstWord = uint32_t(segment.words.size());
    NNC_TRY(addSymbols(launch, registers));
    command.wordCount = uint32_t(segment.words.size()) - command.firstWord;
    NNC_TRY(add(command, operands, launch.operand_count));
  }
  return NNC_OK;
}

nnc_status Stream::findRecording(Recording *&recording) {
  for (Recording **place = recordings.end(); place != recordings.begin();) {
    recording = *--place;
    if (recording->matches(segment)) {
      std::rotate(place, place + 1, recordings.end());
      return NNC_OK;
    }
  }

  if (!pool) {
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    info.queueFamilyIndex = device.queueFamily;
    NNC_TRY(NNC_VK_CREATE(device, CommandPool, info, pool));
  }
  // The pending recording is the last, so it is never the one to go.
  if (recordings.size() == maxRecordings) {
    dispose(recordings[0]);
    std::copy(recordings.begin() + 1, recordings.end(), recordings.begin());
    recordings.truncate(maxRecordings - 1);
  }
  recording = create<Recording>(device, program, pool);
  if (!recording)
    return failOutOfMemory(sizeof(Recording));
  nnc_status status = recording->initialize(segment, mode);
  if (!status)
    status = recordings.push(recording);
  if (status)
    dispose(recording);
  return status;
}

nnc_status Stream::submit() {
  NNC_TRY(device.checkAlive());
  if (!segment.commands.size())
    return NNC_OK;
  Recording *recording = nullptr;
  NNC_TRY(findRecording(recording));
  clearSegment();
  NNC_TRY(wait());
  VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  NNC_TRY(fence ? NNC_VK_CALL(device, vkResetFences, 1, &fence)
                : NNC_VK_CREATE(device, Fence, info, fence));
  NNC_TRY(recording->submit(fence));
  pending = recording;
  return NNC_OK;
}

nnc_status Stream::waitForFence() {
  uint64_t deadline = getNanoseconds() + pollNanoseconds;
  // A software device needs the core that polling would take.
  if (pending->isBrief && !device.isOfType(VK_PHYSICAL_DEVICE_TYPE_CPU)) {
    do {
      VkResult result = device.vk.vkGetFenceStatus(device.handle, fence);
      if (result != VK_NOT_READY)
        return device.check(result, "vkGetFenceStatus");
    } while (getNanoseconds() < deadline);
  }
  NNC_TRY(NNC_VK_CALL(device, vkWaitForFences, 1, &fence, VK_TRUE, UINT64_MAX));
  pending->isBrief = getNanoseconds() < deadline;
  return NNC_OK;
}

nnc_status Stream::wait() {
  if (!pending)
    return NNC_OK;
  NNC_TRY(waitForFence());
  return std::exchange(pending, nullptr)->collect();
}

nnc_status Stream::finish() {
  NNC_TRY(submit());
  return wait();
}

void Stream::abandon() {
  clearSegment();
  if (!pending)
    return;
  pending = nullptr;
  // If even this fails, nothing more can be known about the device.
  if (device.vk.vkWaitForFences(device.handle, 1, &fence, VK_TRUE, UINT64_MAX))
    device.markLost();
}

} // namespace nnc::runtime::vulkan
