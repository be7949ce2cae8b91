!column = !nn.tensor<[1000000, 1] f32>
!row = !nn.tensor<[1, 1000000] f32>
!square = !nn.tensor<[1000000, 1000000] f32>

func.func @model(%column: !column, %row: !row) -> !square {
  %square = nn.matmul %column, %row : (!column, !row) -> !square loc("outer")
  return %square : !square
}
