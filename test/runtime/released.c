// Objects and weights files of the released format run on this runtime.
//
// RUN: rm -rf %t && cp -r %S/Inputs/format1 %t && cd %t
// RUN: %cc -DMODEL=inside_model %s inside.o %libs -o app && ./app
// RUN: %cc -DMODEL=beside_model %s beside.o %libs -o app && ./app
// RUN: %if vulkan %{ %cc -DMODEL=gpu_model %s gpu.o %libs -o app && ./app %}

#include "product.h"

const nnc_model *MODEL(void);

int main(void) {
  EXPECT(nnc_model_find_input(MODEL(), "x") == 0);
  EXPECT(strcmp(nnc_model_output(MODEL(), 0)->dim_names[0], "rows") == 0);
  nnc_session *session = create_session(MODEL(), 2);
  expect_layer(session, 5);
  expect_layer(session, MAX_ROWS);
  expect_layer(session, 0);
  nnc_session_destroy(session);
  return 0;
}
