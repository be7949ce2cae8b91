//===- nn-opt.cpp - Runs passes on nn dialect IR --------------------------===//

#include "nnc/Transforms/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<nn::NNDialect, arith::ArithDialect, func::FuncDialect,
                  math::MathDialect, scf::SCFDialect>();
  registerCanonicalizerPass();
  registerCSEPass();
  nn::registerTransformsPasses();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "nnc's pass runner\n", registry));
}
