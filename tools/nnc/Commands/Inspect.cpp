//===- Inspect.cpp - nnc inspect ------------------------------------------===//

#include "Commands/Commands.h"
#include "Flags.h"
#include "KernelGraph.h"
#include "Progress.h"
#include "Session.h"
#include "Units.h"

#include "nnc/Driver/Files.h"
#include "nnc/Driver/Signature.h"
#include "nnc/Driver/Sources.h"
#include "nnc/model.h"

#include "llvm/Support/JSON.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

namespace nn = mlir::nn;

namespace {
using Port = Signature::Tensor;

struct Report {
  std::vector<Port> inputs, outputs;
  /// Known for a MODEL only.
  std::map<std::string, int64_t> operators;
  std::optional<uint64_t> flops, scratchBytes;
  std::vector<Product> products;
  /// Known for a LIB only.
  std::vector<std::string> variants;
  uint64_t weightBytes = 0, kernels = 0;
};
} // namespace

static Port describePort(const nnc_tensor_info &info) {
  Port port{info.name, info.dtype, getShape(info).vec()};
  for (auto [axis, extent] : enumerate(port.shape))
    port.extents.push_back(extent == NNC_DYNAMIC ? info.dim_names[axis]
                                                 : itostr(extent));
  return port;
}

static Expected<Report> inspectLibrary(StringRef path) {
  Expected<Library> library = Library::open(path);
  if (!library)
    return library.takeError();
  const nnc_model *model = library->getModel();
  Report report;
  for (const nnc_tensor_info &info : getInputs(model))
    report.inputs.push_back(describePort(info));
  for (const nnc_tensor_info &info : getOutputs(model))
    report.outputs.push_back(describePort(info));
  for (const auto &variant : ArrayRef(model->variants, model->variant_count))
    report.variants.emplace_back(variant.name);
  report.weightBytes = model->weights_size;
  report.kernels = model->variants->launch_count;
  return report;
}

static Report describeGraph(mlir::ModuleOp module) {
  Signature signature(nn::getModel(module), /*prefix=*/"");
  Report report{signature.inputs, signature.outputs};
  if (auto counts = module->getAttrOfType<mlir::DictionaryAttr>("nn.operators"))
    for (mlir::NamedAttribute count : counts)
      report.operators[count.getName().str()] =
          cast<mlir::IntegerAttr>(count.getValue()).getInt();
  return report;
}

/// Compiles the model, since only that tells its kernels and memory.
static Expected<Report> inspectModel(Model model, CompileOptions options) {
  Report report = describeGraph(*model);
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  Progress progress(options);
  Expected<CompileSummary> summary =
      compile(std::move(model), options, scratch->getPath("model.o"));
  if (!summary)
    return summary.takeError();
  report.flops = summary->flops;
  report.scratchBytes = summary->scratchBytes;
  report.weightBytes = summary->weightBytes;
  report.kernels = summary->launches;
  report.products = summary->products;
  return report;
}

static void printPorts(StringRef title, ArrayRef<Port> ports) {
  outs() << title << "\n";
  for (const Port &port : ports)
    outs() << formatv("  {0}: {1}[{2}]\n", port.name,
                      nnc_dtype_name(port.dtype), join(port.extents, ", "));
}

/// Lists the layers only if some are not float32.
static void printProducts(ArrayRef<Product> products) {
  std::map<nnc_dtype, size_t> counts;
  for (const Product &product : products)
    ++counts[product.factors];
  if (counts.empty())
    return;
  outs() << "Products: ";
  interleaveComma(counts, outs(), [](const auto &count) {
    outs() << count.second << " in " << nnc_dtype_name(count.first);
  });
  outs() << "\n";
  if (counts[NNC_FLOAT32] < products.size())
    for (const Product &product : products)
      outs() << formatv("  {0,-9}{1}\n", nnc_dtype_name(product.factors),
                        product.nodes);
}

static void printText(const Report &report) {
  printPorts("Inputs", report.inputs);
  printPorts("Outputs", report.outputs);
  if (!report.operators.empty())
    outs() << "Operators\n";
  for (const auto &[name, count] : report.operators)
    outs() << "  " << name << ": " << count << "\n";
  printProducts(report.products);
  if (!report.variants.empty())
    outs() << "Variants: " << join(report.variants, ", ") << "\n";
  outs() << "Kernels: " << report.kernels << "\n";
  if (report.flops)
    outs() << "Work: " << formatQuantity(*report.flops, "FLOP") << "\n";
  outs() << "Weights: " << formatQuantity(report.weightBytes, "B") << "\n";
  if (report.scratchBytes)
    outs() << "Scratch: " << formatQuantity(*report.scratchBytes, "B") << "\n";
  else if (report.variants.empty())
    outs() << "Work and scratch depend on the inputs; try --shape or --dim.\n";
}

static json::Array portsToJSON(ArrayRef<Port> ports) {
  json::Array array;
  for (const Port &port : ports) {
    json::Array shape;
    for (auto [extent, text] : zip(port.shape, port.extents))
      shape.push_back(extent == NNC_DYNAMIC ? json::Value(text) : extent);
    array.push_back(json::Object{{"name", port.name},
                                 {"dtype", nnc_dtype_name(port.dtype)},
                                 {"shape", std::move(shape)}});
  }
  return array;
}

static void printJSON(const Report &report) {
  json::Object operators;
  for (const auto &[name, count] : report.operators)
    operators[name] = count;
  json::Array products;
  for (const Product &product : report.products)
    products.push_back(json::Object{
        {"nodes", product.nodes}, {"dtype", nnc_dtype_name(product.factors)}});
  outs() << formatv("{0:2}\n", json::Value(json::Object{
                                   {"inputs", portsToJSON(report.inputs)},
                                   {"outputs", portsToJSON(report.outputs)},
                                   {"operators", std::move(operators)},
                                   {"products", std::move(products)},
                                   {"variants", report.variants},
                                   {"kernels", report.kernels},
                                   {"flops", report.flops},
                                   {"weight_bytes", report.weightBytes},
                                   {"scratch_bytes", report.scratchBytes}}));
}

static Error print(Expected<Report> report, const Arguments &args) {
  if (report)
    (args.has(OPT_json) ? printJSON : printText)(*report);
  return report.takeError();
}

Error tool::inspectCommand(const Arguments &args) {
  StringRef path = args.getOperand("a model or library");
  if (isLibrary(path) && args.has(OPT_graph))
    usageError("--graph needs a model, not a compiled library");
  if (isLibrary(path))
    return print(inspectLibrary(path), args);

  Expected<CompileOptions> options = getCompileOptions(args);
  if (!options)
    return options.takeError();
  // No figure depends on the weights' values.
  options->onInventedWeights = [](std::string_view) {};
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  Expected<Model> model = loadModel(*context, path, *options);
  if (!model)
    return model.takeError();
  if (!args.has(OPT_graph))
    return print(inspectModel(std::move(*model), *options), args);
  if (Error error = checkIsNoSource(args.get(OPT_graph), getSources(**model)))
    return error;
  if (Error error = lowerToKernels(**model, *options))
    return error;
  return drawKernels(**model, args.get(OPT_graph));
}
