// Branches, loops, a size that depends on the data, profiles and cancelling.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/squares.mlir --reference -o squares.o
// RUN: %cc -I. %s squares.o %libs -o app && ./app

#include "check.h"
#include "squares.h"

#include <pthread.h>

static nnc_status run(nnc_session *session, int64_t count) {
  nnc_tensor input = {&count, sizeof count, NULL, 0};
  return nnc_session_run(session, &input, 1, NULL, 0);
}

static void expect_squares(nnc_session *session, int32_t count) {
  EXPECT_OK(run(session, count));
  nnc_tensor squares = get_output(session, 0);
  EXPECT(squares.shape[0] == count);
  for (int32_t i = 0; i < count; ++i)
    EXPECT(((const int32_t *)squares.data)[i] == i * i);
  EXPECT(*(const int32_t *)get_output(session, 1).data == (count > 3));
}

static int stopped;

static void *keep_cancelling(void *session) {
  while (!__atomic_load_n(&stopped, __ATOMIC_RELAXED))
    nnc_session_cancel(session);
  return NULL;
}

int main(void) {
  nnc_session *session = create_session(squares_model(), 1);
  const int32_t counts[] = {0, 3, 4, 1000, 1, 0};
  for (int i = 0; i < 6; ++i)
    expect_squares(session, counts[i]);
  EXPECT_FAILURE(run(session, -1), NNC_INVALID_SHAPE,
                 "node 'count': a size is negative");

  const nnc_profile_entry *entries;
  size_t count;
  EXPECT_OK(nnc_session_set_profiling(session, 1));
  expect_squares(session, 7);
  EXPECT_OK(nnc_session_set_profiling(session, 0));
  expect_squares(session, 2);
  EXPECT_OK(nnc_session_profile(session, &entries, &count));
  EXPECT(count == 3 && entries[0].calls == 7);
  EXPECT(entries[1].calls == 1 && entries[1].bytes == 4);
  EXPECT(entries[2].calls == 0 && entries[2].nanoseconds == 0);

  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, keep_cancelling, session) == 0);
  EXPECT_FAILURE(run(session, INT32_MAX), NNC_CANCELLED, "cancelled");
  __atomic_store_n(&stopped, 1, __ATOMIC_RELAXED);
  pthread_join(thread, NULL);
  // A request made between runs is not kept.
  nnc_session_cancel(session);
  expect_squares(session, 5);
  nnc_session_destroy(session);
  return 0;
}
