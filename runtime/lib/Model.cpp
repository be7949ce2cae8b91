//===- Model.cpp - Questions about models and element types ---------------===//

#include "nnc/model.h"

#include <string.h>

namespace {
struct ElementType {
  nnc_dtype dtype;
  uint32_t size;
  const char *name;
};
} // namespace

static ElementType lookUp(nnc_dtype dtype) {
  static constexpr ElementType types[] = {
      {NNC_FLOAT32, 4, "float32"},  {NNC_UINT8, 1, "uint8"},
      {NNC_INT8, 1, "int8"},        {NNC_UINT16, 2, "uint16"},
      {NNC_INT16, 2, "int16"},      {NNC_INT32, 4, "int32"},
      {NNC_INT64, 8, "int64"},      {NNC_BOOL, 1, "bool"},
      {NNC_FLOAT16, 2, "float16"},  {NNC_FLOAT64, 8, "float64"},
      {NNC_UINT32, 4, "uint32"},    {NNC_UINT64, 8, "uint64"},
      {NNC_BFLOAT16, 2, "bfloat16"}};
  for (const ElementType &type : types)
    if (type.dtype == dtype)
      return type;
  return {dtype, 0, "unknown"};
}

size_t nnc_dtype_size(nnc_dtype dtype) { return lookUp(dtype).size; }

const char *nnc_dtype_name(nnc_dtype dtype) { return lookUp(dtype).name; }

const char *nnc_model_name(const nnc_model *model) {
  return model ? model->name : "";
}

size_t nnc_model_input_count(const nnc_model *model) {
  return model ? model->input_count : 0;
}

size_t nnc_model_output_count(const nnc_model *model) {
  return model ? model->output_count : 0;
}

const nnc_tensor_info *nnc_model_input(const nnc_model *model, size_t index) {
  return index < nnc_model_input_count(model) ? model->inputs + index : nullptr;
}

const nnc_tensor_info *nnc_model_output(const nnc_model *model, size_t index) {
  return index < nnc_model_output_count(model) ? model->outputs + index
                                               : nullptr;
}

static int32_t find(const nnc_tensor_info *tensors, uint32_t count,
                    const char *name) {
  for (uint32_t i = 0; name && i < count; ++i)
    if (strcmp(tensors[i].name, name) == 0)
      return int32_t(i);
  return -1;
}

int32_t nnc_model_find_input(const nnc_model *model, const char *name) {
  return model ? find(model->inputs, model->input_count, name) : -1;
}

int32_t nnc_model_find_output(const nnc_model *model, const char *name) {
  return model ? find(model->outputs, model->output_count, name) : -1;
}
