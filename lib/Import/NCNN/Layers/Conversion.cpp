//===- Conversion.cpp - ncnn's layers that change the element type --------===//

#include "../Layer.h"
#include "../Quantization.h"

namespace nnc::importer::ncnn {

static Array getInput(const Layer &l, Type element) {
  Array x = l.input(0, /*anyType=*/true);
  check(x.element() == element, "needs {0}, but its input is {1}", element, x);
  return x;
}

/// The scales whose number is parameter `id`.
static Array readScales(const Layer &l, unsigned id) {
  return l.readPerChannel(l.getCount(id, 1), l.input(0, /*anyType=*/true));
}

/// Scales the input's sums, and adds the biases whose number is parameter `id`.
static Array rescale(const Layer &l, const Array &scale, unsigned id) {
  Array x = getInput(l, l.b.getI32Type()).to(scale.element()) * scale;
  return l.getInt(id) ? x + l.readPerChannel(l.getCount(id), x) : x;
}

static Array importRequantize(Layer &l) {
  Array from = readScales(l, 0), to = readScales(l, 1);
  return quantize(activate(l, rescale(l, from, 2), 3), to);
}

static Array importCast(Layer &l) {
  Builder &b = l.b;
  if (l.getInt(0) == l.getInt(1))
    return l.input(0, /*anyType=*/true);
  auto getType = [&](unsigned id) {
    return l.choose<Type>(
        id, {b.getF32Type(), b.getF16Type(), b.getI8Type(), b.getBF16Type()},
        1);
  };
  Array x = getInput(l, getType(0));
  Type to = getType(1);
  if (!to.isF32() && !(x.element().isF32() && isa<FloatType>(to)))
    refuse("cannot cast {0} to {1}", x, to);
  return x.to(to);
}

void addConversionLayers(LayerTable &table) {
  table.add("Cast", ids(0, 1), importCast);
  table.add("Dequantize", ids(0, 1),
            [](Layer &l) { return rescale(l, readScales(l, 0), 1); });
  // This chooses a layout, which is the compiler's business.
  table.add("Packing", id(0),
            [](Layer &l) { return l.input(0, /*anyType=*/true); });
  table.add("Quantize", id(0),
            [](Layer &l) { return quantize(l[0], readScales(l, 0)); });
  table.add("Requantize", ids(0, 4), importRequantize);
}

} // namespace nnc::importer::ncnn
