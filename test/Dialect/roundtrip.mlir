// RUN: nn-opt %s | nn-opt | FileCheck %s

!x = !nn.tensor<[@n, 4, @h, 8] f32>
!w = !nn.tensor<[6, 2, 3, 3] f32>
!y = !nn.tensor<[@n, 6, floordiv(@h + 1, 2), 4] f32>

// CHECK-LABEL: func @graph
func.func @graph(%x: !x, %w: !w) -> !y {
  // CHECK: nn.conv %{{.*}}, %{{.*}} groups 2 strides [2, 2] dilations [1, 1] pads [1, 1]
  // CHECK-SAME: -> !nn.tensor<[@n, 6, floordiv(@h + 1, 2), 4] f32>
  %y = nn.conv %x, %w groups 2 strides [2, 2] dilations [1, 1] pads [1, 1] : (!x, !w) -> !y
  return %y : !y
}

// CHECK-LABEL: func @kernel
func.func @kernel(%x: !nn.tensor<[8, 30] f32>) {
  // CHECK: nn.alloc at 64 : !nn.tensor<[8, 30] f16, order [1, 0], pack 0 by 4>
  %y = nn.alloc at 64 : !nn.tensor<[8, 30] f16, order [1, 0], pack 0 by 4>
  // CHECK: nn.kernel [2]
  nn.kernel [2] {
    // CHECK: nn.stage [4 * t0 to 4 * t0 + 4, 30]
    nn.stage [t0 * 4 to (t0 + 1) * 4, 30] {
      // CHECK: nn.fold max [3] if [i1 + r0 - 1, -i1 - r0 + 30] : f32
      %max = nn.fold max [3] if [i1 + r0 - 1, 30 - i1 - r0] : f32 {
        %value = nn.load %x[i0, i1 + r0 - 1] : !nn.tensor<[8, 30] f32> -> f32
        nn.yield %value : f32
      }
      nn.store %max, %y[i0, i1] : f32, !nn.tensor<[8, 30] f16, order [1, 0], pack 0 by 4>
    }
  }
  return
}
