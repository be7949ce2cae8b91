// RUN: nn-opt %s --split-input-file --nn-simplify | FileCheck %s

!a = !nn.tensor<[2, 3] f32>
!b = !nn.tensor<[3, 2] f32>
!c = !nn.tensor<[2, 2] f32>
!d = !nn.tensor<[2, 1] f32>

// CHECK-LABEL: func @contractions
// CHECK-NEXT: nn.constant dense<[4.600000e+01, 1.090000e+02]>
// CHECK-NEXT: return
func.func @contractions() -> !d {
  %a = nn.constant dense<[1., 2., 3., 4., 5., 6.]> : tensor<6xf32> -> !a
  %b = nn.transpose %a [1, 0] : !a -> !b
  %c = nn.matmul %a, %b : (!a, !b) -> !c
  %d = nn.reduce add %c axes [1] : (!c) -> !d
  return %d : !d
}

// -----

!two = !nn.tensor<[2] i32>
!three = !nn.tensor<[3] i32>
!five = !nn.tensor<[5] i32>
!one = !nn.tensor<[] i32>

// CHECK-LABEL: func @movers
// CHECK-DAG: nn.constant dense<[9, 9, 0, 2, 4]>
// CHECK-DAG: nn.constant dense<[0, 4]>
// CHECK-DAG: nn.constant dense<[0, 2, 1, 3, 3]>
// CHECK-DAG: nn.constant dense<[4, 2, 0]>
// CHECK-NEXT: return
func.func @movers() -> (!five, !two, !five, !three) {
  %iota = nn.iota 2 * i0 : !three
  %at = nn.constant dense<[1, 3]> : tensor<2xi32> -> !two
  %fill = nn.constant dense<9> : tensor<1xi32> -> !one
  %joined = nn.concat %iota, %at axis 0 : (!three, !two) -> !five
  %padded = nn.pad %joined with %fill low [2] : (!five, !one) -> !five
  %gathered = nn.gather %joined[2 * i0] : (!five) -> !two
  %positions = nn.iota i0 + 2 : !two
  %scattered = nn.scatter %joined[v0] = %at (%positions) : (!five, !two, !two) -> !five
  %reversed = nn.slice %joined from [2] step [-1] : !five -> !three
  return %padded, %gathered, %scattered, %reversed : !five, !two, !five, !three
}

// -----

!u8 = !nn.tensor<[2] ui8>
!f16 = !nn.tensor<[2] f16>
!bool = !nn.tensor<[2] i1>

// Each step wraps or rounds as it would at run time.
// CHECK-LABEL: func @narrow_types
// CHECK-DAG: nn.constant dense<[2.048000e+03, 2.092000e+03]> : tensor<2xf16>
// CHECK-DAG: nn.constant dense<[0, 1]> : tensor<2xi8>
func.func @narrow_types() -> (!f16, !bool) {
  %x = nn.constant dense<[101, 144]> : tensor<2xui8> -> !u8
  %y = nn.elementwise %x : (!u8) -> !f16 {
  ^bb0(%a: i8):
    %step = arith.constant 156 : i8
    %base = arith.constant 2048. : f16
    %sum = arith.addi %a, %step : i8
    %real = arith.uitofp %sum : i8 to f16
    %result = arith.addf %real, %base : f16
    nn.yield %result : f16
  }
  %z = nn.elementwise %x : (!u8) -> !bool {
  ^bb0(%a: i8):
    %limit = arith.constant 127 : i8
    %above = arith.cmpi ugt, %a, %limit : i8
    nn.yield %above : i1
  }
  return %y, %z : !f16, !bool
}

// -----

!two = !nn.tensor<[2] i32>

// CHECK-LABEL: func @faults_stay_for_the_run
// CHECK: nn.gather
// CHECK: nn.assert
func.func @faults_stay_for_the_run() -> (!two, !two) {
  %x = nn.constant dense<[0, 2]> : tensor<2xi32> -> !two
  %y = nn.gather %x[v0] (%x) : (!two, !two) -> !two
  %z = nn.elementwise %x : (!two) -> !two {
  ^bb0(%a: i32):
    %zero = arith.constant 0 : i32
    %valid = arith.cmpi ne, %a, %zero : i32
    nn.assert %valid, division_by_zero
    nn.yield %a : i32
  }
  return %y, %z : !two, !two
}

// -----

!row = !nn.tensor<[1, 1000] f32>
!column = !nn.tensor<[1000, 1] f32>
!square = !nn.tensor<[1000, 1000] f32>

// CHECK-LABEL: func @large_results_stay_ops
// CHECK-COUNT-2: nn.broadcast
// CHECK: nn.elementwise
func.func @large_results_stay_ops() -> !square {
  %row = nn.iota i1 : !row
  %column = nn.iota i0 : !column
  %a = nn.broadcast %row : !row -> !square
  %b = nn.broadcast %column : !column -> !square
  %sum = nn.elementwise %a, %b : (!square, !square) -> !square {
  ^bb0(%x: f32, %y: f32):
    %result = arith.addf %x, %y : f32
    nn.yield %result : f32
  }
  return %sum : !square
}

// -----

!w = !nn.tensor<[64, 64] f32>

// CHECK-LABEL: func @packing_absorbs_a_view
// CHECK-NEXT: nn.constant dense_resource
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.matmul
// CHECK: dialect_resources
// CHECK-COUNT-1: blob{{.*}}: "0x
// CHECK-NOT: blob
func.func @packing_absorbs_a_view(%x: !w) -> !w {
  %iota = nn.iota 64 * i0 + i1 : !w
  %root = nn.elementwise %iota : (!w) -> !w {
  ^bb0(%a: f32):
    %result = math.sqrt %a : f32
    nn.yield %result : f32
  }
  %w = nn.transpose %root [1, 0] : !w -> !w
  %y = nn.matmul %x, %w : (!w, !w) -> !w
  return %y : !w
}
