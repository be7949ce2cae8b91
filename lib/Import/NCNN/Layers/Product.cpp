//===- Product.cpp - ncnn's matrix, attention and recurrent layers --------===//

#include "../Layer.h"

#include <cmath>

namespace nnc::importer::ncnn {

/// Parameter `id`, which counts weights, divided by `step`.
static int64_t divideWeights(const Layer &l, unsigned id, const Expr &step) {
  std::optional<Expr> quotient = Expr(l.getCount(id)).divideExactly(step);
  check(quotient.has_value(), "{0} weights do not make {1} rows", l.getInt(id),
        step);
  return quotient->getConstantTerm();
}

static Array importInnerProduct(Layer &l) {
  int64_t outputs = l.getCount(0), depth = divideWeights(l, 2, outputs);
  bool isInt8 = l.getInt(8);
  Array matrix = l.weights.readTagged({outputs, depth}, isInt8);
  Array bias = l.getInt(1) ? l.weights.readFloats({outputs}) : Array();
  Array x = l.input(0, isInt8), y;
  if (x.rank() != 2 || x.dim(1).getConstant().value_or(depth) != depth)
    x = x.flatten();
  if (isInt8) {
    Array scale = l.weights.readFloats({outputs});
    Array inputScale = l.weights.readFloats({1});
    y = matmul(quantize(x, inputScale),
               quantize(matrix, scale.unsqueeze(1)).transposed(),
               l.b.getI32Type())
            .to(scale.element());
    y = y * where(equal(scale, 0), 0, 1 / (scale * inputScale));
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
    Array x =
        l.getInt(constant)
            ? l.weights.readTagged({l.getCount(rows), l.getCount(columns)})
            : l[next++];
    x = (x.rank() == 3 ? x.squeeze(1) : x.withRank(2)).expectRank(2, "matrix");
    return l.getInt(transposed) ? x.transposed() : x;
  };
  Array lhs = getMatrix(2, 4, 7, 9);
  Array y = matmul(lhs, getMatrix(3, 5, 9, 8)), addend;
  if (l.getInt(6) && l.getInt(10) != -1) {
    Expr rows = l.getInt(7), columns = l.getInt(8);
    addend = l.weights.readTagged(l.choose<Exprs>(
        10, {{1, 1}, {rows, 1}, {rows, 1}, {rows, columns}, {1, columns}}));
  } else if (!l.getInt(6) && next < l.inputs.size()) {
    addend = l[next];
    if (addend.rank() == 1 && addend.dim(0) != y.dim(1))
      addend = addend.unsqueeze(1);
  }
  if (addend)
    y = y + (addend * l.getFloat(1, 1)).broadcastTo(y.shape());
  y = y * l.getFloat(0, 1);
  y = l.getInt(14) ? y.transposed() : y;
  return l.getInt(11) ? y.unsqueeze(1) : y;
}

static Array importEmbed(Layer &l) {
  int64_t width = l.getCount(0), words = divideWeights(l, 3, width);
  Array table = l.weights.readTagged({words, width});
  Array indices = l.input(0, /*anyType=*/true);
  check(!indices.isFloat(), "must read an input of the model");
  Array rows = take(
      table, clamp(indices.flatten(), 0, static_cast<double>(words - 1)), 0);
  return l.getInt(2) ? rows + l.weights.readFloats({width}) : rows;
}

/// Each operand is `[heads..., length, depth]`; `mask` may be null.
static Array attend(const Array &query, const Array &key, const Array &value,
                    const Array &mask, double scale) {
  Array scores = matmul(query * scale, key.transposed());
  scores = mask ? scores + mask.broadcastTo(scores.shape()) : scores;
  return matmul(softmax(scores, scores.axis(-1)), value);
}

static Array importMultiHeadAttention(Layer &l) {
  int64_t width = l.getCount(0), heads = l.getCount(1, 1);
  int64_t queryWidth = divideWeights(l, 2, width);
  bool hasMask = l.getInt(5);
  check(l.inputs.size() > hasMask, "lacks an input");
  auto project = [&](const Array &x, int64_t from, int64_t to) {
    Array y = matmul(x, l.weights.readTagged({to, from}).transposed());
    return y + l.weights.readFloats({to});
  };
  // A missing key or value is the input before it.
  auto getHeads = [&](size_t index, int64_t from) {
    Array x = l[std::min(index, l.inputs.size() - hasMask - 1)];
    return project(x.expectRank(2, "input"), from, width)
        .splitAxis(1, heads)
        .moveAxis(1, 0);
  };
  Array query = getHeads(0, queryWidth);
  Array key = getHeads(1, l.getCount(3, width));
  Array value = getHeads(2, l.getCount(4, width));
  Array mixed = attend(query, key, value, hasMask ? l.inputs.back() : Array(),
                       l.getFloat(6, 1 / std::sqrt(width / heads)));
  return project(mixed.moveAxis(0, 1).mergeAxes(1, 2), width, queryWidth);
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
  return attend(query, share(l[1]), share(l[2]), l.getInt(5) ? l[3] : Array(),
                scale != 0 ? scale : 1 / std::sqrt(query.staticDim(2)));
}

static Array importRotaryEmbed(Layer &l) {
  Array x = l[0].expectRank(3, "input");
  Expr half = x.dim(2).floorDiv(2);
  int64_t axis = l.getInt(0) ? 3 : 2;
  Array pairs = x.splitAxis(2, l.getInt(0) ? half : 2);
  Array first = pairs.at(axis, 0), second = pairs.at(axis, 1);
  Array cosine = l[1].expectShape({x.dim(1), half}, "cosines");
  Array sine = l[2].expectShape({x.dim(1), half}, "sines");
  return stack({first * cosine - second * sine, first * sine + second * cosine},
               axis)
      .mergeAxes(2, 2);
}

namespace {
/// The weights of a recurrent layer, for all directions or for one.
struct Cell {
  Array input, bias, hidden, projection;
};
using Step = Arrays (*)(const Cell &, const Array &fromInput,
                        ArrayRef<Array> states);
} // namespace

static Arrays stepRNN(const Cell &cell, const Array &fromInput,
                      ArrayRef<Array> states) {
  return {tanh(fromInput + matmul(states[0], cell.hidden))};
}

static Arrays stepGRU(const Cell &cell, const Array &fromInput,
                      ArrayRef<Array> states) {
  Arrays x = fromInput.chunks(0, 3);
  Arrays h = matmul(states[0], cell.hidden).chunks(0, 3);
  Array reset = sigmoid(x[0] + h[0]), update = sigmoid(x[1] + h[1]);
  Array fresh = tanh(x[2] + reset * (h[2] + cell.bias.at(0, 3)));
  return {(1 - update) * fresh + update * states[0]};
}

static Arrays stepLSTM(const Cell &cell, const Array &fromInput,
                       ArrayRef<Array> states) {
  Arrays gates = (fromInput + matmul(states[0], cell.hidden)).chunks(0, 4);
  Array memory =
      sigmoid(gates[1]) * states[1] + sigmoid(gates[0]) * tanh(gates[3]);
  Array hidden = sigmoid(gates[2]) * tanh(memory);
  return {cell.projection ? matmul(hidden, cell.projection) : hidden, memory};
}

/// Returns the sequence, then each last state.
static Arrays importRecurrent(Layer &l, int64_t gates, Step step) {
  int64_t width = l.getCount(0), size = l.getCount(3, width);
  int64_t directions = l.choose(2, {1, 1, 2});
  int64_t depth = divideWeights(l, 1, directions * gates * size);
  Cell all{l.weights.readTagged({directions, gates * size, depth}),
           l.weights.readTagged({directions, gates == 1 ? 1 : 4, size}),
           l.weights.readTagged({directions, gates * size, width}),
           size == width ? Array()
                         : l.weights.readTagged({directions, width, size})};
  Ints stateSizes = {width};
  if (step == stepLSTM)
    stateSizes.push_back(size);

  SmallVector<Arrays> results(1 + stateSizes.size());
  for (int64_t direction : llvm::seq(directions)) {
    auto pick = [&](const Array &matrices) {
      return matrices ? matrices.at(0, direction).transposed() : matrices;
    };
    Cell cell{pick(all.input), all.bias.at(0, direction), pick(all.hidden),
              pick(all.projection)};
    Array projected = matmul(l[0].expectRank(2, "input"), cell.input) +
                      cell.bias.slice(0, 0, gates).flatten();
    Arrays states;
    for (auto [index, extent] : llvm::enumerate(stateSizes))
      states.push_back(
          l.inputs.size() > 1
              ? l[index + 1].reshape({directions, extent}).at(0, direction)
              : l.b.full({extent}, 0, l.b.getF32Type()));
    bool reverse = l.getInt(2) == 1 || direction == 1;
    Expr length = projected.dim(0);
    Arrays ends = l.b.loop(
        length, {}, states, [&](const Expr &time, ArrayRef<Array> carried) {
          Arrays next =
              step(cell, projected.at(0, reverse ? length - 1 - time : time),
                   carried);
          return Builder::Iteration{next, {next.front()}};
        });
    Array sequence = ends.pop_back_val();
    results[0].push_back(reverse ? sequence.flip(0) : sequence);
    for (auto [list, state] : llvm::zip_equal(llvm::drop_begin(results), ends))
      list.push_back(state.unsqueeze(0));
  }
  Arrays outputs;
  for (const Arrays &parts : results)
    outputs.push_back(concat(parts, outputs.empty() ? 1 : 0));
  return outputs;
}

void addProductLayers(LayerTable &table) {
  table.add("Embed", ids(0, 3), importEmbed);
  table.add("Gemm", ids(0, 14) | ids(20, 22), importGemm);
  table.add("GRU", ids(0, 2),
            [](Layer &l) { return importRecurrent(l, 3, stepGRU); });
  table.add("InnerProduct", ids(0, 2) | ids(8, 10), importInnerProduct);
  table.add("LSTM", ids(0, 3),
            [](Layer &l) { return importRecurrent(l, 4, stepLSTM); });
  table.add("MatMul", id(0), [](Layer &l) {
    return matmul(l[0],
                  l.getInt(0) && l[1].rank() > 1 ? l[1].transposed() : l[1]);
  });
  table.add("MultiHeadAttention", ids(0, 6), importMultiHeadAttention);
  table.add("RNN", ids(0, 2),
            [](Layer &l) { return importRecurrent(l, 1, stepRNN); });
  table.add("RotaryEmbed", id(0), importRotaryEmbed);
  table.add("SDPA", ids(5, 6), importSDPA);
}

} // namespace nnc::importer::ncnn
