//===- Error.h - How an import stops ----------------------------*- C++ -*-===//
//
// Inside the importer errors are exceptions, as they are in libonnx. A reader's
// entry point turns them into an llvm::Error.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_IMPORT_BUILDER_ERROR_H
#define NNC_IMPORT_BUILDER_ERROR_H

#include "llvm/Support/FormatVariadic.h"

#include <exception>
#include <string>

namespace nnc::importer {

struct ImportError : std::exception {
  enum Kind {
    /// The model contradicts itself, at least for the sizes at hand.
    Invalid,
    /// The model may be right, but it passes a limit or needs a feature.
    Unsupported,
    /// The results of two branches differ in more than their extents.
    Divergent,
  };

  ImportError(Kind kind, std::string message)
      : kind(kind), message(std::move(message)) {}
  const char *what() const noexcept override { return message.c_str(); }

  Kind kind;
  std::string message;
  bool namesNode = false;
};

template <typename... Args>
[[noreturn]] void fail(const char *format, const Args &...args) {
  throw ImportError(ImportError::Invalid, llvm::formatv(format, args...));
}

template <typename... Args>
[[noreturn]] void refuse(const char *format, const Args &...args) {
  throw ImportError(ImportError::Unsupported, llvm::formatv(format, args...));
}

template <typename... Args>
void check(bool condition, const char *format, const Args &...args) {
  if (!condition)
    fail(format, args...);
}

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_ERROR_H
