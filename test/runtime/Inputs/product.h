/*===- product.h - Runs and checks the model of dense.py ----------*- C -*-===*/

#ifndef NNC_TEST_PRODUCT_H
#define NNC_TEST_PRODUCT_H

#include "check.h"
#include "dense.h"

enum { ROWS = 7, DEPTH = 100, COLUMNS = 127 };

static void expect_product(nnc_session *session) {
  float x[ROWS][DEPTH], y[ROWS][COLUMNS];
  for (int i = 0; i < ROWS * DEPTH; ++i)
    x[i / DEPTH][i % DEPTH] = (float)(i % 11);
  EXPECT_OK(dense_run(session, &x[0][0], &y[0][0]));
  for (int i = 0; i < ROWS; ++i)
    for (int j = 0; j < COLUMNS; ++j) {
      float sum = 0;
      for (int k = 0; k < DEPTH; ++k)
        sum += x[i][k] * (float)((k * COLUMNS + j) % 251);
      EXPECT(y[i][j] == sum);
    }
}

#endif
