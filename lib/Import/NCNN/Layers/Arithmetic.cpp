//===- Arithmetic.cpp - ncnn's elementwise layers -------------------------===//

#include "../Layer.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace nnc::importer::ncnn {

using Unary = Array (*)(const Array &);
using Binary = Array (*)(const Array &, const Array &);

template <Binary function>
static Array swapped(const Array &lhs, const Array &rhs) {
  return function(rhs, lhs);
}

static Array atan2(const Array &y, const Array &x) {
  return map({y, x}, [](const Array &y, const Array &x) -> Array {
    Builder &b = y.builder();
    return {b, math::Atan2Op::create(b, y.value(), x.value()), y.element()};
  });
}

static Array logAddExp(const Array &lhs, const Array &rhs) {
  return maximum(lhs, rhs) + applyMath<math::Log1pOp>(exp(-abs(lhs - rhs)));
}

static Array floorDivide(const Array &lhs, const Array &rhs) {
  return floor(lhs / rhs);
}

/// As in IEEE 754. The first step is exact, and leaves a small quotient.
static Array nearestRemainder(const Array &lhs, const Array &rhs) {
  Array rest = lhs % (rhs * 2);
  return rest - roundEven(rest / rhs) * rhs;
}

/// Unlike NumPy, ncnn lines up the outer axes, except for a vector that does
/// not fit there.
static Array alignTo(const Array &x, const Array &other) {
  if (x.rank() >= other.rank())
    return x;
  Builder &b = x.builder();
  if (x.rank() > 1 || x.dim(0) == 1 || b.areEqual(x.dim(0), other.dim(0)))
    return x.placeAt(0, other.rank());
  // Which of the two holds must not depend on the run.
  Expr gap = x.dim(0) - other.dim(0);
  b.require(b.max(gap, -gap) - 1,
            "broadcasts {0} along the rows of {1}, which needs fixed shapes "
            "when their lengths are equal",
            x, other);
  return x;
}

static Array importBinaryOp(Layer &l) {
  Array lhs = l[0];
  Array rhs = l.getInt(1) ? l.b.scalar(l.getFloat(2), lhs.element()) : l[1];
  auto function = l.choose<Binary>(
      0,
      {operator+, operator-, operator*, operator/, maximum, minimum, pow,
       swapped<operator- >, swapped<operator/ >, swapped<pow>, atan2,
       swapped<atan2>, operator%, swapped<operator% >, logAddExp, floorDivide,
       swapped<floorDivide>, nearestRemainder, swapped<nearestRemainder>});
  return rhs.rank() == 0 ? function(lhs, rhs)
                         : function(alignTo(lhs, rhs), alignTo(rhs, lhs));
}

static Array importUnaryOp(Layer &l) {
  using namespace math;
  auto function = l.choose<Unary>(
      0, {abs,
          operator-,
          floor,
          ceil,
          [](const Array &x) { return x * x; },
          sqrt,
          [](const Array &x) { return 1 / sqrt(x); },
          exp,
          log,
          sin,
          cos,
          applyMath<TanOp>,
          applyMath<AsinOp>,
          applyMath<AcosOp>,
          applyMath<AtanOp>,
          [](const Array &x) { return 1 / x; },
          tanh,
          [](const Array &x) { return log(x) * std::numbers::log10e; },
          roundEven,
          applyMath<TruncOp>,
          [](const Array &x) { return where(x > 0, 1, where(x < 0, -1, x)); },
          applyMath<ExpM1Op>,
          applyMath<SinhOp>,
          applyMath<AsinhOp>,
          applyMath<CoshOp>,
          applyMath<AcoshOp>,
          applyMath<AtanhOp>,
          applyMath<Log1pOp>});
  return mapWidened(l[0], function);
}

static Array importEltwise(Layer &l) {
  auto combine = l.choose<Binary>(0, {operator*, operator+, maximum});
  ArrayRef<double> factors =
      l.getInt(0) == 1 ? l.getFloats(1) : ArrayRef<double>();
  check(factors.empty() || factors.size() >= l.inputs.size(),
        "has {0} coefficients for {1} inputs", factors.size(), l.inputs.size());
  auto getTerm = [&](size_t index) {
    Array term = l[index].expectShape(l[0].shape(), "input");
    return factors.empty() ? term : term * factors[index];
  };
  Array result = getTerm(0);
  for (size_t index = 1; index < l.inputs.size(); ++index)
    result = combine(result, getTerm(index));
  return result;
}

static Array importScale(Layer &l) {
  if (l.getInt(0) == kUnset)
    return l[0] * l[1].flatten().placeAt(0, l[0].rank());
  Array scaled = l[0] * l.readPerChannel(l.getCount(0), l[0]);
  return l.getInt(1) ? scaled + l.readPerChannel(l.getCount(0), l[0]) : scaled;
}

/// The input under the scale and shift of parameters 1 and 2.
static Array getAffineInput(Layer &l) {
  return l[0] * l.getFloat(1, 1) + l.getFloat(2);
}

static double getLogOfBase(Layer &l) {
  double base = l.getFloat(0, -1);
  return base == -1 ? 1 : std::log(base);
}

static Array getHardSigmoid(Layer &l) {
  return hardSigmoid(l[0], l.getFloat(0, 0.2), l.getFloat(1, 0.5));
}

static void addActivations(LayerTable &table) {
  for (auto [type, function] :
       std::initializer_list<std::pair<StringRef, Unary>>{
           {"AbsVal", abs},
           {"BNLL", softplus},
           {"Erf", applyMath<math::ErfOp>},
           {"Mish", mish},
           {"Sigmoid", sigmoid},
           {"Softplus", softplus},
           {"TanH", tanh}})
    table.add(type, 0, [=](Layer &l) { return function(l[0]); });
  table.add("CELU", id(0), [](Layer &l) {
    double alpha = l.getFloat(0, 1);
    return maximum(l[0], 0) +
           minimum(applyMath<math::ExpM1Op>(l[0] / alpha) * alpha, 0);
  });
  table.add("Clip", ids(0, 1), [](Layer &l) {
    return clamp(l[0], l.getFloat(0, -FLT_MAX), l.getFloat(1, FLT_MAX));
  });
  table.add("ELU", id(0),
            [](Layer &l) { return elu(l[0], l.getFloat(0, 0.1)); });
  table.add("GELU", id(0), [](Layer &l) { return gelu(l[0], l.getInt(0)); });
  table.add("GLU", id(0), [](Layer &l) {
    Arrays halves = l[0].chunks(l.getInt(0), 2);
    return halves[0] * sigmoid(halves[1]);
  });
  table.add("HardSigmoid", ids(0, 1), getHardSigmoid);
  table.add("HardSwish", ids(0, 1),
            [](Layer &l) { return l[0] * getHardSigmoid(l); });
  table.add("PReLU", id(0), [](Layer &l) {
    return leakyRelu(l[0], l.readPerChannel(l.getCount(0), l[0]));
  });
  table.add("ReLU", id(0), [](Layer &l) {
    return l.getFloat(0) == 0 ? maximum(l.input(0, /*anyType=*/true), 0)
                              : leakyRelu(l[0], l.getFloat(0));
  });
  table.add("SELU", ids(0, 1), [](Layer &l) {
    return elu(l[0], l.getFloat(0, 1.67326324)) * l.getFloat(1, 1.050700987);
  });
  table.add("Shrink", ids(0, 1), [](Layer &l) {
    double bias = l.getFloat(0), limit = l.getFloat(1, 0.5);
    return mapWidened(l[0], [&](const Array &x) {
      return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
    });
  });
  table.add("Swish", 0, [](Layer &l) { return swish(l[0]); });
  table.add("Threshold", id(0),
            [](Layer &l) { return (l[0] > l.getFloat(0)).to(l[0].element()); });
}

void addArithmeticLayers(LayerTable &table) {
  addActivations(table);
  table.add("Bias", id(0), [](Layer &l) {
    return l[0] + l.readPerChannel(l.getCount(0), l[0]);
  });
  table.add("BinaryOp", ids(0, 2), importBinaryOp);
  table.add("Dropout", id(0), [](Layer &l) { return l[0] * l.getFloat(0, 1); });
  table.add("Eltwise", ids(0, 1), importEltwise);
  table.add("Exp", ids(0, 2),
            [](Layer &l) { return exp(getAffineInput(l) * getLogOfBase(l)); });
  table.add("Log", ids(0, 2),
            [](Layer &l) { return log(getAffineInput(l)) / getLogOfBase(l); });
  table.add("Power", ids(0, 2),
            [](Layer &l) { return pow(getAffineInput(l), l.getFloat(0, 1)); });
  table.add("Scale", ids(0, 1), importScale);
  table.add("UnaryOp", id(0), importUnaryOp);
}

} // namespace nnc::importer::ncnn
