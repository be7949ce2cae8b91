// An operator that the application supplies.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/custom.mlir -o custom.o
// RUN: %cc -I. %s custom.o %libs -o app && ./app

#include "check.h"
#include "custom.h"

static nnc_status difference(void *limit, const nnc_custom_call *call) {
  EXPECT(call->input_count == 1 && call->output_count == 1);
  EXPECT(strcmp(call->attributes, "{\"scale\":2}") == 0);
  EXPECT(call->inputs[0].rank == 2 && call->inputs[0].shape[1] == 2);
  int64_t rows = call->outputs[0].shape[0];
  if (rows > *(int *)limit)
    return nnc_fail(NNC_CUSTOM_OP_FAILED, "%d rows are too many", (int)rows);
  const float *x = call->inputs[0].data;
  float *y = call->output_data[0];
  for (int64_t i = 0; i < rows; ++i)
    y[i] = 2 * (x[2 * i] - x[2 * i + 1]);
  return NNC_OK;
}

int main(void) {
  nnc_session *session;
  EXPECT_FAILURE(nnc_session_create(custom_model(), NULL, &session),
                 NNC_CUSTOM_OP_FAILED,
                 "needs the operator 'example.Difference'");
  EXPECT(session == NULL);

  int limit = 2;
  nnc_custom_op op = {"example.Difference", difference, &limit};
  nnc_options options = NNC_OPTIONS_INIT;
  options.custom_ops = &op;
  options.custom_op_count = 1;
  EXPECT_OK(nnc_session_create(custom_model(), &options, &session));

  float x[4] = {5, 1, 2, 3}, y[2];
  int64_t shape[2] = {2, 2};
  nnc_tensor input = {x, sizeof x, shape, 2};
  nnc_buffer output = {y, sizeof y};
  EXPECT_OK(nnc_session_run(session, &input, 1, &output, 1));
  EXPECT(y[0] == 8 && y[1] == -2);
  limit = 1;
  EXPECT_FAILURE(nnc_session_run(session, &input, 1, &output, 1),
                 NNC_CUSTOM_OP_FAILED,
                 "'example.Difference' failed: 2 rows are too many");
  nnc_session_destroy(session);
  return 0;
}
