//===- nn-opt.cpp - Runs passes on nn dialect IR --------------------------===//

#include "nnc/Driver/Driver.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

int main(int argc, char **argv) {
  DialectRegistry registry;
  nnc::registerDialects(registry);
  registerCanonicalizerPass();
  registerCSEPass();
  nnc::registerPasses();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "nnc's pass runner\n", registry));
}
