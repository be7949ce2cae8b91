//===- Passes.h - Passes that target a CPU ----------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_PASSES_H
#define NNC_LIB_CODEGEN_CPU_PASSES_H

#include "nnc/CodeGen/CPU/CodeGen.h"

#include "mlir/Pass/Pass.h"

namespace mlir::nn::cpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"

/// A pass whose options name a target.
template <typename Pass, template <typename> class Generated>
class OnTarget : public Generated<Pass> {
public:
  using Generated<Pass>::Generated;

private:
  virtual void runOnTarget(const Target &target) = 0;

  void runOnOperation() final {
    llvm::Expected<Target> target = Target::get(this->triple, this->cpu);
    if (target)
      return runOnTarget(*target);
    this->getOperation()->emitError(llvm::toString(target.takeError()));
    this->signalPassFailure();
  }
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_PASSES_H
