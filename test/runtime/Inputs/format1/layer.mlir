// y[i, j] = sum over k of x[i, k] * (20 * k + j - 30)
//
// The files beside this one are as commit 75eaf05 wrote them. Never make them
// again with a later compiler.
//
//   nnc compile layer.mlir -o inside.o --cpu x86-64
//   nnc compile layer.mlir -o beside.o --cpu x86-64-v3,x86-64 --external-weights
//   nnc compile layer.mlir -o gpu.o --target vulkan --external-weights
!x = !nn.tensor<[@rows, 3] f32>
!w = !nn.tensor<[3, 20] f32>
!y = !nn.tensor<[@rows, 20] f32>

func.func @model(%x: !x {nn.name = "x"}) -> (!y {nn.name = "y"}) {
  %w = nn.constant dense<[
    -30.0, -29.0, -28.0, -27.0, -26.0, -25.0, -24.0, -23.0, -22.0, -21.0,
    -20.0, -19.0, -18.0, -17.0, -16.0, -15.0, -14.0, -13.0, -12.0, -11.0,
    -10.0, -9.0, -8.0, -7.0, -6.0, -5.0, -4.0, -3.0, -2.0, -1.0,
    0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0,
    10.0, 11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.0, 18.0, 19.0,
    20.0, 21.0, 22.0, 23.0, 24.0, 25.0, 26.0, 27.0, 28.0, 29.0]> : tensor<60xf32> -> !w
  %y = nn.matmul %x, %w : (!x, !w) -> !y
  return %y : !y
}
