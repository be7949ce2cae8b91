//===- Passes.h - Passes that target a CPU ----------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_PASSES_H
#define NNC_LIB_CODEGEN_CPU_PASSES_H

#include "nnc/CodeGen/CPU/CodeGen.h"
#include "nnc/CodeGen/Common/TargetPass.h"

namespace mlir::nn::cpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"

template <typename Pass, template <typename> class Generated>
class OnTarget : public TargetPass<Target, Generated<Pass>> {
public:
  using TargetPass<Target, Generated<Pass>>::TargetPass;

private:
  llvm::Expected<Target> findTarget() const final {
    return Target::get(this->triple, this->cpu);
  }
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_PASSES_H
