// Objects and weights files of the released format run on this runtime.
//
// RUN: rm -rf %t && cp -r %S/Inputs/format1 %t && cd %t
// RUN: %cc -DMODEL=inside_model %s inside.o %libs -o app && ./app
// RUN: %cc -DMODEL=beside_model %s beside.o %libs -o app && ./app
// RUN: %if vulkan %{ %cc -DMODEL=gpu_model %s gpu.o %libs -o app && ./app %}

#include "check.h"

enum { MAX_ROWS = 4096, DEPTH = 3, COLUMNS = 20 };

static void expect_layer(nnc_session *session, int rows) {
  float x[MAX_ROWS][DEPTH];
  for (int i = 0; i < rows * DEPTH; ++i)
    x[i / DEPTH][i % DEPTH] = (float)((i + rows) % 11);
  int64_t shape[] = {rows, DEPTH};
  nnc_tensor input = {x, (size_t)rows * sizeof *x, shape, 2};
  EXPECT_OK(nnc_session_run(session, &input, 1, NULL, 0));

  nnc_tensor output = get_output(session, 0);
  EXPECT(output.shape[0] == rows && output.shape[1] == COLUMNS);
  const float *y = output.data;
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < COLUMNS; ++j) {
      float sum = 0;
      for (int k = 0; k < DEPTH; ++k)
        sum += x[i][k] * (float)(COLUMNS * k + j - 30);
      EXPECT(*y++ == sum);
    }
}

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
