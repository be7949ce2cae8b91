// RUN: nn-opt %s --nn-lower-to-stages --nn-form-kernels --nn-plan-memory \
// RUN:   | FileCheck %s --check-prefix=COMPACT
// RUN: nn-opt %s --nn-lower-to-stages --nn-form-kernels --nn-plan-memory=by-size \
// RUN:   | FileCheck %s --check-prefix=APART

!large = !nn.tensor<[16384] f32>
!small = !nn.tensor<[4096] f32>

// The second small buffer could lie where the large one did.
// COMPACT: nn.alloc at 0 : !nn.tensor<[16384] f32>
// COMPACT: nn.alloc at 65536 : !nn.tensor<[4096] f32>
// COMPACT: nn.alloc at 0 : !nn.tensor<[4096] f32>
// APART:   nn.alloc at 32768 : !nn.tensor<[16384] f32>
// APART:   nn.alloc at 0 : !nn.tensor<[4096] f32>
// APART:   nn.alloc at 16384 : !nn.tensor<[4096] f32>
func.func @main(%x: !large) -> !small {
  %a = nn.slice %x from [16383] step [-1] : !large -> !large
  %b = nn.slice %a from [0] step [4] : !large -> !small
  %c = nn.slice %b from [4095] step [-1] : !small -> !small
  %d = nn.slice %c from [4095] step [-1] : !small -> !small
  return %d : !small
}
