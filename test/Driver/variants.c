// Several variants share one copy of the weights, in the best one's order, and
// sessions share what the others make of it at load.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %python %S/Inputs/dense.py > dense.mlir
// RUN: nnc compile dense.mlir --cpu x86-64,x86-64-v4,x86-64-v3 --verify-each
// RUN: %cc -I. %s dense.o %libs -o app && ./app

#include "product.h"

#include <nnc/model.h>

int main(void) {
  const nnc_model *model = dense_model();
  EXPECT(model->variant_count == 3);
  EXPECT(strcmp(model->variants[0].name, "x86-64-v4") == 0);
  EXPECT(!model->variants[0].preparation && model->variants[1].preparation);
  // The last panel is padded.
  EXPECT(model->weights_size < DEPTH * (COLUMNS + 32) * 4);

  int tried = 0;
  for (int round = 0; round < 6; ++round) {
    nnc_options options = NNC_OPTIONS_INIT;
    nnc_session *first, *second;
    options.variant = model->variants[round / 2].name;
    if (nnc_session_create(model, &options, &first) == NNC_UNSUPPORTED_DEVICE)
      continue;
    EXPECT_OK(nnc_session_create(model, &options, &second));
    expect_product(first);
    nnc_session_destroy(first);
    expect_product(second);
    nnc_session_destroy(second);
    ++tried;
  }
  EXPECT(tried >= 2);
  return 0;
}
