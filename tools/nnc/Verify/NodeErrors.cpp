//===- NodeErrors.cpp - How far each node is from the reference -----------===//

#include "Verify/NodeErrors.h"
#include "Tensors/Compare.h"

#include "llvm/ADT/Sequence.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

/// A large value is harmless where the compiler has kept it wide, as it does a
/// mask. Some GPUs saturate, so the harm is not always an infinity.
static void markOverflows(ArrayRef<Node> nodes,
                          MutableArrayRef<NodeError> errors) {
  constexpr double largestHalf = 65504, beyondRounding = 0.05;
  for (auto [node, measured] : zip(nodes, errors)) {
    if (measured.added < beyondRounding)
      continue;
    measured.overflows |= measured.largest > largestHalf;
    for (size_t input : node.inputs)
      errors[input].overflows |= errors[input].largest > largestHalf;
  }
}

Expected<std::vector<NodeError>> tool::measureNodes(Subject &subject) {
  ArrayRef<Node> nodes = subject.getNodes();
  auto results = subject.runBoth(to_vector(seq(nodes.size())));
  if (!results)
    return results.takeError();

  std::vector<NodeError> errors;
  for (auto [node, got, wanted] :
       zip(nodes, results->actual, results->expected)) {
    Difference difference = compare(got, wanted);
    double inherited = 0;
    for (size_t input : node.inputs)
      inherited = std::max(inherited, errors[input].error);
    errors.push_back(
        {difference.error,
         difference.error > inherited ? difference.error - inherited : 0,
         wanted.isFloat() ? difference.largestExpected : 0});
  }
  if (subject.getOptions().precision == Precision::FP16)
    markOverflows(nodes, errors);
  return errors;
}

Expected<std::optional<size_t>> tool::bisectNodes(Subject &subject,
                                                  double tolerance) {
  std::optional<size_t> culprit;
  BitVector suspects(subject.getNodes().size(), true);
  while (suspects.any()) {
    size_t middle = *std::next(suspects.set_bits_begin(), suspects.count() / 2);
    auto results = subject.runBoth(middle);
    if (!results)
      return results.takeError();
    BitVector ancestors = findAncestors(subject.getNodes(), middle);
    if (compare(results->actual[0], results->expected[0]).error <= tolerance) {
      suspects.reset(ancestors);
    } else {
      culprit = middle;
      suspects &= ancestors;
    }
    suspects.reset(middle);
  }
  return culprit;
}
