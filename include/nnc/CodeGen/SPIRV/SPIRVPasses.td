//===- SPIRVPasses.td - Passes that target a GPU -----------*- tablegen -*-===//

#ifndef NNC_CODEGEN_SPIRV_SPIRVPASSES_TD
#define NNC_CODEGEN_SPIRV_SPIRVPASSES_TD

include "mlir/Pass/PassBase.td"

class GPU_Pass<string name, string op = "::mlir::func::FuncOp">
    : Pass<name, op> {
  Option gpuOption = Option<"gpu", "gpu", "std::string", [{"portable"}],
                            "The class of devices, as in nnc">;
  let options = [gpuOption];
}

def PadRowsPass : Pass<"nn-gpu-pad-rows", "::mlir::func::FuncOp"> {
  let summary = "Start each row of a buffer on a 16-byte boundary";
  let description = [{
    The innermost axis is padded, so that an invocation moves its part of a row
    in whole vectors. What the host sees stays dense.
  }];
}

def FuseLoopsPass : GPU_Pass<"nn-gpu-fuse-loops"> {
  let summary = "Make one kernel of a loop of small stages";
  let description = [{
    A loop whose count is known before it starts, as a recurrent layer's is,
    becomes a kernel marked `nn.sequential`. Its tasks are the iterations, and one
    workgroup runs them in order.
  }];
}

def SplitWeightsPass : Pass<"nn-gpu-split-weights", "::mlir::func::FuncOp"> {
  let summary = "Write a small layer's `f32` weights as sums of two `f16`";
  let description = [{
    The layer then runs on cooperative matrices at twice its depth, and its
    weights keep nearly all their bits.
  }];
}

def StackProductsPass : Pass<"nn-gpu-stack-products", "::mlir::func::FuncOp"> {
  let summary = "Make one product of neighbours that differ only in weights";
  let description = [{
    Their constants and their results are stacked along a new first axis, which
    joins the product's columns.
  }];
}

def ChainRowsPass : GPU_Pass<"nn-gpu-chain-rows"> {
  let summary = "Make one kernel of the stages that work on the same rows";
  let description = [{
    A softmax or a norm becomes one kernel, whose tensors stay in workgroup
    memory. With cooperative matrices so does an attention, and a norm or a
    depthwise convolution with the small product that it feeds.
  }];
}

def SchedulePass : GPU_Pass<"nn-gpu-schedule"> {
  let summary = "Divide kernels among workgroups and invocations";
  let description = [{
    A workgroup covers a box of each stage, and an invocation a register tile of
    that box. Where the points are too few to fill the device, the fold is split
    into a stage of partial results in workgroup memory and one that joins them.
    Constants are stored in the order that they are read.
  }];
  let options = [
    gpuOption,
    Option<"reference", "reference", "bool", "false",
           "Give each point an invocation, and change nothing else">
  ];
}

def FormWavesPass : Pass<"nn-gpu-form-waves", "::mlir::func::FuncOp"> {
  let summary = "Put independent kernels side by side";
  let description = [{
    A kernel that moves up beside others is marked `nn.beside`. Memory planning
    gives them separate buffers, so that they run with no barrier between.
  }];
}

def ChooseImagesPass : GPU_Pass<"nn-gpu-choose-images"> {
  let summary = "Keep tensors in storage images";
  let description = [{
    Runs after `nn-plan-memory`, and marks each kernel with `nn.images`. A tensor
    stays in a buffer if the host sees it, its size is dynamic or too large, or a
    kernel updates it in place or stores part of a 32-bit word.
  }];
  let dependentDialects = [
    "::mlir::spirv::SPIRVDialect", "::mlir::vector::VectorDialect"
  ];
}

def EmitPass : GPU_Pass<"nn-gpu-emit", "::mlir::ModuleOp"> {
  let summary = "Add a `spirv.module` for each kernel";
  let description = [{
    This shows the code that `nnc compile` hands to SPIRV-Tools.
  }];
  let dependentDialects = [
    "::mlir::spirv::SPIRVDialect", "::mlir::vector::VectorDialect"
  ];
}

#endif // NNC_CODEGEN_SPIRV_SPIRVPASSES_TD
