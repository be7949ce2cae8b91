//===- FormWaves.cpp - Put independent kernels side by side ---------------===//
//
// A GPU overlaps kernels that no barrier separates, and at small sizes a
// barrier costs as much as a kernel. Between two ops of the host, each kernel
// therefore moves up to the first wave that follows all those it depends on.
// Memory planning then keeps the buffers of one wave apart, so the host program
// finds no reason for a barrier inside it.
//
//===----------------------------------------------------------------------===//

#include "Passes.h"

#include "nnc/CodeGen/Common/KernelInterface.h"
#include "nnc/Support/Saturating.h"
#include "nnc/Transforms/MemoryPlan.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_FORMWAVESPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;

/// A kernel's results live longer for moving up, so it goes only this many
/// waves back, and not into one whose results would fill a GPU by themselves.
static constexpr size_t kMaxDistance = 8;
static constexpr int64_t kMaxWaveBytes = 16 << 20;

namespace {
/// The waves of kernels that follow one another with no host op between.
class Waves {
public:
  void add(KernelOp kernel);

private:
  struct Wave {
    KernelOp first, last;
    int64_t bytes;
  };
  /// The first waves that may next read and next write a buffer.
  struct Freedom {
    size_t read = 0, write = 0;
  };

  static void join(Wave &wave, KernelOp kernel, const KernelInterface &uses);

  SmallVector<Wave> waves;
  DenseMap<Value, Freedom> freedoms;
};

struct FormWavesPass : vulkan::impl::FormWavesPassBase<FormWavesPass> {
  void runOnOperation() override {
    getOperation().walk([](Block *block) {
      Waves waves;
      for (Operation &op : llvm::make_early_inc_range(*block)) {
        if (auto kernel = dyn_cast<KernelOp>(op))
          waves.add(kernel);
        else if (!isa<AllocOp, ConstantOp>(op))
          waves = {};
      }
    });
  }
};
} // namespace

void Waves::join(Wave &wave, KernelOp kernel, const KernelInterface &uses) {
  kernel->moveAfter(wave.last);
  kernel->setAttr(kBesideAttr, UnitAttr::get(kernel.getContext()));
  wave.last = kernel;
  for (const KernelInterface::Buffer &buffer : uses.buffers)
    if (Operation *definition = buffer.value.getDefiningOp();
        definition && definition->getBlock() == kernel->getBlock() &&
        wave.first->isBeforeInBlock(definition))
      definition->moveBefore(wave.first);
}

void Waves::add(KernelOp kernel) {
  KernelInterface uses(kernel);
  size_t index = std::max(waves.size(), kMaxDistance) - kMaxDistance;
  int64_t bytes = 0;
  for (auto [value, read, written] : uses.buffers) {
    Freedom freedom = freedoms.lookup(value);
    index = std::max(index, written ? freedom.write : freedom.read);
    if (written)
      bytes = saturatingAdd(bytes,
                            estimate(getTensorType(value).getStorageBytes()));
  }
  while (index < waves.size() && bytes > kMaxWaveBytes - waves[index].bytes)
    ++index;

  if (index == waves.size())
    waves.push_back({kernel, kernel, 0});
  else
    join(waves[index], kernel, uses);
  waves[index].bytes += bytes;
  for (auto [value, read, written] : uses.buffers) {
    Freedom &freedom = freedoms[value];
    freedom.write = std::max(freedom.write, index + 1);
    if (written)
      freedom.read = index + 1;
  }
}
