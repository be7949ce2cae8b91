//===- Verify.cpp - nnc verify --------------------------------------------===//

#include "Commands/Commands.h"
#include "Tensors/Compare.h"
#include "Verify/Remedy.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

/// Returns nothing if the nodes cannot be measured, as when a tensor that
/// fusion would remove is too large for the device.
static std::vector<NodeError> reportNodes(Subject &subject) {
  Expected<std::vector<NodeError>> errors = measureNodes(subject);
  if (!errors) {
    WithColor::warning(errs(), "nnc")
        << "cannot measure every node: " << toString(errors.takeError())
        << "\n";
    return {};
  }
  outs() << "    error   largest  node\n";
  for (auto [node, measured] : zip(subject.getNodes(), *errors))
    outs() << format("%9.1e %9.3g  ", measured.error, measured.largest)
           << node.name << "\n";
  outs() << "\n";
  return *errors;
}

/// Returns whether all are within the tolerance.
static bool reportOutputs(ArrayRef<std::string> names,
                          ArrayRef<HostTensor> actual,
                          ArrayRef<HostTensor> expected, double tolerance) {
  outs() << "    error  output\n";
  bool allMatch = true;
  for (auto [name, got, wanted] : zip(names, actual, expected)) {
    Difference difference = compare(got, wanted);
    outs() << format("%9.1e  ", difference.error) << name;
    if (difference.error > tolerance) {
      outs() << "  departs: " << difference.description;
      allMatch = false;
    }
    outs() << "\n";
  }
  return allMatch;
}

static void reportOverflow(ArrayRef<Node> nodes, ArrayRef<NodeError> errors) {
  for (auto [node, measured] : zip(nodes, errors))
    if (measured.overflows) {
      outs() << "The first overflow is in node '" << node.name
             << format("', which reaches %.3g; fp16 ends at 65504.\n",
                       measured.largest);
      return;
    }
}

static void reportRemedy(const Remedy &remedy, double tolerance) {
  if (remedy.error > tolerance) {
    outs() << format("Even with every node kept in fp32, the error is %.1e.\n",
                     remedy.error);
    return;
  }
  outs() << format("Keeping %zu of %zu layers in fp32 gives an error of %.1e. "
                   "Add:\n ",
                   remedy.patterns.size(), remedy.choices, remedy.error);
  for (const std::string &pattern : remedy.patterns)
    outs() << " --keep-fp32 '" << pattern << "'";
  outs() << "\n";
}

static Error blameFirstNode(Subject &subject, ArrayRef<NodeError> errors,
                            double tolerance) {
  std::optional<size_t> culprit;
  const NodeError *first = find_if(
      errors, [&](const NodeError &node) { return node.error > tolerance; });
  if (first != errors.end())
    culprit = first - errors.begin();
  else if (Error error = bisectNodes(subject, tolerance).moveInto(culprit))
    return error;
  if (!culprit)
    return createStringError(
        "the outputs depart from the reference, though no node tried does");
  return createStringError(
      "node '%s' is the first to depart from the reference by more than %g",
      subject.getNodes()[*culprit].name.c_str(), tolerance);
}

Error tool::verifyCommand(const Arguments &args) {
  Expected<Subject> subject = Subject::load(args);
  if (!subject)
    return subject.takeError();
  Precision precision = subject->getOptions().precision;
  double tolerance = getTolerance(args, precision);
  Expected<Subject::Results> results = subject->runBoth();
  if (!results)
    return results.takeError();
  const auto &[expected, actual] = *results;

  std::vector<NodeError> errors = reportNodes(*subject);
  if (reportOutputs(subject->getOutputNames(), actual, expected, tolerance)) {
    outs() << format("Every output is within %g of the reference.\n",
                     tolerance);
    return Error::success();
  }
  reportOverflow(subject->getNodes(), errors);
  if (precision != Precision::FP32) {
    outs() << "Searching for the nodes to keep in fp32...\n";
    outs().flush();
    Expected<Remedy> remedy = findRemedy(*subject, errors, expected, tolerance);
    if (!remedy)
      return remedy.takeError();
    reportRemedy(*remedy, tolerance);
  }
  return blameFirstNode(*subject, errors, tolerance);
}
