/*===- mirror.h - Runs and checks the model of version1.h ---------*- C -*-===*/

#ifndef NNC_TEST_MIRROR_H
#define NNC_TEST_MIRROR_H

#include "check.h"
#include "version1.h"

/* `run` picks the length and the values. Every tenth is followed by a fault. */
static void expect_mirror(nnc_session *session, int run) {
  enum { MAX_LENGTH = 300 };
  int32_t x[MAX_LENGTH];
  int64_t length = run * 7 % MAX_LENGTH;
  for (int i = 0; i < length; ++i)
    x[i] = run + i;
  nnc_tensor input = {x, (size_t)length * 4, &length, 1};
  EXPECT_OK(nnc_session_run(session, &input, 1, NULL, 0));
  const int32_t *y = get_output(session, 0).data;
  for (int i = 0; i < length; ++i)
    EXPECT(y[i] == x[length - 1 - i] + 3);
  if (run % 10 == 1) {
    x[run % length] = -1;
    EXPECT_FAILURE(nnc_session_run(session, &input, 1, NULL, 0),
                   NNC_INDEX_OUT_OF_RANGE, "in 'first'");
  }
}

#endif
