//===- Reader.cpp - From ncnn's two files to a module ---------------------===//

#include "Layer.h"

#include "nnc/Import/Import.h"
#include "nnc/Support/Suggest.h"

#include "llvm/Support/Path.h"

namespace nnc::importer::ncnn {

/// Every layer may hint at its outputs' shapes and at the features to avoid.
static constexpr uint64_t kHints = ids(30, 31);

static const LayerTable &getLayerTable() {
  static const LayerTable table = [] {
    LayerTable all;
    for (auto add :
         {addArithmeticLayers, addConversionLayers, addDetectionLayers,
          addNormalizationLayers, addProductLayers, addRegionLayers,
          addShapeLayers, addSignalLayers, addWindowLayers})
      add(all);
    return all;
  }();
  return table;
}

/// Runs `work`, and names the layer in what it throws.
static void within(const LayerLine &line, function_ref<void()> work) {
  try {
    work();
  } catch (const ImportError &error) {
    throw ImportError(error.kind,
                      llvm::formatv("layer '{0}' ({1}): {2}", line.name,
                                    line.type, error.message));
  }
}

/// Lists all that is unsupported at once.
static void survey(ModelBuilder &b, ArrayRef<LayerLine> lines) {
  std::map<std::string, SmallVector<StringRef>> unsupported;
  for (const LayerLine &line : lines) {
    b.countOperator(line.type);
    if (line.type == "Input")
      continue;
    auto type = getLayerTable().find(line.type);
    if (type == getLayerTable().end()) {
      unsupported[line.type.str()].push_back(line.name);
      continue;
    }
    uint64_t known = type->second.parameters | kHints;
    for (const auto &[number, value] : line.parameters)
      if ((number >= 64 || !(known & id(number))) &&
          (!value.text.empty() || ArrayRef(value.numbers) != ArrayRef(0.)))
        unsupported[llvm::formatv("{0} with parameter {1}", line.type, number)]
            .push_back(line.name);
  }
  std::string list;
  for (const auto &[what, names] : unsupported)
    list += llvm::formatv("\n  {0}: '{1}'", what, llvm::join(names, "', '"));
  if (!list.empty())
    refuse("these layers are not supported:{0}", list);
}

using Consumers = DenseMap<StringRef, const LayerLine *>;

/// The first layer that reads `blob` or something of the same shape.
static const LayerLine *findReader(const Consumers &consumers, StringRef blob) {
  const LayerLine *line = consumers.lookup(blob);
  for (unsigned steps = 0; line && steps < 8; ++steps) {
    if (line->inputNames.size() != 1 || line->outputNames.empty() ||
        !llvm::is_contained({"Split", "BinaryOp", "BatchNorm", "Scale"},
                            line->type))
      break;
    line = consumers.lookup(line->outputNames.front());
  }
  return line;
}

/// ncnn ignores the shape in the file, so the user's and a sample's come first.
/// With none of these, a convolution tells the channels and the rest is open.
static InputDeclaration declareInput(const CompileOptions &options,
                                     const LayerLine &line,
                                     const Consumers &consumers,
                                     bool isOnlyInput) {
  check(line.outputNames.size() == 1, "must have one output");
  const LayerLine *reader = findReader(consumers, line.outputNames.front());
  bool holdsIntegers =
      reader &&
      llvm::is_contained({"Embed", "Dequantize", "Requantize"}, reader->type);
  InputDeclaration input{line.outputNames.front().str(),
                         holdsIntegers ? NNC_INT32 : NNC_FLOAT32};
  if (options.shapes.contains(input.name) ||
      options.bindings.contains(input.name))
    return input;
  auto sample = options.samples.find(input.name);
  if (sample == options.samples.end() && isOnlyInput)
    sample = options.samples.find("");
  Ints stated = sample == options.samples.end()
                    ? getStatedShape(line, 0)
                    : Ints(ArrayRef(sample->second.shape));
  if (!stated.empty()) {
    input.shape.emplace();
    for (int64_t extent : stated)
      input.shape->push_back(
          {extent > 0 ? std::optional(extent) : std::nullopt});
  } else if (reader && reader->type == "Convolution" && !reader->getInt(19)) {
    int64_t width = reader->getCount(1);
    int64_t channels = reader->getCount(6) / reader->getCount(0) / width /
                       reader->getCount(11, width);
    input.shape = {{channels},
                   {std::nullopt, input.name + "_height"},
                   {std::nullopt, input.name + "_width"}};
  }
  return input;
}

namespace {
class Graph {
public:
  Graph(ModelBuilder &b, ArrayRef<LayerLine> lines) : b(b), lines(lines) {
    for (const LayerLine &line : lines)
      for (StringRef blob : line.inputNames)
        consumers.try_emplace(blob, &line);
  }

  void addInputs();
  void addLayers(WeightFile &weights);
  void addOutputs();

private:
  void addLayer(const LayerLine &line, WeightFile &weights);

  ModelBuilder &b;
  ArrayRef<LayerLine> lines;
  Consumers consumers;
  llvm::MapVector<StringRef, Array> blobs;
};
} // namespace

void Graph::addInputs() {
  std::vector<InputDeclaration> inputs;
  auto inputLines = llvm::make_filter_range(
      lines, [](const LayerLine &line) { return line.type == "Input"; });
  for (const LayerLine &line : inputLines)
    within(line, [&] {
      inputs.push_back(declareInput(b.options, line, consumers,
                                    llvm::hasSingleElement(inputLines)));
      check(blobs.try_emplace(line.outputNames.front()).second,
            "another input has the same name");
    });
  for (auto [blob, array] : llvm::zip_equal(blobs, b.addInputs(inputs))) {
    check(array.rank() >= 1 && array.rank() <= 4,
          "input '{0}' is {1}, but an ncnn blob has one to four axes",
          blob.first, array);
    blob.second = array;
  }
}

void Graph::addLayer(const LayerLine &line, WeightFile &weights) {
  Layer layer{line, b, weights};
  for (StringRef blob : line.inputNames) {
    check(blobs.contains(blob), "no earlier layer makes its input '{0}'", blob);
    layer.inputs.push_back(blobs[blob]);
  }
  b.setLoc(NameLoc::get(b.getStringAttr(line.name)));
  Arrays results = getLayerTable().at(line.type).import(layer);
  check(line.outputNames.size() <= results.size(), "has {0} outputs, not {1}",
        results.size(), line.outputNames.size());
  for (auto [blob, result] : llvm::zip(line.outputNames, results)) {
    check(result.rank() <= 4, "its output {0} has too many axes", result);
    blobs[blob] = result.rank() == 0 ? result.flatten() : result;
  }
}

void Graph::addLayers(WeightFile &weights) {
  const LayerLine *lastWithWeights = &lines.back();
  for (const LayerLine &line : lines) {
    uint64_t before = weights.getRemaining();
    if (line.type != "Input")
      within(line, [&] { addLayer(line, weights); });
    if (weights.getRemaining() != before)
      lastWithWeights = &line;
  }
  within(*lastWithWeights, [&] { weights.finish(); });
}

void Graph::addOutputs() {
  // As in ncnn, a narrower blob comes out as floats.
  auto add = [&](StringRef name) {
    b.addOutput(name, blobs[name].to(b.getF32Type()));
  };
  auto names = llvm::to_vector(llvm::make_first_range(blobs));
  for (const std::string &name : b.options.outputs) {
    if (!blobs.contains(name))
      fail("--output: there is no tensor '{0}'{1}", name, suggest(name, names));
    add(name);
  }
  if (b.options.outputs.empty())
    for (StringRef name : names)
      if (!consumers.contains(name))
        add(name);
}

static void readModel(ModelBuilder &b, StringRef path) {
  std::unique_ptr<llvm::MemoryBuffer> text = readModelFile(path);
  std::vector<LayerLine> lines = parseParamFile(text->getBuffer());
  check(!lines.empty(), "the file has no layers");
  survey(b, lines);
  SmallString<128> weightsPath(path);
  llvm::sys::path::replace_extension(weightsPath, "bin");
  WeightFile weights(b, std::string(weightsPath));

  Graph graph(b, lines);
  graph.addInputs();
  graph.addLayers(weights);
  graph.addOutputs();
}

} // namespace nnc::importer::ncnn

llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
nnc::importNcnn(mlir::MLIRContext &context, llvm::StringRef path,
                const CompileOptions &options) {
  return importer::buildModel(
      context, path, options,
      [&](importer::ModelBuilder &b) { importer::ncnn::readModel(b, path); });
}
