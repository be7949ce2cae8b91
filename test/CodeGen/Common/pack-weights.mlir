// RUN: nn-opt %s --nn-pack-weights | FileCheck %s

!x = !nn.tensor<[2] i32>
!w = !nn.tensor<[6, 2] i32>
!y = !nn.tensor<[6] i32>

// Panels of four columns, each in the order of the fold. The last is padded.
// CHECK:     %[[W:.*]] = nn.constant dense<[10, 20, 30, 40, 11, 21, 31, 41, 50, 60, 0, 0, 51, 61, 0, 0]>
// CHECK-SAME:  !nn.tensor<[6, 2] i32, pack 0 by 4>
// CHECK-NOT: nn.constant
// CHECK:     nn.load %[[W]][i0, r0]
func.func @panels(%x: !x) -> !y {
  %w = nn.constant dense<[10, 11, 20, 21, 30, 31, 40, 41, 50, 51, 60, 61]> : tensor<12xi32> -> !w
  %y = nn.alloc : !y
  nn.kernel [] {
    nn.stage [6] attributes {nn.schedule = {lanes = 4, tile = array<i64: 4>, vector = #nn.expr<i0>}} {
      %sum = nn.fold add [2] : i32 {
        %a = nn.load %x[r0] : !x -> i32
        %b = nn.load %w[i0, r0] : !w -> i32
        %p = arith.muli %a, %b : i32
        nn.yield %p : i32
      }
      nn.store %sum, %y[i0] : i32, !y
    }
  }
  return %y : !y
}
