/* Filters a stream of 32-bit float samples, 10 ms at a time. The model's state
 * stays in the session from frame to frame.
 *
 *   nnc compile lowpass.onnx
 *   gcc filter.c lowpass.o $(nnc config --cflags --libs) -o filter
 *   ./filter < in.raw > out.raw
 */

#include "lowpass.h"

#include <stdio.h>

enum { FRAME = 160 };

int main(void) {
  const nnc_model *model = lowpass_model();
  nnc_session *session;
  nnc_status status = nnc_session_create(model, NULL, &session);
  if (status == NNC_OK)
    status = nnc_session_feed_back(session,
                                   nnc_model_find_output(model, "next_history"),
                                   nnc_model_find_input(model, "history"));

  float frame[FRAME] = {0}, filtered[FRAME];
  size_t count;
  while (status == NNC_OK &&
         (count = fread(frame, sizeof(float), FRAME, stdin)) > 0) {
    /* A null pointer stands for the session's own memory. */
    status = lowpass_run(session, frame, NULL, filtered, NULL);
    if (status == NNC_OK)
      fwrite(filtered, sizeof(float), count, stdout);
  }

  if (status != NNC_OK)
    fprintf(stderr, "%s\n", nnc_last_error());
  nnc_session_destroy(session);
  return status != NNC_OK;
}
