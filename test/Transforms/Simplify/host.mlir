// RUN: nn-opt %s --nn-simplify | FileCheck %s

!x = !nn.tensor<[@n] i64>
!one = !nn.tensor<[1] i64>
!y = !nn.tensor<[@k] i64>

// CHECK-LABEL: func @requires
// CHECK-NEXT: nn.require [@n - 1], "first"
// CHECK-NEXT: nn.require [@n - 2], "second"
// CHECK-NEXT: nn.reduce
// CHECK-NEXT: nn.read_symbol [@k]
// CHECK-NEXT: nn.require [-@k + @n], "late"
// CHECK-NEXT: nn.slice
// CHECK-NEXT: return
func.func @requires(%x: !x) -> !y {
  %max = nn.reduce max %x axes [0] : (!x) -> !one
  nn.require [@n - 1, @n], "first"
  nn.read_symbol [@k] = %max : !one
  %y = nn.slice %x from [0] step [1] : !x -> !y
  nn.require [@n - @k], "late"
  nn.require [@n - 1], "repeated"
  nn.require [@k + 1], "proved"
  nn.require [@n - 2], "second"
  return %y : !y
}

// CHECK-LABEL: func @reads
// CHECK-NEXT: nn.assign [@k] = [3]
// CHECK-NEXT: nn.iota
func.func @reads(%x: !x) -> !y {
  %max = nn.reduce max %x axes [0] : (!x) -> !one
  nn.read_symbol [@unused] = %max : !one
  %three = nn.constant dense<3> : tensor<1xi64> -> !one
  nn.read_symbol [@k] = %three : !one
  %y = nn.iota i0 : !y
  return %y : !y
}
