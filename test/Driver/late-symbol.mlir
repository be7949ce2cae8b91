// %long takes over the memory of %first, so the offset of %second depends on a
// symbol that is assigned after %second is written.

// RUN: %python -c "import numpy; numpy.save('%t.npy', [1.0, 2.0, 3.0])"
// RUN: nnc run %s --reference --input %t.npy | FileCheck %s
// CHECK: y: float32[300], min 1, max 3, mean 2
// CHECK: z: float32[3]
// CHECK-NEXT: [3, 2, 1]

!short = !nn.tensor<[@n] f32>
!long = !nn.tensor<[@m] f32>

func.func @main(%x: !short {nn.name = "x"}) -> (!long {nn.name = "y"}, !short {nn.name = "z"}) {
  %first = nn.gather %x[@n - 1 - i0] : (!short) -> !short
  %second = nn.gather %first[@n - 1 - i0] : (!short) -> !short
  nn.assign [@m] = [100 * @n]
  %long = nn.gather %second[floordiv(i0, 100)] : (!short) -> !long
  %y = nn.gather %long[@m - 1 - i0] : (!long) -> !long
  %z = nn.gather %second[@n - 1 - i0] : (!short) -> !short
  return %y, %z : !long, !short
}
