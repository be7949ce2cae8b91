// RUN: nn-opt %s --nn-simplify | FileCheck %s

!one = !nn.tensor<[1, 1] f32>
!row = !nn.tensor<[1, 4] f32>
!x = !nn.tensor<[@n, 4] f32>

// CHECK-LABEL: func @sink_broadcasts
// CHECK-SAME: (%[[ROW:[^:]*]]:
// CHECK: %[[SMALL:.*]] = nn.elementwise %[[ROW]] : ({{.*}}) -> !nn.tensor<[1, 4] f32>
// CHECK: arith.constant 3.0
// CHECK: %[[RESULT:.*]] = nn.broadcast %[[SMALL]]
// CHECK: return %[[RESULT]]
func.func @sink_broadcasts(%row: !row, %x: !x) -> !x {
  %three = nn.constant dense<3.> : tensor<1xf32> -> !one
  %a = nn.broadcast %row : !row -> !x
  %b = nn.broadcast %three : !one -> !x
  %y = nn.elementwise %a, %b : (!x, !x) -> !x {
  ^bb0(%p: f32, %q: f32):
    %result = arith.mulf %p, %q : f32
    nn.yield %result : f32
  }
  return %y : !x
}

// CHECK-LABEL: func @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: !x) -> !x {
  %one = nn.constant dense<1.> : tensor<1xf32> -> !one
  %ones = nn.broadcast %one : !one -> !x
  %y = nn.elementwise %ones, %x : (!x, !x) -> !x {
  ^bb0(%p: f32, %q: f32):
    %zero = arith.constant 0. : f32
    %product = arith.mulf %p, %q : f32
    %result = arith.addf %zero, %product : f32
    nn.yield %result : f32
  }
  return %y : !x
}

// CHECK-LABEL: func @divisions_stay_exact
// CHECK-DAG: %[[EIGHTH:.*]] = arith.constant 1.250000e-01
// CHECK-DAG: %[[SIX:.*]] = arith.constant 6.0
// CHECK: %[[Y:.*]] = arith.mulf %{{.*}}, %[[EIGHTH]]
// CHECK: arith.divf %[[Y]], %[[SIX]]
func.func @divisions_stay_exact(%x: !x) -> !x {
  %y = nn.elementwise %x : (!x) -> !x {
  ^bb0(%p: f32):
    %eight = arith.constant 8. : f32
    %six = arith.constant 6. : f32
    %q = arith.divf %p, %eight : f32
    %result = arith.divf %q, %six : f32
    nn.yield %result : f32
  }
  return %y : !x
}

// CHECK-LABEL: func @repeats_and_dead_ops
// CHECK-NEXT: %[[Y:.*]] = nn.elementwise
// CHECK-NEXT: ^bb0(%[[P:.*]]: f32):
// CHECK-NEXT: arith.mulf %[[P]], %[[P]]
// CHECK-NOT: nn.elementwise
// CHECK-NOT: nn.reduce
// CHECK: return %[[Y]], %[[Y]]
func.func @repeats_and_dead_ops(%x: !x) -> (!x, !x) {
  %a = nn.elementwise %x, %x : (!x, !x) -> !x {
  ^bb0(%p: f32, %q: f32):
    %result = arith.mulf %p, %q : f32
    nn.yield %result : f32
  }
  %b = nn.elementwise %x : (!x) -> !x {
  ^bb0(%p: f32):
    %two = arith.constant 2. : f32
    %result = math.powf %p, %two : f32
    nn.yield %result : f32
  }
  %unused = nn.reduce add %b axes [0] : (!x) -> !row
  return %a, %b : !x, !x
}
