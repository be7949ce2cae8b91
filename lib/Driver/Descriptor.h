//===- Descriptor.h - The nnc_model that an object exports ------*- C++ -*-===//

#ifndef NNC_DRIVER_DESCRIPTOR_H
#define NNC_DRIVER_DESCRIPTOR_H

#include "nnc/Driver/Signature.h"

#include "nnc/CodeGen/Common/HostProgram.h"

namespace llvm {
class Module;
} // namespace llvm

namespace nnc {

/// The compiler's form of an `nnc_model`.
struct Descriptor {
  struct Kernel {
    /// The function, on a CPU.
    std::string symbol;
    std::vector<uint32_t> spirv, properties;
  };

  struct Variant {
    std::string name, features;
    mlir::nn::HostProgram program;
    std::vector<Kernel> kernels;
  };

  /// Unless the weights are in a file, this labels zeros that stand for them.
  std::string getWeightsSymbol() const { return signature.prefix + ".weights"; }

  /// Adds the descriptor and the functions that the header declares.
  void addTo(llvm::Module &module) const;

  Signature signature;
  nnc_target target;
  std::vector<Variant> variants;
  uint64_t weightsSize = 0, weightsHash = 0;
  /// Empty if the object holds the weights.
  std::string weightsFile;
};

} // namespace nnc

#endif // NNC_DRIVER_DESCRIPTOR_H
