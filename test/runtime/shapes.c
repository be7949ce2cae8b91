// The general call: shapes in and out, and what it refuses.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/append.mlir -o append.o
// RUN: nnc compile %S/Inputs/lookup.mlir -o lookup.o
// RUN: %cc -I. %s append.o lookup.o %libs -o app && ./app

#include "append.h"
#include "check.h"
#include "lookup.h"

static const int32_t values[32] = {1, 2, 3, 4, 5, 6, 7, 8};

static nnc_status run(nnc_session *session, int64_t rows, int64_t length,
                      int64_t column_rows, int64_t columns,
                      const nnc_buffer *output) {
  int64_t shapes[2][2] = {{rows, length}, {column_rows, columns}};
  nnc_tensor inputs[2] = {
      {values, (size_t)rows * length * 4, shapes[0], 2},
      {values + 6, (size_t)column_rows * columns * 4, shapes[1], 2}};
  return nnc_session_run(session, inputs, 2, output, 1);
}

static void test_introspection(const nnc_model *model) {
  EXPECT(strcmp(nnc_model_name(model), "append") == 0);
  EXPECT(nnc_model_input_count(model) == 2);
  EXPECT(nnc_model_find_input(model, "column") == 1);
  EXPECT(nnc_model_find_output(model, "column") == -1);
  EXPECT(nnc_model_output(model, 1) == NULL);
  const nnc_tensor_info *column = nnc_model_input(model, 1);
  EXPECT(column->dtype == NNC_INT32 && column->rank == 2);
  EXPECT(column->shape[0] == NNC_DYNAMIC && column->shape[1] == 1);
  EXPECT(strcmp(column->dim_names[0], "rows") == 0 && !column->dim_names[1]);
  EXPECT(strcmp(nnc_model_output(model, 0)->dim_names[1], "length + 1") == 0);
}

static void test_refusals(nnc_session *session) {
  EXPECT_FAILURE(run(session, 2, 2, 1, 1, NULL), NNC_INVALID_SHAPE,
                 "'rows' is 2 in input 'past', but 1 in input 'column'");
  EXPECT_FAILURE(run(session, 2, 2, 2, 2, NULL), NNC_INVALID_SHAPE,
                 "dimension 1 of input 'column' is 2, but the model takes 1");
  EXPECT_FAILURE(run(session, 2, -1, 2, 1, NULL), NNC_INVALID_SHAPE,
                 "negative");
  EXPECT_FAILURE(run(session, INT64_MAX, 2, 2, 1, NULL), NNC_INVALID_SHAPE,
                 "too large");
  EXPECT_FAILURE(run(session, 0, INT64_MAX, 0, 1, NULL), NNC_INVALID_SHAPE,
                 "dimension 1 of input 0 is over 2147483647");
  // The same bad shape twice: the first must not pass for a known good one.
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_FAILURE(run(session, 9, 1, 9, 1, NULL), NNC_INVALID_SHAPE,
                   "'limit': at most 8 rows fit (past: 9x1, column: 9x1)");

  nnc_tensor output;
  EXPECT_FAILURE(nnc_session_output(session, 0, &output), NNC_INVALID_ARGUMENT,
                 "until a run succeeds");
  int64_t shape[3] = {1, 1, 1};
  nnc_tensor inputs[2] = {{values, 4, shape, 3}, {values, 4, shape, 2}};
  EXPECT_FAILURE(nnc_session_run(session, inputs, 2, NULL, 0),
                 NNC_INVALID_SHAPE, "has rank 3, but the model takes rank 2");
  inputs[0] = (nnc_tensor){values, 8, shape, 2};
  EXPECT_FAILURE(nnc_session_run(session, inputs, 2, NULL, 0),
                 NNC_INVALID_ARGUMENT,
                 "8 bytes, but its shape in int32 takes 4");
  inputs[0].shape = NULL;
  EXPECT_FAILURE(nnc_session_run(session, inputs, 2, NULL, 0),
                 NNC_INVALID_ARGUMENT, "needs a shape");
  EXPECT_FAILURE(nnc_session_run(session, inputs, 1, NULL, 0),
                 NNC_INVALID_ARGUMENT, "1 inputs given, but the model has 2");
  EXPECT_FAILURE(nnc_session_run(session, NULL, 0, NULL, 0),
                 NNC_INVALID_ARGUMENT, "holds no value");
  EXPECT_FAILURE(nnc_session_wait(session), NNC_INVALID_ARGUMENT, "no run");
}

static void test_outputs(nnc_session *session) {
  const int32_t expected[6] = {1, 2, 7, 3, 4, 8};
  EXPECT_OK(run(session, 2, 2, 2, 1, NULL));
  nnc_tensor output = get_output(session, 0);
  EXPECT(output.rank == 2 && output.shape[0] == 2 && output.shape[1] == 3);
  EXPECT(output.size == 24 && memcmp(output.data, expected, 24) == 0);

  int32_t mine[7] = {0};
  nnc_buffer buffer = {mine, 20};
  EXPECT_FAILURE(run(session, 2, 2, 2, 1, &buffer), NNC_OUTPUT_TOO_SMALL,
                 "'present' takes 24 bytes, but its buffer has 20");
  EXPECT(mine[5] == 0);
  buffer.capacity = sizeof mine;
  EXPECT_OK(run(session, 2, 2, 2, 1, &buffer));
  EXPECT(memcmp(mine, expected, 24) == 0 && mine[6] == 0);
  EXPECT(get_output(session, 0).data == mine);

  EXPECT_OK(run(session, 0, 5, 0, 1, NULL));
  output = get_output(session, 0);
  EXPECT(output.size == 0 && output.shape[0] == 0 && output.shape[1] == 6);
}

static void test_fault(void) {
  nnc_session *session = create_session(lookup_model(), 1);
  int64_t id = 1000000000;
  float y;
  EXPECT_FAILURE(lookup_run(session, &id, &y), NNC_INDEX_OUT_OF_RANGE,
                 "index out of range in 'embedding'");
  id = 2;
  EXPECT_OK(lookup_run(session, &id, &y));
  EXPECT(y == 30);
  nnc_session_destroy(session);
}

int main(void) {
  test_introspection(append_model());
  nnc_session *session = create_session(append_model(), 2);
  test_refusals(session);
  test_outputs(session);
  nnc_session_destroy(session);
  test_fault();
  return 0;
}
