//===- Backend.h - What a device does for a session -------------*- C++ -*-===//
//
// A session checks arguments and steps through the host program; a backend owns
// the blocks of memory and runs kernels. One run is:
//
//   for each input:  borrow; or reserve, and then write, or map and upload
//   enter { reserve, launch and read, as the program says }
//   for each output: download
//   submit, wait
//
// The program is stepped through on every run. A backend that records commands
// collects launches until a read or a submit, and replays an earlier recording
// if the launches and their blocks are the same.
//
// A failing call returns nnc_fail(...). Whatever fails, the session calls
// abandon before it starts another run.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_BACKEND_H
#define NNC_RUNTIME_BACKEND_H

#include "nnc/model.h"

namespace nnc::runtime {

class Backend {
public:
  /// Waits for pending work and frees the backend.
  virtual void destroy() = 0;

  virtual const nnc_variant &getVariant() const = 0;
  /// Sets `device` and `threads`.
  virtual void describe(nnc_session_info &info) const = 0;

  /// Makes `block` use memory of the backend's own, at least `bytes` of it.
  /// Memory never shrinks, and its contents stay unless it grows without
  /// `keep`. Called on every run, so the case of no change must be quick.
  virtual nnc_status reserve(nnc_block block, uint64_t bytes, bool keep) = 0;
  /// Makes an input or output use the caller's memory until its next reserve.
  /// If the device cannot, returns false and the session copies instead.
  virtual bool borrow(nnc_block block, void *data) = 0;
  /// Returns the host's view of a reserved input or output.
  virtual void *map(nnc_block block) = 0;
  /// Fails if an input or output is in memory that the host cannot see.
  virtual nnc_status checkMappable(nnc_block block) const = 0;
  /// Exchanges the memory of an input and an output, both reserved.
  virtual void swap(nnc_block first, nnc_block second) = 0;

  /// Copies to a reserved input, whose host view need not see it, and uploads.
  virtual nnc_status write(nnc_block block, const void *data, size_t bytes) = 0;
  /// Makes what the host wrote to an input visible to later launches.
  virtual nnc_status upload(nnc_block block, uint64_t bytes) = 0;
  /// Makes what launches wrote to an output visible to the host after wait.
  virtual nnc_status download(nnc_block block, uint64_t bytes) = 0;

  /// Calls `program(argument)` once, possibly on another thread. `isRepeat`
  /// says that the inputs have the shapes of the last run.
  virtual void enter(void (*program)(void *), void *argument,
                     bool isRepeat) = 0;
  virtual nnc_status launch(const nnc_launch &launch,
                            const int64_t *registers) = 0;
  /// Copies bytes to the host once all earlier launches have finished.
  virtual nnc_status read(nnc_block block, uint64_t offset, size_t bytes,
                          void *result) = 0;

  /// Starts all work that is still held back.
  virtual nnc_status submit() = 0;
  /// Waits for submitted work, and reports its faults.
  virtual nnc_status wait() = 0;
  /// Drops work that is held back and waits for the rest.
  virtual void abandon() = 0;

  /// While `entries` is not null, the time of launch i is to be added to
  /// `entries[i].nanoseconds` by the time wait returns.
  virtual nnc_status setProfile(nnc_profile_entry *entries) = 0;

protected:
  ~Backend() = default;
};

inline nnc_block getWeightsBlock(const nnc_model &model) {
  return model.input_count + model.output_count;
}

/// Turns a kernel's fault code into a failure that names the launch.
nnc_status reportFault(int32_t fault, const nnc_launch &launch);

/// Returns the backend of a session, for calls that are specific to one.
Backend &getBackend(nnc_session &session);
const nnc_model &getModel(const nnc_session &session);
/// Makes the session forget the value of an input or output whose memory is
/// about to be replaced.
nnc_status releasePort(nnc_session *session, bool isInput, size_t index);

} // namespace nnc::runtime

struct nnc_backend {
  /// Chooses a variant, honouring `options.variant`, and makes a backend for
  /// it. `weights` is the image, which outlives the backend.
  nnc_status (*create)(const nnc_model &model, const nnc_options &options,
                       const void *weights, nnc::runtime::Backend *&backend);
};

#endif // NNC_RUNTIME_BACKEND_H
