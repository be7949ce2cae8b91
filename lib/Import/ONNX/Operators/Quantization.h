//===- Quantization.h - Integers that stand for real numbers ----*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_ONNX_OPERATORS_QUANTIZATION_H
#define NNC_LIB_IMPORT_ONNX_OPERATORS_QUANTIZATION_H

#include "../Node.h"

namespace nnc::importer {

/// `(steps - zeroPoint) * scale + offset`. The last two may be null, and all
/// broadcast against `steps`.
struct Quantized {
  Array steps, scale, zeroPoint, offset;

  /// `steps` less the zero point, in a type that holds the difference.
  Array centred() const;
  /// In `f32` or wider.
  Array real() const;
  /// The real numbers, which remember where they came from.
  Datum dequantized() const;
};

/// Whether `x` is computed from constants alone, in a few steps.
bool isWeights(const Array &x);

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_ONNX_OPERATORS_QUANTIZATION_H
