// RUN: nn-opt %s --nn-lower-to-stages --nn-gpu-pad-rows | FileCheck %s

!a = !nn.tensor<[5, 13] f16>
!b = !nn.tensor<[13, 5] f16>

// CHECK: nn.alloc : !nn.tensor<[13, 5] f16, pack 1 by 8>
// CHECK: %[[RESULT:.*]] = nn.alloc : !nn.tensor<[5, 13] f16>
// CHECK: return %[[RESULT]]
func.func @twice(%a: !a) -> !a {
  %b = nn.transpose %a [1, 0] : !a -> !b
  %y = nn.transpose %b [1, 0] : !b -> !a
  return %y : !a
}
