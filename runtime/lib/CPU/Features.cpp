//===- Features.cpp - Choose a variant that this CPU can run --------------===//

#include "CPU/Features.h"

#include <array>
#include <string.h>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(_M_X64)
#include <intrin.h>
#endif

#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace {

#if defined(__x86_64__) || defined(_M_X64)

class Cpu {
public:
  Cpu() {
    uint32_t leaves = query(0)[0];
    leaf1Ecx = query(1)[2];
    extendedEcx = query(0x80000001)[2];
    if (leaves >= 7) {
      auto [subleaves, ebx, ecx, edx] = query(7);
      leaf7Ebx = ebx, leaf7Ecx = ecx, leaf7Edx = edx;
      if (subleaves >= 1) {
        auto words = query(7, 1);
        leaf71Eax = words[0], leaf71Edx = words[3];
      }
    }
    constexpr unsigned osxsaveBit = 27;
    if (leaf1Ecx >> osxsaveBit & 1)
      savedState = querySavedState();
  }

  bool has(std::string_view feature) const {
#define X86_FEATURE(name, word, bit, state)                                    \
  if (feature == (name))                                                       \
    return ((word) >> (bit) & 1) && isUsable(state);
#include "CPU/Features.def"
    return false;
  }

private:
  /// Masks of XCR0.
  static constexpr uint32_t sse = 0, avx = 0x6, avx512 = 0xe6, amx = 0x60000;

  static std::array<uint32_t, 4> query(uint32_t leaf, uint32_t subleaf = 0) {
    std::array<uint32_t, 4> words = {};
#ifdef __x86_64__
    __cpuid_count(leaf, subleaf, words[0], words[1], words[2], words[3]);
#else
    __cpuidex(reinterpret_cast<int *>(words.data()), leaf, subleaf);
#endif
    return words;
  }

  static uint32_t querySavedState() {
#ifdef __x86_64__
    uint32_t low, high;
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#else
    return uint32_t(_xgetbv(0));
#endif
  }

  bool isUsable(uint32_t state) const {
    if ((savedState & state) != state)
      return false;
#ifdef __linux__
    // A process must ask before it touches the tile registers.
    constexpr long requestPermission = 0x1023, tileData = 18;
    if (state == amx)
      return syscall(SYS_arch_prctl, requestPermission, tileData) == 0;
#endif
    return true;
  }

  uint32_t leaf1Ecx = 0, extendedEcx = 0, savedState = 0;
  uint32_t leaf7Ebx = 0, leaf7Ecx = 0, leaf7Edx = 0;
  uint32_t leaf71Eax = 0, leaf71Edx = 0;
};

#else

struct Cpu {
  bool has([[maybe_unused]] std::string_view feature) const {
#define HAS_CAPABILITY(name, word, bit)                                        \
  if (feature == (name))                                                       \
    return getauxval(word) >> (bit) & 1;
#if defined(__aarch64__) && defined(__APPLE__)
#define AARCH64_FEATURE(name, word, bit, appleName)                            \
  if (feature == (name)) {                                                     \
    int value = 0;                                                             \
    size_t size = sizeof value;                                                \
    sysctlbyname("hw.optional." appleName, &value, &size, nullptr, 0);         \
    return value;                                                              \
  }
#elif defined(__aarch64__) && defined(__linux__)
#define AARCH64_FEATURE(name, word, bit, appleName)                            \
  HAS_CAPABILITY(name, word, bit)
#elif defined(__arm__) && defined(__APPLE__)
#define ARM_FEATURE(name, bit)                                                 \
  if (feature == (name))                                                       \
    return feature == "neon";
#elif defined(__arm__) && defined(__linux__)
#define ARM_FEATURE(name, bit) HAS_CAPABILITY(name, AT_HWCAP, bit)
#elif defined(__riscv) && defined(__linux__)
#define RISCV_FEATURE(name, bit) HAS_CAPABILITY(name, AT_HWCAP, bit)
#endif
#include "CPU/Features.def"
    return false;
  }
};

#endif

} // namespace

/// Returns the first of the comma-separated features that `cpu` lacks, if any.
static std::string_view findMissing(const Cpu &cpu, const char *features) {
  while (*features) {
    std::string_view feature(features, strcspn(features, ","));
    if (!cpu.has(feature))
      return feature;
    features += feature.size() + (features[feature.size()] == ',');
  }
  return {};
}

nnc_status nnc::runtime::chooseCpuVariant(const nnc_model &model,
                                          const char *name,
                                          const nnc_variant *&variant) {
  Cpu cpu;
  std::string_view missing;
  variant = nullptr;
  for (uint32_t i = 0; i < model.variant_count; ++i) {
    if (name && strcmp(name, model.variants[i].name) != 0)
      continue;
    variant = &model.variants[i];
    missing = findMissing(cpu, variant->features);
    if (missing.empty())
      return NNC_OK;
  }
  if (!variant)
    return nnc_fail(NNC_INVALID_ARGUMENT, "'%s' has no variant called '%s'",
                    model.name, name);
  return nnc_fail(NNC_UNSUPPORTED_DEVICE,
                  "'%s' was compiled for %s, but this CPU lacks %.*s; add an "
                  "older CPU to --cpu",
                  model.name, variant->name, int(missing.size()),
                  missing.data());
}
