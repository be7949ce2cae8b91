//===- CPUPasses.td - Passes that target a CPU -------------*- tablegen -*-===//

#ifndef NNC_CODEGEN_CPU_CPUPASSES_TD
#define NNC_CODEGEN_CPU_CPUPASSES_TD

include "mlir/Pass/PassBase.td"

class CPU_Pass<string name, string op = "::mlir::func::FuncOp">
    : Pass<name, op> {
  let options = [
    Option<"triple", "triple", "std::string", "", "Default: this machine's">,
    Option<"cpu", "cpu", "std::string", "", "Default: this machine's">
  ];
}

def SchedulePass : CPU_Pass<"nn-cpu-schedule"> {
  let summary = "Choose register tiles, loop orders and grids";
  let description = [{
    Each stage gets an `nn.schedule` from a model of the target's registers and
    ports. A kernel of one stage is cut into tasks that fit the cache and are
    numerous enough for any count of threads, on which no result depends.
  }];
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
