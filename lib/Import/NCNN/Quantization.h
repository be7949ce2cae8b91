//===- Quantization.h - ncnn's int8 arithmetic ------------------*- C++ -*-===//
//
// A scale is what a real number is multiplied by to give its byte.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_IMPORT_NCNN_QUANTIZATION_H
#define NNC_LIB_IMPORT_NCNN_QUANTIZATION_H

#include "nnc/Import/Builder/Layers.h"

namespace nnc::importer::ncnn {

/// `x * scale` as `i8`, unless it is that already.
Array quantize(const Array &x, const Array &scale);
/// The real value of exact sums of products, given the factors' scales.
Array dequantize(const Array &sums, const Array &lhsScale,
                 const Array &rhsScale);
/// The real value of `quantize(x, scale)`.
Array roundToInt8(const Array &x, const Array &scale);
/// The scales that take the greatest magnitude along `axes` to 127.
Array measureScale(const Array &x, ArrayRef<int64_t> axes);

/// The matrix product in int8. A null scale is measured at run time: for each
/// row on the left, and for each matrix on the right.
Array multiplyInt8(const Array &lhs, Array lhsScale, const Array &rhs,
                   Array rhsScale);

} // namespace nnc::importer::ncnn

#endif // NNC_LIB_IMPORT_NCNN_QUANTIZATION_H
