//===- Stream.h - Collect commands, and replay what repeats -----*- C++ -*-===//
//
// A session steps through its host program on every run, and a stream gathers
// the commands as plain values. When the segment ends, because the host needs a
// result or the work has grown long, the stream looks for an equal segment that
// it has recorded before. Shapes, branches and swapped buffers thus need no
// rules of their own: whatever differs gives another recording.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_VULKAN_STREAM_H
#define NNC_RUNTIME_VULKAN_STREAM_H

#include "Vulkan/Recording.h"

namespace nnc::runtime::vulkan {

class Stream {
public:
  Stream(Device &device, const Program &program)
      : device(device), program(program) {}
  /// Waits for pending work, unless the device is known to be idle.
  ~Stream();

  /// Adds a launch, in as many dispatches and submissions as it needs.
  nnc_status dispatch(const nnc_launch &launch, const Binding *operands,
                      const int64_t *registers);
  /// Adds a copy, which waits for the launches before it.
  nnc_status copy(Range from, Range to);
  nnc_status prepare(const Image &image);

  /// Starts what has been added.
  nnc_status submit();
  /// Waits for what has been started.
  nnc_status wait();
  nnc_status finish();
  /// Drops what has not been started, and waits for the rest.
  void abandon();

  /// Drops all recordings. Needed before anything that they use is destroyed,
  /// and when the mode changes; nothing may be pending.
  void forget();

  RecordingMode mode;

private:
  nnc_status add(Command command, const Binding *bindings, uint32_t count);
  nnc_status addSymbols(const nnc_launch &launch, const int64_t *registers);
  void clearSegment();
  nnc_status findRecording(Recording *&recording);
  nnc_status waitForFence();

  Device &device;
  const Program &program;
  VkCommandPool pool = VK_NULL_HANDLE;
  VkFence fence = VK_NULL_HANDLE;

  Segment segment;
  /// An estimate of the segment's arithmetic operations.
  double work = 0;
  /// Whether a launch without tasks has asked for a barrier.
  bool owesBarrier = false;

  /// The most recently used last.
  Vector<Recording *> recordings;
  Recording *pending = nullptr;
};

} // namespace nnc::runtime::vulkan

#endif // NNC_RUNTIME_VULKAN_STREAM_H
