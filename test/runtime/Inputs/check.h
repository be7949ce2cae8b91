/*===- check.h - Assertions for the tests written in C ------------*- C -*-===*/

#ifndef NNC_TEST_CHECK_H
#define NNC_TEST_CHECK_H

#include <nnc/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(int holds, const char *text, int line) {
  if (holds)
    return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text,
          nnc_last_error());
  exit(1);
}

#define EXPECT(condition) check((condition) != 0, #condition, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == NNC_OK)
/* The call fails with `status`, and its message holds `words`. */
#define EXPECT_FAILURE(call, status, words)                                    \
  EXPECT((call) == (status) && strstr(nnc_last_error(), words))

static inline nnc_session *create_session(const nnc_model *model,
                                          uint32_t threads) {
  nnc_options options = NNC_OPTIONS_INIT;
  nnc_session *session;
  options.threads = threads;
  EXPECT_OK(nnc_session_create(model, &options, &session));
  return session;
}

static inline nnc_tensor get_output(nnc_session *session, size_t index) {
  nnc_tensor output;
  EXPECT_OK(nnc_session_output(session, index, &output));
  return output;
}

#endif
