/*===- product.h - Runs and checks format1/layer.mlir -------------*- C -*-===*/

#ifndef NNC_TEST_PRODUCT_H
#define NNC_TEST_PRODUCT_H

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

#endif
