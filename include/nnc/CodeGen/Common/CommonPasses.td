//===- CommonPasses.td - Passes on scheduled kernels -------*- tablegen -*-===//

#ifndef NNC_CODEGEN_COMMON_COMMONPASSES_TD
#define NNC_CODEGEN_COMMON_COMMONPASSES_TD

include "mlir/Pass/PassBase.td"

def PackWeightsPass : Pass<"nn-pack-weights", "::mlir::func::FuncOp"> {
  let summary = "Store each constant in the order that its stage reads it";
  let description = [{
    The new constant has an axis for each loop that the load depends on, in the
    loops' order, and is packed along the vector axis by the width of the
    register tile. Whatever views the constant was read through are absorbed.
  }];
}

#endif // NNC_CODEGEN_COMMON_COMMONPASSES_TD
