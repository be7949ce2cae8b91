//===- Case.h - A model with inputs and the right outputs -------*- C++ -*-===//

#ifndef NNC_TEST_NUMERICAL_CASE_H
#define NNC_TEST_NUMERICAL_CASE_H

#include "nnc/Driver/Options.h"

namespace nnc::numerical {

struct Run {
  /// By name. An input that is fed back is given in the first run only.
  std::map<std::string, HostTensor> inputs;
  std::vector<HostTensor> outputs;
  /// For each output, the error that the model's conditioning explains.
  std::vector<double> tolerances;
};

/// A folder with a `case.json`, as Inputs/cases.py writes it.
struct Case {
  static llvm::Expected<Case> read(llvm::StringRef folder);

  /// Compiles the model and compares each run; with `isStatic`, those that are
  /// shaped like the first. Returns false if this machine cannot run the code.
  llvm::Expected<bool> check(CompileOptions options, unsigned threads,
                             bool isStatic) const;

  std::string model;
  std::vector<Run> runs;
  /// Input names by output name.
  std::map<std::string, std::string> feedback;
};

} // namespace nnc::numerical

#endif // NNC_TEST_NUMERICAL_CASE_H
