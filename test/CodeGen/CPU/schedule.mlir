// DEFINE: %{stages} = nn-opt %s --nn-lower-to-stages --nn-fuse --nn-coalesce-axes --nn-form-kernels
// RUN: %{stages} --nn-cpu-schedule=cpu=x86-64-v4 | FileCheck %s --check-prefixes=CHECK,WIDE
// RUN: %{stages} --nn-cpu-schedule=cpu=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,NARROW
// RUN: not %{stages} --nn-cpu-schedule=cpu=z80 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: unknown CPU 'z80'

!a = !nn.tensor<[600, 256] f32>
!b = !nn.tensor<[256, 256] f32>

// The tile fills the target's registers, and a panel's loop is outermost.
// CHECK-LABEL: func @product
// CHECK:       nn.kernel [{{[0-9]+}}
// WIDE:        lanes = 16 : i64, tile = array<i64: {{64, 6|32, 14}}>, vector = #nn.expr<i0>
// NARROW:      lanes = 8 : i64, tile = array<i64: {{16, 6|24, 4}}>, vector = #nn.expr<i0>
func.func @product(%a: !a, %b: !b) -> !a {
  %y = nn.matmul %a, %b : (!a, !b) -> !a
  return %y : !a
}

// The lanes run along a fold if only that is contiguous.
// CHECK-LABEL: func @row_sums
// CHECK:       vector = #nn.expr<r0>
func.func @row_sums(%a: !a) -> !nn.tensor<[600, 1] f32> {
  %y = nn.reduce add %a axes [1] : (!a) -> !nn.tensor<[600, 1] f32>
  return %y : !nn.tensor<[600, 1] f32>
}

// CHECK-LABEL: func @transposition
// WIDE:        tile = array<i64: 16, 16>
// NARROW:      tile = array<i64: 8, 8>
func.func @transposition(%b: !b) -> !b {
  %y = nn.transpose %b [1, 0] : !b -> !b
  return %y : !b
}

// Little work stays on one thread.
// CHECK-LABEL: func @tiny
// CHECK:       nn.kernel []
func.func @tiny(%x: !nn.tensor<[8, 8] f32>) -> !nn.tensor<[8, 8] f32> {
  %y = nn.matmul %x, %x : (!nn.tensor<[8, 8] f32>, !nn.tensor<[8, 8] f32>) -> !nn.tensor<[8, 8] f32>
  return %y : !nn.tensor<[8, 8] f32>
}
