//===- CPUPasses.td - Passes that target a CPU -------------*- tablegen -*-===//

#ifndef NNC_CODEGEN_CPU_CPUPASSES_TD
#define NNC_CODEGEN_CPU_CPUPASSES_TD

include "mlir/Pass/PassBase.td"

defvar CPU_TargetOptions = [
  Option<"triple", "triple", "std::string", "", "Default: this machine's">,
  Option<"cpu", "cpu", "std::string", "", "Default: this machine's">
];

defvar CPU_NarrowingOptions = !listconcat(CPU_TargetOptions, [
  Option<"bfloat", "bf16", "bool", "false",
         "Whether `f32` factors will be narrowed to `bf16`">
]);

defvar CPU_HalfOption =
  Option<"sumsHalves", "fp16-arithmetic", "bool", "false",
         "Whether products of `f16` factors keep short sums in `f16`">;

class CPU_Pass<string name, string op = "::mlir::func::FuncOp">
    : Pass<name, op> {
  let options = CPU_TargetOptions;
}

def WidenStoragePass : CPU_Pass<"nn-cpu-widen-storage"> {
  let summary = "Keep a 16-bit model's inner tensors in `f32`";
  let description = [{
    They then have the types that `--precision` would give those of an `f32`
    model. Weights, inputs and outputs stay as they are, and so does the rounding
    of a cast or a sum.
  }];
}

def ShareWindowsPass : Pass<"nn-cpu-share-windows", "::mlir::func::FuncOp"> {
  let summary = "Read a part of a concatenation where it lies in the whole";
  let description = [{
    A buffer whose every element is also stored in a larger one, at a constant
    distance, is dropped. Nested concatenations then share the outermost.
  }];
}

def WinogradPass : CPU_Pass<"nn-cpu-winograd"> {
  let summary = "Compute convolutions of three taps by Winograd's algorithm";
  let description = [{
    Each dense convolution of stride 1 with a constant filter becomes F(4, 3) or
    F(2, 3) along one or two axes, or stays, whichever the target's arithmetic
    and memory favour.
  }];
  let options = !listconcat(CPU_NarrowingOptions, [CPU_HalfOption]);
}

def CopyFactorsPass : CPU_Pass<"nn-cpu-copy-factors"> {
  let summary = "Copy a product's factor into the form that an instruction takes";
  let description = [{
    Where the product reads each element often enough to repay a copy, rows
    become consecutive, narrowable and padded with zeros, and a panel that is
    not constant gets its steps in pairs.
  }];
  let options = CPU_NarrowingOptions;
}

def SimplifyBytesPass : CPU_Pass<"nn-cpu-simplify-bytes"> {
  let summary = "Shorten what fusion made of quantised operators";
  let description = [{
    A long function from one byte to another, such as a quantised activation,
    becomes a table where the target can look bytes up in registers. A value
    that is quantised only to be dequantised is just rounded.
  }];
}

def SplitEpiloguesPass : CPU_Pass<"nn-cpu-split-epilogues"> {
  let summary = "Give a long epilogue of scalars a stage of its own";
  let description = [{
    Where the lanes run along a fold, as in a convolution with one output, each
    result is a scalar. An exponential after it does better on vectors.
  }];
}

def CrossProductsPass : CPU_Pass<"nn-cpu-cross-products"> {
  let summary = "Move a third of a product's multiplications to spare adders";
  let description = [{
    A large product with dense constant weights gets a `crossed` fold, on
    factors that are scaled by powers of two to the same size. Further stages
    scale each row, and sum the products of its own elements that the fold adds.
  }];
}

def ChainStagesPass : CPU_Pass<"nn-cpu-chain-stages"> {
  let summary = "Run consecutive stages tile by tile, where that saves traffic";
  let description = [{
    The stages of a chain move into one kernel, and the buffers between them
    shrink to what one task needs.
  }];
}

def SchedulePass : CPU_Pass<"nn-cpu-schedule"> {
  let summary = "Choose register tiles, loop orders and grids";
  let description = [{
    Each stage gets an `nn.schedule` from a model of the target's registers and
    ports. A kernel of one stage is cut into tasks that fit the cache and are
    numerous enough for any count of threads, on which no result depends.
  }];
  let options = !listconcat(CPU_TargetOptions, [CPU_HalfOption]);
}

def EmitPass : CPU_Pass<"nn-cpu-emit", "::mlir::ModuleOp"> {
  let summary = "Add a function of `scf` and `vector` ops for each kernel";
  let description = [{
    This shows the code that `nnc compile` hands to LLVM.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::vector::VectorDialect"
  ];
}

#endif // NNC_CODEGEN_CPU_CPUPASSES_TD
