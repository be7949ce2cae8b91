// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{may hold only stages and their storage}}
  nn.kernel [1] {
    nn.assign [@n] = [1]
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{uses t0, which is not in scope}}
  nn.kernel [t0] {
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{uses i0, which is not in scope}}
  nn.stage [4, i0] {
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects 1 begins, not 0}}
  "nn.stage"() <{begin = #nn.exprs<[]>, end = #nn.exprs<[4]>}> ({
  ^bb0:
  }) : () -> ()
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  nn.stage [4] {
    // expected-error @+1 {{must yield one 'f64'}}
    %y = nn.fold add [2] : f64 {
      %x = nn.load %a[0] : !nn.tensor<[4] f32> -> f32
      nn.yield %x : f32
    }
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  nn.stage [4] {
    // expected-error @+1 {{can cross only whole runs of three float products}}
    %y = nn.fold add crossed [4] : f32 {
      %x = nn.load %a[r0] : !nn.tensor<[4] f32> -> f32
      %p = arith.mulf %x, %x : f32
      nn.yield %p : f32
    }
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  nn.stage [4] {
    // expected-error @+1 {{must not store}}
    %y = nn.fold add [2] : f32 {
      %x = nn.load %a[0] : !nn.tensor<[4] f32> -> f32
      nn.store %x, %a[0] : f32, !nn.tensor<[4] f32>
      nn.yield %x : f32
    }
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  nn.stage [4] {
    // expected-error @+1 {{uses r1, which is not in scope}}
    %y = nn.fold add [2] if [r1] : f32 {
      %x = nn.load %a[0] : !nn.tensor<[4] f32> -> f32
      nn.yield %x : f32
    }
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  nn.stage [4] {
    // expected-error @+1 {{cannot convert between 'i32' and 'f32'}}
    %x = nn.load %a[i0] : !nn.tensor<[4] f32> -> i32
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  nn.stage [4] {
    // expected-error @+1 {{expects 1 indices, not 2}}
    %x = nn.load %a[i0, 0] : !nn.tensor<[4] f32> -> f32
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  nn.stage [4] {
    // expected-error @+1 {{uses v0, which is not in scope}}
    %x = nn.load %a[i0] if [v0] : !nn.tensor<[4] f32> -> f32
  }
  return
}

// -----

func.func @f(%a: !nn.tensor<[4] f32>) {
  %c = nn.constant dense<1.> : tensor<4xf32> -> !nn.tensor<[4] f32>
  nn.stage [4] {
    %x = nn.load %a[0] : !nn.tensor<[4] f32> -> f32
    // expected-error @+1 {{cannot write to a constant}}
    nn.store %x, %c[i0] : f32, !nn.tensor<[4] f32>
  }
  return
}
