// DEFINE: %{stages} = nn-opt %s --nn-lower-to-stages --nn-fuse --nn-coalesce-axes --nn-form-kernels
// RUN: %{stages} --nn-gpu-schedule | FileCheck %s --check-prefixes=CHECK,PORTABLE
// RUN: %{stages} --nn-gpu-schedule=gpu=16x16x16/32 | FileCheck %s --check-prefixes=CHECK,MATRIX
// RUN: not %{stages} --nn-gpu-schedule=gpu=16x16 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: unknown GPU '16x16'

!long = !nn.tensor<[2, 4096] f32>

// Few long sums are shared out, and joined in workgroup memory.
// CHECK-LABEL: func @row_sums
// CHECK:       nn.kernel
// CHECK:         %[[PARTS:.*]] = nn.alloc
// CHECK:         nn.load %arg0
// CHECK:         nn.store %{{.*}}, %[[PARTS]]
// CHECK:         nn.load %[[PARTS]]
// CHECK-NOT:   nn.kernel
func.func @row_sums(%a: !long) -> !nn.tensor<[2, 1] f32> {
  %y = nn.reduce add %a axes [1] : (!long) -> !nn.tensor<[2, 1] f32>
  return %y : !nn.tensor<[2, 1] f32>
}

!large = !nn.tensor<[2048, 2048] f32>

// A large product has large register tiles, and f32 is never narrowed.
// CHECK-LABEL: func @large
// CHECK-NOT:   nn.matrices
// CHECK:       tile = array<i64: 8, 8>
func.func @large(%a: !large, %b: !large) -> !large {
  %y = nn.matmul %a, %b : (!large, !large) -> !large
  return %y : !large
}

!x = !nn.tensor<[1, 32, 14, 14] f16>
!w = !nn.tensor<[32, 32, 3, 3] f16>

// Padding moves to the load, and the windows become the rows of a matrix.
// CHECK-LABEL: func @convolution
// PORTABLE-NOT: nn.matrices
// MATRIX:      nn.matrices
// CHECK:       nn.fold add [{{[0-9, ]+}}] : f32
// CHECK:       nn.load %arg0[{{.*}}] if [
func.func @convolution(%x: !x, %w: !w) -> !x {
  %y = nn.conv %x, %w groups 1 strides [1, 1] dilations [1, 1] pads [1, 1] : (!x, !w) -> !x
  return %y : !x
}
