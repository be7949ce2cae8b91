//===- Program.cpp - A model's pipelines and weights ----------------------===//

#include "Vulkan/Program.h"
#include "Vulkan/Stream.h"

#include <stdio.h>

namespace nnc::runtime::vulkan {

Program::~Program() {
  for (Pipeline &pipeline : pipelines) {
    NNC_VK_DESTROY(device, Pipeline, pipeline.handle);
    NNC_VK_DESTROY(device, PipelineLayout, pipeline.layout);
    NNC_VK_DESTROY(device, DescriptorSetLayout, pipeline.setLayout);
  }
}

nnc_status Program::acquire(Device &device, const nnc_variant &variant,
                            const void *image, uint64_t imageBytes,
                            Program *&program) {
  Lock lock(device.programsMutex);
  Program *found = device.programs;
  while (found && &found->variant != &variant)
    found = found->next;
  if (!found) {
    found = create<Program>(device, variant);
    if (!found)
      return failOutOfMemory(sizeof(Program));
    if (nnc_status status = found->initialize(image, imageBytes)) {
      dispose(found);
      return status;
    }
    found->next = std::exchange(device.programs, found);
  }
  ++found->holders;
  program = found;
  return NNC_OK;
}

void Program::release() {
  Lock lock(device.programsMutex);
  if (--holders)
    return;
  Program **link = &device.programs;
  while (*link != this)
    link = &(*link)->next;
  *link = next;
  dispose(this);
}

nnc_status Program::createLayouts(KernelLayout layout, Pipeline &pipeline) {
  Array<VkDescriptorSetLayoutBinding> bindings;
  NNC_TRY(bindings.reset(layout.getBindingCount()));
  for (uint32_t i = 0; i < bindings.size(); ++i)
    bindings[i] = {i, getDescriptorType(layout, i), 1,
                   VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayoutCreateInfo setInfo = {
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO};
  setInfo.bindingCount = layout.getBindingCount();
  setInfo.pBindings = bindings.data();
  NNC_TRY(
      NNC_VK_CREATE(device, DescriptorSetLayout, setInfo, pipeline.setLayout));

  // With one range for all, push constants last from one kernel to the next.
  VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               NNC_GPU_PUSH_WORDS * sizeof(uint32_t)};
  VkPipelineLayoutCreateInfo info = {
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
  info.setLayoutCount = info.pushConstantRangeCount = 1;
  info.pSetLayouts = &pipeline.setLayout;
  info.pPushConstantRanges = &range;
  return NNC_VK_CREATE(device, PipelineLayout, info, pipeline.layout);
}

nnc_status Program::createPipeline(uint32_t index) {
  const nnc_kernel &kernel = variant.kernels[index];
  Pipeline &pipeline = pipelines[index];
  KernelLayout layout(kernel);
  NNC_TRY(createLayouts(layout, pipeline));

  VkComputePipelineCreateInfo info = {
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
  info.layout = pipeline.layout;
  VkPipelineShaderStageCreateInfo &stage = info.stage;
  stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  stage.pName = "main";
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      nullptr, uint32_t(getFeatureValue(variant.features, "subgroup-size"))};
  if (layout.has(NNC_GPU_SUBGROUPS) && subgroups.requiredSubgroupSize) {
    stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (device.capabilities.canRequireSubgroupSize)
      stage.pNext = &subgroups;
  }

  VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
  code.codeSize = kernel.spirv_words * sizeof(uint32_t);
  code.pCode = kernel.spirv;
  NNC_TRY(NNC_VK_CREATE(device, ShaderModule, code, stage.module));
  nnc_status status =
      NNC_VK_CALL(device, vkCreateComputePipelines, device.pipelineCache, 1,
                  &info, nullptr, &pipeline.handle);
  NNC_VK_DESTROY(device, ShaderModule, stage.module);
  // A driver whose compiler gives up reports all kinds of errors.
  return status == NNC_NO_DRIVER
             ? nnc_fail(NNC_DRIVER_ERROR, "the driver cannot compile kernel %u",
                        index)
             : status;
}

nnc_status Program::uploadWeights(const char *image, uint64_t imageBytes) {
  NNC_TRY(weights.initialize(device, imageBytes,
                             device.hasUnifiedMemory() ? Placement::DeviceMapped
                                                       : Placement::Device));
  constexpr uint64_t chunkBytes = 4 << 20;
  Buffer staging;
  Stream stream(device, *this);
  for (const Block::Window &window : weights.getWindows()) {
    const Buffer &buffer = window.buffer;
    uint64_t size = std::min(buffer.getSize(), imageBytes - window.start);
    for (uint64_t done = 0; done < size; done += chunkBytes) {
      const char *source = image + window.start + done;
      size_t bytes = size_t(std::min(chunkBytes, size - done));
      if (buffer.getData()) {
        memcpy(buffer.getData() + done, source, bytes);
        continue;
      }
      if (!staging.getSize())
        NNC_TRY(staging.reset(device, bytes, Placement::Host));
      memcpy(staging.getData(), source, bytes);
      NNC_TRY(stream.copy(staging.getRange(0, bytes),
                          buffer.getRange(done, bytes)));
      NNC_TRY(stream.finish());
    }
  }
  return NNC_OK;
}

nnc_status Program::initialize(const void *image, uint64_t imageBytes) {
  NNC_TRY(pipelines.reset(variant.kernel_count));

  // A driver takes tens of milliseconds to compile each kernel, so all cores
  // share that work while this thread starts with the weights.
  struct Job {
    static void run(void *self) {
      Job &job = *static_cast<Job *>(self);
      for (uint32_t index = job.next++;
           index < job.program.pipelines.size() && !job.status;
           index = job.next++)
        job.report(job.program.createPipeline(index));
    }

    /// Keeps the first failure, whose message belongs to its thread.
    void report(nnc_status result) {
      nnc_status none = NNC_OK;
      if (result && status.compare_exchange_strong(none, result))
        snprintf(message, sizeof message, "%s", nnc_last_error());
    }

    Program &program;
    std::atomic<uint32_t> next = 0;
    std::atomic<nnc_status> status = NNC_OK;
    char message[maxMessageBytes] = "";
  } job{*this};

  Array<Thread *> helpers;
  NNC_TRY(helpers.reset(
      std::clamp(variant.kernel_count, 1U, countProcessors().threads) - 1));
  for (Thread *&helper : helpers)
    helper = startThread(Job::run, &job);
  job.report(uploadWeights(static_cast<const char *>(image), imageBytes));
  Job::run(&job);
  for (Thread *helper : helpers)
    if (helper)
      joinThread(helper);
  return job.status ? nnc_fail(job.status, "%s", job.message) : NNC_OK;
}

} // namespace nnc::runtime::vulkan
