// DEFINE: %{stages} = nn-opt %s --nn-lower-to-stages --nn-fuse --nn-narrow-storage --nn-coalesce-axes
// RUN: %{stages} --nn-gpu-chain-rows | FileCheck %s --check-prefix=PORTABLE
// RUN: %{stages} --nn-gpu-chain-rows=gpu=16x16x16/32 | FileCheck %s --check-prefix=MATRIX

!q = !nn.tensor<[3, 50, 32] f16>
!k = !nn.tensor<[3, 32, 50] f16>
!s = !nn.tensor<[3, 50, 50] f16>
!row = !nn.tensor<[3, 50, 1] f16>

// Scores, a reduction over each row of them, and a product with the result.

// PORTABLE:      nn.stage [3, 50, 50]
// PORTABLE:      nn.kernel
// PORTABLE:        nn.fold max
// PORTABLE:        math.exp
// PORTABLE:      {{^    }}nn.stage [3, 50, 32]

// MATRIX:        nn.stage [3, 50, 50]
// MATRIX:        nn.kernel [3, 2
// MATRIX:          nn.alloc : !nn.tensor<[32, 50] f16, pack 1 by 8>
// MATRIX:          nn.fold max
// MATRIX:          math.exp
// MATRIX:          nn.matrices
// MATRIX-NOT:    nn.kernel
func.func @rows(%q: !q, %k: !k, %v: !q) -> !q {
  %s = nn.matmul %q, %k : (!q, !k) -> !s
  %m = nn.reduce max %s axes [2] : (!s) -> !row
  %b = nn.broadcast %m : !row -> !s
  %e = nn.elementwise %s, %b : (!s, !s) -> !s {
  ^bb0(%x: f16, %max: f16):
    %d = arith.subf %x, %max : f16
    %r = math.exp %d : f16
    nn.yield %r : f16
  }
  %y = nn.matmul %e, %v : (!s, !q) -> !q
  return %y : !q
}

!vector = !nn.tensor<[1, 16] f32>
!weights = !nn.tensor<[16, 64] f32>
!gate = !nn.tensor<[1, 64] f32>
!pixels = !nn.tensor<[196, 64] f32>

// Each workgroup computes the part of the gate that its columns need.
// PORTABLE-LABEL: func @gate
// PORTABLE-NOT:  nn.stage
// PORTABLE:      nn.kernel [4, 2]
// PORTABLE:        nn.stage [32 * t1 to 32 * t1 + 32]
// PORTABLE-NOT:  nn.kernel
// PORTABLE:        nn.load %arg2
// MATRIX-LABEL:  func @gate
func.func @gate(%v: !vector, %w: !weights, %x: !pixels) -> !pixels {
  %g = nn.matmul %v, %w : (!vector, !weights) -> !gate
  %b = nn.broadcast %g : !gate -> !pixels
  %y = nn.elementwise %x, %b : (!pixels, !pixels) -> !pixels {
  ^bb0(%a: f32, %scale: f32):
    %r = arith.mulf %a, %scale : f32
    nn.yield %r : f32
  }
  return %y : !pixels
}
