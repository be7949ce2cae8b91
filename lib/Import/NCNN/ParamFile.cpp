//===- ParamFile.cpp - ncnn's text description of a graph -----------------===//

#include "ParamFile.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

namespace nnc::importer::ncnn {

static constexpr StringLiteral kMagic = "7767517";
/// A list with its length in front has this key, less its number.
static constexpr int64_t kListKey = -23300;

ArrayRef<double> LayerLine::getFloats(unsigned id) const {
  if (!has(id))
    return {};
  const Parameter &parameter = parameters.at(id);
  check(parameter.text.empty(), "parameter {0} must be a number, not '{1}'", id,
        parameter.text);
  return parameter.numbers;
}

Ints LayerLine::getInts(unsigned id) const {
  return llvm::map_to_vector(getFloats(id), [&](double value) {
    check(value == std::trunc(value) && std::abs(value) <= 0x1p31,
          "parameter {0} must be a 32-bit integer, not {1}", id, value);
    return static_cast<int64_t>(value);
  });
}

double LayerLine::getFloat(unsigned id, double fallback) const {
  ArrayRef<double> values = getFloats(id);
  check(values.size() <= 1, "parameter {0} must not be a list", id);
  return static_cast<float>(values.empty() ? fallback : values.front());
}

int64_t LayerLine::getInt(unsigned id, int64_t fallback) const {
  Ints values = getInts(id);
  check(values.size() <= 1, "parameter {0} must not be a list", id);
  return values.empty() ? fallback : values.front();
}

int64_t LayerLine::getCount(unsigned id, int64_t fallback) const {
  int64_t value = getInt(id, fallback);
  check(value > 0, "parameter {0} must be positive, not {1}", id, value);
  return value;
}

StringRef LayerLine::getText(unsigned id) const {
  return has(id) ? parameters.at(id).text : StringRef();
}

static Parameter parseValue(StringRef value) {
  Parameter parameter;
  for (StringRef part : llvm::split(value, ',')) {
    part.consume_front("+");
    // Unlike strtod, this ignores the locale.
    auto [end, error] = std::from_chars(part.begin(), part.end(),
                                        parameter.numbers.emplace_back());
    if (error != std::errc() || end != part.end())
      return {{}, value.trim('"')};
  }
  return parameter;
}

static void parseParameter(StringRef word, LayerLine &layer) {
  auto [key, value] = word.split('=');
  int32_t id = 0;
  check(!key.getAsInteger(10, id) && (id >= 0 || id <= kListKey) &&
            !value.empty(),
        "'{0}' is not a parameter", word);
  Parameter parameter = parseValue(value);
  if (id < 0) {
    SmallVector<double, 1> &list = parameter.numbers;
    check(!list.empty() && list.front() == static_cast<double>(list.size() - 1),
          "the list '{0}' does not have the length that it states", word);
    list.erase(list.begin());
  }
  layer.parameters[id < 0 ? kListKey - id : id] = std::move(parameter);
}

static LayerLine parseLayer(ArrayRef<StringRef> words) {
  uint32_t inputs = 0, outputs = 0;
  check(words.size() >= 4 && !words[2].getAsInteger(10, inputs) &&
            !words[3].getAsInteger(10, outputs) &&
            uint64_t{inputs} + outputs <= words.size() - 4,
        "expected a type, a name, two counts and that many blobs");
  LayerLine layer{words[0], words[1]};
  layer.inputNames.assign(words.slice(4, inputs));
  layer.outputNames.assign(words.slice(4 + inputs, outputs));
  for (StringRef word : words.drop_front(4 + inputs + outputs))
    parseParameter(word, layer);
  return layer;
}

std::vector<LayerLine> parseParamFile(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  std::vector<LayerLine> layers;
  uint32_t statedLayers = 0;
  size_t lineNumber = 0, filledLines = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    ++lineNumber;
    SmallVector<StringRef, 32> words;
    llvm::SplitString(line, words);
    if (words.empty())
      continue;
    try {
      if (++filledLines == 1)
        check(words.front() == kMagic,
              "this is not an ncnn text model, which starts with {0}", kMagic);
      else if (filledLines == 2)
        check(words.size() == 2 && !words[0].getAsInteger(10, statedLayers),
              "expected the numbers of layers and blobs");
      else
        layers.push_back(parseLayer(words));
    } catch (const ImportError &error) {
      fail("line {0}: {1}", lineNumber, error.message);
    }
  }
  // Layers that were added by hand often go uncounted.
  check(layers.size() >= statedLayers,
        "the file is cut off: it has {0} of its {1} layers", layers.size(),
        statedLayers);
  return layers;
}

} // namespace nnc::importer::ncnn
