!x = !nn.tensor<[@n, 2] f32>
!y = !nn.tensor<[@n] f32>

func.func @model(%x: !x) -> !y {
  %y = nn.alloc : !y
  nn.call "example.Difference"(%x, %y) inputs 1 {attributes = "{\"scale\":2}"}
      : (!x, !y) -> ()
  return %y : !y
}
