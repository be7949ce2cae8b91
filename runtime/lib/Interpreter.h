//===- Interpreter.h - Step through a host program --------------*- C++ -*-===//

#ifndef NNC_RUNTIME_INTERPRETER_H
#define NNC_RUNTIME_INTERPRETER_H

#include "Ports.h"

#include <atomic>

namespace nnc::runtime {

class Interpreter {
public:
  nnc_status initialize(const nnc_model &model, const nnc_options &options,
                        Backend &backend, Ports &ports);

  /// Runs the program on the inputs that the ports have bound.
  nnc_status run();
  /// Returns the registers, which last from run to run, to their first values.
  void restart();
  void cancel() { cancelled.store(true, std::memory_order_relaxed); }
  void clearCancellation() {
    cancelled.store(false, std::memory_order_relaxed);
  }

  const int64_t *getRegisters() const { return registers.data(); }
  uint64_t getScratchBytes() const;

  nnc_status setProfiling(bool enabled);
  const Array<nnc_profile_entry> &getProfile() const { return profile; }

private:
  nnc_status findCustomOps(const nnc_options &options);
  nnc_status execute(uint32_t begin, uint32_t end);
  nnc_status reserve(const nnc_instruction &instruction);
  nnc_status read(const nnc_instruction &instruction);
  nnc_status callCustomOp(uint32_t index);
  void count(uint32_t launchIndex);
  nnc_status failOnShapes(const char *problem) const;

  const nnc_variant *program = nullptr;
  Backend *backend = nullptr;
  Ports *ports = nullptr;
  nnc_block weightsBlock = 0;
  Array<int64_t> registers;
  /// The most that each block has been asked to hold.
  Array<uint64_t> peakBytes;
  /// Whether the prologue has run for the shapes in the registers.
  bool isPrepared = false;
  std::atomic<bool> cancelled = false;

  bool isProfiling = false;
  Array<nnc_profile_entry> profile;

  /// The operator of each call, and room for the arguments of any.
  Array<nnc_custom_op> customOps;
  Array<nnc_tensor> callTensors;
  Array<void *> callData;
  Array<int64_t> callExtents;
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_INTERPRETER_H
