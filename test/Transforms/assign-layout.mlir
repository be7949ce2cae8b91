// RUN: nn-opt %s --nn-simplify --nn-lower-to-stages --nn-fuse --nn-assign-layout \
// RUN:   | FileCheck %s --check-prefixes=CHECK,LAST
// RUN: nn-opt %s --nn-simplify --nn-lower-to-stages --nn-fuse --nn-assign-layout=pack=8 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PACK
// RUN: nn-opt %s --nn-simplify --nn-lower-to-stages --nn-fuse --nn-assign-layout --nn-coalesce-axes \
// RUN:   | FileCheck %s --check-prefix=MERGED

!x = !nn.tensor<[1, 32, 14, 14] f32>
!w = !nn.tensor<[32, 32, 3, 3] f32>
!p = !nn.tensor<[32, 32, 1, 1] f32>

// Between the convolutions channels are innermost; the input and the result
// stay as they are, with no stage to convert them.
// CHECK-LABEL: func @channels
// LAST:        nn.alloc : !nn.tensor<[1, 32, 14, 14] f32, order [0, 2, 3, 1]>
// PACK:        nn.alloc : !nn.tensor<[1, 32, 14, 14] f32, pack 1 by 8>
// CHECK-COUNT-3: nn.stage
// CHECK-NOT:   nn.stage
// CHECK:       return %{{.*}} : !nn.tensor<[1, 32, 14, 14] f32>

// Only the pointwise one has its rows and columns merged.
// MERGED-LABEL: func @channels
// MERGED:       nn.stage [14, 14, 32]
// MERGED:       nn.stage [196, 32]
// MERGED:       nn.stage [32, 14, 14]
func.func @channels(%x: !x) -> !x {
  %w = nn.iota i0 - i1 + i2 * i3 : !w
  %p = nn.iota i0 - i1 + i2 * i3 : !p
  %a = nn.conv %x, %w groups 1 strides [1, 1] dilations [1, 1] pads [1, 1] : (!x, !w) -> !x
  %b = nn.conv %a, %p groups 1 strides [1, 1] dilations [1, 1] pads [0, 0] : (!x, !p) -> !x
  %c = nn.conv %b, %w groups 1 strides [1, 1] dilations [1, 1] pads [1, 1] : (!x, !w) -> !x
  return %c : !x
}
