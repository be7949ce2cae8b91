//===- Normalization.cpp - ncnn's reductions and normalisations -----------===//

#include "../Layer.h"

namespace nnc::importer::ncnn {

/// Early converters counted axes differently, and ncnn refuses their files too.
static void checkAxesAreCurrent(bool current) {
  check(current, "its axes are those of an early converter; convert the model "
                 "again");
}

static Array reduce(Layer &l, const Array &x, ArrayRef<int64_t> axes) {
  switch (l.getInt(0)) {
  case 0:
    return x.sum(axes);
  case 1:
  case 7:
    return abs(x).sum(axes);
  case 2:
    return (x * x).sum(axes);
  case 3:
    return x.mean(axes);
  case 4:
    return x.reduce(Combiner::Max, axes);
  case 5:
    return x.reduce(Combiner::Min, axes);
  case 6:
    return x.reduce(Combiner::Mul, axes);
  case 8:
    return sqrt((x * x).sum(axes));
  case 9:
    return log(x.sum(axes));
  case 10:
    return log(exp(x).sum(axes));
  default:
    refuse("operation {0} is not supported", l.getInt(0));
  }
}

static Array importReduction(Layer &l) {
  checkAxesAreCurrent(l.getInt(5) || l.getInts(3).empty());
  Ints axes = l.getInt(1, 1) ? l[0].axesFrom(0) : l[0].axes(l.getInts(3));
  Array result = reduce(l, l[0], axes) * l.getFloat(2, 1);
  return l.getInt(4) ? result : result.squeeze(axes);
}

static Array importBatchNorm(Layer &l) {
  auto read = [&] { return l.readPerChannel(l.getCount(0), l[0]); };
  Array scale = read(), mean = read(), variance = read(), bias = read();
  // ncnn divides a dead channel by this.
  Array deviation = sqrt(variance + l.getFloat(1));
  scale = scale / where(equal(deviation, 0), 1e-4, deviation);
  return scaleAndShift(l[0], scale, bias - mean * scale, l[0].element());
}

/// The parameters from `first` on are the channels, epsilon and "affine".
static Array normalizeGroups(Layer &l, const Expr &groups, unsigned first) {
  Array x = l[0];
  Array result =
      groupNorm(x.unsqueeze(0), groups, l.getFloat(first + 1, 1e-3)).squeeze(0);
  if (!l.getInt(first + 2, 1))
    return result;
  Array scale = l.readPerChannel(l.getCount(first), x);
  return scaleAndShift(result, scale, l.readPerChannel(l.getCount(first), x),
                       x.element());
}

/// Normalises the last axes, as many as make up the size in parameter 0.
static Array normalizeTrailing(Layer &l, bool subtractMean) {
  Array x = l[0];
  int64_t first = x.rank() - 1;
  while (first > 1 && product(x.shape().drop_front(first)) != l.getInt(0))
    --first;
  Array result =
      normalize(x, x.axesFrom(first), l.getFloat(1, 1e-3), subtractMean).value;
  if (!l.getInt(2, 1))
    return result;
  auto read = [&] {
    return l.weights.readFloats({l.getCount(0)})
        .reshape(x.shape().drop_front(first));
  };
  Array scale = read();
  return scaleAndShift(result, scale, subtractMean ? read() : Array(),
                       x.element());
}

static Array importNormalize(Layer &l) {
  // A vector or a matrix is one channel.
  Array x = l[0].withRank(std::max<int64_t>(l[0].rank(), 3));
  Array scale = l.readPerChannel(l.getCount(3), x);
  Ints axes;
  if (l.getInt(4, 1))
    axes.push_back(0);
  if (l.getInt(0))
    axes.append(x.axesFrom(1));
  if (axes.empty())
    return l[0];
  Array sum = (x * x).sum(axes);
  double epsilon = l.getFloat(2, 1e-4);
  Array norm =
      l.choose<Array>(9, {sqrt(sum + epsilon), maximum(sqrt(sum), epsilon),
                          sqrt(maximum(sum, epsilon))});
  return (x * (1 / norm) * (l.getInt(1) ? scale.slice(0, 0, 1) : scale))
      .reshape(l[0].shape());
}

static Array importMVN(Layer &l) {
  Array x = l[0].expectRank(3, "input");
  Normalized moments = normalize(x, x.axesFrom(l.getInt(1) ? 0 : 1), 0);
  Array centred = x - moments.mean;
  return l.getInt(0) ? centred / (sqrt(moments.variance) + l.getFloat(2, 1e-4))
                     : centred;
}

static Array importLRN(Layer &l) {
  Array x = l[0].expectRank(3, "input").unsqueeze(0);
  int64_t size = l.getCount(1, 5);
  double alpha = l.getFloat(2, 1), beta = l.getFloat(3, 0.75);
  double bias = l.getFloat(4, 1);
  if (!l.choose<bool>(0, {false, true})) {
    // An even window reaches as far as the next odd one.
    int64_t reach = size | 1;
    return localResponseNorm(x, reach, alpha * reach / size, beta, bias)
        .squeeze(0);
  }
  Window window;
  window.size.assign(2, size);
  window.low.assign(2, size / 2);
  window.high.assign(2, size - size / 2 - 1);
  Array mean = averagePool(x * x, window, /*countPadding=*/true);
  return (x * pow(mean * alpha + bias, -beta)).squeeze(0);
}

void addNormalizationLayers(LayerTable &table) {
  table.add("BatchNorm", ids(0, 1), importBatchNorm);
  table.add("CumulativeSum", id(0),
            [](Layer &l) { return l[0].scan(Combiner::Add, l.getInt(0)); });
  table.add("GroupNorm", ids(0, 3),
            [](Layer &l) { return normalizeGroups(l, l.getCount(0, 1), 1); });
  table.add("InstanceNorm", ids(0, 2), [](Layer &l) {
    return normalizeGroups(l, l[0].expectMinRank(3, "input").dim(0), 0);
  });
  table.add("LayerNorm", ids(0, 2),
            [](Layer &l) { return normalizeTrailing(l, true); });
  table.add("LRN", ids(0, 4), importLRN);
  table.add("MVN", ids(0, 2), importMVN);
  table.add("Normalize", ids(0, 4) | id(9), importNormalize);
  table.add("Reduction", ids(0, 5), importReduction);
  table.add("RMSNorm", ids(0, 2),
            [](Layer &l) { return normalizeTrailing(l, false); });
  table.add("Softmax", ids(0, 1), [](Layer &l) {
    checkAxesAreCurrent(l.getInt(1) || l.getInt(0) == 0);
    return softmax(l[0], l[0].axis(l.getInt(0)));
  });
}

} // namespace nnc::importer::ncnn
