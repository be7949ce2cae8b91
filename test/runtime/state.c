// The ways to carry state from run to run.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/delay.mlir -o delay.o
// RUN: nnc compile %S/Inputs/append.mlir -o append.o
// RUN: %cc -I. %s delay.o append.o %libs -o app && ./app

#include "append.h"
#include "check.h"
#include "delay.h"

// The delay line gives back each input three runs later.
static void expect_delay(nnc_session *session, int32_t *state) {
  for (int32_t x = 1, y; x < 10; ++x) {
    EXPECT_OK(delay_run(session, &x, state, &y, state));
    EXPECT(y == (x > 3 ? x - 3 : 0));
  }
}

static void test_static_state(void) {
  nnc_session *session = create_session(delay_model(), 1);
  int32_t in_place[3] = {0};
  expect_delay(session, in_place);

  EXPECT_FAILURE(nnc_session_feed_back(session, 0, 1), NNC_INVALID_ARGUMENT,
                 "'y' and input 'state' differ");
  EXPECT_OK(nnc_session_feed_back(session, 1, 1));
  expect_delay(session, NULL);
  EXPECT_OK(nnc_session_reset_state(session));
  expect_delay(session, NULL);
  nnc_session_destroy(session);
}

static void expect_counting(nnc_tensor table, int32_t length) {
  EXPECT(table.shape[1] == length);
  for (int32_t i = 0; i < 2 * length; ++i)
    EXPECT(((const int32_t *)table.data)[i] == i % length + i / length * 1000);
}

static void test_growing_state(int feed_back) {
  nnc_session *session = create_session(append_model(), 2);
  if (feed_back)
    EXPECT_OK(nnc_session_feed_back(session, 0, 0));
  int64_t empty[2] = {2, 0}, shape[2] = {2, 1}, wrong[2] = {1, 1};
  int32_t *column;
  void *memory;
  EXPECT_OK(nnc_session_input_buffer(session, 1, shape, 2, &memory));
  nnc_tensor inputs[2] = {{NULL, 0, empty, 2}, {NULL, 0, NULL, 0}};
  for (int32_t step = 0; step < 100; ++step) {
    if (feed_back && step == 50) {
      EXPECT_OK(nnc_session_input_buffer(session, 1, wrong, 2, &memory));
      EXPECT_FAILURE(nnc_session_run(session, inputs, 2, NULL, 0),
                     NNC_INVALID_SHAPE, "'rows'");
      EXPECT_OK(nnc_session_input_buffer(session, 1, shape, 2, &memory));
    }
    column = memory;
    column[0] = step;
    column[1] = step + 1000;
    EXPECT_OK(nnc_session_submit(session, inputs, 2, NULL, 0));
    EXPECT_FAILURE(nnc_session_reset_state(session), NNC_INVALID_ARGUMENT,
                   "a run is pending");
    EXPECT_OK(nnc_session_wait(session));
    expect_counting(get_output(session, 0), step + 1);
    inputs[0] = feed_back ? inputs[1] : get_output(session, 0);
  }
  nnc_session_destroy(session);
}

int main(void) {
  test_static_state();
  test_growing_state(1);
  // Passing an output straight back in works too.
  test_growing_state(0);
  return 0;
}
