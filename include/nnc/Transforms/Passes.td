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

def PlanMemoryPass : NN_Pass<"nn-plan-memory"> {
  let summary = "Give every buffer a place";
  let description = [{
    Buffers whose size follows from the inputs' shapes get offsets in one arena,
    and tiles get offsets in their task's scratch memory. A buffer that is sized
    in mid-run gets a growable block. Buffers that are never alive together share
    memory. The model's results are left to the caller.
  }];
  let options = [
    Option<"alignment", "alignment", "unsigned", "64",
           "The multiple of bytes at which every buffer starts">
  ];
}

#endif // NNC_TRANSFORMS_PASSES_TD
