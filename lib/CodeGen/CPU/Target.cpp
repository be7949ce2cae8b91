//===- Target.cpp - What the CPU generators know of a processor -----------===//

#include "nnc/CodeGen/CPU/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::nn::cpu;

/// Completes a triple as people type it.
static llvm::Triple parseTriple(StringRef text) {
  llvm::Triple triple(llvm::Triple::normalize(text));
  // To LLVM a plain "arm" is version 4.
  if (triple.getArchName() == "arm")
    triple.setArchName("armv7");
  return triple;
}

static bool isSupported(const llvm::Triple &triple) {
  using llvm::Triple;
  return llvm::is_contained(
      {Triple::x86_64, Triple::aarch64, Triple::arm, Triple::riscv64},
      triple.getArch());
}

static const llvm::Target *findBackEnd(const llvm::Triple &triple) {
  [[maybe_unused]] static bool initialized = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
    // A tile is emitted in an order that fits the registers. The scheduler
    // would hoist its loads until it no longer does.
    llvm::cl::getRegisteredOptions()["enable-misched"]->addOccurrence(0, "",
                                                                      "false");
    return true;
  }();
  std::string ignored;
  return llvm::TargetRegistry::lookupTarget(triple, ignored);
}

/// The processor and features that every machine of the triple has.
static std::pair<StringRef, StringRef> getBaseline(const llvm::Triple &triple) {
  if (triple.isX86())
    return {"x86-64", ""};
  if (triple.isRISCV())
    return {"generic-rv64", "+m,+a,+f,+d,+c,+v"};
  return {"generic", "+neon"};
}

static std::string getHostFeatures() {
  std::vector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

static void describeVectorUnit(Target &target) {
  if (target.triple.isX86()) {
    bool wide = target.hasFeature("avx512bw");
    target.vectorBytes = wide ? 64 : target.hasFeature("avx2") ? 32 : 16;
    target.vectorRegisters = wide ? 32 : 16;
    target.hasFusedMultiplyAdd = target.hasFeature("fma");
    target.hasSpareAdders = wide && target.processor == "znver5";
    target.hasHalfConversions = target.hasFeature("f16c");
  } else if (target.triple.isAArch64() || target.triple.isRISCV()) {
    target.vectorRegisters = 32;
    target.hasFusedMultiplyAdd = true;
    target.hasHalfConversions = target.triple.isAArch64();
  }
}

llvm::Expected<Target> Target::get(StringRef triple, StringRef cpu) {
  llvm::Triple host(llvm::Triple::normalize(llvm::sys::getProcessTriple()));
  Target target;
  target.triple = triple.empty() ? host : parseTriple(triple);
  const llvm::Target *backEnd = findBackEnd(target.triple);
  if (!backEnd || !isSupported(target.triple))
    return llvm::createStringError("the triple '" + triple +
                                   "' is not a target; the architectures are "
                                   "x86_64, aarch64, armv7 and riscv64");

  auto [baseline, features] = getBaseline(target.triple);
  std::string requested = features.str();
  target.cpu = cpu.empty() ? (triple.empty() ? "native" : baseline) : cpu;
  StringRef processor = target.cpu;
  if (target.cpu == "native") {
    if (target.triple.getArch() != host.getArch())
      return llvm::createStringError("this machine's CPU cannot run '" +
                                     triple + "'");
    processor = llvm::sys::getHostCPUName();
    requested = getHostFeatures();
    target.level1Bytes =
        std::max(target.level1Bytes, sysconf(_SC_LEVEL1_DCACHE_SIZE));
    target.level2Bytes =
        std::max(target.level2Bytes / 2, sysconf(_SC_LEVEL2_CACHE_SIZE));
  }
  auto describe = [&](StringRef name, StringRef with) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        backEnd->createMCSubtargetInfo(target.triple, name, with));
  };
  if (!describe("", "")->isCPUStringValid(processor))
    return llvm::createStringError("unknown CPU '" + processor + "' for " +
                                   target.triple.str());
  target.processor = processor;
  target.featureString = requested;
  for (const llvm::SubtargetFeatureKV &feature :
       describe(processor, requested)->getEnabledProcessorFeatures())
    target.features.emplace_back(feature.Key);
  describeVectorUnit(target);
  // A Xeon's mesh is long, and a core has few requests in flight on it.
  if (target.hasFeature("avx512f") && target.hasFeature("clwb") &&
      !target.hasFeature("sse4a"))
    target.memoryBytesPerCycle = 4;
  return target;
}

bool Target::hasFeature(StringRef name) const {
  return llvm::is_contained(features, name);
}

SmallVector<StringRef> Target::getCheckedFeatures() const {
  const std::pair<StringRef, bool> detectable[] = {
#define X86_FEATURE(name, ...) {name, triple.isX86()},
#define AARCH64_FEATURE(name, ...) {name, triple.isAArch64()},
#define ARM_FEATURE(name, ...) {name, triple.isARM() || triple.isThumb()},
#define RISCV_FEATURE(name, ...) {name, triple.isRISCV()},
#include "../../../runtime/lib/CPU/Features.def"
  };
  SmallVector<StringRef> checked;
  for (auto [name, applies] : detectable)
    if (applies && hasFeature(name))
      checked.push_back(name);
  return checked;
}

std::unique_ptr<llvm::TargetMachine> Target::createMachine() const {
  StringRef base = processor;
  std::string enabled = featureString;
  // Other processors have many extensions that the runtime cannot detect, and
  // that LLVM would use.
  if (!triple.isX86()) {
    std::tie(base, enabled) = getBaseline(triple);
    for (StringRef feature : getCheckedFeatures())
      enabled += (",+" + feature).str();
  }
  return std::unique_ptr<llvm::TargetMachine>(
      findBackEnd(triple)->createTargetMachine(
          triple, base, enabled, llvm::TargetOptions(), llvm::Reloc::PIC_));
}
