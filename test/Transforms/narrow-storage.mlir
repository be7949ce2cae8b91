// DEFINE: %{stages} = nn-opt %s --nn-lower-to-stages
// RUN: %{stages} --nn-narrow-storage | FileCheck %s -DHALF=f16 -DGROWN=f32 -DKEPT=f16
// RUN: %{stages} --nn-narrow-storage=bf16 | FileCheck %s -DHALF=bf16 -DGROWN=bf16 -DKEPT=bf16
// RUN: %{stages} '--nn-narrow-storage=keep=he*' | FileCheck %s -DHALF=f16 -DGROWN=f32 -DKEPT=f32
// RUN: not %{stages} --nn-narrow-storage=keep=tail 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: no node that computes anything matches 'tail'

!x = !nn.tensor<[2, 2] f32>
!row = !nn.tensor<[2, 1] f32>
!ids = !nn.tensor<[2, 2] i32>

func.func @main(%x: !x) -> (!row, !ids) {
  // Weights are rounded, unless they do not fit.
  // CHECK: nn.constant {{.*}}2.048000e+03{{.*}} !nn.tensor<[2, 2] [[HALF]]>
  // CHECK: nn.constant {{.*}} !nn.tensor<[2, 2] [[GROWN]]>
  %w = nn.constant dense<[1.0, 2.0, 3.0, 2049.0]> : tensor<4xf32> -> !x
  %huge = nn.constant dense<[1.0, 2.0, 3.0, 1.0e6]> : tensor<4xf32> -> !x

  // CHECK: nn.alloc : !nn.tensor<[2, 2] [[HALF]]>
  %a = nn.matmul %x, %w : (!x, !x) -> !x
  // CHECK: nn.alloc : !nn.tensor<[2, 2] [[GROWN]]>
  %b = nn.matmul %a, %huge : (!x, !x) -> !x
  // CHECK: nn.alloc : !nn.tensor<[2, 2] [[KEPT]]>
  %c = nn.elementwise %b : (!x) -> !x {
  ^bb0(%value: f32):
    %r = math.tanh %value : f32
    nn.yield %r : f32
  }
  // CHECK: nn.alloc : !nn.tensor<[2, 2] [[KEPT]]>
  %d = nn.matmul %c, %c : (!x, !x) -> !x loc("head")

  // A statistic, then a result.
  // CHECK-COUNT-2: nn.alloc : !nn.tensor<[2, 1] f32>
  %sum = nn.reduce add %d axes [1] : (!x) -> !row
  %y = nn.reduce max %sum axes [1] : (!row) -> !row

  // A coordinate.
  // CHECK: nn.alloc : !nn.tensor<[2, 2] f32>
  %e = nn.transpose %x [1, 0] : !x -> !x
  %ids = nn.elementwise %e : (!x) -> !ids {
  ^bb0(%value: f32):
    %r = arith.fptosi %value : f32 to i32
    nn.yield %r : i32
  }
  return %y, %ids : !row, !ids
}

!image = !nn.tensor<[1, 2, 5] f32>
!taps = !nn.tensor<[2, 1, 2] f32>
!mixed = !nn.tensor<[2, 2, 1] f32>

// A depthwise filter keeps its precision, and in f16 so does a small layer.
// CHECK-LABEL: func @separable
// CHECK:       nn.constant {{.*}} !nn.tensor<[2, 1, 2] f32>
// CHECK:       nn.constant {{.*}} !nn.tensor<[2, 2, 1] [[GROWN]]>
func.func @separable(%x: !image) -> !image {
  %taps = nn.constant dense<[1.0, -1.001, 2.0, -2.001]> : tensor<4xf32> -> !taps
  %mixed = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32> -> !mixed
  %a = nn.conv %x, %taps groups 2 strides [1] dilations [1] pads [1] : (!image, !taps) -> !image
  %b = nn.conv %a, %mixed groups 1 strides [1] dilations [1] pads [0] : (!image, !mixed) -> !image
  %y = nn.elementwise %b : (!image) -> !image {
  ^bb0(%value: f32):
    %r = math.tanh %value : f32
    nn.yield %r : f32
  }
  %z = nn.transpose %y [0, 1, 2] : !image -> !image loc("heap")
  return %z : !image
}
