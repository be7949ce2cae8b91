//===- Suggest.cpp - Help with a mistyped name ----------------------------===//

#include "nnc/Support/Suggest.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

std::string nnc::suggest(StringRef name, ArrayRef<StringRef> candidates) {
  if (candidates.empty())
    return "";
  unsigned farthest = (name.size() + 4) / 3;
  auto distance = [&](StringRef candidate) {
    return name.edit_distance_insensitive(candidate, true, farthest);
  };
  StringRef nearest = *min_element(candidates, [&](StringRef a, StringRef b) {
    return distance(a) < distance(b);
  });
  if (distance(nearest) <= farthest)
    return ("; did you mean '" + nearest + "'?").str();

  constexpr size_t mostListed = 10;
  return "; choose from '" + join(candidates.take_front(mostListed), "', '") +
         (candidates.size() > mostListed ? "', ..." : "'");
}
