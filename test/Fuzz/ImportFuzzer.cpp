//===- ImportFuzzer.cpp - A libFuzzer target for the ONNX reader ----------===//

#include "nnc/Import/Import.h"

#include "llvm/Support/Error.h"

#include <sys/mman.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer finds it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const int file = memfd_create("model", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != size)
    llvm::reportFatalUsageError("cannot write the input");
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  llvm::consumeError(
      nnc::importOnnx(context, "/proc/self/fd/" + std::to_string(file), {})
          .takeError());
  return 0;
}
