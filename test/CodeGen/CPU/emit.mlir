// RUN: nn-opt %s --split-input-file --nn-cpu-emit=cpu=x86-64-v4 | FileCheck %s

!a = !nn.tensor<[2, 100] f32>
!b = !nn.tensor<[100, 26] f32>
!c = !nn.tensor<[2, 26] f32>

// Two rows by two vectors: four accumulators from two broadcasts and two vector
// loads. The last ten columns are masked.
// CHECK-LABEL: func @kernel0
// CHECK:       %[[SUMS:.*]]:4 = scf.for {{.*}} to %c100
// CHECK:         llvm.load {{.*}} -> f32
// CHECK:         llvm.load {{.*}} -> vector<16xf32>
// CHECK:         math.fma
// CHECK:         llvm.intr.masked.load
// CHECK:         math.fma
// CHECK:         llvm.load {{.*}} -> f32
// CHECK-NOT:     load
// CHECK-COUNT-2: math.fma
// CHECK-NEXT:    scf.yield
// CHECK:       llvm.store %[[SUMS]]#0
// CHECK:       llvm.intr.masked.store %[[SUMS]]#1
func.func @product(%a: !a, %b: !b) -> !c {
  %c = nn.alloc : !c
  nn.kernel [] {
    nn.stage [2, 26] attributes {nn.schedule = {
        lanes = 16, tile = array<i64: 2, 32>, vector = #nn.expr<i1>}} {
      %sum = nn.fold add [100] : f32 {
        %x = nn.load %a[i0, r0] : !a -> f32
        %y = nn.load %b[r0, i1] : !b -> f32
        %p = arith.mulf %x, %y : f32
        nn.yield %p : f32
      }
      nn.store %sum, %c[i0, i1] : f32, !c
    }
  }
  return %c : !c
}

// -----

!x = !nn.tensor<[4, 16] f32>

// Four windows of three taps share four loads. The two taps that fall in the
// padding are left out, with no test at run time.
// CHECK-LABEL:   func @kernel0
// CHECK-NOT:     scf.if
// CHECK-COUNT-4: llvm.load {{.*}} -> vector<16xf32>
// CHECK-NOT:     vector<16xi1>
// CHECK-NOT:     llvm.load {{.*}} -> vector
// CHECK:         return
func.func @window(%x: !x) -> !x {
  %y = nn.alloc : !x
  nn.kernel [] {
    nn.stage [4, 16] attributes {nn.schedule = {
        lanes = 16, tile = array<i64: 4, 16>, vector = #nn.expr<i1>}} {
      %sum = nn.fold add [3] if [i0 + r0 - 1, 4 - i0 - r0] : f32 {
        %v = nn.load %x[i0 + r0 - 1, i1] : !x -> f32
        nn.yield %v : f32
      }
      nn.store %sum, %y[i0, i1] : f32, !x
    }
  }
  return %y : !x
}

// -----

!x = !nn.tensor<[2, 8] f32>
!y = !nn.tensor<[16] f32>

// Lanes at constant distances are shuffled, not gathered.
// CHECK-LABEL: func @kernel0
// CHECK-NOT:   gather
// CHECK:       vector.shuffle {{.*}} [16, 24, 17, 25,
// CHECK-NOT:   gather
func.func @interleave(%x: !x) -> !y {
  %y = nn.alloc : !y
  nn.kernel [] {
    nn.stage [16] attributes {nn.schedule = {
        lanes = 16, tile = array<i64: 16>, vector = #nn.expr<i0>}} {
      %v = nn.load %x[i0 - 2 * floordiv(i0, 2), floordiv(i0, 2)] : !x -> f32
      nn.store %v, %y[i0] : f32, !y
    }
  }
  return %y : !y
}
