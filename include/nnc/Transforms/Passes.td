//===- Passes.td - Passes that serve every target ----------*- tablegen -*-===//

#ifndef NNC_TRANSFORMS_PASSES_TD
#define NNC_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class NN_Pass<string name> : Pass<name, "::mlir::func::FuncOp">;

def LowerToStagesPass : NN_Pass<"nn-lower-to-stages"> {
  let summary = "Give each graph op its meaning as stages on storage";
  let description = [{
    Every result gets an `nn.alloc` and the stages that fill it. Nothing is
    optimised, so the output is the reference for all later passes.
  }];
}

#endif // NNC_TRANSFORMS_PASSES_TD
