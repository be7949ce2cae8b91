//===- WeightsImage.h - All constants, one after another --------*- C++ -*-===//

#ifndef NNC_DRIVER_WEIGHTSIMAGE_H
#define NNC_DRIVER_WEIGHTSIMAGE_H

#include "nnc/Dialect/NN.h"

#include "llvm/Support/xxhash.h"

#include <map>

namespace nnc {

/// Streams constants to a weights file, so that none stays in memory. The file
/// is then shipped as it is, or copied into an object.
class WeightsImage {
public:
  static llvm::Expected<std::unique_ptr<WeightsImage>> create(std::string path);
  /// A stream that still has an error ends the process when it is destroyed.
  ~WeightsImage() {
    os.flush();
    os.clear_error();
  }

  /// Returns the constant's offset, and frees its data. Equal constants share
  /// their bytes.
  mlir::FailureOr<int64_t> add(mlir::nn::ConstantOp constant,
                               unsigned alignment);
  /// Completes the file.
  llvm::Error finish();

  /// Copies the image over the zeros that `symbol` names in an object file.
  llvm::Error copyInto(llvm::StringRef objectPath,
                       llvm::StringRef symbol) const;

  const std::string &getPath() const { return path; }
  uint64_t getSize() const { return size; }
  uint64_t getHash() const { return hash; }

private:
  WeightsImage(std::string path, std::error_code &error)
      : path(std::move(path)), os(this->path, error) {}

  std::string path;
  llvm::raw_fd_ostream os;
  uint64_t size = 0, hash = 0;
  /// By the two halves of the data's hash and the number of bytes it fills.
  std::map<std::array<uint64_t, 3>, uint64_t> offsets;
};

} // namespace nnc

#endif // NNC_DRIVER_WEIGHTSIMAGE_H
