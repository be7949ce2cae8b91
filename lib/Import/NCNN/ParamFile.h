//===- ParamFile.h - ncnn's text description of a graph ---------*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_NCNN_PARAMFILE_H
#define NNC_LIB_IMPORT_NCNN_PARAMFILE_H

#include "nnc/Import/Builder/Array.h"

#include <map>

namespace nnc::importer::ncnn {

/// What a file writes for "not set", and for "whatever remains".
constexpr int64_t kUnset = -233;

/// A number, a list of them, or text.
struct Parameter {
  SmallVector<double, 1> numbers;
  StringRef text;
};

/// One line of the file, which must outlive it.
struct LayerLine {
  bool has(unsigned id) const { return parameters.contains(id); }
  double getFloat(unsigned id, double fallback = 0) const;
  int64_t getInt(unsigned id, int64_t fallback = 0) const;
  /// An integer that must be positive.
  int64_t getCount(unsigned id, int64_t fallback = 0) const;
  /// These are empty if the parameter is absent.
  ArrayRef<double> getFloats(unsigned id) const;
  Ints getInts(unsigned id) const;
  StringRef getText(unsigned id) const;

  StringRef type, name;
  SmallVector<StringRef, 2> inputNames, outputNames;
  std::map<unsigned, Parameter> parameters;
};

std::vector<LayerLine> parseParamFile(StringRef text);

} // namespace nnc::importer::ncnn

#endif // NNC_LIB_IMPORT_NCNN_PARAMFILE_H
