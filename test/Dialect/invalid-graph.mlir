// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{expects a static shape}}
  %y = nn.constant dense<1.> : tensor<1xf32> -> !nn.tensor<[@n] f32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects a value of type 'tensor<4xf32>'}}
  %y = nn.constant dense<1.> : tensor<3xf32> -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{has a blob of the wrong size}}
  %y = nn.constant dense_resource<absent> : tensor<4xf32> -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects dense elements}}
  %y = nn.constant sparse<[[0]], [1.]> : tensor<4xf32> -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{uses i1, which is not in scope}}
  %y = nn.iota i1 : !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{changes the number of elements}}
  %y = nn.reshape %a : !nn.tensor<[2, 3] f32> -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects the result type}}
  %y = nn.reshape %a : !nn.tensor<[4] f32> -> !nn.tensor<[4] i64>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects a permutation of the input's axes}}
  %y = nn.transpose %a [0, 0] : !nn.tensor<[2, 3] f32> -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects the result type}}
  %y = nn.transpose %a [1, 0] : !nn.tensor<[2, 3] f32> -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[] f32>) {
  // expected-error @+1 {{must keep the rank}}
  %y = nn.broadcast %a : !nn.tensor<[] f32> -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{cannot broadcast 4 to 8}}
  %y = nn.broadcast %a : !nn.tensor<[4] f32> -> !nn.tensor<[8] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects 2 starts, not 1}}
  %y = nn.slice %a from [0] step [1, 1] : !nn.tensor<[2, 3] f32> -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects 2 steps, not 1}}
  %y = nn.slice %a from [0, 0] step [1] : !nn.tensor<[2, 3] f32> -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects 2 result axes, not 1}}
  %y = nn.slice %a from [0, 0] step [1, 1] : !nn.tensor<[2, 3] f32> -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{reads outside axis 1}}
  %y = nn.slice %a from [0, 1] step [1, 1] : !nn.tensor<[2, 3] f32> -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{reads outside axis 0}}
  %y = nn.slice %a from [2] step [-1] : !nn.tensor<[4] f32> -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs an input}}
  %y = nn.concat axis 0 : () -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{has no axis 1}}
  %y = nn.concat %a axis 1 : (!nn.tensor<[4] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{cannot join}}
  %y = nn.concat %a, %b axis 0 : (!nn.tensor<[4] f32>, !nn.tensor<[4] i64>) -> !nn.tensor<[8] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects the result type}}
  %y = nn.concat %a, %b axis 0 : (!nn.tensor<[4] f32>, !nn.tensor<[4] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[] f32>) {
  // expected-error @+1 {{expects 1 pads, not 2}}
  %y = nn.pad %a with %b low [0, 0] : (!nn.tensor<[4] f32>, !nn.tensor<[] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[] f32>) {
  // expected-error @+1 {{expects 1 result axes, not 2}}
  %y = nn.pad %a with %b low [0] : (!nn.tensor<[4] f32>, !nn.tensor<[] f32>) -> !nn.tensor<[2, 3] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects a fill of type}}
  %y = nn.pad %a with %b low [0] : (!nn.tensor<[4] f32>, !nn.tensor<[4] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[2, 3] f32>) {
  // expected-error @+1 {{expects 2 indices, not 1}}
  %y = nn.gather %a[i0] : (!nn.tensor<[2, 3] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{must keep the element type}}
  %y = nn.gather %a[i0] : (!nn.tensor<[4] f32>) -> !nn.tensor<[4] i64>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects lookups of integers}}
  %y = nn.gather %a[v0] (%b) : (!nn.tensor<[4] f32>, !nn.tensor<[4] f32>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{cannot compute with a lookup}}
  %y = nn.gather %a[v0 + 1] (%b) : (!nn.tensor<[4] f32>, !nn.tensor<[4] i64>) -> !nn.tensor<[4] f32>
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] f32>, %c: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{uses v1, which is not in scope}}
  %y = nn.scatter %a[v1] = %b (%c) : (!nn.tensor<[4] f32>, !nn.tensor<[4] f32>, !nn.tensor<[4] i64>) -> !nn.tensor<[4] f32>
  return
}
