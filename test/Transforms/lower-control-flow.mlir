// RUN: nn-opt %s --nn-lower-to-stages | nn-opt | FileCheck %s

!a = !nn.tensor<[3] f32>
!b = !nn.tensor<[4] f32>
!k = !nn.tensor<[@k] f32>

// CHECK-LABEL: func @call
// CHECK-NEXT: %[[Y:.*]] = nn.alloc
// CHECK-NEXT: nn.call "f"(%arg0, %[[Y]]) inputs 1 {attributes = "{}"}
// CHECK-NEXT: return %[[Y]]
func.func @call(%a: !a) -> !b {
  %y = nn.call "f"(%a) inputs 1 {attributes = "{}"} : (!a) -> !b
  return %y : !b
}

// CHECK-LABEL: func @branch
// CHECK-NEXT: %[[Y:.*]] = nn.alloc deferred : !nn.tensor<[@k] f32>
// CHECK-NEXT: nn.if @n - 2 binds [] {
// CHECK-NEXT: nn.assign [@k] = [3]
// CHECK-NEXT: nn.reserve %[[Y]]
// CHECK-NEXT: nn.stage [3]
// CHECK: else
// CHECK-NEXT: nn.assign [@k] = [@n]
// CHECK: return %[[Y]]
func.func @branch(%a: !a, %n: !nn.tensor<[@n] f32>) -> !k {
  %y = nn.if @n - 2 binds [@k] -> !k {
    nn.yield %a : !a
  } else {
    nn.yield %n : !nn.tensor<[@n] f32>
  }
  return %y : !k
}

// CHECK-LABEL: func @swap
// CHECK-NEXT: %[[P:.*]] = nn.alloc
// CHECK-NEXT: %[[Q:.*]] = nn.alloc
// CHECK: %[[STACK:.*]] = nn.alloc : !nn.tensor<[5, 3] f32>
// CHECK: nn.loop
// CHECK: nn.store %{{.*}}, %[[STACK]][@t, i0]
// CHECK: nn.load %[[Q]]
// CHECK: nn.load %[[P]]
// CHECK: nn.store %{{.*}}, %[[P]]
// CHECK: nn.store %{{.*}}, %[[Q]]
// CHECK: return %[[P]], %[[STACK]]
func.func @swap(%a: !a, %b: !a) -> (!a, !nn.tensor<[5, 3] f32>) {
  %y:3 = nn.loop @t while 4 - @t binds [] (%a, %b : !a, !a) -> !a, !a, !nn.tensor<[5, 3] f32> {
  ^bb0(%p: !a, %q: !a):
    nn.yield %q, %p, %p : !a, !a, !a
  }
  return %y#0, %y#2 : !a, !nn.tensor<[5, 3] f32>
}

// CHECK-LABEL: func @grow
// CHECK-NEXT: %[[STATE:.*]] = nn.alloc deferred
// CHECK-NEXT: nn.assign [@k] = [3]
// CHECK: %[[STACK:.*]] = nn.alloc deferred : !nn.tensor<[@[[ROWS:[^,]*]], 3] f32>
// CHECK: nn.loop
// CHECK: nn.assign [@[[ROWS]]] = [@t + 1]
// CHECK-NEXT: nn.reserve %[[STACK]] keep
// CHECK: nn.assign [@[[NEXT:.*]]] = [@k + 3]
// CHECK: nn.assign [@k] = [@[[NEXT]]]
// CHECK-NEXT: nn.reserve %[[STATE]]
// CHECK: nn.alloc : !nn.tensor<[@t, 3] f32>
func.func @grow(%a: !a) -> (!k, !nn.tensor<[@t, 3] f32>) {
  %y:2 = nn.loop @t while 20 - @k binds [@k] (%a : !a) -> !k, !nn.tensor<[@t, 3] f32> {
  ^bb0(%p: !k):
    %next = nn.concat %p, %a axis 0 : (!k, !a) -> !nn.tensor<[@k + 3] f32>
    nn.yield %next, %a : !nn.tensor<[@k + 3] f32>, !a
  }
  return %y#0, %y#1 : !k, !nn.tensor<[@t, 3] f32>
}
