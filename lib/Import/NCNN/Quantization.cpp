//===- Quantization.cpp - ncnn's int8 arithmetic --------------------------===//

#include "Quantization.h"

namespace nnc::importer::ncnn {

static constexpr double kLargestByte = 127;

Array quantize(const Array &x, const Array &scale) {
  if (x.element().isInteger(8))
    return x;
  check(x.element().isF32(), "cannot take the input {0}", x);
  return map({x, scale}, [](const Array &x, const Array &scale) {
    // Halves round away from zero.
    Array scaled = clamp(x * scale, -kLargestByte, kLargestByte);
    Builder &b = x.builder();
    Array sign = scaled.bitcast(b.getI32Type()) & INT32_MIN;
    Array half = sign | b.scalar(0.5, x.element()).bitcast(sign.element());
    return (scaled + half.bitcast(x.element())).to(b.getI8Type());
  });
}

Array dequantize(const Array &sums, const Array &lhsScale,
                 const Array &rhsScale) {
  // A dead channel has the scale 0.
  Array scale = lhsScale * rhsScale;
  return sums.to(scale.element()) * where(equal(scale, 0), 0, 1 / scale);
}

Array roundToInt8(const Array &x, const Array &scale) {
  return dequantize(quantize(x, scale), scale, 1);
}

Array measureScale(const Array &x, ArrayRef<int64_t> axes) {
  check(x.isFloat(), "has no scale for {0}", x);
  Array greatest = abs(x).reduce(Combiner::Max, axes);
  return where(greatest > 0, kLargestByte / greatest, 1);
}

Array multiplyInt8(const Array &lhs, Array lhsScale, const Array &rhs,
                   Array rhsScale) {
  if (!lhsScale)
    lhsScale = measureScale(lhs, lhs.axis(-1));
  if (!rhsScale)
    rhsScale = measureScale(rhs, rhs.axes({-2, -1}));
  return dequantize(matmul(quantize(lhs, lhsScale), quantize(rhs, rhsScale),
                           lhs.builder().getI32Type()),
                    lhsScale, rhsScale);
}

} // namespace nnc::importer::ncnn
