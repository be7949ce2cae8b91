// RUN: nn-opt %s --nn-lower-to-stages | nn-opt | FileCheck %s

!x = !nn.tensor<[@n, 5] f32>
!u = !nn.tensor<[3, 5] f32>
!i = !nn.tensor<[3, 5] i64>

// Columns cannot collide, but rows can.
// CHECK-LABEL: func @scatter
// CHECK: nn.stage [@n, 5]
// CHECK: nn.stage [5]
// CHECK: scf.for %[[ROW:.*]] =
// CHECK: nn.load %arg2[v0, i0] (%[[ROW]])
// CHECK: nn.assert
// CHECK: arith.addf
// CHECK: nn.store %{{.*}}[v1, i0] if [v1, {{.*}}] (%[[ROW]], %{{.*}})
func.func @scatter(%x: !x, %u: !u, %i: !i) -> !x {
  %y = nn.scatter %x[v0, i1] = add %u (%i) : (!x, !u, !i) -> !x
  return %y : !x
}

// CHECK-LABEL: func @scatter_distinct
// CHECK-NOT: scf.for
// CHECK: nn.store %{{.*}}[v0, i1]
func.func @scatter_distinct(%x: !x, %u: !u, %i: !i) -> !x {
  %y = nn.scatter distinct %x[v0, i1] = %u (%i) : (!x, !u, !i) -> !x
  return %y : !x
}

// CHECK-LABEL: func @scatter_without_collisions
// CHECK: nn.stage [3, 5]
// CHECK-NEXT: nn.load
// CHECK-NEXT: nn.store %{{.*}}[2 * i0, i1]
func.func @scatter_without_collisions(%x: !x, %u: !u) -> !x {
  %y = nn.scatter %x[2 * i0, i1] = %u : (!x, !u) -> !x
  return %y : !x
}

// CHECK-LABEL: func @scan
// CHECK: nn.stage [1, 5]
// CHECK: scf.for {{.*}} -> (f32)
// CHECK: arith.extf
// CHECK: arith.addf
// CHECK: arith.truncf
func.func @scan(%x: !nn.tensor<[@n, 5] f16>) -> !nn.tensor<[@n, 5] f16> {
  %y = nn.scan add %x axis 0 : !nn.tensor<[@n, 5] f16>
  return %y : !nn.tensor<[@n, 5] f16>
}

// CHECK-LABEL: func @topk
// CHECK: nn.stage [1, 5]
// CHECK-COUNT-3: scf.while
func.func @topk(%x: !x) -> !i {
  %y = nn.topk %x axis 0 largest true : (!x) -> !i
  return %y : !i
}

!boxes = !nn.tensor<[2, @n, 4] f32>
!flags = !nn.tensor<[2, @n] i1>

// CHECK-LABEL: func @suppress
// CHECK: nn.alloc : !nn.tensor<[2, @n] i32>
// CHECK: nn.stage [2]
// CHECK: scf.for
// CHECK: scf.while
func.func @suppress(%boxes: !boxes, %flags: !flags, %limit: !nn.tensor<[] f32>) -> !flags {
  %y = nn.suppress %boxes, %flags, %limit limit 10 : (!boxes, !flags, !nn.tensor<[] f32>) -> !flags
  return %y : !flags
}
