//===- Product.cpp - ncnn's matrix, attention and recurrent layers --------===//

#include "../Layer.h"
#include "../Quantization.h"

#include "nnc/Import/Builder/Recurrent.h"

#include <cmath>

namespace nnc::importer::ncnn {

/// The parameter that ncnn2int8 sets in the layers that need no calibration.
static constexpr unsigned kInt8 = 18;

/// Later versions give that parameter other values for weights in blocks.
static bool isInt8(const Layer &l) {
  if (l.getInt(kInt8) > 100)
    refuse("weights that are quantised in blocks are not supported");
  return l.getInt(kInt8);
}

/// The scales of an int8 layer, and null for another.
static Array readScales(Layer &l, ArrayRef<Expr> shape) {
  return isInt8(l) ? l.weights.readFloats(shape) : Array();
}

/// The scales, which may be null, matter only to an int8 layer.
static Array multiply(const Layer &l, const Array &lhs, const Array &rhs,
                      const Array &lhsScale = {}, const Array &rhsScale = {}) {
  return isInt8(l) ? multiplyInt8(lhs, lhsScale, rhs, rhsScale)
                   : matmul(lhs, rhs);
}

/// Parameter `id`, which counts weights, divided by `step`.
static int64_t divideWeights(const Layer &l, unsigned id, const Expr &step) {
  std::optional<Expr> quotient = Expr(l.getCount(id)).divideExactly(step);
  check(quotient.has_value(), "{0} weights do not make {1} rows", l.getInt(id),
        step);
  return quotient->getConstantTerm();
}

static Array importInnerProduct(Layer &l) {
  int64_t outputs = l.getCount(0), depth = divideWeights(l, 2, outputs);
  bool hasScales = l.getInt(8);
  Array matrix = l.weights.readTagged({outputs, depth}, hasScales);
  Array bias = l.getInt(1) ? l.weights.readFloats({outputs}) : Array();
  Array x = l.input(0, hasScales), y;
  if (x.rank() != 2 || x.dim(1).getConstant().value_or(depth) != depth)
    x = x.flatten();
  if (hasScales) {
    Array scale = l.weights.readFloats({outputs});
    y = multiplyInt8(x, l.weights.readFloats({1}), matrix.transposed(), scale);
  } else {
    y = matmul(x, matrix.transposed());
  }
  return activate(l, bias ? y + bias : y);
}

static Array importGemm(Layer &l) {
  size_t next = 0;
  auto getMatrix = [&](unsigned transposed, unsigned constant, unsigned rows,
                       unsigned columns) {
    if (l.getInt(transposed))
      std::swap(rows, columns);
    Array x = l.getInt(constant)
                  ? l.weights.readTagged(
                        {l.getCount(rows), l.getCount(columns)}, isInt8(l))
                  : l[next++];
    x = (x.rank() == 3 ? x.squeeze(1) : x.withRank(2)).expectRank(2, "matrix");
    return l.getInt(transposed) ? x.transposed() : x;
  };
  Array lhs = getMatrix(2, 4, 7, 9);
  Array rhs = getMatrix(3, 5, 9, 8), addend;
  if (l.getInt(6) && l.getInt(10) != -1) {
    Expr rows = l.getInt(7), columns = l.getInt(8);
    addend = l.weights.readTagged(l.choose<Exprs>(
        10, {{1, 1}, {rows, 1}, {rows, 1}, {rows, columns}, {1, columns}}));
  } else if (!l.getInt(6) && next < l.inputs.size()) {
    addend = l[next];
    if (addend.rank() == 1 && addend.dim(0) != rhs.dim(1))
      addend = addend.unsqueeze(1);
  }
  Array lhsScale = l.getInt(4) ? readScales(l, {lhs.dim(0), 1}) : Array();
  Array rhsScale = l.getInt(5) ? readScales(l, {1}) : Array();
  Array y = multiply(l, lhs, rhs, lhsScale, rhsScale);
  if (addend)
    y = y + (addend * l.getFloat(1, 1)).broadcastTo(y.shape());
  y = y * l.getFloat(0, 1);
  y = l.getInt(14) ? y.transposed() : y;
  return l.getInt(11) ? y.unsqueeze(1) : y;
}

static Array importEmbed(Layer &l) {
  int64_t width = l.getCount(0), words = divideWeights(l, 3, width);
  Array table = l.weights.readTagged({words, width}, isInt8(l));
  Array bias = l.getInt(2) ? l.weights.readFloats({width}) : Array();
  Array indices = l.input(0, /*anyType=*/true);
  check(!indices.isFloat(), "must read an input of the model");
  Array rows = take(
      table, clamp(indices.flatten(), 0, static_cast<double>(words - 1)), 0);
  if (Array scale = readScales(l, {1}))
    rows = roundToInt8(rows, scale);
  return bias ? rows + bias : rows;
}

/// Each operand is `[heads..., length, depth]`; `mask` may be null.
static Array attend(const Layer &l, const Array &query, const Array &key,
                    const Array &value, const Array &mask, double scale) {
  Array scores = multiply(l, query * scale, key.transposed());
  scores = mask ? scores + mask.broadcastTo(scores.shape()) : scores;
  return multiply(l, softmax(scores, scores.axis(-1)), value);
}

static Array importMultiHeadAttention(Layer &l) {
  int64_t width = l.getCount(0), heads = l.getCount(1, 1);
  int64_t queryWidth = divideWeights(l, 2, width);
  bool hasMask = l.getInt(5);
  check(l.inputs.size() > hasMask, "lacks an input");
  struct Projection {
    Array matrix, bias;
  };
  auto read = [&](int64_t from, int64_t to) {
    Array matrix = l.weights.readTagged({to, from}, isInt8(l));
    return Projection{matrix.transposed(), l.weights.readFloats({to})};
  };
  Projection inputs[] = {read(queryWidth, width),
                         read(l.getCount(3, width), width),
                         read(l.getCount(4, width), width)};
  Projection output = read(width, queryWidth);
  Arrays parts;
  for (auto [index, projection] : llvm::enumerate(inputs)) {
    // A missing key or value is the input before it.
    Array x = l[std::min(index, l.inputs.size() - hasMask - 1)].expectRank(
        2, "input");
    Array y = multiply(l, x, projection.matrix,
                       isInt8(l) ? measureScale(x, {0, 1}) : Array(),
                       readScales(l, {width}));
    parts.push_back((y + projection.bias).splitAxis(1, heads).moveAxis(1, 0));
  }
  Array mixed = attend(l, parts[0], parts[1], parts[2],
                       hasMask ? l[l.inputs.size() - 1] : Array(),
                       l.getFloat(6, 1 / std::sqrt(width / heads)));
  return multiply(l, mixed.moveAxis(0, 1).mergeAxes(1, 2), output.matrix, {},
                  readScales(l, {1})) +
         output.bias;
}

static Array importSDPA(Layer &l) {
  Array query = l[0].expectRank(3, "query");
  // Neighbouring heads share a key and a value.
  auto share = [&](const Array &x) {
    Array copies = x.expectRank(3, "key or value").unsqueeze(1);
    Expr count = query.staticDim(0) / std::max<int64_t>(x.staticDim(0), 1);
    return copies.broadcastTo(copies.shapeWith(1, count)).mergeAxes(0, 2);
  };
  double scale = l.getFloat(6);
  return attend(l, query, share(l[1]), share(l[2]),
                l.getInt(5) ? l[3] : Array(),
                scale != 0 ? scale : 1 / std::sqrt(query.staticDim(2)));
}

static Array importRotaryEmbed(Layer &l) {
  Array x = l[0].expectRank(3, "input");
  Expr half = x.dim(2).floorDiv(2);
  int64_t axis = l.getInt(0) ? 3 : 2;
  // A table has an entry for each pair, and perhaps as many again, which serve
  // the second half of an input that is not interleaved.
  auto getTable = [&](size_t index, StringRef name) {
    Array table = l[index].withRank(3);
    int64_t parts = l.b.areEqual(table.dim(2), x.dim(2)) ? 2 : 1;
    Arrays halves =
        table.expectShape({1, x.dim(1), parts * half}, name).chunks(2, parts);
    return std::pair(halves[0], l.getInt(0) ? halves[0] : halves.back());
  };
  Array pairs = x.splitAxis(2, l.getInt(0) ? half : 2);
  Array first = pairs.at(axis, 0), second = pairs.at(axis, 1);
  auto cosine = getTable(1, "cosines"), sine = getTable(2, "sines");
  return stack({first * cosine.first - second * sine.first,
                first * sine.second + second * cosine.second},
               axis)
      .mergeAxes(2, 2);
}

/// Returns the sequence, then each last state.
template <Recurrent::Cell cell>
static Arrays importRecurrent(Layer &l) {
  int64_t width = l.getCount(0), size = l.getCount(3, width), gates = cell;
  int64_t directions = l.choose(2, {1, 1, 2});
  int64_t depth = divideWeights(l, 1, Expr(directions * gates) * size);
  bool hasScales = l.getInt(8);
  Array weights =
      l.weights.readTagged({directions, gates, size, depth}, hasScales);
  Array biases = l.weights.readTagged({directions, gates == 1 ? 1 : 4, size});
  Array recurrence =
      l.weights.readTagged({directions, gates, size, width}, hasScales);
  Array projection =
      size == width ? Array() : l.weights.readTagged({directions, width, size});
  if (hasScales)
    for (Array *matrix : {&weights, &recurrence})
      *matrix = roundToInt8(*matrix,
                            l.weights.readFloats({directions, gates, size, 1}));
  // Where ncnn keeps each of the builder's gates.
  Ints order = cell == Recurrent::LSTM  ? Ints{0, 2, 1, 3}
               : cell == Recurrent::GRU ? Ints{1, 0, 2}
                                        : Ints{0};

  Arrays sequences, hidden, memory;
  for (int64_t direction : llvm::seq(directions)) {
    auto getGates = [&](const Array &all) {
      return concat(
          llvm::map_to_vector(
              order,
              [&](int64_t gate) { return all.at(0, direction).at(0, gate); }),
          0);
    };
    auto getState = [&](size_t index) {
      return l.inputs.size() > 1 ? l[index]
                                       .reshape({directions, l[index].dim(-1)})
                                       .slice(0, direction, 1)
                                 : Array();
    };
    Recurrent layer{cell, getGates(weights), getGates(recurrence),
                    getGates(biases)};
    layer.reverse = l.getInt(2) == 1 || direction == 1;
    if (hasScales)
      layer.roundRows = [](const Array &x) {
        return roundToInt8(x, measureScale(x, x.axis(-1)));
      };
    layer.initialHidden = getState(1);
    if (cell == Recurrent::GRU) {
      layer.resetsProduct = true;
      layer.recurrenceBias =
          biases.at(0, direction).at(0, 3).padAxis(0, 2 * size, 0);
    } else if (cell == Recurrent::LSTM) {
      layer.initialMemory = getState(2);
      layer.projection = projection ? projection.at(0, direction) : Array();
    }
    Recurrent::Result result =
        layer.apply(l[0].expectRank(2, "input").unsqueeze(1));
    sequences.push_back(result.sequence.squeeze(1));
    hidden.push_back(result.hidden);
    memory.push_back(result.memory);
  }
  return {concat(sequences, 1), concat(hidden, 0), concat(memory, 0)};
}

/// Earlier converters wrote the equation as a list of character codes.
static Array importEinsum(Layer &l) {
  std::string equation = l.getText(0).str();
  if (equation.empty())
    llvm::append_range(equation, l.getInts(0));
  return einsum(equation, l.inputs);
}

void addProductLayers(LayerTable &table) {
  table.add("Einsum", id(0), importEinsum);
  table.add("Embed", ids(0, 3) | id(kInt8), importEmbed);
  table.add("Gemm", ids(0, 14) | id(kInt8) | ids(20, 22), importGemm);
  table.add("GRU", ids(0, 2) | id(8), importRecurrent<Recurrent::GRU>);
  table.add("InnerProduct", ids(0, 2) | ids(8, 10), importInnerProduct);
  table.add("LSTM", ids(0, 3) | id(8), importRecurrent<Recurrent::LSTM>);
  table.add("MatMul", id(0), [](Layer &l) {
    return matmul(l[0],
                  l.getInt(0) && l[1].rank() > 1 ? l[1].transposed() : l[1]);
  });
  table.add("MultiHeadAttention", ids(0, 6) | id(kInt8),
            importMultiHeadAttention);
  table.add("RNN", ids(0, 2) | id(8), importRecurrent<Recurrent::Plain>);
  table.add("RotaryEmbed", id(0), importRotaryEmbed);
  table.add("SDPA", ids(5, 6) | id(kInt8), importSDPA);
}

} // namespace nnc::importer::ncnn
