//===- MathAccuracy.cpp - The math expansions against the C library -------===//

#include "nnc/CodeGen/Common/MathExpansion.h"
#include "nnc/Dialect/Constants.h"
#include "nnc/Evaluate/Evaluate.h"

#include "llvm/Support/Format.h"

#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

using namespace mlir;
using namespace mlir::nn;

namespace {
struct Function {
  const char *name;
  double maxUlps;
  double (*unary)(double);
  double (*binary)(double, double) = nullptr;
};

using Samples = std::array<std::vector<float>, 2>;
} // namespace

static const Function kFunctions[] = {
    {"math.exp", 3, std::exp},           {"math.expm1", 3, std::expm1},
    {"math.sinh", 4, std::sinh},         {"math.cosh", 4, std::cosh},
    {"math.tanh", 6, std::tanh},         {"math.erf", 7, std::erf},
    {"math.log", 2, std::log},           {"math.log1p", 3, std::log1p},
    {"math.asinh", 4, std::asinh},       {"math.acosh", 4, std::acosh},
    {"math.atanh", 4, std::atanh},       {"math.sin", 4, std::sin},
    {"math.cos", 4, std::cos},           {"math.tan", 6, std::tan},
    {"math.asin", 4, std::asin},         {"math.acos", 3, std::acos},
    {"math.atan", 3, std::atan},         {"math.atan2", 3, nullptr, std::atan2},
    {"math.powf", 6, nullptr, std::pow}, {"arith.remf", 0, nullptr, std::fmod}};

/// Every pair of special values, then any bits, then values of ordinary size.
static Samples makeSamples() {
  std::vector<float> specials;
  for (float value : {0.f, 1.f, 0.5f, 2.f, 3.f, 88.72f, 89.4f, 0x1p24f, FLT_MAX,
                      FLT_MIN, FLT_TRUE_MIN, INFINITY, NAN, 0x1.921fb6p0f,
                      0x1.921fb6p1f, 0x1.f37c8ap95f})
    specials.insert(specials.end(), {value, -value});
  Samples samples;
  for (float x : specials) {
    samples[0].insert(samples[0].end(), specials.size(), x);
    llvm::append_range(samples[1], specials);
  }
  std::mt19937 random(1);
  for (std::vector<float> &column : samples) {
    for (int n = 0; n < 4000; ++n)
      column.push_back(std::bit_cast<float>(static_cast<uint32_t>(random())));
    for (float limit : {1.f, 4.f, 10.f, 90.f})
      for (int n = 0; n < 4000; ++n)
        column.push_back(std::uniform_real_distribution(-limit, limit)(random));
  }
  return samples;
}

static double countUlps(float actual, double expected, bool mayFlush) {
  auto rounded = static_cast<float>(expected);
  if (std::isnan(rounded) || std::isnan(actual))
    return std::isnan(rounded) == std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(rounded))
    return INFINITY;
  if (actual == rounded ||
      (mayFlush && actual == 0 && std::abs(rounded) < 2e-38))
    return 0;
  if (std::isinf(rounded) || expected == 0)
    return INFINITY;
  int exponent = std::max(std::ilogb(rounded), FLT_MIN_EXP - 1);
  return std::abs(actual - expected) / std::ldexp(1., exponent - 23);
}

static void separateFmas(Operation *root) {
  root->walk([](math::FmaOp op) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value product = arith::MulFOp::create(b, op.getA(), op.getB());
    op.replaceAllUsesWith(
        arith::AddFOp::create(b, product, op.getC()).getResult());
    op.erase();
  });
}

static bool check(OpBuilder &builder, const Function &function,
                  const Samples &samples, MathTarget target, bool fused) {
  Location loc = builder.getUnknownLoc();
  auto count = static_cast<int64_t>(samples[0].size());
  Tensor type = Tensor::get({count}, builder.getF32Type());
  SmallVector<Value> inputs;
  for (const auto &column :
       ArrayRef(samples).take_front(function.unary ? 1 : 2))
    inputs.push_back(
        createConstant(builder, loc, type, [&](MutableArrayRef<char> bytes) {
          std::memcpy(bytes.data(), column.data(), bytes.size());
        }));
  auto op = ElementwiseOp::create(
      builder, loc, type, inputs, [&](OpBuilder &b, Location, ValueRange x) {
        Operation *scalar =
            b.create(loc, b.getStringAttr(function.name), x, b.getF32Type());
        Value expanded = expandMath(b, scalar, x, target);
        scalar->erase();
        return expanded;
      });
  if (!fused)
    separateFmas(op);

  ConstantData results(evaluateToConstant(builder, op));
  bool mayFlush =
      llvm::is_contained<StringRef>({"math.exp", "math.powf"}, function.name);
  double worst = -1;
  int64_t worstAt = 0;
  for (int64_t at = 0; at < count; ++at) {
    double x = samples[0][at], y = samples[1][at];
    double ulps = countUlps(
        results.get<float>(at),
        function.unary ? function.unary(x) : function.binary(x, y), mayFlush);
    if (ulps > worst)
      std::tie(worst, worstAt) = {ulps, at};
  }
  bool passed = worst <= function.maxUlps;
  llvm::outs() << llvm::format("%s %-10s %s %-8s %.2f ulp at (%.9g, %.9g)\n",
                               passed ? "ok  " : "FAIL", function.name,
                               target == MathTarget::CPU ? "cpu" : "gpu",
                               fused ? "fused" : "separate", worst,
                               samples[0][worstAt], samples[1][worstAt]);
  return passed;
}

int main() {
  MLIRContext context;
  context.loadDialect<NNDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  OpBuilder builder = OpBuilder::atBlockEnd(module->getBody());
  Samples samples = makeSamples();
  bool passed = true;
  for (const Function &function : kFunctions)
    for (bool fused : {true, false}) {
      passed &= check(builder, function, samples, MathTarget::GPU, fused);
      if (function.unary)
        passed &= check(builder, function, samples, MathTarget::CPU, fused);
    }
  return passed ? 0 : 1;
}
