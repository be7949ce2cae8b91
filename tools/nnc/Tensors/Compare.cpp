//===- Compare.cpp - How far a tensor is from the right one ---------------===//

#include "Tensors/Compare.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

#include <cmath>

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

static constexpr double elementFloor = 1e-7;

Difference tool::compare(const HostTensor &actual, const HostTensor &expected) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape)
    return {INFINITY, false,
            "it is " + formatType(actual.dtype, actual.shape) + ", not " +
                formatType(expected.dtype, expected.shape)};

  Difference difference;
  double relativeTolerance = expected.dtype == NNC_BFLOAT16 ? 0x1p-6 : 1e-3;
  long double errorSquares = 0, valueSquares = 0, largest = 0;
  size_t size = expected.size(), worst = 0;
  for (size_t index = 0; index < size; ++index) {
    long double got = actual.get(index), wanted = expected.get(index);
    long double magnitude = std::isfinite(wanted) ? std::abs(wanted) : 0;
    valueSquares += magnitude * magnitude;
    difference.largestExpected =
        std::max<double>(difference.largestExpected, magnitude);
    if (got == wanted || (std::isnan(got) && std::isnan(wanted)))
      continue;
    long double gap = std::abs(got - wanted);
    if (std::isnan(gap) || !expected.isFloat())
      gap = INFINITY;
    errorSquares += gap * gap;
    difference.elementsAreClose &=
        gap <= elementFloor + relativeTolerance * magnitude;
    if (gap > largest) {
      largest = gap;
      worst = index;
    }
  }
  if (errorSquares > size * elementFloor * elementFloor)
    difference.error = std::sqrt(errorSquares / valueSquares);
  if (largest > 0)
    raw_string_ostream(difference.description)
        << format("element %zu is %.9Lg, not %.9Lg", worst, actual.get(worst),
                  expected.get(worst));
  return difference;
}
