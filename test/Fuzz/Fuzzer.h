//===- Fuzzer.h - What the readers' libFuzzer targets share -----*- C++ -*-===//

#ifndef NNC_TEST_FUZZ_FUZZER_H
#define NNC_TEST_FUZZ_FUZZER_H

#include "nnc/Import/Import.h"

#include <random>

namespace nnc::fuzz {

using Random = std::minstd_rand;

/// Runs one input. Each target defines this and `mutate`.
void run(llvm::StringRef input);
/// Changes an input in a way that knows its format.
void mutate(std::string &input, Random &random);

/// Writes a file in this process's own folder, and returns its path.
std::string writeFile(llvm::StringRef name, llvm::StringRef contents);
/// Imports a model, which may be refused.
void import(decltype(importOnnx) reader, llvm::StringRef path,
            const CompileOptions &options = {});

/// Mostly small, and sometimes at the edge of a type.
int64_t pickInteger(Random &random);
/// Applies one of libFuzzer's own mutations.
void mutateBytes(std::string &bytes);

} // namespace nnc::fuzz

#endif // NNC_TEST_FUZZ_FUZZER_H
