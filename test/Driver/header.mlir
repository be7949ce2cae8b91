// Whatever the tensors are called, the header compiles and the names survive.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %s -o odd.o && FileCheck %s < odd.h
// RUN: %cc -trigraphs -fsyntax-only -x c odd.h
// RUN: g++ -Wall -Werror $(nnc config --cflags) -fsyntax-only -x c++ odd.h
// RUN: llvm-strings odd.o | FileCheck %s --check-prefix=OBJECT

// CHECK: /* 0: "\x2a/ #error /\x2a", float32[1] */
// CHECK: const float *in_error,
// CHECK-NEXT: const uint8_t *in_a_0,
// CHECK-NEXT: const uint16_t *in_a_0_2,
// CHECK-NEXT: const int64_t *in_int,
// CHECK-NEXT: const double *in,
// CHECK-NEXT: float *out);
// OBJECT: */ #error /*

!f = !nn.tensor<[1] f32>

func.func @model(%x: !f {nn.name = "*/ #error /*"},
                 %a: !nn.tensor<[] i1> {nn.name = "a:0"},
                 %b: !nn.tensor<[2] f16> {nn.name = "a/0"},
                 %c: !nn.tensor<[0] i64> {nn.name = "int"},
                 %d: !nn.tensor<[1] f64> {nn.name = "\"??/\n\\"})
    -> (!f {nn.name = "\E2\80\AE\FF"}) {
  return %x : !f
}
