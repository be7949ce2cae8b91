//===- Choices.h - The words for the compiler's options ---------*- C++ -*-===//

#ifndef NNC_TOOLS_CHOICES_H
#define NNC_TOOLS_CHOICES_H

#include "nnc/Driver/Options.h"

#include "llvm/ADT/StringRef.h"

namespace nnc::tool {

template <typename T>
using Choices = std::initializer_list<std::pair<llvm::StringRef, T>>;

constexpr Choices<TargetKind> kTargets = {{"cpu", TargetKind::CPU},
                                          {"vulkan", TargetKind::Vulkan}};
constexpr Choices<Precision> kPrecisions = {{"fp32", Precision::FP32},
                                            {"fp16", Precision::FP16},
                                            {"bf16", Precision::BF16}};
constexpr Choices<Fp16Mode> kFp16Modes = {{"packed", Fp16Mode::Packed},
                                          {"storage", Fp16Mode::Storage},
                                          {"arithmetic", Fp16Mode::Arithmetic}};
constexpr Choices<Storage> kStorages = {{"buffer", Storage::Buffer},
                                        {"image", Storage::Image}};

} // namespace nnc::tool

#endif // NNC_TOOLS_CHOICES_H
