//===- Quantization.cpp - Quantised operators -----------------------------===//

#include "Window.h"

namespace nnc::importer {

/// Shapes a scale or zero point, which may be null, to broadcast against `x`.
static Array placeParameter(const Array &values, const Array &x, int64_t axis,
                            int64_t block = 0) {
  if (!values || values.size() == 1)
    return values ? values.item() : values;
  axis = x.axis(axis);
  if (block <= 0)
    return values.expectShape(x.dim(axis), "scale or zero point")
        .placeAt(axis, x.rank());
  Indices indices = Index::identity(x.rank());
  indices[axis].expr = indices[axis].expr.floorDiv(block);
  return gather(
      values.expectShape(x.shapeWith(axis, x.dim(axis).ceilDiv(block)),
                         "scale or zero point"),
      indices, x.shape());
}

static bool isZero(const Array &zeroPoint) {
  std::optional<Exprs> known = zeroPoint ? zeroPoint.getExprs() : Exprs();
  return known && llvm::count(*known, 0) == known->size();
}

/// Rounds `x`, which counts steps, and shifts and saturates it.
static Array roundToSteps(const Array &x, const Array &zeroPoint,
                          Type element) {
  check(element.isInteger() && !element.isInteger(1),
        "cannot quantise to the type {0}", element);
  // The conversion saturates.
  return map(
      {x, isZero(zeroPoint) ? Array() : zeroPoint},
      [&](const Array &x, const Array &zero) {
        Array whole = roundEven(x.widened());
        return (zero ? whole + zero.to(whole.element()) : whole).to(element);
      });
}

static Array quantize(const Array &x, const Array &scale,
                      const Array &zeroPoint, Type element) {
  return roundToSteps(x.to(scale.element()) / scale, zeroPoint, element);
}

/// `x` less its zero point, in a type that holds the difference.
static Array centre(const Array &x, const Array &zeroPoint) {
  check(!x.isFloat(), "expects integers, not {0}", x);
  if (isZero(zeroPoint))
    return x;
  Type wide =
      x.builder().getIntegerType(x.type().getElementBytes() == 1 ? 16 : 32);
  return map({x, zeroPoint.broadcastTo(x.shape())},
             [&](const Array &x, const Array &zero) {
               return x.to(wide) - zero.to(wide);
             });
}

static Array dequantize(const Array &x, const Array &scale,
                        const Array &zeroPoint) {
  Array wide = scale.widened();
  return centre(x, zeroPoint).to(wide.element()) * wide;
}

static Array getParameter(Node &n, size_t input) {
  return placeParameter(n.optional(input), n[0], n.getInt("axis", 1),
                        n.getInt("block_size", 0));
}

static Type getQuantizedType(Node &n, size_t zeroPoint) {
  return n.optional(zeroPoint) ? n[zeroPoint].element()
                               : n.b.getIntegerType(8, /*isSigned=*/false);
}

static Array importQuantizeLinear(Node &n) {
  Type precision = n.getType("precision", n[1].isFloat() ? n[1].element()
                                                         : n.b.getF64Type());
  return quantize(n[0], getParameter(n, 1).to(precision), getParameter(n, 2),
                  n.getType("output_dtype", getQuantizedType(n, 2)));
}

static Array importDequantizeLinear(Node &n) {
  return dequantize(n[0], getParameter(n, 1), getParameter(n, 2))
      .to(n.getType("output_dtype", n[1].element()));
}

namespace {
struct Quantized {
  Array steps, scale, zeroPoint;
};
} // namespace

static Quantized quantizeDynamically(const Array &x) {
  Type byte = x.builder().getIntegerType(8, /*isSigned=*/false);
  Array low = minimum(x.reduce(Combiner::Min, x.axesFrom(0)).item(), 0);
  Array high = maximum(x.reduce(Combiner::Max, x.axesFrom(0)).item(), 0);
  Array scale = where(equal(high, low), 1, (high - low) / UINT8_MAX);
  Array zeroPoint = roundToSteps(-low / scale, {}, byte);
  return {quantize(x, scale, zeroPoint, byte), scale, zeroPoint};
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

/// A vector beside the left matrix has a value for each row.
static Array perRow(const Array &values) {
  if (!values || values.size() == 1)
    return values ? values.item() : values;
  return values.rank() == 1 ? values.unsqueeze(1) : values;
}

static Array multiplyIntegers(const Array &lhs, const Array &lhsZero,
                              const Array &rhs, const Array &rhsZero) {
  return matmul(centre(lhs, perRow(lhsZero)), centre(rhs, rhsZero),
                lhs.builder().getI32Type());
}

static Array multiplyToFloat(const Quantized &lhs, const Quantized &rhs,
                             const Array &bias) {
  Array scale = perRow(lhs.scale).widened() * rhs.scale.widened();
  Array result =
      multiplyIntegers(lhs.steps, lhs.zeroPoint, rhs.steps, rhs.zeroPoint)
          .to(scale.element()) *
      scale;
  return (bias ? result + bias.widened() : result).to(lhs.scale.element());
}

static Array importQLinearMatMul(Node &n) {
  Array scale =
      perRow(n[1]).widened() * n[4].widened() / perRow(n[6]).widened();
  Array sums = multiplyIntegers(n[0], n[2], n[3], n[5]);
  return roundToSteps(sums.to(scale.element()) * scale, perRow(n[7]),
                      n[7].element());
}

static Array convolveIntegers(Node &n, const Array &xZero, const Array &filter,
                              const Array &filterZero) {
  return conv(centre(n[0], xZero ? xZero.item() : xZero),
              centre(filter, placeParameter(filterZero, filter, 0)),
              n.getInt("group"), getWindow(n), n.b.getI32Type());
}

static Array importQLinearConv(Node &n) {
  Array sums =
      addChannelBias(convolveIntegers(n, n[2], n[3], n[5]), n.optional(8));
  Array scale = n[1].item() * placeParameter(n[4], sums, 1) / n[6].item();
  return roundToSteps(sums.to(scale.element()) * scale, n[7].item(),
                      n[7].element());
}

/// Weights in blocks along the depth, packed into bytes, low bits first.
static Array importMatMulNBits(Node &n) {
  Builder &b = n.b;
  int64_t bits = n.getInt("bits", 4), block = n.getInt("block_size");
  check(llvm::is_contained({2, 4, 8}, bits) && block > 0,
        "cannot have blocks of {0} values of {1} bits", block, bits);
  if (n.optional(4))
    refuse("'g_idx' is not supported");
  Expr columns = n.getInt("N"), depth = n.getInt("K"),
       blocks = depth.ceilDiv(block);
  Type real = n[2].widened().element();
  auto unpack = [&](const Array &packed, const Expr &count) {
    Array rows = packed.flatten().splitAxis(0, columns);
    if (!rows.isFloat()) {
      Array shifts =
          b.iota(Expr(8 / bits), Expr(Var::point(0)) * bits, rows.element());
      rows =
          ((rows.unsqueeze(2) >> shifts) & ((1 << bits) - 1)).mergeAxes(1, 2);
    }
    b.require(rows.dim(1) - count, "{0} is too small", packed);
    return rows.slice(1, 0, count).to(real).splitAxis(1, blocks);
  };
  Array zero = n.optional(3) ? unpack(n[3], blocks) : Array(1 << (bits - 1));
  Array weights = (unpack(n[1], blocks * block) - zero) * unpack(n[2], blocks);
  Array result = matmul(n[0], weights.mergeAxes(1, 2)
                                  .slice(1, 0, depth)
                                  .to(n[0].element())
                                  .transposed());
  return n.optional(5) ? result + n[5] : result;
}

//===----------------------------------------------------------------------===//
// ONNX Runtime's operators that dequantise, compute and quantise
//===----------------------------------------------------------------------===//

/// A tensor that its scale and zero point follow among the inputs.
static Array getReal(Node &n, size_t input) {
  return dequantize(n[input], n[input + 1].item(), n.optional(input + 2));
}

static void addQLinear(OperatorTable &table, StringRef name, size_t outputScale,
                       Array (*compute)(Node &)) {
  table.add(("com.microsoft.QLinear" + name).str(), [=](Node &n) {
    Array zeroPoint = n.optional(outputScale + 1);
    return quantize(compute(n), n[outputScale].item(), zeroPoint,
                    (zeroPoint ? zeroPoint : n[0]).element());
  });
}

static Array poolChannels(Node &n, function_ref<Array(const Array &)> pool) {
  if (!n.getFlag("channels_last"))
    return pool(getReal(n, 0));
  return pool(getReal(n, 0).moveAxis(-1, 1)).moveAxis(1, -1);
}

static Array importQGemm(Node &n) {
  auto matrix = [&](size_t input, StringRef flag) {
    return n.getFlag(flag) ? n[input].transposed() : n[input];
  };
  Array sums =
      multiplyIntegers(matrix(0, "transA"), n[2], matrix(3, "transB"), n[5]);
  if (n.optional(6))
    sums = sums + n[6];
  Array scale = n[1] * n[4] * n.getFloat("alpha", 1);
  if (!n.optional(7))
    return sums.to(scale.element()) * scale;
  return roundToSteps(sums.to(scale.element()) * (scale / n[7]), n.optional(8),
                      getQuantizedType(n, 8));
}

static void addMicrosoftOperators(OperatorTable &table) {
  table.add("com.microsoft.DynamicQuantizeMatMul", [](Node &n) {
    return multiplyToFloat(quantizeDynamically(n[0]),
                           {n[1], n[2], n.optional(3)}, n.optional(4));
  });
  table.add("com.microsoft.MatMulIntegerToFloat", [](Node &n) {
    return multiplyToFloat({n[0], n[2], n.optional(4)},
                           {n[1], n[3], n.optional(5)}, n.optional(6));
  });
  table.add("com.microsoft.MatMulNBits", importMatMulNBits);
  table.add("com.microsoft.QGemm", importQGemm);
  addQLinear(table, "Add", 6,
             [](Node &n) { return getReal(n, 0) + getReal(n, 3); });
  addQLinear(table, "Mul", 6,
             [](Node &n) { return getReal(n, 0) * getReal(n, 3); });
  addQLinear(table, "Sigmoid", 3,
             [](Node &n) { return sigmoid(getReal(n, 0)); });
  addQLinear(table, "LeakyRelu", 3, [](Node &n) {
    return leakyRelu(getReal(n, 0), n.getFloat("alpha", 0.01));
  });
  addQLinear(table, "Concat", 0, [](Node &n) {
    Arrays parts;
    for (size_t input = 2; input < n.inputs.size(); input += 3)
      parts.push_back(getReal(n, input));
    return concat(parts, n.getInt("axis"));
  });
  addQLinear(table, "AveragePool", 3, [](Node &n) {
    return poolChannels(n, [&](const Array &x) {
      return averagePool(x, getWindow(n), n.getFlag("count_include_pad"));
    });
  });
  addQLinear(table, "GlobalAveragePool", 3, [](Node &n) {
    return poolChannels(n,
                        [](const Array &x) { return x.mean(x.axesFrom(2)); });
  });
}

void addQuantizationOperators(OperatorTable &table) {
  for (std::string domain : {"", "com.microsoft."}) {
    table.add(domain + "DequantizeLinear", importDequantizeLinear);
    table.add(domain + "QuantizeLinear", importQuantizeLinear);
  }
  table.add("ConvInteger", [](Node &n) {
    return convolveIntegers(n, n.optional(2), n[1], n.optional(3));
  });
  table.add("DynamicQuantizeLinear", [](Node &n) {
    auto [steps, scale, zeroPoint] = quantizeDynamically(n[0]);
    n.setAll({steps, scale, zeroPoint});
  });
  table.add("MatMulInteger", [](Node &n) {
    return multiplyIntegers(n[0], n.optional(2), n[1], n.optional(3));
  });
  table.add("QLinearConv", importQLinearConv);
  table.add("QLinearMatMul", importQLinearMatMul);
  addMicrosoftOperators(table);
}

} // namespace nnc::importer
