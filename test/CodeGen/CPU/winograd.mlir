// RUN: nn-opt %s --split-input-file --nn-lower-to-stages --nn-cpu-winograd=cpu=x86-64-v4 \
// RUN:   --mlir-elide-resource-strings-if-larger=1 | FileCheck %s

!x = !nn.tensor<[1, 64, 30, 30] f32, order [0, 2, 3, 1]>
!w = !nn.tensor<[64, 64, 3, 3] f32>

// Eight by eight tiles of 4x4, the last of which hang over the edge.
// CHECK-LABEL:    func @large_image
// CHECK:          nn.constant {{.*}} !nn.tensor<[36, 64, 64] f32>
// CHECK:          nn.stage [1, 8, 8, 64]
// CHECK-COUNT-36:   nn.store
// CHECK:          nn.stage [1, 8, 8, 36, 64]
// CHECK-NEXT:       nn.fold add [64]
// CHECK:          nn.stage [1, 8, 8, 64]
// CHECK:            nn.store {{.*}}[0, i3, 4 * i1 + 3, 4 * i2 + 3] if [-4 * i1 + 26, -4 * i2 + 26]
func.func @large_image(%x: !x) -> !x {
  %w = nn.constant dense<1.0> : tensor<36864xf32> -> !w
  %y = nn.conv %x, %w groups 1 strides [1, 1] dilations [1, 1] pads [1, 1] : (!x, !w) -> !x
  return %y : !x
}

// -----

!x = !nn.tensor<[1, 64, 2, 2] f32, order [0, 2, 3, 1]>
!w = !nn.tensor<[64, 64, 3, 3] f32>

// Reading larger weights would cost more than the multiplications saved.
// CHECK-LABEL: func @small_image
// CHECK:       nn.fold add [3, 3, 64]
func.func @small_image(%x: !x) -> !x {
  %w = nn.constant dense<1.0> : tensor<36864xf32> -> !w
  %y = nn.conv %x, %w groups 1 strides [1, 1] dilations [1, 1] pads [1, 1] : (!x, !w) -> !x
  return %y : !x
}

// -----

!x = !nn.tensor<[1, 64, 30, 30] f32, order [0, 2, 3, 1]>
!w = !nn.tensor<[64, 64, 3, 3] f32>

// The even and the odd columns have tiles of their own.
// CHECK-LABEL: func @dilated
// CHECK:       nn.stage [1, 8, 4, 2, 36, 64]
// CHECK-NEXT:    nn.fold add [64]
func.func @dilated(%x: !x) -> !x {
  %w = nn.constant dense<1.0> : tensor<36864xf32> -> !w
  %y = nn.conv %x, %w groups 1 strides [1, 1] dilations [1, 2] pads [1, 2] : (!x, !w) -> !x
  return %y : !x
}

// -----

!x = !nn.tensor<[1, 64, 30, 30] f32, order [0, 2, 3, 1]>
!w = !nn.tensor<[64, 64, 3, 7] f32>

// Only the rows are tiled, and the seven taps stay in the product.
// CHECK-LABEL: func @one_axis
// CHECK:       nn.stage [1, 8, 36, 64]
// CHECK:       nn.stage [1, 8, 30, 6, 64]
// CHECK-NEXT:    nn.fold add [7, 64] :
func.func @one_axis(%x: !x) -> !x {
  %w = nn.constant dense<1.0> : tensor<86016xf32> -> !w
  %y = nn.conv %x, %w groups 1 strides [1, 1] dilations [1, 1] pads [1, 3] : (!x, !w) -> !x
  return %y : !x
}
