// y[i, j] = sum over k of x[i, k] * (3 * k + j + 1)
!x = !nn.tensor<[4096, 2] f32>
!w = !nn.tensor<[2, 3] f32>
!y = !nn.tensor<[4096, 3] f32>

func.func @model(%x: !x {nn.name = "x"}) -> (!y {nn.name = "y"}) {
  %w = nn.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : tensor<6xf32> -> !w
  %y = nn.matmul %x, %w : (!x, !w) -> !y
  return %y : !y
}
