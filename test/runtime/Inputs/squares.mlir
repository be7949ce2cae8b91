// Returns the first `count` squares, each made by one turn of a loop, and
// whether there are more than three.
!count = !nn.tensor<[1] i64>
!squares = !nn.tensor<[@done] i32>
!flag = !nn.tensor<[1] i32>

func.func @model(%count: !count) -> (!squares, !flag) {
  nn.read_symbol [@count] = %count : !count loc("count")
  nn.assign [@done] = [0]
  %squares = nn.alloc deferred : !squares
  nn.loop @i while @count - 1 - @i binds [] {
    nn.assign [@done] = [@i + 1]
    nn.reserve %squares keep : !squares
    nn.stage [1] {
      %index = nn.index @i * @i
      %value = arith.index_cast %index : index to i32
      nn.store %value, %squares[@i] : i32, !squares
    }
  }
  %flag = nn.alloc : !flag
  nn.if @count - 4 binds [] {
    nn.stage [1] {
      %one = arith.constant 1 : i32
      nn.store %one, %flag[0] : i32, !flag
    }
  } else {
    nn.stage [1] {
      %zero = arith.constant 0 : i32
      nn.store %zero, %flag[0] : i32, !flag
    }
  }
  return %squares, %flag : !squares, !flag
}
