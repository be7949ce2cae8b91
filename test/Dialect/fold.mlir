// RUN: nn-opt %s --nn-simplify | FileCheck %s

!x = !nn.tensor<[@n, 1, 3] f32>
!flat = !nn.tensor<[3 * @n] f32>
!rows = !nn.tensor<[@n, 3] f32>
!empty = !nn.tensor<[0, 1, 3] f32>
!scalar = !nn.tensor<[] f32>

// CHECK-LABEL: func @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: !x, %empty: !empty, %fill: !scalar) -> !x {
  %a = nn.reshape %x : !x -> !x
  %b = nn.transpose %a [0, 1, 2] : !x -> !x
  %c = nn.broadcast %b : !x -> !x
  %d = nn.slice %c from [0, 0, 0] step [1, 1, 1] : !x -> !x
  %e = nn.concat %empty, %d axis 0 : (!empty, !x) -> !x
  %f = nn.pad %e with %fill low [0, 0, 0] : (!x, !scalar) -> !x
  %g = nn.reduce add %f axes [1] : (!x) -> !x
  return %g : !x
}

// CHECK-LABEL: func @same_type_but_other_elements
// CHECK-NEXT: nn.slice
// CHECK-NEXT: nn.pad
func.func @same_type_but_other_elements(%x: !x, %fill: !scalar) -> !x {
  %reversed = nn.slice %x from [0, 0, 2] step [1, 1, -1] : !x -> !x
  %shifted = nn.pad %reversed with %fill low [0, 0, 1] : (!x, !scalar) -> !x
  return %shifted : !x
}

// CHECK-LABEL: func @reshapes
// CHECK-NEXT: nn.reshape %arg0 : {{.*}} -> !nn.tensor<[@n, 3] f32>
// CHECK-NEXT: return
func.func @reshapes(%x: !x) -> !rows {
  %a = nn.reshape %x : !x -> !flat
  %b = nn.reshape %a : !flat -> !rows
  return %b : !rows
}

!cube = !nn.tensor<[3, 3, 3] f32>

// CHECK-LABEL: func @transposes
// CHECK-NEXT: %[[Y:.*]] = nn.transpose %arg0 [1, 2, 0]
// CHECK-NEXT: return %[[Y]], %arg0
func.func @transposes(%x: !cube) -> (!cube, !cube) {
  %a = nn.transpose %x [1, 0, 2] : !cube -> !cube
  %b = nn.transpose %a [0, 2, 1] : !cube -> !cube
  %c = nn.transpose %b [2, 0, 1] : !cube -> !cube
  return %b, %c : !cube, !cube
}

!one = !nn.tensor<[1, 1, 1] f32>
!line = !nn.tensor<[1, 3, 1] f32>

// CHECK-LABEL: func @broadcasts
// CHECK-NEXT: nn.broadcast %arg0 : {{.*}} -> !nn.tensor<[3, 3, 3] f32>
// CHECK-NEXT: return
func.func @broadcasts(%x: !one) -> !cube {
  %a = nn.broadcast %x : !one -> !line
  %b = nn.broadcast %a : !line -> !cube
  return %b : !cube
}
