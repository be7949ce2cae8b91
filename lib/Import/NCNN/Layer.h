//===- Layer.h - An ncnn layer, as its importer sees it ---------*- C++ -*-===//
//
// A blob is a tensor of one to four axes, outermost first and without a batch:
// `[w]`, `[h, w]`, `[c, h, w]` or `[c, d, h, w]`. Parameters go by number, as
// in ncnn's docs/developer-guide/operators.md.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_IMPORT_NCNN_LAYER_H
#define NNC_LIB_IMPORT_NCNN_LAYER_H

#include "ParamFile.h"
#include "WeightFile.h"

#include "nnc/Import/Builder/Layers.h"

namespace nnc::importer::ncnn {

struct Layer : LayerLine {
  /// An input, which must be `f32` unless `anyType`.
  Array input(size_t index, bool anyType = false) const;
  Array operator[](size_t index) const { return input(index); }

  /// The entry of `choices` that parameter `id` numbers, counting from `first`.
  template <typename T>
  T choose(unsigned id, std::initializer_list<T> choices,
           int64_t first = 0) const {
    int64_t index = getInt(id) - first;
    if (index < 0 || index >= std::ssize(choices))
      refuse("parameter {0} cannot be {1}", id, getInt(id));
    return std::data(choices)[index];
  }

  /// The sizes that the text of parameter `id` computes from the inputs'.
  Exprs evaluate(unsigned id) const;
  /// `count` plain floats, shaped to broadcast along the first axis of `x`.
  Array readPerChannel(int64_t count, const Array &x) const;

  ModelBuilder &b;
  WeightFile &weights;
  Arrays inputs;
};

/// A set of parameter numbers.
constexpr uint64_t id(unsigned number) { return uint64_t{1} << number; }
constexpr uint64_t ids(unsigned first, unsigned last) {
  return id(last + 1) - id(first);
}

struct LayerType {
  /// Any other parameter may change the meaning, and so is refused.
  uint64_t parameters;
  std::function<Arrays(Layer &)> import;
};

struct LayerTable : llvm::StringMap<LayerType> {
  /// `import` returns an Array or several.
  template <typename Function>
  void add(StringRef type, uint64_t parameters, Function import) {
    (*this)[type] = {parameters, [=](Layer &l) { return Arrays{import(l)}; }};
  }
};

void addArithmeticLayers(LayerTable &table);
void addConversionLayers(LayerTable &table);
void addDetectionLayers(LayerTable &table);
void addNormalizationLayers(LayerTable &table);
void addProductLayers(LayerTable &table);
void addRegionLayers(LayerTable &table);
void addShapeLayers(LayerTable &table);
void addSignalLayers(LayerTable &table);
void addWindowLayers(LayerTable &table);

/// The activation that parameter `id` fuses into a layer. The next parameter
/// holds its arguments.
Array activate(const Layer &l, const Array &x, unsigned id = 9);

/// The extents that parameters 0, 1, 11 and 2 give as `w`, `h`, `d` and `c`, up
/// to the last that differs from `absent`.
Ints getStatedShape(const LayerLine &line, int64_t absent);
/// The axis of a blob that is called 'w', 'h', 'd' or 'c', if it has one.
std::optional<int64_t> findAxis(int64_t rank, char name);

} // namespace nnc::importer::ncnn

#endif // NNC_LIB_IMPORT_NCNN_LAYER_H
