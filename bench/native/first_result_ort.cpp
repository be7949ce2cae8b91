// As first_result.cpp, with ONNX Runtime: first_result_ort MODEL THREADS

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <unistd.h>

int main(int, char **argv) {
  Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  environment.DisableTelemetryEvents();
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(std::atoi(argv[2]));
  Ort::Session session(environment, argv[1], options);

  Ort::IoBinding binding(session);
  Ort::AllocatorWithDefaultOptions allocator;
  for (size_t i = 0; i < session.GetInputCount(); ++i) {
    Ort::TypeInfo type = session.GetInputTypeInfo(i);
    auto info = type.GetTensorTypeAndShapeInfo();
    std::vector<int64_t> shape = info.GetShape();
    auto input = Ort::Value::CreateTensor(allocator, shape.data(), shape.size(),
                                          info.GetElementType());
    size_t count = info.GetElementCount();
    if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64)
      std::fill_n(input.GetTensorMutableData<int64_t>(), count, 1);
    else
      std::fill_n(input.GetTensorMutableData<float>(), count, 1);
    binding.BindInput(session.GetInputNameAllocated(i, allocator).get(), input);
  }
  for (size_t i = 0; i < session.GetOutputCount(); ++i)
    binding.BindOutput(session.GetOutputNameAllocated(i, allocator).get(),
                       allocator.GetInfo());
  session.Run({}, binding);
  char done = '\n';
  return write(STDOUT_FILENO, &done, 1) != 1 || read(STDIN_FILENO, &done, 1);
}
