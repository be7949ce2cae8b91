//===- Target.h - What the CPU generators know of a processor ---*- C++ -*-===//

#ifndef NNC_CODEGEN_CPU_TARGET_H
#define NNC_CODEGEN_CPU_TARGET_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

#include <memory>
#include <string>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::nn::cpu {

/// Every tile size derives from these numbers.
struct Target {
  /// An empty triple is this machine's; an empty or "native" `cpu` is this
  /// machine's processor, or the triple's baseline when cross-compiling.
  static llvm::Expected<Target> get(StringRef triple, StringRef cpu);

  /// One machine serves one thread.
  std::unique_ptr<llvm::TargetMachine> createMachine() const;
  bool hasFeature(StringRef name) const;
  /// The features that the runtime must find on a machine.
  SmallVector<StringRef> getCheckedFeatures() const;
  /// Vectors of every type have as many lanes as one register has of `f32`.
  unsigned getLanes() const { return vectorBytes / sizeof(float); }

  llvm::Triple triple;
  /// As the user would write it, and as LLVM takes it.
  std::string cpu;
  std::string processor, featureString;
  /// LLVM's names of the enabled features.
  std::vector<std::string> features;

  unsigned vectorBytes = 16;
  unsigned vectorRegisters = 16;
  bool hasFusedMultiplyAdd = false;
  /// Whether vector additions have ports that no multiply-add uses.
  bool hasSpareAdders = false;
  /// Between `f16` and `f32`.
  bool hasHalfConversions = false;
  int64_t level1Bytes = 32 << 10;
  int64_t level2Bytes = 512 << 10;
  /// What one core can read from memory.
  double memoryBytesPerCycle = 10;
};

} // namespace mlir::nn::cpu

#endif // NNC_CODEGEN_CPU_TARGET_H
