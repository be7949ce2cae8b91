// RUN: nn-opt %s --nn-lower-to-stages --nn-form-kernels --nn-gpu-form-waves --nn-plan-memory \
// RUN:   | FileCheck %s

!a = !nn.tensor<[8, 8] f32>

// Two chains run side by side, so their buffers cannot share memory.
// CHECK: %[[FIRST:.*]] = nn.alloc at 0
// CHECK: %[[SECOND:.*]] = nn.alloc at 256
// CHECK: nn.kernel [] {
// CHECK: nn.store {{.*}}, %[[FIRST]]
// CHECK: nn.kernel [] attributes {nn.beside}
// CHECK: nn.store {{.*}}, %[[SECOND]]
// CHECK: nn.kernel [] {
// CHECK: nn.load %[[FIRST]]
// CHECK: nn.kernel [] attributes {nn.beside}
// CHECK: nn.load %[[SECOND]]
func.func @chains(%a: !a, %b: !a) -> (!a, !a) {
  %a1 = nn.transpose %a [1, 0] : !a -> !a
  %a2 = nn.transpose %a1 [1, 0] : !a -> !a
  %b1 = nn.transpose %b [1, 0] : !a -> !a
  %b2 = nn.transpose %b1 [1, 0] : !a -> !a
  return %a2, %b2 : !a, !a
}
