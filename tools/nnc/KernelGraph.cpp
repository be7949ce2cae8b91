//===- KernelGraph.cpp - Draw a model's kernels ---------------------------===//
//
// A box is a kernel, with the nodes that it computes. An arrow is a tensor,
// with its shape, precision and layout. Weights are left out.
//
//===----------------------------------------------------------------------===//

#include "KernelGraph.h"

#include "nnc/Dialect/NN.h"
#include "nnc/Driver/Files.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace nnc;
using llvm::Error;
using llvm::formatv;

/// Graphviz gives backslashes and HTML entities a meaning even inside quotes.
static std::string quote(ArrayRef<StringRef> lines) {
  std::string quoted = "\"";
  for (StringRef line : lines) {
    for (char c : line) {
      if (c == '"' || c == '\\')
        quoted += '\\';
      quoted += c == '&' ? StringRef("&amp;") : StringRef(&c, 1);
    }
    quoted += "\\l";
  }
  return quoted + "\"";
}

namespace {
class GraphPrinter {
public:
  explicit GraphPrinter(raw_ostream &os) : os(os) {}
  void print(func::FuncOp model);

private:
  unsigned addVertex(ArrayRef<StringRef> lines, StringRef shape);
  void addArrows(Value tensor, unsigned reader);
  void addKernel(nn::KernelOp kernel);

  raw_ostream &os;
  unsigned vertices = 0;
  DenseMap<Value, SmallVector<unsigned>> writers;
};
} // namespace

unsigned GraphPrinter::addVertex(ArrayRef<StringRef> lines, StringRef shape) {
  os << formatv("  {0} [shape={1}, label={2}];\n", vertices, shape,
                quote(lines));
  return vertices++;
}

void GraphPrinter::addArrows(Value tensor, unsigned reader) {
  std::string type = formatv("{0}", tensor.getType());
  StringRef label = StringRef(type).split('<').second.drop_back();
  for (unsigned writer : writers.lookup(tensor))
    os << formatv("  {0} -> {1} [label={2}];\n", writer, reader, quote(label));
}

void GraphPrinter::addKernel(nn::KernelOp kernel) {
  llvm::SetVector<StringRef> names;
  llvm::SetVector<Value> reads, writes;
  kernel.walk([&](Operation *op) {
    names.insert_range(nn::getNodeNames(op->getLoc()));
    if (auto load = dyn_cast<nn::LoadOp>(op))
      reads.insert(load.getBuffer());
    if (auto store = dyn_cast<nn::StoreOp>(op))
      writes.insert(store.getBuffer());
  });
  unsigned vertex = addVertex(names.getArrayRef(), "box");
  for (Value tensor : reads)
    addArrows(tensor, vertex);
  for (Value tensor : writes)
    writers[tensor].push_back(vertex);
}

void GraphPrinter::print(func::FuncOp model) {
  auto addPort = [&](Attribute name) {
    auto text = dyn_cast_if_present<StringAttr>(name);
    return addVertex(text ? text.getValue() : "", "oval");
  };
  os << "digraph model {\n  node [fontname=sans];\n"
        "  edge [fontname=sans, fontsize=10];\n";
  for (auto [index, input] : llvm::enumerate(model.getArguments()))
    writers[input].push_back(
        addPort(model.getArgAttr(index, nn::NNDialect::kNameAttr)));
  model.walk([&](nn::KernelOp kernel) { addKernel(kernel); });
  for (auto [index, output] :
       llvm::enumerate(model.front().getTerminator()->getOperands()))
    addArrows(output,
              addPort(model.getResultAttr(index, nn::NNDialect::kNameAttr)));
  os << "}\n";
}

static Error printSource(ModuleOp module, StringRef path) {
  return writeOutput(path, [&](raw_ostream &os) {
    GraphPrinter(os).print(nn::getModel(module));
    return Error::success();
  });
}

Error tool::drawKernels(ModuleOp module, StringRef path) {
  namespace sys = llvm::sys;
  StringRef format = sys::path::extension(path).substr(1);
  if (path == "-" || format == "dot")
    return printSource(module, path);
  if (format.empty())
    return llvm::createStringError("the drawing '" + path +
                                   "' needs a suffix, such as .svg or .dot");
  llvm::ErrorOr<std::string> dot = sys::findProgramByName("dot");
  if (!dot)
    return llvm::createStringError(
        "drawing needs Graphviz's 'dot'; install it, or name a .dot file");

  llvm::Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string source = scratch->getPath("source"),
              picture = scratch->getPath("picture");
  if (Error error = printSource(module, source))
    return error;
  std::string formatFlag = ("-T" + format).str();
  if (sys::ExecuteAndWait(*dot, {*dot, formatFlag, "-o", picture, source}))
    return llvm::createStringError("Graphviz could not draw '" + path + "'");
  return publish(Output{picture, path.str()});
}
