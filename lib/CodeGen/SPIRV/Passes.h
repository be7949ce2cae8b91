//===- Passes.h - Passes that target a GPU ----------------------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_PASSES_H
#define NNC_LIB_CODEGEN_SPIRV_PASSES_H

#include "nnc/CodeGen/Common/TargetPass.h"
#include "nnc/CodeGen/SPIRV/CodeGen.h"

namespace mlir::nn::vulkan {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"

template <typename Pass, template <typename> class Generated>
class OnTarget : public TargetPass<Target, Generated<Pass>> {
public:
  using TargetPass<Target, Generated<Pass>>::TargetPass;

private:
  llvm::Expected<Target> findTarget() const final {
    return Target::get(this->gpu);
  }
};

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_PASSES_H
