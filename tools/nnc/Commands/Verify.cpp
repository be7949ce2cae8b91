//===- Verify.cpp - nnc verify --------------------------------------------===//
//
// Returning every node's result at once would undo the fusion and narrowing
// that are being checked. So only the reference does that, and the model as
// asked for is bisected: each step compiles it up to one node and compares that
// node's result.
//
//===----------------------------------------------------------------------===//

#include "Commands/Commands.h"
#include "Inputs.h"
#include "Nodes.h"
#include "Tensors/Compare.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

namespace {
class Verifier {
public:
  static Expected<Verifier> create(const Arguments &args);
  Error verify();

private:
  using Tensors = std::vector<HostTensor>;

  /// Returns the results of the `chosen` nodes, or with none the model's.
  Expected<Tensors> run(const CompileOptions &how,
                        ArrayRef<size_t> chosen = {});
  /// Prints a row, and returns whether the tensors match.
  bool report(StringRef name, const HostTensor &actual,
              const HostTensor &expected) const;
  void reportOverflow(const Tensors &results) const;
  Expected<std::optional<size_t>> bisect(const Tensors &expected);

  StringRef path;
  CompileOptions options, referenceOptions;
  nnc_options sessionOptions;
  InputFiles inputs;
  double tolerance = 0;
  /// Known after the first run.
  std::vector<Node> nodes;
  std::vector<std::string> outputNames;
};
} // namespace

Expected<Verifier> Verifier::create(const Arguments &args) {
  Verifier verifier;
  verifier.path = args.getOperand("a model");
  if (isLibrary(verifier.path))
    usageError("'nnc verify' needs the model, not a compiled library");
  verifier.sessionOptions = getSessionOptions(args);
  CompileOptions &options = verifier.options;
  if (Error error = getCompileOptions(args).moveInto(options))
    return error;
  verifier.tolerance = getTolerance(args, options.precision);
  if (Error error = InputFiles::read(args, options).moveInto(verifier.inputs))
    return error;
  verifier.referenceOptions = {.reference = true,
                               .shapes = options.shapes,
                               .dims = options.dims,
                               .bindings = options.bindings,
                               .samples = options.samples,
                               .outputs = options.outputs};
  return verifier;
}

Expected<Verifier::Tensors> Verifier::run(const CompileOptions &how,
                                          ArrayRef<size_t> chosen) {
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  Expected<Model> model = loadModel(*context, path, how);
  if (!model)
    return model.takeError();
  nodes = listNodes(**model);
  if (!chosen.empty())
    returnNodes(**model, chosen);

  nnc_options defaults = NNC_OPTIONS_INIT;
  Expected<Session> session =
      Session::create(Library::build(std::move(*model), how),
                      &how == &options ? sessionOptions : defaults);
  if (!session)
    return session.takeError();
  if (outputNames.empty())
    for (const nnc_tensor_info &output : getOutputs(session->getModel()))
      outputNames.emplace_back(output.name);
  auto tensors = inputs.fitTo(session->getModel(), MissingInputs::Generate);
  if (!tensors)
    return tensors.takeError();
  return session->run(*tensors);
}

bool Verifier::report(StringRef name, const HostTensor &actual,
                      const HostTensor &expected) const {
  Difference difference = compare(actual, expected);
  bool matches = difference.error <= tolerance;
  outs() << format("%9.1e  ", difference.error) << name;
  if (!matches)
    outs() << "  departs: " << difference.description;
  outs() << "\n";
  outs().flush();
  return matches;
}

void Verifier::reportOverflow(const Tensors &results) const {
  for (auto [node, result] : zip(nodes, results)) {
    if (!result.isFloat())
      continue;
    if (Error error = result.convertTo(NNC_FLOAT16).takeError()) {
      outs() << "The first overflow is in node '" << node.name
             << "': " << toString(std::move(error)) << "\n";
      return;
    }
  }
}

Expected<std::optional<size_t>> Verifier::bisect(const Tensors &expected) {
  std::optional<size_t> culprit;
  BitVector suspects(nodes.size(), true);
  while (suspects.any()) {
    size_t middle = *std::next(suspects.set_bits_begin(), suspects.count() / 2);
    Expected<Tensors> actual = run(options, middle);
    if (!actual)
      return actual.takeError();
    BitVector ancestors = findAncestors(nodes, middle);
    if (report(nodes[middle].name, actual->front(), expected[middle])) {
      suspects.reset(ancestors);
    } else {
      culprit = middle;
      suspects &= ancestors;
    }
    suspects.reset(middle);
  }
  return culprit;
}

Error Verifier::verify() {
  Expected<Tensors> expected = run(referenceOptions);
  if (!expected)
    return expected.takeError();
  Expected<Tensors> actual = run(options);
  if (!actual)
    return actual.takeError();
  outs() << "    error  output\n";
  bool matches = true;
  for (auto [name, got, wanted] : zip(outputNames, *actual, *expected))
    matches &= report(name, got, wanted);
  if (matches) {
    outs() << format("Every output is within %g of the reference.\n",
                     tolerance);
    return Error::success();
  }

  expected = run(referenceOptions, to_vector(seq(nodes.size())));
  if (!expected)
    return expected.takeError();
  if (options.precision == Precision::FP16)
    reportOverflow(*expected);
  outs() << "    error  node\n";
  Expected<std::optional<size_t>> culprit = bisect(*expected);
  if (!culprit)
    return culprit.takeError();
  if (!*culprit)
    return createStringError(
        "the outputs depart from the reference, though no node tried does");
  return createStringError(
      "node '%s' is the first to depart from the reference by more than %g",
      nodes[**culprit].name.c_str(), tolerance);
}

Error tool::verifyCommand(const Arguments &args) {
  Expected<Verifier> verifier = Verifier::create(args);
  return verifier ? verifier->verify() : verifier.takeError();
}
