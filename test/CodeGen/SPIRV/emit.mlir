// RUN: nn-opt %s --split-input-file --nn-pipeline=vulkan --nn-gpu-emit --verify-diagnostics | FileCheck %s

!x = !nn.tensor<[1048576] f16>

// Eight halves move as one chunk, with no optional feature.
// CHECK-LABEL: func @chunks
// CHECK:       spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []>
// CHECK:       spirv.Load "StorageBuffer" %{{.*}} : vector<4xi32>
// CHECK-NOT:   spirv.Load "StorageBuffer"
// CHECK:       spirv.Store "StorageBuffer" %{{.*}} : vector<4xi32>
// CHECK-NOT:   spirv.Store "StorageBuffer"
func.func @chunks(%x: !x) -> !x {
  %y = nn.elementwise %x : (!x) -> !x {
  ^bb0(%a: f16):
    %r = arith.addf %a, %a : f16
    nn.yield %r : f16
  }
  return %y : !x
}

// -----

!x = !nn.tensor<[5] i64>

// CHECK-LABEL: func @long_integers
// CHECK:       spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []>
// CHECK-NOT:   i64
// CHECK:       spirv.UMulExtended
// CHECK-NOT:   i64
// CHECK:       spirv.EntryPoint
func.func @long_integers(%x: !x) -> !x {
  %y = nn.elementwise %x : (!x) -> !x {
  ^bb0(%a: i64):
    %r = arith.muli %a, %a : i64
    nn.yield %r : i64
  }
  return %y : !x
}

// -----

!x = !nn.tensor<[5] f64>

func.func @function_of_double(%x: !x) -> !x {
  %y = nn.elementwise %x : (!x) -> !x {
  ^bb0(%a: f64):
    // expected-error @below {{Vulkan has no 'exp' of float64}}
    %r = math.exp %a : f64
    nn.yield %r : f64
  }
  return %y : !x
}
