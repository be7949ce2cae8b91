// RUN: nn-opt %s --split-input-file --nn-lower-to-stages --nn-fuse --nn-coalesce-axes \
// RUN:   --nn-cpu-chain-stages=cpu=x86-64-v4 | FileCheck %s

!x = !nn.tensor<[@n, 2048] f32>
!r = !nn.tensor<[@n, 1] f32>

// A softmax is one kernel, and only a block of rows lies between its stages.
// CHECK-LABEL:   func @softmax
// CHECK:         nn.kernel [{{.*}}@n
// CHECK-NEXT:      nn.alloc : !nn.tensor<[{{[0-9]+}}
// CHECK-COUNT-4:   nn.stage [{{[0-9]+}} * t0 to min(
// CHECK-NOT:     nn.stage
func.func @softmax(%x: !x) -> !x {
  %max = nn.reduce max %x axes [1] : (!x) -> !r
  %maxes = nn.broadcast %max : !r -> !x
  %e = nn.elementwise %x, %maxes : (!x, !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    nn.yield %r : f32
  }
  %sum = nn.reduce add %e axes [1] : (!x) -> !r
  %sums = nn.broadcast %sum : !r -> !x
  %y = nn.elementwise %e, %sums : (!x, !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.divf %a, %b : f32
    nn.yield %r : f32
  }
  return %y : !x
}

// -----

!x = !nn.tensor<[1, 1, 1024, 1024] f32>

// The first stage also computes the rows that the window reaches over to.
// CHECK-LABEL: func @halo
// CHECK:       nn.kernel
// CHECK-NEXT:    nn.alloc
// CHECK-NEXT:    nn.stage [{{.*}}max(
// CHECK:           math.exp
// CHECK:         nn.stage
// CHECK-NEXT:      nn.fold max
func.func @halo(%x: !x) -> !x {
  %e = nn.elementwise %x : (!x) -> !x {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    nn.yield %r : f32
  }
  %y = nn.pool max %e window [3, 3] strides [1, 1] dilations [1, 1] pads [1, 1] : (!x) -> !x
  return %y : !x
}

// -----

!x = !nn.tensor<[1024, 1024] f32>
!r = !nn.tensor<[1, 1] f32>

// Every task would need the whole sum.
// CHECK-LABEL: func @global
// CHECK-NOT:   nn.kernel
func.func @global(%x: !x) -> !x {
  %sum = nn.reduce add %x axes [0, 1] : (!x) -> !r
  %sums = nn.broadcast %sum : !r -> !x
  %y = nn.elementwise %x, %sums : (!x, !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.divf %a, %b : f32
    nn.yield %r : f32
  }
  return %y : !x
}
