// RUN: nn-opt %s --nn-mark-symbols | FileCheck %s

!x = !nn.tensor<[@n, @length] f32>
!y = !nn.tensor<[@length * @n] f32>

// CHECK:      func @main(%{{.*}}: !nn.tensor<[@batch.n, @length] f32>, %{{.*}}: !nn.tensor<[@length, 4] f32>)
// CHECK-SAME:   -> !nn.tensor<[@batch.n * @length] f32>
// CHECK:      nn.require [@batch.n - 1]
func.func @main(%x: !x, %positions: !nn.tensor<[@length, 4] f32>) -> !y {
  nn.require [@n - 1], "the batch is empty"
  %y = nn.reshape %x : !x -> !y
  return %y : !y
}

// CHECK: func @image(%{{.*}}: !nn.tensor<[1, 3, @side.h, @side.w] f32>)
func.func @image(%x: !nn.tensor<[1, 3, @h, @w] f32>) {
  return
}
