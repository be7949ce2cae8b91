// RUN: nn-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{elements must be floats, or signless or unsigned integers}}
!t = !nn.tensor<[2] si8>

// -----

// expected-error @+1 {{elements must be floats}}
!t = !nn.tensor<[2] index>

// -----

// expected-error @+1 {{an extent must not be negative or use a loop variable}}
!t = !nn.tensor<[-1] f32>

// -----

// expected-error @+1 {{an extent must not be negative or use a loop variable}}
!t = !nn.tensor<[i0] f32>

// -----

// expected-error @+1 {{the order must list each axis once}}
!t = !nn.tensor<[2, 3] f32, order [0, 0]>

// -----

// expected-error @+1 {{the pack needs an axis of the tensor and a positive width}}
!t = !nn.tensor<[2] f32, pack 1 by 4>

// -----

// expected-error @+1 {{the pack needs an axis of the tensor and a positive width}}
!t = !nn.tensor<[2] f32, pack 0 by 0>

// -----

// expected-error @+1 {{expected an integer, a symbol or a variable}}
!t = !nn.tensor<[n] f32>
