//===- Attention.cpp - Attention, standard and fused
//-----------------------===//
//
// Heads are laid out as `[batch, head, position, feature]`.
//
//===----------------------------------------------------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Array splitHeads(const Array &x, const Expr &heads) {
  return x.expectRank(3, "input").splitAxis(2, heads).moveAxis(2, 1);
}

static Array joinHeads(const Array &x) {
  return x.moveAxis(1, 2).mergeAxes(2, 2);
}

/// Lets each of the heads of `x` serve a run of the query's heads.
static Array shareHeads(const Array &x, const Array &query) {
  if (x.dim(1) == query.dim(1))
    return x;
  Array grouped = x.unsqueeze(2);
  return grouped
      .broadcastTo(grouped.shapeWith(2, query.dim(1).floorDiv(x.dim(1))))
      .mergeAxes(1, 2);
}

static Array getScores(Node &n, const Array &query, const Array &key) {
  Array scores = matmul(query, shareHeads(key, query).transposed()).widened();
  double scale = n.getFloat("scale", 0);
  return scores * (scale != 0
                       ? Array(scale)
                       : 1 / sqrt(n.b.number(query.dim(3), scores.element())));
}

static Array capScores(Node &n, const Array &scores) {
  double cap = n.getFloat("softcap", 0);
  return cap > 0 ? tanh(scores / cap) * cap : scores;
}

static Array addBias(const Array &scores, const Array &bias) {
  return bias ? scores + bias.widened().broadcastTo(scores.shape()) : scores;
}

static Array hideUnless(const Array &isVisible, const Array &scores) {
  return where(isVisible, scores, std::numeric_limits<float>::lowest());
}

static Array weighValues(const Array &weights, const Array &value) {
  return matmul(weights.to(value.element()), shareHeads(value, weights));
}

/// Whether each query may see each key, when `past` keys precede the queries.
static Array getCausalMask(const Array &scores, const Expr &past) {
  Builder &b = scores.builder();
  return b.iota(scores.shape().take_back(2),
                past + Var::point(0) - Var::point(1), b.getI32Type()) >= 0;
}

/// The standard's operator as ONNX 1.21 and ONNX Runtime 1.24 have it. The body
/// in libonnx 1.22 caps before it adds the mask, and renumbers the modes.
static void importStandardAttention(Node &n) {
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  Builder &b = n.b;
  auto getHeads = [&](size_t input, StringRef count) {
    return n[input].rank() == 4 ? n[input]
                                : splitHeads(n[input], n.getInt(count));
  };
  Array query = getHeads(0, "q_num_heads"), key = getHeads(1, "kv_num_heads"),
        value = getHeads(2, "kv_num_heads");
  Expr past = n.optional(4) ? n[4].dim(2) : 0;
  if (n.optional(4)) {
    key = concat({n[4], key}, 2);
    value = concat({n[5], value}, 2);
  }
  Array scores = getScores(n, query, key), bias;
  auto hide = [&](const Array &isVisible) {
    bias =
        where(isVisible, bias ? bias : b.scalar(0, scores.element()), kHidden);
  };
  if (Array mask = n.optional(3)) {
    if (mask.isBool())
      hide(mask);
    else
      bias = mask.to(scores.element());
    bias = bias.padAxis(-1, 0, scores.dim(3) - bias.dim(-1), kHidden);
  }
  if (n.getFlag("is_causal"))
    hide(getCausalMask(scores, past));
  if (n.optional(6))
    hide(b.range(scores.dim(3)) <
         n[6].expectRank(1, "nonpad_kv_seqlen").placeAt(0, 4));

  Arrays steps{scores, addBias(scores, bias)};
  steps.push_back(capScores(n, steps.back()));
  // The cap must not bring a hidden key back.
  steps.push_back(
      softmax(bias && n.getFloat("softcap") > 0
                  ? where(equal(bias, kHidden), kHidden, steps.back())
                  : steps.back(),
              -1));
  int64_t mode = n.getInt("qk_matmul_output_mode");
  check(mode >= 0 && mode < steps.size(), "there is no output mode {0}", mode);
  Array result = weighValues(steps.back(), value).to(query.element());
  n.setAll({n[0].rank() == 4 ? result : joinHeads(result), key, value,
            steps[mode].to(query.element())});
}

//===----------------------------------------------------------------------===//
// ONNX Runtime's operators
//===----------------------------------------------------------------------===//

/// A mask is ones and zeros, or each row's end and then perhaps its start.
static Array getUnmasked(const Array &mask, const Array &scores) {
  if (mask.rank() > 1)
    return (mask.rank() == 2 ? mask.unsqueeze(1) : mask.expectRank(3, "mask"))
               .unsqueeze(1) > 0;
  Builder &b = mask.builder();
  Expr batch = scores.dim(0), length = mask.dim(0);
  b.require(b.isZero(length - batch) + b.isZero(length - 2 * batch) - 1,
            "the mask {0} does not fit the batch", mask);
  Arrays bounds =
      mask.padAxis(0, 0, 2 * batch - length).placeAt(0, 4).chunks(0, 2);
  Array position = b.range(scores.dim(3), mask.element());
  return (position < bounds[0]) & (position >= bounds[1]);
}

static Array attend(Node &n, const Array &query, const Array &key,
                    const Array &value, const Array &mask, const Array &bias) {
  Array scores = addBias(getScores(n, query, key), bias);
  if (mask)
    scores = where(getUnmasked(mask, scores), scores,
                   scores + n.getFloat("mask_filter_value", -10000));
  if (n.getFlag("unidirectional"))
    scores =
        hideUnless(getCausalMask(scores, key.dim(2) - query.dim(2)), scores);
  return joinHeads(weighValues(softmax(scores, -1), value));
}

static void refuseInputsFrom(Node &n, size_t first) {
  for (size_t input = first; input < n.inputs.size(); ++input)
    if (n.optional(input))
      refuse("input {0} is not supported", input);
}

static void refuseFlag(Node &n, StringRef name) {
  if (n.getInt(name, 0) > 0)
    refuse("the attribute '{0}' is not supported", name);
}

static void importAttention(Node &n) {
  refuseFlag(n, "do_rotary");
  refuseFlag(n, "past_present_share_buffer");
  Array weights = n[1].expectRank(2, "weights");
  Exprs sizes(ArrayRef(n.getInts("qkv_hidden_sizes")));
  if (sizes.empty())
    sizes.assign(3, weights.dim(1).floorDiv(3));
  check(sizes.size() == 3, "'qkv_hidden_sizes' must have three elements");
  Array projected = matmul(n[0], weights);
  Arrays parts =
      (n.optional(2) ? projected + n[2] : projected).split(-1, sizes);
  for (Array &part : parts)
    part = splitHeads(part, n.getInt("num_heads"));
  if (n.optional(4))
    for (int64_t side : {0, 1})
      parts[1 + side] = concat({n[4].at(0, side), parts[1 + side]}, 2);
  n.set(0,
        attend(n, parts[0], parts[1], parts[2], n.optional(3), n.optional(5)));
  if (n.wants(1))
    n.set(1, stack({parts[1], parts[2]}, 0));
}

static void importMultiHeadAttention(Node &n) {
  refuseInputsFrom(n, 8);
  // An input of rank 5 holds the ones after it too.
  Arrays parts;
  while (parts.size() < 3) {
    Array x = n[parts.size()];
    if (x.rank() != 5) {
      parts.push_back(x.rank() == 4 ? x : splitHeads(x, n.getInt("num_heads")));
      continue;
    }
    for (const Array &part : x.chunks(3, 3 - parts.size()))
      parts.push_back(part.squeeze(3).moveAxis(2, 1));
  }
  if (n.optional(3)) {
    Arrays biases =
        n[3].split(0, llvm::map_to_vector(parts, [](const Array &x) {
                     return x.dim(1) * x.dim(3);
                   }));
    // Keys and values that come split into heads have their bias already.
    for (auto [index, part, bias] : llvm::enumerate(parts, biases))
      if (!n.optional(index) || n[index].rank() != 4)
        part = part + bias.reshape({part.dim(1), 1, part.dim(3)});
  }
  for (size_t side : {0, 1})
    if (n.optional(6 + side))
      parts[1 + side] = concat({n[6 + side], parts[1 + side]}, 2);
  n.setAll(
      {attend(n, parts[0], parts[1], parts[2], n.optional(4), n.optional(5)),
       parts[1], parts[2]});
}

/// Turns pairs of features by the angles of `positions`, `[batch, position]`.
static Array rotate(const Array &x, const Array &positions,
                    const Array &cosines, const Array &sines, const Expr &pairs,
                    bool isInterleaved) {
  auto lookUp = [&](const Array &table) {
    return take(table.expectRank(2, "cache")
                    .split(1, {pairs, table.dim(1) - pairs})[0],
                positions, 0)
        .unsqueeze(1);
  };
  Array cos = lookUp(cosines), sin = lookUp(sines);
  Arrays parts = x.split(3, {2 * pairs, x.dim(3) - 2 * pairs});
  int64_t axis = isInterleaved ? 4 : 3;
  Array paired = parts[0].splitAxis(3, isInterleaved ? pairs : 2);
  Array first = paired.at(axis, 0), second = paired.at(axis, 1);
  parts[0] =
      stack({first * cos - second * sin, first * sin + second * cos}, axis)
          .mergeAxes(3, 2);
  return concat(parts, 3);
}

static Array importRotaryEmbedding(Node &n) {
  refuseFlag(n, "is_packed_batching");
  Array x = n[0], positions = n[1];
  int64_t heads = n.getInt("num_heads", 0),
          width = n.getInt("rotary_embedding_dim", 0);
  Expr pairs = width > 0 ? width / 2 : n[2].dim(-1);
  if (x.rank() != 4)
    x = splitHeads(x, heads > 0 ? heads : x.dim(-1).floorDiv(2 * pairs));
  if (positions.rank() < 2)
    positions = positions.item() +
                n.b.range(x.dim(2), positions.element()).unsqueeze(0);
  x = rotate(x, positions, n[2], n[3], pairs, n.getFlag("interleaved"));
  return n[0].rank() == 4 ? x : joinHeads(x);
}

/// The cache is a buffer that may be longer than what each row has filled.
static void importGroupQueryAttention(Node &n) {
  refuseFlag(n, "smooth_softmax");
  refuseInputsFrom(n, 11);
  Builder &b = n.b;
  Expr heads = n.getInt("num_heads"), shared = n.getInt("kv_num_heads");
  Arrays parts = n.optional(1)
                     ? Arrays{splitHeads(n[0], heads), splitHeads(n[1], shared),
                              splitHeads(n[2], shared)}
                     : splitHeads(n[0], heads + 2 * shared)
                           .split(1, {heads, shared, shared});
  Expr length = parts[0].dim(2), total = n.readOne(6);
  Array filled = n[5].reshape({parts[0].dim(0), 1}) + 1;
  Array positions = maximum(filled - b.number(length, filled.element()), 0) +
                    b.range(length, filled.element());
  if (n.getFlag("do_rotary"))
    for (size_t index : {0, 1})
      parts[index] =
          rotate(parts[index], n.optional(9) ? n[9] : positions, n[7], n[8],
                 n[7].dim(-1), n.getFlag("rotary_interleaved"));

  positions = positions.unsqueeze(1).unsqueeze(3);
  Indices indices = Index::identity(4);
  indices[2] = positions;
  for (size_t index : {1, 2}) {
    Array past =
        n.optional(2 + index) ? n[2 + index] : parts[index].slice(2, 0, 0);
    past = past.expectShape(parts[index].shapeWith(2, past.dim(2)), "cache");
    parts[index] = scatter(past.padAxis(2, 0, b.max(total - past.dim(2), 0)),
                           indices, parts[index]);
  }
  Array scores =
      addBias(capScores(n, getScores(n, parts[0], parts[1])), n.optional(10));
  Array age = positions - b.range(scores.dim(3), positions.element());
  Array isVisible = age >= 0;
  if (int64_t window = n.getInt("local_window_size", -1); window >= 0)
    isVisible = isVisible & (age < std::min(window, kMaxExtent));
  Array weights = softmax(hideUnless(isVisible, scores), -1);
  n.setAll({joinHeads(weighValues(weights, parts[2])), parts[1], parts[2]});
}

void addAttentionOperators(OperatorTable &table) {
  table.add("Attention", importStandardAttention);
  table.add("com.microsoft.Attention", importAttention);
  table.add("com.microsoft.GroupQueryAttention", importGroupQueryAttention);
  table.add("com.microsoft.MultiHeadAttention", importMultiHeadAttention);
  table.add("com.microsoft.RotaryEmbedding", importRotaryEmbedding);
}

} // namespace nnc::importer
