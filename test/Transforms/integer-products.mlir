// RUN: nn-opt %s --nn-integer-products | FileCheck %s
// RUN: nn-opt %s --nn-integer-products=signed-rows | FileCheck %s --check-prefix=SIGNED
// RUN: nn-opt %s --nn-integer-products=row-bits=16 | FileCheck %s --check-prefix=WORDS

// The columns sum to 4 and 6, and the zero point is 10, or -118 once flipped.
// CHECK-DAG:  nn.matmul %arg0, {{.*}} ui8>, {{.*}} i8>)
// CHECK-DAG:  dense<[-40, -60]>
// SIGNED-DAG: arith.xori
// SIGNED-DAG: nn.matmul {{.*}} i8>, {{.*}} i8>)
// SIGNED-DAG: dense<[472, 708]>
// WORDS:      nn.matmul {{.*}} i16>, {{.*}} i8>)
func.func @model(%x: !nn.tensor<[1, @rows, 2] ui8>) -> !nn.tensor<[1, @rows, 2] i32> {
  %w = nn.constant dense<[1, 2, 3, 4]> : tensor<4xi16> -> !nn.tensor<[1, 2, 2] i16>
  %centred = nn.elementwise %x : (!nn.tensor<[1, @rows, 2] ui8>) -> !nn.tensor<[1, @rows, 2] i16> {
  ^bb0(%byte: i8):
    %zero = arith.constant 10 : i16
    %wide = arith.extui %byte : i8 to i16
    %difference = arith.subi %wide, %zero : i16
    nn.yield %difference : i16
  }
  %y = nn.matmul %centred, %w : (!nn.tensor<[1, @rows, 2] i16>, !nn.tensor<[1, 2, 2] i16>) -> !nn.tensor<[1, @rows, 2] i32>
  return %y : !nn.tensor<[1, @rows, 2] i32>
}
