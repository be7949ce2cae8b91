// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects 1 arguments, not 2}}
  %y = nn.elementwise %a : (!nn.tensor<[4] f32>) -> !nn.tensor<[4] f32> {
  ^bb0(%p: f32, %q: f32):
    nn.yield %p : f32
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects inputs shaped like the result}}
  %y = nn.elementwise %a : (!nn.tensor<[4] f32>) -> !nn.tensor<[2, 3] f32> {
  ^bb0(%p: f32):
    nn.yield %p : f32
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{has an argument that is not its input's scalar type}}
  %y = nn.elementwise %a : (!nn.tensor<[4] i64>) -> !nn.tensor<[4] f32> {
  ^bb0(%p: f32):
    nn.yield %p : f32
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{must yield one 'i64'}}
  %y = nn.elementwise %a : (!nn.tensor<[4] f32>) -> !nn.tensor<[4] i64> {
  ^bb0(%p: f32):
    nn.yield %p : f32
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects matrices with equal batch axes}}
  %y = nn.matmul %a, %b : (!nn.tensor<[4] f32>, !nn.tensor<[4] f32>) -> !nn.tensor<[] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>, %b: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects as many columns on the left as rows on the right}}
  %y = nn.matmul %a, %b : (!nn.tensor<[2, 3] f32>, !nn.tensor<[2, 3] f32>) -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>, %b: !nn.tensor<[3, 5] f32>) {
  // expected-error @+1 {{expects the result type}}
  %y = nn.matmul %a, %b : (!nn.tensor<[2, 3] f32>, !nn.tensor<[3, 5] f32>) -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{expects operands of rank 2 or more}}
  %y = nn.conv %a, %b groups 1 strides [1] dilations [1] pads [0] : (!nn.tensor<[4] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[1, 6, 6] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{cannot divide the channels into 2 groups}}
  %y = nn.conv %a, %b groups 2 strides [1] dilations [1] pads [0] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[1, 6, 6] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3, 3] f32>) {
  // expected-error @+1 {{expects 1 window axes, not 2}}
  %y = nn.conv %a, %b groups 1 strides [1] dilations [1] pads [0] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3, 3] f32>) -> !nn.tensor<[1, 6, 6] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{expects 1 strides, not 2}}
  %y = nn.conv %a, %b groups 1 strides [1, 1] dilations [1] pads [0] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[1, 6, 6] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{expects 1 dilations, not 2}}
  %y = nn.conv %a, %b groups 1 strides [1] dilations [1, 1] pads [0] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[1, 6, 6] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{expects 1 pads, not 0}}
  %y = nn.conv %a, %b groups 1 strides [1] dilations [1] pads [] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[1, 6, 6] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{expects 3 result axes, not 2}}
  %y = nn.conv %a, %b groups 1 strides [1] dilations [1] pads [0] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{expects positive strides and dilations}}
  %y = nn.conv %a, %b groups 1 strides [0] dilations [1] pads [0] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[1, 6, 6] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[6, 4, 3] f32>) {
  // expected-error @+1 {{expects the result type}}
  %y = nn.conv %a, %b groups 1 strides [1] dilations [1] pads [0] : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[6, 4, 3] f32>) -> !nn.tensor<[1, 4, 8] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects operands of rank 2 or more}}
  %y = nn.pool max %a window [2] strides [1] dilations [1] pads [0] : (!nn.tensor<[4] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{has no axis 2}}
  %y = nn.reduce add %a axes [2] : (!nn.tensor<[2, 3] f32>) -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects ascending axes}}
  %y = nn.reduce add %a axes [1, 0] : (!nn.tensor<[2, 3] f32>) -> !nn.tensor<[1, 1] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects the result type}}
  %y = nn.reduce add %a axes [0] : (!nn.tensor<[2, 3] f32>) -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{has no axis 1}}
  %y = nn.scan add %a axis 1 : !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{cannot take more elements than there are}}
  %y = nn.topk %a axis 0 largest true : (!nn.tensor<[4] f32>) -> !nn.tensor<[5] i64>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects the result type}}
  %y = nn.topk %a axis 0 largest true : (!nn.tensor<[4] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[1, 4, 8] f32>, %b: !nn.tensor<[1, 4] i1>, %c: !nn.tensor<[] f32>) {
  // expected-error @+1 {{expects [G, N, 4] boxes and a scalar threshold}}
  %y = nn.suppress %a, %b, %c limit 1 : (!nn.tensor<[1, 4, 8] f32>, !nn.tensor<[1, 4] i1>, !nn.tensor<[] f32>) -> !nn.tensor<[1, 4] i1>
  return
}
