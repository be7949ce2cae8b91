// RUN: nn-opt %s --nn-plan-memory | FileCheck %s
// RUN: nn-opt %s --nn-plan-memory=alignment=256 | FileCheck %s --check-prefix=WIDE
// RUN: %python %S/Inputs/random_lifetimes.py

// A call stands for any op that touches its operands.

!small = !nn.tensor<[10] f32>
!large = !nn.tensor<[100] f32>

// CHECK-LABEL: func @chain
// CHECK-SAME: nn.arena_bytes = #nn.expr<512>
// WIDE-LABEL: func @chain
// WIDE-SAME: nn.arena_bytes = #nn.expr<768>
func.func @chain(%x: !small) -> !small {
  // CHECK-NEXT: nn.alloc at 0 : !nn.tensor<[100] f32>
  // CHECK-NEXT: nn.alloc at 448 : !nn.tensor<[10] f32>
  // CHECK-NEXT: nn.alloc at 0 : !nn.tensor<[10] f32>
  // The result is the caller's memory.
  // CHECK-NEXT: nn.alloc : !nn.tensor<[10] f32>
  %a = nn.alloc : !large
  %b = nn.alloc : !small
  %c = nn.alloc : !small
  %y = nn.alloc : !small
  nn.call "f"(%x, %a) inputs 1 : (!small, !large) -> ()
  nn.call "f"(%a, %b) inputs 1 : (!large, !small) -> ()
  nn.call "f"(%b, %c) inputs 1 : (!small, !small) -> ()
  nn.call "f"(%c, %y) inputs 1 : (!small, !small) -> ()
  return %y : !small
}

// What a loop reads must survive all that the loop writes later.
// CHECK-LABEL: func @loop
func.func @loop() {
  // CHECK: nn.alloc at 0
  %outer = nn.alloc : !small
  nn.loop @i while 2 - @i binds [] {
    nn.call "f"(%outer) inputs 1 : (!small) -> ()
    // CHECK: nn.alloc at 64
    %first = nn.alloc : !small
    nn.call "f"(%first) inputs 0 : (!small) -> ()
    // CHECK: nn.alloc at 64
    %second = nn.alloc : !small
    nn.call "f"(%second) inputs 0 : (!small) -> ()
  }
  return
}

// CHECK-LABEL: func @branches
// CHECK-SAME: nn.arena_bytes = #nn.expr<448>
func.func @branches(%x: !nn.tensor<[@n] f32>) {
  nn.if @n - 4 binds [] {
    %a = nn.alloc : !large
    nn.call "f"(%a) inputs 0 : (!large) -> ()
  } else {
    %b = nn.alloc : !large
    nn.call "f"(%b) inputs 0 : (!large) -> ()
  }
  return
}

!narrow = !nn.tensor<[@n, 16] f32>
!wide = !nn.tensor<[@n, 32] f32>

// CHECK-LABEL: func @symbolic
// CHECK-SAME: nn.arena_bytes = #nn.expr<192 * @n + 64>
func.func @symbolic(%x: !narrow) {
  // CHECK-NEXT: nn.alloc at 0 : !nn.tensor<[10] f32>
  // CHECK-NEXT: nn.alloc at 64 : !nn.tensor<[@n, 16] f32>
  // CHECK-NEXT: nn.alloc at 128 * @n + 64 : !nn.tensor<[@n, 16] f32>
  // CHECK-NEXT: nn.alloc at 64 : !nn.tensor<[@n, 32] f32>
  %fixed = nn.alloc : !small
  %a = nn.alloc : !narrow
  %b = nn.alloc : !narrow
  %c = nn.alloc : !wide
  nn.call "f"(%fixed, %a) inputs 1 : (!small, !narrow) -> ()
  nn.call "f"(%a, %b) inputs 1 : (!narrow, !narrow) -> ()
  nn.call "f"(%b, %c) inputs 1 : (!narrow, !wide) -> ()
  return
}

!count = !nn.tensor<[1] i64>
!found = !nn.tensor<[@k] f32>

// CHECK-LABEL: func @mid_run
func.func @mid_run(%x: !narrow, %count: !count) {
  nn.assign [@m] = [16 * @n]
  // CHECK: nn.alloc at 0 : !nn.tensor<[@m] f32>
  %named = nn.alloc : !nn.tensor<[@m] f32>
  nn.read_symbol [@k] = %count : !count
  // CHECK: nn.alloc {nn.block = 0 : i64}
  %a = nn.alloc : !found
  // CHECK: nn.alloc {nn.block = 1 : i64}
  %b = nn.alloc : !found
  nn.call "f"(%a, %b) inputs 1 : (!found, !found) -> ()
  // CHECK: nn.alloc {nn.block = 0 : i64}
  %c = nn.alloc : !found
  nn.call "f"(%b, %c) inputs 1 : (!found, !found) -> ()
  return
}

// CHECK-LABEL: func @tiles
// CHECK-NOT: nn.arena_bytes
func.func @tiles(%x: !small) {
  nn.kernel [4] {
    // CHECK: nn.alloc at 0
    // CHECK: nn.alloc at 64
    // CHECK: nn.alloc at 0
    %a = nn.alloc : !small
    %b = nn.alloc : !small
    %c = nn.alloc : !small
    nn.stage [10] {
      %value = nn.load %a[i0] : !small -> f32
      nn.store %value, %b[i0] : f32, !small
    }
    nn.stage [10] {
      %value = nn.load %b[i0] : !small -> f32
      nn.store %value, %c[i0] : f32, !small
    }
  }
  return
}
