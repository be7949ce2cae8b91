//===- Remedy.cpp - The nodes to keep in fp32 -----------------------------===//
//
// One node stands for each stage, and they are ranked by the error that their
// stages add. The search starts with all kept wide, and bisects for the
// shortest run from the top that is enough. It then tries to do without parts
// of that run, halving the parts until its trials are spent. Every step is a
// compile and a run, so the answer has been seen to work.
//
//===----------------------------------------------------------------------===//

#include "Verify/Remedy.h"
#include "Tensors/Compare.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <deque>

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

/// A wildcard replaces what a glob or a shell would read as more than text.
static std::string toPattern(std::string name) {
  for (char &c : name)
    if (StringRef("*[\\'").contains(c) || (isASCII(c) && !isPrint(c)))
      c = '?';
  return name;
}

static Expected<std::vector<std::string>>
rankPatterns(const Subject &subject, ArrayRef<NodeError> errors) {
  StringMap<double> blame;
  for (auto [node, measured] : zip(subject.getNodes(), errors))
    blame[node.name] += measured.overflows ? INFINITY : measured.added;
  auto stages = subject.listStages();
  if (!stages)
    return stages.takeError();
  MapVector<StringRef, double> scores;
  for (const std::vector<std::string> &names : *stages)
    for (const std::string &name : names)
      scores[names.front()] += blame.lookup(name);
  auto ranked = scores.takeVector();
  stable_sort(ranked, [](auto &a, auto &b) { return a.second > b.second; });
  std::vector<std::string> patterns;
  for (auto [name, score] : ranked)
    patterns.push_back(toPattern(name.str()));
  return patterns;
}

namespace {
class Search {
public:
  Search(Subject &subject, ArrayRef<std::string> ranked,
         ArrayRef<HostTensor> expected, double tolerance)
      : subject(subject), ranked(ranked), expected(expected),
        tolerance(tolerance), kept(ranked.size(), true) {}

  Expected<Remedy> run();

private:
  Expected<Remedy> measure(const BitVector &choice);
  /// Drops the patterns from `begin` to `end`, if the rest are enough.
  Expected<bool> tryWithout(size_t begin, size_t end);

  Subject &subject;
  ArrayRef<std::string> ranked;
  ArrayRef<HostTensor> expected;
  double tolerance;
  BitVector kept;
  Remedy best;
};
} // namespace

Expected<Remedy> Search::measure(const BitVector &choice) {
  Remedy remedy{.choices = ranked.size()};
  for (size_t index : choice.set_bits())
    remedy.patterns.push_back(ranked[index]);
  Expected<Subject::Tensors> actual = subject.runKeeping(remedy.patterns);
  if (!actual)
    return actual.takeError();
  for (auto [got, wanted] : zip(*actual, expected))
    remedy.error = std::max(remedy.error, compare(got, wanted).error);
  return remedy;
}

Expected<bool> Search::tryWithout(size_t begin, size_t end) {
  BitVector fewer = kept;
  fewer.reset(begin, end);
  Expected<Remedy> remedy = measure(fewer);
  if (!remedy)
    return remedy.takeError();
  if (remedy->error > tolerance)
    return false;
  kept = fewer;
  best = std::move(*remedy);
  return true;
}

Expected<Remedy> Search::run() {
  if (Error error = measure(kept).moveInto(best))
    return error;
  if (best.error > tolerance)
    return best;

  size_t tooFew = 0, enough = ranked.size();
  while (enough - tooFew > 1) {
    size_t middle = std::midpoint(tooFew, enough);
    Expected<bool> dropped = tryWithout(middle, enough);
    if (!dropped)
      return dropped.takeError();
    (*dropped ? enough : tooFew) = middle;
  }

  // The last of the run is known to be needed.
  constexpr unsigned maxTrials = 16;
  std::deque<std::pair<size_t, size_t>> parts;
  if (tooFew > 0)
    parts.emplace_back(0, tooFew);
  for (unsigned trial = 0; trial < maxTrials && !parts.empty(); ++trial) {
    auto [begin, end] = parts.front();
    parts.pop_front();
    Expected<bool> dropped = tryWithout(begin, end);
    if (!dropped)
      return dropped.takeError();
    if (size_t middle = std::midpoint(begin, end); !*dropped && middle > begin)
      parts.insert(parts.end(), {{middle, end}, {begin, middle}});
  }
  return best;
}

Expected<Remedy> tool::findRemedy(Subject &subject, ArrayRef<NodeError> errors,
                                  ArrayRef<HostTensor> expected,
                                  double tolerance) {
  Expected<std::vector<std::string>> ranked = rankPatterns(subject, errors);
  if (!ranked)
    return ranked.takeError();
  return Search(subject, *ranked, expected, tolerance).run();
}
