//===- Options.h - What to compile a model for ------------------*- C++ -*-===//

#ifndef NNC_DRIVER_OPTIONS_H
#define NNC_DRIVER_OPTIONS_H

#include "nnc/Support/HostTensor.h"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nnc {

enum class TargetKind { CPU, Vulkan };
enum class Precision { FP32, FP16, BF16 };
enum class Fp16Mode { Packed, Storage, Arithmetic };
enum class Storage { Buffer, Image };

/// How a picture's levels become a model's input.
struct ImageOptions {
  /// For (pixel / 255 - mean) / deviation: one value, or one per channel.
  llvm::SmallVector<double> mean{0}, deviation{1};
  /// The model wants blue first.
  bool bgr = false;
};

/// An input that the compiled model takes as bytes; see nn-image-input.
struct ImageInput {
  std::string name, format;
  bool resize = false, stride = false;
  ImageOptions options;
};

struct CompileOptions {
  TargetKind target = TargetKind::CPU;
  /// Empty means this machine. Several of Apple's, separated by commas, give a
  /// universal file.
  std::string triple;
  /// One variant each. Empty means this machine's, or the triple's baseline.
  std::vector<std::string> cpus;
  /// One variant for each class of GPUs, the best first. Empty means those that
  /// suit the precision.
  std::vector<std::string> gpus;

  Precision precision = Precision::FP32;
  /// Unset means the best form that keeps fp32 accumulators.
  std::optional<Fp16Mode> fp16;
  /// Patterns of node names that stay in fp32.
  std::vector<std::string> keepFp32;
  Storage storage = Storage::Buffer;
  /// The channel packing; 0 lets the compiler choose.
  unsigned pack = 0;
  /// Leaves out every optional optimisation.
  bool reference = false;

  /// Fixed shapes, by input name. NNC_DYNAMIC leaves an extent as it is.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// Fixed extents, by dimension name.
  std::map<std::string, int64_t> dims;
  /// Inputs that become constants, by name. Each is converted to the input's
  /// element type, and takes its shape if the sizes agree.
  std::map<std::string, HostTensor> bindings;
  /// The values that inputs will have, by name. One is used only if it decides
  /// the graph's structure, and its input stays. Unknown names are ignored.
  std::map<std::string, HostTensor> samples;
  std::vector<ImageInput> images;
  /// The tensors to return; empty means the model's outputs.
  std::vector<std::string> outputs;
  /// The operators that the application supplies, as "domain.OpType".
  std::vector<std::string> customOps;

  /// The C prefix; empty means the output's stem, made into an identifier.
  std::string name;
  /// Puts the weights in a side file even if the object could hold them.
  bool externalWeights = false;
  /// Verifies the IR after every pass.
  bool verifyEach = false;
  /// Told of each step as it starts.
  std::function<void(std::string_view step)> onProgress;
  /// If set, seeded values stand in for the missing weights file of an ncnn
  /// model, and this is told its path.
  std::function<void(std::string_view path)> onInventedWeights;
};

} // namespace nnc

#endif // NNC_DRIVER_OPTIONS_H
