//===- Arithmetic.cpp - Elementwise operators -----------------------------===//

#include "../Node.h"

namespace nnc::importer {

using Binary = Array (*)(const Array &, const Array &);

/// Before opset 7, `axis` says where the right operand lines up.
static void addBinary(OperatorTable &table, StringRef name, Binary function) {
  table.add(name, [function](Node &n) {
    Array lhs = n[0], rhs = n[1];
    if (n.has("axis") && n.getFlag("broadcast") && rhs.size() != 1)
      rhs = rhs.placeAt(lhs.axis(n.getInt("axis")), lhs.rank());
    return function(lhs, rhs);
  });
}

static Array combineInputs(Node &n, Binary function) {
  Array result = n[0];
  for (const Array &next : n.tensors(1))
    result = function(result, next);
  return result;
}

template <typename Op>
static void addMath(OperatorTable &table, StringRef name) {
  table.add(name, [](Node &n) { return applyMath<Op>(n[0]); });
}

static Array importIsInf(Node &n) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return map({n[0]}, [&](const Array &x) {
    return (equal(x, kInfinity) & n.getFlag("detect_positive")) |
           (equal(x, -kInfinity) & n.getFlag("detect_negative"));
  });
}

void addArithmeticOperators(OperatorTable &table) {
  addBinary(table, "Add", operator+);
  addBinary(table, "Sub", operator-);
  addBinary(table, "Mul", operator*);
  addBinary(table, "Div", operator/);
  addBinary(table, "Pow", pow);
  addBinary(table, "Equal", equal);
  addBinary(table, "Less", operator<);
  addBinary(table, "LessOrEqual", operator<=);
  addBinary(table, "Greater", operator>);
  addBinary(table, "GreaterOrEqual", operator>=);
  for (std::string prefix : {"", "Bitwise"}) {
    addBinary(table, prefix + "And", operator&);
    addBinary(table, prefix + "Or", operator|);
    addBinary(table, prefix + "Xor", operator^);
    table.add(prefix + "Not", [](Node &n) { return ~n[0]; });
  }
  table.add("BitShift", [](Node &n) {
    return n.choose<bool>("direction", {{"LEFT", true}, {"RIGHT", false}})
               ? n[0] << n[1]
               : n[0] >> n[1];
  });
  table.add("Mod", [](Node &n) {
    return n.getFlag("fmod") ? n[0] % n[1] : floorMod(n[0], n[1]);
  });
  table.add("Where", [](Node &n) { return where(n[0], n[1], n[2]); });

  table.add("Max", [](Node &n) { return combineInputs(n, maximum); });
  table.add("Min", [](Node &n) { return combineInputs(n, minimum); });
  table.add("Sum", [](Node &n) { return combineInputs(n, operator+); });
  table.add("Mean", [](Node &n) {
    return combineInputs(n, operator+) / static_cast<double>(n.inputs.size());
  });

  table.add("Abs", [](Node &n) { return abs(n[0]); });
  table.add("Neg", [](Node &n) { return -n[0]; });
  table.add("Reciprocal", [](Node &n) { return 1 / n[0]; });
  table.add("Sign", [](Node &n) {
    return map({n[0]}, [](const Array &x) {
      return where(x > 0, 1, where(x < 0, -1, x));
    });
  });
  table.add("IsInf", importIsInf);
  table.add("IsNaN", [](Node &n) { return notEqual(n[0], n[0]); });
  addMath<math::AcosOp>(table, "Acos");
  addMath<math::AcoshOp>(table, "Acosh");
  addMath<math::AsinOp>(table, "Asin");
  addMath<math::AsinhOp>(table, "Asinh");
  addMath<math::AtanOp>(table, "Atan");
  addMath<math::AtanhOp>(table, "Atanh");
  addMath<math::CeilOp>(table, "Ceil");
  addMath<math::CosOp>(table, "Cos");
  addMath<math::CoshOp>(table, "Cosh");
  addMath<math::ErfOp>(table, "Erf");
  addMath<math::ExpOp>(table, "Exp");
  addMath<math::FloorOp>(table, "Floor");
  addMath<math::LogOp>(table, "Log");
  addMath<math::RoundEvenOp>(table, "Round");
  addMath<math::SinOp>(table, "Sin");
  addMath<math::SinhOp>(table, "Sinh");
  addMath<math::SqrtOp>(table, "Sqrt");
  addMath<math::TanOp>(table, "Tan");
  addMath<math::TanhOp>(table, "Tanh");

  table.add("Cast", [](Node &n) { return n[0].to(n.getType("to")); });
  table.add("CastLike", [](Node &n) { return n[0].to(n[1].element()); });
  table.add("BitCast", [](Node &n) { return n[0].bitcast(n.getType("to")); });
}

} // namespace nnc::importer
