//===- Session.h - A compiled model, ready to run ---------------*- C++ -*-===//

#ifndef NNC_TOOLS_SESSION_H
#define NNC_TOOLS_SESSION_H

#include "nnc/Driver/Driver.h"

namespace nnc::tool {

/// Whether the suffix is that of a LIB.
bool isLibrary(llvm::StringRef path);

/// Opens a LIB, or compiles a MODEL and opens the result.
llvm::Expected<Library> openOrBuild(llvm::StringRef path,
                                    CompileOptions options);

llvm::ArrayRef<nnc_tensor_info> getInputs(const nnc_model *model);
llvm::ArrayRef<nnc_tensor_info> getOutputs(const nnc_model *model);

inline llvm::ArrayRef<int64_t> getShape(const nnc_tensor_info &info) {
  return {info.shape, info.rank};
}

inline nnc_tensor viewOf(const HostTensor &tensor) {
  // An empty vector's data may be null, which the runtime reads as "not given".
  static constexpr int64_t nothing = 0;
  const void *data = tensor.bytes.data();
  return {data ? data : &nothing, tensor.bytes.size(),
          tensor.shape.empty() ? &nothing : tensor.shape.data(),
          tensor.shape.size()};
}

/// Turns a runtime status into an error with the runtime's message.
llvm::Error check(nnc_status status);

class Session {
public:
  static llvm::Expected<Session> create(llvm::Expected<Library> library,
                                        const nnc_options &options);

  const nnc_model *getModel() const { return library.getModel(); }
  nnc_session *get() const { return session.get(); }
  nnc_session_info describe() const;

  llvm::Expected<std::vector<HostTensor>>
  run(llvm::ArrayRef<HostTensor> inputs);

private:
  Session(Library library, nnc_session *session)
      : library(std::move(library)), session(session, nnc_session_destroy) {}

  Library library;
  std::unique_ptr<nnc_session, decltype(&nnc_session_destroy)> session;
};

} // namespace nnc::tool

#endif // NNC_TOOLS_SESSION_H
