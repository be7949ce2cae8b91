// RUN: nn-opt %s --nn-pipeline="cpu=x86-64-v3 reference" | FileCheck %s
// RUN: nnc compile %s --reference --emit kernels | FileCheck %s
// RUN: nnc compile %s --emit nn | FileCheck %s --check-prefix=NN
// RUN: nnc compile %s --emit llvm | FileCheck %s --check-prefix=LLVM
// RUN: nnc compile %s --emit asm | FileCheck %s --check-prefix=ASM
// RUN: nnc compile %s --emit kernels -o %t.mlir
// RUN: not nnc compile %t.mlir -o %t.o 2>&1 | FileCheck %s --check-prefix=AGAIN

// CHECK: nn.arena_bytes = #nn.expr<64>
// CHECK: nn.alloc at 0
// CHECK-COUNT-2: nn.kernel
// NN-COUNT-2: nn.matmul
// LLVM: define hidden i32 @kernel.0(
// ASM: kernel.0:
// AGAIN: this is the output of --emit kernels

!t = !nn.tensor<[4, 4] f32>

func.func @model(%x: !t) -> !t {
  %square = nn.matmul %x, %x : (!t, !t) -> !t
  %cube = nn.matmul %square, %x : (!t, !t) -> !t
  return %cube : !t
}
