//===- Quantization.cpp - Quantised operators -----------------------------===//

#include "Quantization.h"

#include "Window.h"

#include "nnc/Dialect/Scalars.h"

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

static bool isWeights(Value value, unsigned depth) {
  Operation *op = value.getDefiningOp();
  return op && depth > 0 && isPure(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isWeights(operand, depth - 1);
         });
}

bool isWeights(const Array &x) { return isWeights(x.value(), /*depth=*/8); }

/// Rounds `x`, which counts steps, and shifts and saturates it.
static Array roundToSteps(const Array &x, const Array &zeroPoint,
                          Type element) {
  check(element.isInteger() && !element.isInteger(1),
        "cannot quantise to the type {0}", element);
  Builder &b = x.builder();
  unsigned bits = element.getIntOrFloatBitWidth();
  return map({x, isZero(zeroPoint) ? b.scalar(0, element) : zeroPoint},
             [&](const Array &narrow, const Array &zero) {
               Array x = narrow.widened(), shift = zero.to(x.element());
               // The conversion saturates.
               if (bits > 16 || !x.element().isF32())
                 return (roundEven(x) + shift).to(element);
               double low =
                   element.isUnsignedInteger() ? 0 : llvm::minIntN(bits);
               Array sum =
                   clamp(x, low - shift, low + llvm::maxUIntN(bits) - shift) +
                   kRounder;
               return (sum.bitcast(b.getI32Type()) + zero.to(b.getI32Type()))
                   .to(element);
             });
}

/// The reciprocal of a constant scale, unless that would overflow.
static std::optional<double> getReciprocal(const Array &scale) {
  double value = scale.element().isF32() ? scale.getConstant().value_or(0) : 0;
  return std::isnormal(static_cast<float>(value)) ? std::optional(1 / value)
                                                  : std::nullopt;
}

static Array quantize(const Array &x, const Array &scale,
                      const Array &zeroPoint, Type element) {
  // A reciprocal adds no more error than a computed value has already, but it
  // could move an exact one across a tie.
  std::optional<double> reciprocal = getReciprocal(scale);
  bool isExact = isa<BlockArgument>(x.value()) || isWeights(x);
  Array wide = x.to(scale.element());
  return roundToSteps(reciprocal && !isExact ? wide * *reciprocal
                                             : wide / scale,
                      zeroPoint, element);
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

Array Quantized::centred() const { return centre(steps, zeroPoint); }

Array Quantized::real() const {
  return map(
      {steps, isZero(zeroPoint) ? Array() : zeroPoint, scale, offset},
      [](const Array &x, const Array &zero, const Array &narrow,
         const Array &offset) -> Array {
        Builder &b = x.builder();
        Array scale = narrow.widened(), wide = x.to(b.getI32Type());
        Array count =
            (zero ? wide - zero.to(wide.element()) : x).to(scale.element());
        if (!offset)
          return count * scale;
        return {b,
                math::FmaOp::create(b, count.value(), scale.value(),
                                    offset.value()),
                scale.element()};
      });
}

Datum Quantized::dequantized() const {
  Datum result = real();
  result.source = std::make_shared<Quantized>(*this);
  return result;
}

static Quantized getQuantized(const Array &x, const Array &scale,
                              const Array &zeroPoint) {
  check(!x.isFloat(), "expects integers, not {0}", x);
  return {x, scale, zeroPoint};
}

static Array getParameter(Node &n, size_t input) {
  return placeParameter(n.optional(input), n[0], n.getInt("axis", 1),
                        n.getInt("block_size", 0));
}

static Type getQuantizedType(Node &n, size_t zeroPoint) {
  return n.optional(zeroPoint) ? n[zeroPoint].element()
                               : n.b.getIntegerType(8, /*isSigned=*/false);
}

static bool areEqual(const Array &lhs, const Array &rhs) {
  auto get = [](const Array &x) { return x ? x.getConstant() : 0; };
  return get(lhs) && get(lhs) == get(rhs);
}

static Array importQuantizeLinear(Node &n) {
  Type precision = n.getType("precision", n[1].isFloat() ? n[1].element()
                                                         : n.b.getF64Type());
  Type element = n.getType("output_dtype", getQuantizedType(n, 2));
  Array scale = getParameter(n, 1).to(precision), zero = getParameter(n, 2);
  const Quantized *source = n.inputs[0].source.get();
  if (!source || !getReciprocal(scale))
    return quantize(n[0], scale, zero, element);
  if (source->steps.element() == element && !source->offset &&
      areEqual(source->scale, scale) && areEqual(source->zeroPoint, zero))
    return source->steps;
  Quantized counts = *source;
  counts.scale = counts.scale / scale;
  if (counts.offset)
    counts.offset = counts.offset / scale;
  return roundToSteps(counts.real(), zero, element);
}

static Datum importDequantizeLinear(Node &n) {
  Quantized x = getQuantized(n[0], getParameter(n, 1), getParameter(n, 2));
  Type element = n.getType("output_dtype", n[1].element());
  if (element.isF32() && x.scale.element().isF32())
    return x.dequantized();
  return x.real().to(element);
}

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

/// A lone value adds no axis to the result.
static Array perColumn(const Array &values) {
  return values && values.size() == 1 ? values.item() : values;
}

/// A vector beside the left matrix has a value for each row.
static Array perRow(const Array &given) {
  Array values = perColumn(given);
  return values && values.rank() == 1 ? values.unsqueeze(1) : values;
}

static Array multiplyIntegers(const Array &lhs, const Array &lhsZero,
                              const Array &rhs, const Array &rhsZero) {
  return matmul(centre(lhs, perRow(lhsZero)), centre(rhs, perColumn(rhsZero)),
                lhs.builder().getI32Type());
}

static Array multiplyToFloat(const Quantized &lhs, const Quantized &rhs,
                             const Array &bias) {
  Array scale = perRow(lhs.scale).widened() * perColumn(rhs.scale).widened();
  Array result =
      multiplyIntegers(lhs.steps, lhs.zeroPoint, rhs.steps, rhs.zeroPoint)
          .to(scale.element()) *
      scale;
  return (bias ? result + bias.widened() : result).to(lhs.scale.element());
}

static Array importQLinearMatMul(Node &n) {
  Array scale = perRow(n[1]).widened() * perColumn(n[4]).widened() /
                perRow(n[6]).widened();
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
  return getQuantized(n[input], n[input + 1].item(), n.optional(input + 2))
      .real();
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

static void importQuantizedLSTM(Node &n) {
  enum { Scales = 8 };
  for (size_t input : {1, 2}) {
    // There is a value for each direction, or for each of its columns.
    auto place = [&](size_t parameter) {
      return n[Scales + 2 * (input - 1) + parameter]
          .expectMinRank(1, "scale or zero point")
          .unsqueeze(1)
          .placeAt(0, 3);
    };
    n.inputs[input] =
        getQuantized(n[input].expectRank(3, "weights"), place(0), place(1))
            .real()
            .transposed();
  }
  (*OperatorTable::find("LSTM"))(n);
}

static void importQuantizedAttention(Node &n) {
  n.inputs = {
      getQuantized(n[0], n[3].item(), perColumn(n.optional(6))).real(),
      getQuantized(n[1], perColumn(n[4]), perColumn(n.optional(7))).real(),
      n[2], n.optional(5), n.optional(8)};
  (*OperatorTable::find("com.microsoft.Attention"))(n);
}

static void addMicrosoftOperators(OperatorTable &table) {
  table.add("com.microsoft.DynamicQuantizeLSTM", importQuantizedLSTM);
  table.add("com.microsoft.QAttention", importQuantizedAttention);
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
  addQLinear(table, "Softmax", 3, [](Node &n) {
    int64_t axis = n[0].axis(n.getInt("axis", -1));
    return softmax(getReal(n, 0),
                   n.getInt("opset") < 13 ? n[0].axesFrom(axis) : Ints{axis});
  });
  addQLinear(table, "Where", 7,
             [](Node &n) { return where(n[0], getReal(n, 1), getReal(n, 4)); });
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
    Quantized x = quantizeDynamically(n[0]);
    n.setAll({x.steps, x.scale, x.zeroPoint});
  });
  table.add("MatMulInteger", [](Node &n) {
    return multiplyIntegers(n[0], n.optional(2), n[1], n.optional(3));
  });
  table.add("QLinearConv", importQLinearConv);
  table.add("QLinearMatMul", importQLinearMatMul);
  addMicrosoftOperators(table);
}

} // namespace nnc::importer
