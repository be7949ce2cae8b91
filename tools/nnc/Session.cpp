//===- Session.cpp - A compiled model, ready to run -----------------------===//

#include "Session.h"
#include "Progress.h"

#include "nnc/model.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

bool tool::isLibrary(StringRef path) { return path.ends_with(".so"); }

Expected<Library> tool::openOrBuild(StringRef path, CompileOptions options) {
  if (isLibrary(path))
    return Library::open(path);
  if (is_contained({".o", ".obj", ".a", ".lib"}, sys::path::extension(path)))
    return createFileError(
        path, createStringError("only a shared library can be loaded; give the "
                                "model, or compile it with '-o NAME.so'"));
  Progress progress(options);
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  Expected<Model> model = loadModel(*context, path, options);
  if (!model)
    return model.takeError();
  return Library::build(std::move(*model), options);
}

ArrayRef<nnc_tensor_info> tool::getInputs(const nnc_model *model) {
  return {model->inputs, model->input_count};
}

ArrayRef<nnc_tensor_info> tool::getOutputs(const nnc_model *model) {
  return {model->outputs, model->output_count};
}

Error tool::check(nnc_status status) {
  if (status == NNC_OK)
    return Error::success();
  return createStringError(Twine(nnc_last_error()));
}

Expected<Session> Session::create(Expected<Library> library,
                                  const nnc_options &options) {
  if (!library)
    return library.takeError();
  nnc_session *session = nullptr;
  if (Error error =
          check(nnc_session_create(library->getModel(), &options, &session)))
    return error;
  return Session(std::move(*library), session);
}

nnc_session_info Session::describe() const {
  nnc_session_info info{};
  cantFail(check(nnc_session_describe(get(), &info)));
  return info;
}

Expected<std::vector<HostTensor>> Session::run(ArrayRef<HostTensor> inputs) {
  SmallVector<nnc_tensor> views = map_to_vector(inputs, viewOf);
  ArrayRef<nnc_tensor_info> infos = getOutputs(getModel());
  if (Error error = check(nnc_session_run(get(), views.data(), views.size(),
                                          nullptr, infos.size())))
    return error;

  std::vector<HostTensor> outputs;
  for (auto [index, info] : enumerate(infos)) {
    nnc_tensor view{};
    if (Error error = check(nnc_session_output(get(), index, &view)))
      return error;
    const auto *bytes = static_cast<const char *>(view.data);
    outputs.push_back({info.dtype,
                       {view.shape, view.shape + view.rank},
                       {bytes, bytes + view.size}});
  }
  return outputs;
}
