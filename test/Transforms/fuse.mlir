// RUN: nn-opt %s --split-input-file --nn-lower-to-stages --nn-fuse | FileCheck %s

!x = !nn.tensor<[1, 8, 6, 6] f32>
!w = !nn.tensor<[8, 8, 1, 1] f32>

// An anchor takes its epilogue, though two of the ops read its result.
// CHECK-LABEL: func @epilogue
// CHECK:       nn.stage [8, 6, 6]
// CHECK-NEXT:    %[[SUM:.*]] = nn.fold add [8]
// CHECK:         %[[EXP:.*]] = math.exp %[[SUM]]
// CHECK-NEXT:    %[[OUT:.*]] = arith.mulf %[[SUM]], %[[EXP]]
// CHECK-NEXT:    nn.store %[[OUT]]
// CHECK-NOT:   nn.st
func.func @epilogue(%x: !x, %w: !w) -> !x {
  %c = nn.conv %x, %w groups 1 strides [1, 1] dilations [1, 1] pads [0, 0] : (!x, !w) -> !x
  %e = nn.elementwise %c : (!x) -> !x {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    nn.yield %r : f32
  }
  %y = nn.elementwise %c, %e : (!x, !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    nn.yield %r : f32
  }
  return %y : !x
}

// -----

!x = !nn.tensor<[@n, 12] f32>
!split = !nn.tensor<[@n, 3, 4] f32>
!heads = !nn.tensor<[3, @n, 4] f32>
!w = !nn.tensor<[3, 4, 5] f32>
!y = !nn.tensor<[3, @n, 5] f32>

// Views leave only index expressions, whatever the extents.
// CHECK-LABEL: func @views
// CHECK:       nn.stage [3, @n, 5]
// CHECK:         nn.load %arg0[i1, 4 * i0 + r0]
// CHECK-NOT:   nn.stage
func.func @views(%x: !x, %w: !w) -> !y {
  %s = nn.reshape %x : !x -> !split
  %h = nn.transpose %s [1, 0, 2] : !split -> !heads
  %y = nn.matmul %h, %w : (!heads, !w) -> !y
  return %y : !y
}

// -----

!x = !nn.tensor<[4, 4] f32>
!y = !nn.tensor<[4, 8] f32>

// Anchors write straight into a concatenation. One that has another reader
// stores twice.
// CHECK-LABEL: func @concat
// CHECK:       nn.fold
// CHECK:       nn.store %[[A:.*]], %[[OWN:.*]][i0, i1]
// CHECK-NEXT:  nn.store %[[A]], %[[Y:.*]][i0, i1]
// CHECK:       nn.fold
// CHECK-NEXT:    nn.load %[[OWN]][i0, r0]
// CHECK:       nn.store %{{.*}}, %[[Y]][i0, i1 + 4]
// CHECK-NOT:   nn.stage
func.func @concat(%x: !x) -> !y {
  %a = nn.matmul %x, %x : (!x, !x) -> !x
  %b = nn.matmul %a, %x : (!x, !x) -> !x
  %y = nn.concat %a, %b axis 1 : (!x, !x) -> !y
  return %y : !y
}

// -----

!x = !nn.tensor<[16, 16] f32>

// A contraction reads each element many times, so its operand is stored.
// CHECK-LABEL: func @no_recomputation
// CHECK:       math.exp
// CHECK-NEXT:  nn.store
// CHECK:       nn.fold
// CHECK-NOT:   math.exp
func.func @no_recomputation(%x: !x) -> !x {
  %e = nn.elementwise %x : (!x) -> !x {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    nn.yield %r : f32
  }
  %y = nn.matmul %e, %x : (!x, !x) -> !x
  return %y : !x
}

// -----

!x = !nn.tensor<[1, 6, 9] f32>
!w = !nn.tensor<[8, 3, 1] f32>
!y = !nn.tensor<[1, 8, 9] f32>

// The group becomes an axis, and no division is left.
// CHECK-LABEL: func @groups
// CHECK:       nn.stage [2, 4, 9]
// CHECK:         nn.load %arg0[0, 3 * i0 + r0, i2]
// CHECK:         nn.load %arg1[4 * i0 + i1, r0, 0]
func.func @groups(%x: !x, %w: !w) -> !y {
  %y = nn.conv %x, %w groups 2 strides [1] dilations [1] pads [0] : (!x, !w) -> !y
  return %y : !y
}

// -----

!x = !nn.tensor<[1, 32, 8] f32>
!w = !nn.tensor<[32, 32, 1] f32>
!phases = !nn.tensor<[16, 2, 8] f32>
!y = !nn.tensor<[16, 8, 2] f32>

// Inside the pixel shuffle, the anchor would have two channels in a row.
// CHECK-LABEL: func @pixel_shuffle
// CHECK:       nn.stage [32, 8]
// CHECK-NEXT:    nn.fold
// CHECK:       nn.stage [16, 8, 2]
// CHECK-NEXT:    nn.load
func.func @pixel_shuffle(%x: !x, %w: !w) -> !y {
  %c = nn.conv %x, %w groups 1 strides [1] dilations [1] pads [0] : (!x, !w) -> !x
  %p = nn.reshape %c : !x -> !phases
  %y = nn.transpose %p [0, 2, 1] : !phases -> !y
  return %y : !y
}
