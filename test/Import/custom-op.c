// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/custom.onnxtxt --custom-op my.Twice -o model.o
// RUN: %cc -I. %s model.o %libs -o app && ./app

#include "check.h"
#include "model.h"

static nnc_status twice(void *user_data, const nnc_custom_call *call) {
  const float *x = call->inputs[0].data;
  float *y = call->output_data[0];
  (void)user_data;
  EXPECT(strcmp(call->attributes, "{\"mode\":\"a\",\"sizes\":[1,2]}") == 0);
  for (int index = 0; index < 3; ++index)
    y[index] = 2 * x[index];
  return NNC_OK;
}

int main(void) {
  const nnc_custom_op op = {"my.Twice", twice, NULL};
  const float x[] = {1, -2, 3};
  float y[3];
  nnc_options options = NNC_OPTIONS_INIT;
  nnc_session *session;
  options.custom_ops = &op;
  options.custom_op_count = 1;
  EXPECT_OK(nnc_session_create(model_model(), &options, &session));
  EXPECT_OK(model_run(session, x, y));
  EXPECT(y[0] == -2 && y[1] == 0 && y[2] == -6);
  nnc_session_destroy(session);
  return 0;
}
