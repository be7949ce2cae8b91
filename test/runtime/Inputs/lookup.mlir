!table = !nn.tensor<[3] f32>
!ids = !nn.tensor<[1] i64>
!y = !nn.tensor<[1] f32>

func.func @model(%ids: !ids) -> !y {
  %table = nn.constant dense<[10.0, 20.0, 30.0]> : tensor<3xf32> -> !table
  %y = nn.gather %table[v0] (%ids) : (!table, !ids) -> !y loc("embedding")
  return %y : !y
}
