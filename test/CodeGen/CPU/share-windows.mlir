// RUN: nn-opt %s --nn-cpu-share-windows | FileCheck %s

// CHECK:     %[[WHOLE:.*]] = nn.alloc : !nn.tensor<[48] f32>
// CHECK:     nn.store
// CHECK-NEXT: }
// CHECK:     nn.load %[[WHOLE]][i0 + 16]
func.func @model(%x: !nn.tensor<[32] f32>) -> !nn.tensor<[32] f32> {
  %whole = nn.alloc : !nn.tensor<[48] f32>
  %part = nn.alloc : !nn.tensor<[32] f32>
  %y = nn.alloc : !nn.tensor<[32] f32>
  nn.stage [32] {
    %a = nn.load %x[i0] : !nn.tensor<[32] f32> -> f32
    nn.store %a, %part[i0] : f32, !nn.tensor<[32] f32>
    nn.store %a, %whole[i0 + 16] : f32, !nn.tensor<[48] f32>
  }
  nn.stage [16] {
    %a = nn.load %x[i0] : !nn.tensor<[32] f32> -> f32
    nn.store %a, %whole[i0] : f32, !nn.tensor<[48] f32>
  }
  nn.stage [32] {
    %a = nn.load %part[i0] : !nn.tensor<[32] f32> -> f32
    %b = nn.load %whole[i0] : !nn.tensor<[48] f32> -> f32
    %c = arith.addf %a, %b : f32
    nn.store %c, %y[i0] : f32, !nn.tensor<[32] f32>
  }
  return %y : !nn.tensor<[32] f32>
}
