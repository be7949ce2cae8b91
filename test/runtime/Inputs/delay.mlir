// Shifts `x` into `state`, and returns the element that falls out.
!one = !nn.tensor<[1] i32>
!two = !nn.tensor<[2] i32>
!three = !nn.tensor<[3] i32>

func.func @model(%x: !one {nn.name = "x"}, %state: !three {nn.name = "state"})
    -> (!one {nn.name = "y"}, !three {nn.name = "next"}) {
  %y = nn.slice %state from [2] step [1] : !three -> !one
  %kept = nn.slice %state from [0] step [1] : !three -> !two
  %next = nn.concat %x, %kept axis 0 : (!one, !two) -> !three
  return %y, %next : !one, !three
}
