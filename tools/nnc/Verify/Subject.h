//===- Subject.h - A model and its inputs, run in many ways -----*- C++ -*-===//

#ifndef NNC_TOOLS_VERIFY_SUBJECT_H
#define NNC_TOOLS_VERIFY_SUBJECT_H

#include "Inputs.h"
#include "Verify/Nodes.h"

namespace nnc::tool {

/// What `nnc verify` examines. Each call reads and compiles the model anew.
class Subject {
public:
  using Tensors = std::vector<HostTensor>;

  static llvm::Expected<Subject> load(const Arguments &args);

  const CompileOptions &getOptions() const { return options; }
  llvm::ArrayRef<Node> getNodes() const { return nodes; }
  /// Known after the first run.
  llvm::ArrayRef<std::string> getOutputNames() const { return outputNames; }

  struct Results {
    Tensors expected, actual;
  };
  /// Runs the reference, and then the model as it was asked for. Returns the
  /// results of the `chosen` nodes, or with none the model's.
  llvm::Expected<Results> runBoth(llvm::ArrayRef<size_t> chosen = {});
  /// Runs with more patterns for --keep-fp32.
  llvm::Expected<Tensors> runKeeping(llvm::ArrayRef<std::string> patterns);

  /// The names of the nodes that each stage of the compiled model computes.
  llvm::Expected<std::vector<std::vector<std::string>>> listStages() const;

private:
  llvm::Expected<Tensors> run(const CompileOptions &how,
                              const nnc_options &where,
                              llvm::ArrayRef<size_t> chosen);

  llvm::StringRef path;
  CompileOptions options;
  nnc_options sessionOptions;
  InputFiles inputs;
  std::vector<Node> nodes;
  std::vector<std::string> outputNames;
};

} // namespace nnc::tool

#endif // NNC_TOOLS_VERIFY_SUBJECT_H
