//===- TargetPass.h - A pass whose options name a target --------*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_TARGETPASS_H
#define NNC_CODEGEN_COMMON_TARGETPASS_H

#include "mlir/Pass/Pass.h"

namespace mlir::nn {

/// Runs on the target that the options name, or reports that there is none.
template <typename Target, typename Generated>
class TargetPass : public Generated {
public:
  using Generated::Generated;

private:
  virtual llvm::Expected<Target> findTarget() const = 0;
  virtual void runOnTarget(const Target &target) = 0;

  void runOnOperation() final {
    llvm::Expected<Target> target = findTarget();
    if (target)
      return runOnTarget(*target);
    this->getOperation()->emitError(llvm::toString(target.takeError()));
    this->signalPassFailure();
  }
};

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_TARGETPASS_H
