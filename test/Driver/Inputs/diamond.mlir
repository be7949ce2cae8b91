// Two independent products, whose weights are equal, and then their product.
!t = !nn.tensor<[2, 2] f32>

func.func @model(%a: !t, %b: !t) -> !t {
  %unused = nn.constant dense<7.0> : tensor<4xf32> -> !t
  %v = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32> -> !t
  %w = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32> -> !t
  %left = nn.matmul %a, %v : (!t, !t) -> !t loc("left")
  %right = nn.matmul %b, %w : (!t, !t) -> !t loc("right")
  %y = nn.matmul %left, %right : (!t, !t) -> !t loc("join")
  return %y : !t
}
