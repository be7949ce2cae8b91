//===- Recording.cpp - Commands as values and as a command buffer ---------===//

#include "Vulkan/Recording.h"
#include "Backend.h"

namespace nnc::runtime::vulkan {

using Kind = Command::Kind;

constexpr VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags host = VK_PIPELINE_STAGE_HOST_BIT;
constexpr VkPipelineStageFlags anyStage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

/// The push constants that are left for symbols.
constexpr uint32_t maxPushedSymbols = NNC_GPU_PUSH_WORDS - 1;

static uint32_t countSpilledWords(const Command &command) {
  return std::max(command.wordCount, maxPushedSymbols) - maxPushedSymbols;
}

static uint64_t getControlBytes(const Command &command) {
  return roundUp((1 + countSpilledWords(command)) * sizeof(uint32_t),
                 NNC_GPU_ALIGNMENT);
}

Recording::~Recording() {
  if (commandBuffer)
    device.vk.vkFreeCommandBuffers(device.handle, pool, 1, &commandBuffer);
  NNC_VK_DESTROY(device, DescriptorPool, descriptors);
  NNC_VK_DESTROY(device, QueryPool, queries);
}

nnc_status Recording::initialize(const Segment &source, RecordingMode mode) {
  NNC_TRY(segment.words.assign(source.words));
  NNC_TRY(segment.bindings.assign(source.bindings));
  NNC_TRY(segment.commands.assign(source.commands));
  profile = mode.profile;
  NNC_TRY(createResources());
  return record(mode.sharesBuffers);
}

nnc_status Recording::createResources() {
  // A pool cannot be asked for none of a type.
  VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1},
                                  {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1}};
  VkDescriptorPoolCreateInfo poolInfo = {
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO};
  poolInfo.poolSizeCount = 2;
  poolInfo.pPoolSizes = sizes;
  uint64_t controlBytes = 0;
  for (const Command &command : segment.commands) {
    if (command.kind != Kind::Dispatch)
      continue;
    ++poolInfo.maxSets;
    KernelLayout layout = getLayout(command);
    for (uint32_t i = 0; i < layout.getBindingCount(); ++i)
      ++sizes[layout.isImage(i)].descriptorCount;
    if (layout.has(NNC_GPU_CONTROL))
      controlBytes += getControlBytes(command);
  }
  if (poolInfo.maxSets)
    NNC_TRY(NNC_VK_CREATE(device, DescriptorPool, poolInfo, descriptors));
  if (controlBytes)
    NNC_TRY(control.reset(device, controlBytes, Placement::Host));

  if (profile) {
    NNC_TRY(timestamps.reset(segment.commands.size() + 1));
    VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO};
    info.queryType = VK_QUERY_TYPE_TIMESTAMP;
    info.queryCount = uint32_t(timestamps.size());
    NNC_TRY(NNC_VK_CREATE(device, QueryPool, info, queries));
  }

  VkCommandBufferAllocateInfo info = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
      VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  return NNC_VK_CALL(device, vkAllocateCommandBuffers, &info, &commandBuffer);
}

nnc_status Recording::record(bool sharesBuffers) {
  const Instance &vk = device.vk;
  VkCommandBufferBeginInfo begin = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  NNC_TRY(device.check(vk.vkBeginCommandBuffer(commandBuffer, &begin),
                       "vkBeginCommandBuffer"));
  if (sharesBuffers)
    recordBarrier(anyStage, compute | transfer);
  uint32_t query = 0;
  auto stamp = [&] {
    if (queries)
      vk.vkCmdWriteTimestamp(commandBuffer,
                             VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries,
                             query++);
  };
  if (queries)
    vk.vkCmdResetQueryPool(commandBuffer, queries, 0,
                           uint32_t(timestamps.size()));
  stamp();

  // Copies that follow one another never touch the same memory.
  VkPipelineStageFlags running = 0, used = 0;
  uint64_t controlOffset = 0;
  for (const Command &command : segment.commands) {
    const Binding *bindings = segment.bindings.begin() + command.firstBinding;
    VkPipelineStageFlags stage =
        command.kind == Kind::Copy ? transfer : compute;
    if (running && (running != stage || command.waits || profile))
      recordBarrier(running, stage);
    running = stage;
    used |= stage;
    if (command.kind == Kind::Dispatch) {
      NNC_TRY(recordDispatch(command, controlOffset));
    } else if (command.kind == Kind::Copy) {
      const Range &from = bindings[0].range, &to = bindings[1].range;
      VkBufferCopy region = {from.offset, to.offset, from.range};
      vk.vkCmdCopyBuffer(commandBuffer, from.buffer, to.buffer, 1, &region);
    } else {
      recordPrepare(bindings[0].image);
    }
    stamp();
  }
  // The stream waits for this submission's fence before it makes the next,
  // which therefore needs no barrier.
  recordBarrier(used, sharesBuffers ? anyStage | host : host);
  return device.check(vk.vkEndCommandBuffer(commandBuffer),
                      "vkEndCommandBuffer");
}

/// Naming the accesses spares a driver from flushing other caches.
static VkAccessFlags getWrites(VkPipelineStageFlags stages) {
  return (stages & compute ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
         (stages & transfer ? VK_ACCESS_TRANSFER_WRITE_BIT : 0) |
         (stages & anyStage ? VK_ACCESS_MEMORY_WRITE_BIT : 0);
}

static VkAccessFlags getReads(VkPipelineStageFlags stages) {
  return (stages & compute ? VK_ACCESS_SHADER_READ_BIT : 0) |
         (stages & transfer ? VK_ACCESS_TRANSFER_READ_BIT : 0) |
         (stages & host ? VK_ACCESS_HOST_READ_BIT : 0) |
         (stages & anyStage ? VK_ACCESS_MEMORY_READ_BIT : 0);
}

void Recording::recordBarrier(VkPipelineStageFlags from,
                              VkPipelineStageFlags to) {
  VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                             getWrites(from), getReads(to) | getWrites(to)};
  device.vk.vkCmdPipelineBarrier(commandBuffer, from, to, 0, 1, &barrier, 0,
                                 nullptr, 0, nullptr);
}

void Recording::recordPrepare(VkImage image) {
  VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER};
  barrier.dstAccessMask =
      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  barrier.newLayout = VK_IMAGE_LAYOUT_GENERAL;
  barrier.srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED;
  barrier.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED;
  barrier.image = image;
  barrier.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
  device.vk.vkCmdPipelineBarrier(commandBuffer,
                                 VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, compute, 0,
                                 0, nullptr, 0, nullptr, 1, &barrier);
}

nnc_status Recording::bindOperands(const Command &command, Range controlRange) {
  const nnc_launch &launch = getLaunch(command);
  const Pipeline &pipeline = program.pipelines[launch.kernel];
  VkDescriptorSetAllocateInfo info = {
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, descriptors, 1,
      &pipeline.setLayout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  NNC_TRY(NNC_VK_CALL(device, vkAllocateDescriptorSets, &info, &set));
  KernelLayout layout = getLayout(command);
  for (uint32_t i = 0; i < layout.getBindingCount(); ++i) {
    Binding binding = i < launch.operand_count
                          ? segment.bindings[command.firstBinding + i]
                          : Binding{controlRange};
    VkDescriptorImageInfo image = {VK_NULL_HANDLE, binding.view,
                                   VK_IMAGE_LAYOUT_GENERAL};
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET};
    write.dstSet = set;
    write.dstBinding = i;
    write.descriptorCount = 1;
    write.descriptorType = getDescriptorType(layout, i);
    write.pImageInfo = &image;
    write.pBufferInfo = &binding.range;
    device.vk.vkUpdateDescriptorSets(device.handle, 1, &write, 0, nullptr);
  }
  device.vk.vkCmdBindDescriptorSets(commandBuffer,
                                    VK_PIPELINE_BIND_POINT_COMPUTE,
                                    pipeline.layout, 0, 1, &set, 0, nullptr);
  return NNC_OK;
}

nnc_status Recording::recordDispatch(const Command &command,
                                     uint64_t &controlOffset) {
  const nnc_launch &launch = getLaunch(command);
  const Pipeline &pipeline = program.pipelines[launch.kernel];
  const uint32_t *words = segment.words.begin() + command.firstWord;
  uint32_t spilled = countSpilledWords(command);
  uint32_t kept = command.wordCount - spilled;

  Range controlRange = {};
  if (getLayout(command).has(NNC_GPU_CONTROL)) {
    controlRange = control.getRange(controlOffset, getControlBytes(command));
    auto *word =
        reinterpret_cast<uint32_t *>(control.getData() + controlOffset);
    std::copy_n(words + kept, spilled, word + 1);
    NNC_TRY(faultWords.push({word, &launch}));
    controlOffset += controlRange.range;
  }

  const Instance &vk = device.vk;
  vk.vkCmdBindPipeline(commandBuffer, VK_PIPELINE_BIND_POINT_COMPUTE,
                       pipeline.handle);
  NNC_TRY(bindOperands(command, controlRange));
  uint32_t constants[NNC_GPU_PUSH_WORDS] = {command.firstTask};
  std::copy_n(words, kept, constants + 1);
  if (!hasPushed || memcmp(constants, pushed, sizeof pushed) != 0) {
    vk.vkCmdPushConstants(commandBuffer, pipeline.layout,
                          VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof constants,
                          constants);
    memcpy(pushed, constants, sizeof pushed);
    hasPushed = true;
  }
  vk.vkCmdDispatch(commandBuffer, command.taskCount, 1, 1);
  return NNC_OK;
}

nnc_status Recording::submit(VkFence fence) {
  for (const FaultWord &fault : faultWords)
    *fault.word = NNC_FAULT_NONE;
  return device.submit(commandBuffer, fence);
}

nnc_status Recording::addTimes() {
  NNC_TRY(NNC_VK_CALL(
      device, vkGetQueryPoolResults, queries, 0, uint32_t(timestamps.size()),
      timestamps.size() * sizeof(uint64_t), timestamps.data(), sizeof(uint64_t),
      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  uint64_t mask = UINT64_MAX >> (64 - device.timestampBits);
  for (size_t i = 0; i < segment.commands.size(); ++i) {
    uint64_t ticks = (timestamps[i + 1] - timestamps[i]) & mask;
    if (const Command &command = segment.commands[i];
        command.kind == Kind::Dispatch)
      profile[command.launch].nanoseconds +=
          uint64_t(double(ticks) * device.getLimits().timestampPeriod);
  }
  return NNC_OK;
}

nnc_status Recording::collect() {
  if (queries)
    NNC_TRY(addTimes());
  for (const FaultWord &fault : faultWords)
    if (*fault.word != NNC_FAULT_NONE)
      return reportFault(int32_t(*fault.word), *fault.launch);
  return NNC_OK;
}

} // namespace nnc::runtime::vulkan
