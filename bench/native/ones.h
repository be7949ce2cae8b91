// Runs the linked model, whose shapes are static, on inputs of ones.

#ifndef NNC_BENCH_ONES_H
#define NNC_BENCH_ONES_H

#include "model.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

inline void check(nnc_status status) {
  if (status != NNC_OK) {
    std::fprintf(stderr, "%s\n", nnc_last_error());
    std::exit(1);
  }
}

inline nnc_session *createSession(const nnc_options &options) {
  nnc_session *session = nullptr;
  check(nnc_session_create(model_model(), &options, &session));
  for (size_t i = 0; auto *input = nnc_model_input(model_model(), i); ++i) {
    void *data = nullptr;
    check(nnc_session_input_buffer(session, i, nullptr, 0, &data));
    int64_t count = 1;
    for (uint32_t axis = 0; axis < input->rank; ++axis)
      count *= input->shape[axis];
    if (input->dtype == NNC_INT64)
      std::fill_n(static_cast<int64_t *>(data), count, 1);
    else if (input->dtype == NNC_FLOAT32)
      std::fill_n(static_cast<float *>(data), count, 1);
    else
      check(nnc_fail(NNC_INVALID_ARGUMENT, "inputs must be float32 or int64"));
  }
  return session;
}

inline void run(nnc_session *session) {
  check(nnc_session_run(session, nullptr, 0, nullptr, 0));
}

#endif // NNC_BENCH_ONES_H
