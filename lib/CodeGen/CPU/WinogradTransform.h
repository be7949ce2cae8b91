//===- WinogradTransform.h - F(m, 3) along one axis -------------*- C++ -*-===//
//
// Winograd's F(m, 3) gets m outputs of a 3-tap filter from m + 2 products, by
// evaluating both polynomials at m + 2 points and interpolating.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_CODEGEN_CPU_WINOGRADTRANSFORM_H
#define NNC_LIB_CODEGEN_CPU_WINOGRADTRANSFORM_H

#include "mlir/IR/Builders.h"

#include <array>
#include <cmath>

namespace mlir::nn::cpu {

/// The points are 0, then each of `roots` and its negative, then infinity.
class WinogradTransform {
public:
  using Line = SmallVector<Value, 6>;

  explicit WinogradTransform(int64_t outputs) : outputs(outputs) {
    // Reciprocal roots near 1 round a few times less than the usual 1 and 2.
    if (outputs == 4)
      roots = {std::sqrt(0.5), std::sqrt(2.0)};
    else
      roots = {1.0};
  }

  int64_t getPoints() const { return outputs + 2; }
  Line input(ImplicitLocOpBuilder &b, const Line &d) const;
  Line output(ImplicitLocOpBuilder &b, const Line &m) const;
  /// The weight of each tap at each point.
  SmallVector<std::array<double, 3>> getFilterMatrix() const;

  int64_t outputs;

private:
  SmallVector<double, 2> roots;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_WINOGRADTRANSFORM_H
