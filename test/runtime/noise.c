// Each run, and each iteration of a loop, draws fresh numbers. A new or reset
// session repeats them, on either target.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/noise.onnxtxt --verify-each
// RUN: %cc -I. %s noise.o %libs -o app && ./app > cpu
// RUN: %if vulkan %{ nnc compile %S/Inputs/noise.onnxtxt --target vulkan %}
// RUN: %cc -I. %s noise.o %libs -o app && ./app | diff cpu -

#include "noise.h"
#include "check.h"

enum { RUNS = 4, ROWS = 6, COLUMNS = 256 };

static void draw(nnc_session *session, float rows[][COLUMNS]) {
  for (int run = 0; run < RUNS; ++run)
    EXPECT_OK(noise_run(session, rows[run * ROWS]));
}

// Five standard errors.
static void expect_uncorrelated(const float *first, const float *second) {
  float sum = 0;
  for (int i = 0; i < COLUMNS; ++i)
    sum += 12 * (first[i] - 0.5f) * (second[i] - 0.5f);
  EXPECT(sum * sum < 25 * COLUMNS);
}

int main(void) {
  static float rows[RUNS * ROWS][COLUMNS], again[RUNS * ROWS][COLUMNS];
  nnc_session *session = create_session(noise_model(), 1);
  nnc_session *other = create_session(noise_model(), 2);
  draw(session, rows);
  for (int row = 0; row < RUNS * ROWS; ++row) {
    printf("%a\n", rows[row][row]);
    for (int earlier = 0; earlier < row; ++earlier)
      expect_uncorrelated(rows[row], rows[earlier]);
  }

  draw(other, again);
  EXPECT(memcmp(rows, again, sizeof rows) == 0);
  EXPECT_OK(nnc_session_reset_state(session));
  draw(session, again);
  EXPECT(memcmp(rows, again, sizeof rows) == 0);
  nnc_session_destroy(session);
  nnc_session_destroy(other);
  return 0;
}
