//===- Inputs.h - The inputs that a command runs a model on -----*- C++ -*-===//

#ifndef NNC_TOOLS_INPUTS_H
#define NNC_TOOLS_INPUTS_H

#include "Flags.h"
#include "Session.h"

namespace nnc::tool {

/// What to do about an input that --input does not give.
enum class MissingInputs { Refuse, Generate };

/// The files of --input. They are read before compiling, since the compiler may
/// need their shapes, and take the model's types afterwards.
class InputFiles {
public:
  /// Also records the files as samples in `options`.
  static llvm::Expected<InputFiles> read(const Arguments &args,
                                         CompileOptions &options);

  /// Returns one tensor for each input of `model`.
  llvm::Expected<std::vector<HostTensor>> fitTo(const nnc_model *model,
                                                MissingInputs missing) const;

private:
  struct File {
    /// Without a name, a file goes to the first input that has no other.
    llvm::StringRef name, path;
    /// Unset for an image, which is decoded to suit its input.
    std::optional<HostTensor> tensor;
  };

  llvm::Expected<std::vector<const File *>>
  assign(llvm::ArrayRef<nnc_tensor_info> inputs) const;
  std::vector<int64_t> getRequestedShape(const nnc_tensor_info &input) const;
  llvm::Expected<HostTensor> makeInput(const nnc_tensor_info &input,
                                       const File *file) const;

  std::vector<File> files;
  ImageOptions imageOptions;
  std::map<std::string, std::vector<int64_t>> shapes;
  std::map<std::string, int64_t> dims;
};

/// A session for the command's MODEL or LIB, with its inputs.
struct Workload {
  Session session;
  std::vector<HostTensor> inputs;

  static llvm::Expected<Workload> load(const Arguments &args,
                                       MissingInputs missing);
};

} // namespace nnc::tool

#endif // NNC_TOOLS_INPUTS_H
