//===- Normalization.cpp - Normalisations ---------------------------------===//

#include "../Node.h"

namespace nnc::importer {

static Ints getAxesBesideChannels(const Array &x) {
  Ints axes = x.axesFrom(2);
  axes.push_back(0);
  return axes;
}

static void importBatchNormalization(Node &n) {
  Array x = n[0].expectMinRank(1, "X");
  if (x.rank() == 1)
    x = x.unsqueeze(1);
  auto parameter = [&](size_t input) {
    if (n.getInt("spatial", 1) == 0 && n[input].rank() > 1)
      return n[input].expectShape(x.shape().drop_front(),
                                  n.getInputName(input));
    return perChannel(n[input], x, n.getInputName(input));
  };
  Array mean = parameter(3), variance = parameter(4);
  double epsilon = n.getFloat("epsilon");
  if (n.opset < 14 ? n.wants(1) : n.getFlag("training_mode")) {
    Normalized batch = normalize(x, getAxesBesideChannels(x), epsilon);
    double momentum = n.getFloat("momentum");
    auto update = [&](const Array &running, const Array &current) {
      return (running * momentum +
              current.to(running.element()) * (1 - momentum))
          .flatten();
    };
    n.set(1, update(mean, batch.mean));
    n.set(2, update(variance, batch.variance));
    n.set(3, batch.mean.flatten().to(x.element()));
    n.set(4, batch.variance.flatten().to(x.element()));
    mean = batch.mean;
    variance = batch.variance;
  }
  n.set(0, batchNorm(x, parameter(1), parameter(2), mean, variance, epsilon)
               .reshape(n[0].shape()));
}

static Array importInstanceNormalization(Node &n) {
  Array x = n[0].expectMinRank(3, "input");
  return scaleAndShift(normalize(x, x.axesFrom(2), n.getFloat("epsilon")).value,
                       perChannel(n[1], x, "scale"), perChannel(n[2], x, "B"),
                       x.element());
}

static Array importGroupNormalization(Node &n) {
  Array x = n[0];
  int64_t groups = n.getInt("num_groups");
  Array normalized = groupNorm(x, groups, n.getFloat("epsilon"));
  // Before opset 21 the channels of a group share their scale and bias.
  auto parameter = [&](size_t input) {
    Array values = n[input].expectRank(1, n.getInputName(input));
    if (n.opset < 21 && values.dim(0) != x.dim(1))
      values = values.unsqueeze(1)
                   .broadcastTo({groups, x.dim(1).floorDiv(groups)})
                   .flatten();
    return perChannel(values, x, n.getInputName(input));
  };
  return scaleAndShift(normalized, parameter(1), parameter(2), x.element());
}

static Normalized normalizeTrailing(Node &n, bool subtractMean) {
  return normalize(n[0], n[0].axesFrom(n[0].axis(n.getInt("axis", -1))),
                   n.getFloat("epsilon", 1e-5), subtractMean);
}

static void importLayerNormalization(Node &n) {
  Normalized result = normalizeTrailing(n, /*subtractMean=*/true);
  Type stash = n.getType("stash_type");
  n.setAll({scaleAndShift(result.value, n[1], n.optional(2), n[0].element()),
            result.mean.to(stash), result.inverseDeviation.to(stash)});
}

static void importRMSNormalization(Node &n) {
  Normalized result = normalizeTrailing(n, /*subtractMean=*/false);
  n.setAll({scaleAndShift(result.value, n[1], {}, n[1].element()),
            result.inverseDeviation});
}

static Array importLpNormalization(Node &n) {
  int64_t p = n.getInt("p"), axis = n.getInt("axis");
  check(p == 1 || p == 2, "'p' must be 1 or 2, not {0}", p);
  Array x = n[0].widened();
  Array norm = p == 1 ? abs(x).sum(axis) : sqrt(pow(x, 2).sum(axis));
  return (x / where(equal(norm, 0), 1, norm)).to(n[0].element());
}

static Array importMeanVarianceNormalization(Node &n) {
  Array x = n[0].widened();
  Normalized moments = normalize(x, n.getInts("axes"), 0);
  return ((x - moments.mean) / (sqrt(moments.variance) + 1e-9))
      .to(n[0].element());
}

void addNormalizationOperators(OperatorTable &table) {
  table.add("BatchNormalization", importBatchNormalization);
  table.add("GroupNormalization", importGroupNormalization);
  table.add("InstanceNormalization", importInstanceNormalization);
  table.add("LayerNormalization", importLayerNormalization);
  table.add("LpNormalization", importLpNormalization);
  table.add("LRN", [](Node &n) {
    return localResponseNorm(n[0], n.getInt("size"), n.getFloat("alpha"),
                             n.getFloat("beta"), n.getFloat("bias"));
  });
  table.add("MeanVarianceNormalization", importMeanVarianceNormalization);
  table.add("RMSNormalization", importRMSNormalization);
  // ONNX Runtime's name for it, which its optimiser puts in the default domain.
  table.add("SimplifiedLayerNormalization", importRMSNormalization);
}

} // namespace nnc::importer
