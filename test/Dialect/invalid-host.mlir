// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{expects one integer for each symbol}}
  nn.read_symbol [@n] = %a : !nn.tensor<[4] i64>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{cannot set 2 * @n, which is not a symbol}}
  nn.assign [2 * @n] = [1]
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects 1 values, not 2}}
  nn.assign [@n] = [1, 2]
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{cannot pass}}
  %y = nn.if @n binds [] -> !nn.tensor<[@k] f32> {
    nn.yield %a : !nn.tensor<[4] f32>
  } else {
    nn.yield %a : !nn.tensor<[4] f32>
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects 1 values, not 0}}
  %y = nn.if @n binds [] -> !nn.tensor<[4] f32> {
    nn.yield %a : !nn.tensor<[4] f32>
  } else {
    nn.yield
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{expects an argument and a result for each init}}
  nn.loop @t while 1 binds [] (%a : !nn.tensor<[4] f32>) {
  ^bb0(%p: !nn.tensor<[4] f32>):
    nn.yield
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{cannot set 0, which is not a symbol}}
  nn.loop 0 while 1 binds [] {
    nn.yield
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{cannot pass}}
  %y = nn.loop @t while 1 binds [] (%a : !nn.tensor<[4] f32>) -> !nn.tensor<[4] f32> {
  ^bb0(%p: !nn.tensor<[4] f32>):
    nn.yield %b : !nn.tensor<[4] i64>
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>, %b: !nn.tensor<[4] i64>) {
  // expected-error @+1 {{cannot pass}}
  %y = nn.loop @t while 1 binds [] -> !nn.tensor<[4] f32> {
    nn.yield %a : !nn.tensor<[4] f32>
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  // expected-error @+1 {{expects deferred storage}}
  nn.reserve %a : !nn.tensor<[4] f32>
  return
}
