//===- Fuzzer.cpp - libFuzzer's entry points ------------------------------===//

#include "Fuzzer.h"

#include "llvm/Support/FileSystem.h"

#include <fstream>

using namespace llvm;
using namespace nnc;

extern "C" {
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

// LLVM and protobuf are not instrumented, so they would not clear the marks
// that the inline code of their headers leaves on memory.
const char *__asan_default_options() {
  return "allow_user_poisoning=0:detect_container_overflow=0:handle_abort=1";
}
const char *__ubsan_default_options() {
  return "halt_on_error=1:print_stacktrace=1";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz::run(toStringRef(ArrayRef(data, size)));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                               unsigned seed) {
  fuzz::Random random(seed);
  if (random() % 4 == 0)
    return LLVMFuzzerMutate(data, size, maxSize);
  std::string input(data, data + size);
  fuzz::mutate(input, random);
  return input.copy(reinterpret_cast<char *>(data), maxSize);
}
}

std::string fuzz::writeFile(StringRef name, StringRef contents) {
  static struct Folder {
    Folder() {
      ExitOnError()(
          errorCodeToError(sys::fs::createUniqueDirectory("nnc-fuzz", path)));
    }
    ~Folder() { (void)sys::fs::remove_directories(path); }
    SmallString<128> path;
  } folder;
  std::string path = (folder.path + "/" + name).str();
  // Rewriting a file in place makes some file systems flush it.
  (void)sys::fs::remove(path);
  if (!(std::ofstream(path) << std::string_view(contents) << std::flush))
    reportFatalUsageError("cannot write " + Twine(path));
  return path;
}

void fuzz::import(decltype(importOnnx) reader, StringRef path,
                  const CompileOptions &options) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  consumeError(reader(context, path, options).takeError());
}

int64_t fuzz::pickInteger(Random &random) {
  if (random() % 4 != 0)
    return static_cast<int64_t>(random() % 24) - 5;
  static constexpr unsigned kWidths[] = {8, 12, 16, 24, 30, 31, 32, 40, 62, 63};
  uint64_t edge =
      (uint64_t{1} << kWidths[random() % std::size(kWidths)]) - random() % 2;
  return static_cast<int64_t>(random() % 3 ? edge : -edge);
}

void fuzz::mutateBytes(std::string &bytes) {
  size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(bytes.data()), size,
                                bytes.size()));
}
