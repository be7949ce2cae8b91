// Adds a column to a table of any size, as a key-value cache does.
!past = !nn.tensor<[@rows, @length] i32>
!column = !nn.tensor<[@rows, 1] i32>
!present = !nn.tensor<[@rows, @length + 1] i32>

func.func @model(%past: !past {nn.name = "past"},
                 %column: !column {nn.name = "column"})
    -> (!present {nn.name = "present"}) {
  nn.require [8 - @rows], "at most 8 rows fit" loc("limit")
  %present = nn.concat %past, %column axis 1 : (!past, !column) -> !present
  return %present : !present
}
