//===- Recording.h - Commands as values and as a command buffer -*- C++ -*-===//

#ifndef NNC_RUNTIME_VULKAN_RECORDING_H
#define NNC_RUNTIME_VULKAN_RECORDING_H

#include "Vulkan/Program.h"

namespace nnc::runtime::vulkan {

/// What a command works on: a range of a buffer, or an image.
struct Binding {
  Range range;
  VkImage image;
  VkImageView view;
};

struct Command {
  enum class Kind : uint16_t {
    /// Has a binding for each operand of the launch, and its symbols' words.
    Dispatch,
    /// Has two bindings: from and to.
    Copy,
    /// Makes a new image, its one binding, ready for use.
    Prepare
  };

  Kind kind;
  /// Whether it waits for the commands before it.
  uint16_t waits;
  uint32_t launch, firstTask, taskCount;
  /// Where its entries start in the segment's lists.
  uint32_t firstBinding, firstWord;
  uint32_t wordCount;
};

/// The commands of one submission. Equal segments record equal command buffers.
struct Segment {
  bool operator==(const Segment &) const = default;

  Vector<uint32_t> words;
  Vector<Binding> bindings;
  Vector<Command> commands;
};

/// What holds for all the recordings of a stream.
struct RecordingMode {
  /// If not null, each dispatch runs alone and its time is added here.
  nnc_profile_entry *profile = nullptr;
  /// Whether to wait for what others have submitted to the queue.
  bool sharesBuffers = false;
};

class Recording {
public:
  Recording(Device &device, const Program &program, VkCommandPool pool)
      : device(device), program(program), pool(pool) {}
  ~Recording();

  nnc_status initialize(const Segment &source, RecordingMode mode);
  bool matches(const Segment &other) const { return segment == other; }

  nnc_status submit(VkFence fence);
  /// Once the commands have run, adds their times and reports the first fault.
  nnc_status collect();

  /// Whether the last wait for this was short enough to spin through.
  bool isBrief = true;

private:
  const nnc_launch &getLaunch(const Command &command) const {
    return program.variant.launches[command.launch];
  }
  KernelLayout getLayout(const Command &command) const {
    return KernelLayout(program.variant.kernels[getLaunch(command).kernel]);
  }

  nnc_status createResources();
  nnc_status record(bool sharesBuffers);
  void recordBarrier(VkPipelineStageFlags from, VkPipelineStageFlags to);
  void recordPrepare(VkImage image);
  nnc_status recordDispatch(const Command &command, uint64_t &controlOffset);
  nnc_status bindOperands(const Command &command, Range controlRange);
  nnc_status addTimes();

  Device &device;
  const Program &program;
  VkCommandPool pool;
  Segment segment;
  VkCommandBuffer commandBuffer = VK_NULL_HANDLE;
  VkDescriptorPool descriptors = VK_NULL_HANDLE;

  /// The control buffers of all dispatches, one after another.
  Buffer control;
  struct FaultWord {
    uint32_t *word;
    const nnc_launch *launch;
  };
  Vector<FaultWord> faultWords;
  /// The push constants that the command buffer holds so far.
  uint32_t pushed[NNC_GPU_PUSH_WORDS] = {};
  bool hasPushed = false;

  nnc_profile_entry *profile = nullptr;
  /// One timestamp before the first command, and one after each.
  VkQueryPool queries = VK_NULL_HANDLE;
  Array<uint64_t> timestamps;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_RECORDING_H
