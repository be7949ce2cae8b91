//===- WeightFile.h - ncnn's weights, one after the other -------*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_NCNN_WEIGHTFILE_H
#define NNC_LIB_IMPORT_NCNN_WEIGHTFILE_H

#include "nnc/Import/Builder/Model.h"

#include <fstream>
#include <random>

namespace nnc::importer::ncnn {

/// Nothing in the file says where a tensor ends, so layers must read theirs in
/// order. A missing file is an error only once something is read.
class WeightFile {
public:
  WeightFile(ModelBuilder &b, std::string path);

  /// Plain `f32` values.
  Array readFloats(ArrayRef<Expr> shape);
  /// Values after a tag that names their encoding. The result is `f32`, or `i8`
  /// if the file holds that and `mayBeInt8`.
  Array readTagged(ArrayRef<Expr> shape, bool mayBeInt8 = false);
  uint64_t getRemaining() const { return remaining; }
  /// Fails if anything is left.
  void finish();

private:
  Array read(ArrayRef<Expr> shape, Type element);
  void readBytes(MutableArrayRef<char> bytes);
  void expect(uint64_t bytes) const;
  Array invent(ArrayRef<Expr> shape, double low, double high);

  ModelBuilder &b;
  std::string path;
  std::ifstream stream;
  std::error_code openError;
  uint64_t remaining = 0;
  /// Set if seeded values stand in for the file.
  std::optional<std::minstd_rand> random;
};

} // namespace nnc::importer::ncnn

#endif // NNC_LIB_IMPORT_NCNN_WEIGHTFILE_H
