// RUN: nn-opt %s --nn-simplify | FileCheck %s

!x = !nn.tensor<[@n, 2, 5] f32>
!w = !nn.tensor<[2, 1, 2] f32>
!c = !nn.tensor<[1, 2, 1] f32>
!padded = !nn.tensor<[@n, 2, 6] f32>
!scalar = !nn.tensor<[] f32>

// (conv + b) * s + b, with b = [1, 2] and s = [10, 100].
// CHECK-LABEL: func @batch_norm_after_grouped_conv
// CHECK: %[[W:.*]] = nn.constant dense<[1.000000e+01, 2.000000e+01, 3.000000e+02, 4.000000e+02]>
// CHECK: %[[CONV:.*]] = nn.conv %arg0, %[[W]]
// CHECK: %[[B:.*]] = nn.constant dense<[1.100000e+01, 2.020000e+02]>
// CHECK: %[[BIAS:.*]] = nn.broadcast %[[B]]
// CHECK: %[[Y:.*]] = nn.elementwise %[[CONV]], %[[BIAS]]
// CHECK-NOT: arith.mulf
// CHECK: return %[[Y]]
func.func @batch_norm_after_grouped_conv(%x: !x) -> !x {
  %w = nn.constant dense<[1., 2., 3., 4.]> : tensor<4xf32> -> !w
  %b = nn.constant dense<[1., 2.]> : tensor<2xf32> -> !c
  %s = nn.constant dense<[10., 100.]> : tensor<2xf32> -> !c
  %bias = nn.broadcast %b : !c -> !x
  %scale = nn.broadcast %s : !c -> !x
  %conv = nn.conv %x, %w groups 2 strides [1] dilations [1] pads [0] : (!x, !w) -> !x
  %biased = nn.elementwise %bias, %conv : (!x, !x) -> !x {
  ^bb0(%p: f32, %q: f32):
    %result = arith.addf %p, %q : f32
    nn.yield %result : f32
  }
  %y = nn.elementwise %biased, %scale, %bias : (!x, !x, !x) -> !x {
  ^bb0(%p: f32, %q: f32, %r: f32):
    %product = arith.mulf %p, %q : f32
    %result = arith.addf %product, %r : f32
    nn.yield %result : f32
  }
  return %y : !x
}

!m = !nn.tensor<[2, 2] f32>

// CHECK-LABEL: func @scale_after_matmul
// CHECK-NEXT: %[[W:.*]] = nn.constant dense<[3.000000e+00, 6.000000e+00, 9.000000e+00, 1.200000e+01]>
// CHECK-NEXT: %[[Y:.*]] = nn.matmul %arg0, %[[W]]
// CHECK-NEXT: return %[[Y]]
func.func @scale_after_matmul(%x: !m) -> !m {
  %w = nn.constant dense<[1., 2., 3., 4.]> : tensor<4xf32> -> !m
  %product = nn.matmul %x, %w : (!m, !m) -> !m
  %y = nn.elementwise %product : (!m) -> !m {
  ^bb0(%p: f32):
    %three = arith.constant 3. : f32
    %result = arith.mulf %p, %three : f32
    nn.yield %result : f32
  }
  return %y : !m
}

// CHECK-LABEL: func @scale_that_varies_by_row
// CHECK: nn.matmul
// CHECK: arith.mulf
func.func @scale_that_varies_by_row(%x: !m) -> !m {
  %w = nn.constant dense<[1., 2., 3., 4.]> : tensor<4xf32> -> !m
  %product = nn.matmul %x, %w : (!m, !m) -> !m
  %y = nn.elementwise %product, %w : (!m, !m) -> !m {
  ^bb0(%p: f32, %q: f32):
    %result = arith.mulf %p, %q : f32
    nn.yield %result : f32
  }
  return %y : !m
}

// CHECK-LABEL: func @pads
// CHECK: %[[PADDED:.*]] = nn.pad %arg0 {{.*}} low [0, 0, 1]
// CHECK: %[[CROPPED:.*]] = nn.pad %arg0 {{.*}} low [0, 0, 2]
// CHECK: nn.conv %arg0, {{.*}} pads [2]
// CHECK: nn.pool add %arg0 {{.*}} pads [1]
// CHECK: nn.pool max %[[PADDED]] {{.*}} pads [0]
// CHECK: nn.conv %[[CROPPED]], {{.*}} pads [0]
func.func @pads(%x: !x, %w: !w) -> (!padded, !x, !x, !padded) {
  %zero = nn.constant dense<0.> : tensor<1xf32> -> !scalar
  %padded = nn.pad %x with %zero low [0, 0, 1] : (!x, !scalar) -> !padded
  %cropped = nn.pad %x with %zero low [0, 0, 2] : (!x, !scalar) -> !padded
  %a = nn.conv %padded, %w groups 2 strides [1] dilations [1] pads [1] : (!padded, !w) -> !padded
  %b = nn.pool add %padded window [2] strides [1] dilations [1] pads [0] : (!padded) -> !x
  %c = nn.pool max %padded window [2] strides [1] dilations [1] pads [0] : (!padded) -> !x
  %d = nn.conv %cropped, %w groups 2 strides [1] dilations [1] pads [0] : (!padded, !w) -> !padded
  return %a, %b, %c, %d : !padded, !x, !x, !padded
}

!square = !nn.tensor<[4, 4] f32>

// CHECK-LABEL: func @scaled_keys
// CHECK: %[[KEYS:.*]] = nn.transpose %arg1
// CHECK: %[[SCORES:.*]] = nn.matmul %arg0, %[[KEYS]]
// CHECK: nn.elementwise %[[SCORES]]
// CHECK: arith.mulf
func.func @scaled_keys(%q: !square, %k: !square) -> !square {
  %scaled = nn.elementwise %k : (!square) -> !square {
  ^bb0(%a: f32):
    %scale = arith.constant 0.125 : f32
    %r = arith.mulf %a, %scale : f32
    nn.yield %r : f32
  }
  %keys = nn.transpose %scaled [1, 0] : !square -> !square
  %y = nn.matmul %q, %keys : (!square, !square) -> !square
  return %y : !square
}
