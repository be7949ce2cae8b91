/*===- replay.c - Run models on inputs from a file ----------------*- C -*-===*\
|*
|* For each model of "models.h" in turn, reads its inputs from one file and
|* writes its outputs to another. A tensor is its extents and then its bytes.
|*
\*===----------------------------------------------------------------------===*/

#include "check.h"
#include "models.h"

enum { MAX_TENSORS = 64, MAX_RANK = 16 };

static void replay(const nnc_model *model, FILE *in, FILE *out) {
  static int64_t shapes[MAX_TENSORS][MAX_RANK];
  nnc_tensor inputs[MAX_TENSORS];
  size_t count = nnc_model_input_count(model);
  for (size_t i = 0; i < count; ++i) {
    const nnc_tensor_info *info = nnc_model_input(model, i);
    EXPECT(fread(shapes[i], 8, info->rank, in) == info->rank);
    size_t size = nnc_dtype_size(info->dtype);
    for (uint32_t dim = 0; dim < info->rank; ++dim)
      size *= (size_t)shapes[i][dim];
    void *data = malloc(size + 1);
    EXPECT(fread(data, 1, size, in) == size);
    inputs[i] = (nnc_tensor){data, size, shapes[i], info->rank};
  }

  nnc_session *session = create_session(model, 2);
  EXPECT_OK(nnc_session_run(session, inputs, count, NULL, 0));
  nnc_session_info info;
  EXPECT_OK(nnc_session_describe(session, &info));
  printf("%s %s\n", nnc_model_name(model), info.variant);
  fflush(stdout);
  for (size_t i = 0; i < nnc_model_output_count(model); ++i) {
    nnc_tensor output = get_output(session, i);
    fwrite(output.shape, 8, output.rank, out);
    fwrite(output.data, 1, output.size, out);
  }
  nnc_session_destroy(session);
  for (size_t i = 0; i < count; ++i)
    free((void *)inputs[i].data);
}

int main(void) {
  FILE *in = fopen("inputs", "rb"), *out = fopen("outputs", "wb");
  EXPECT(in && out);
  const nnc_model *models[] = {MODELS};
  for (size_t i = 0; i < sizeof models / sizeof *models; ++i)
    replay(models[i], in, out);
  return fclose(out);
}
