//===- Suggest.h - Help with a mistyped name --------------------*- C++ -*-===//

#ifndef NNC_SUPPORT_SUGGEST_H
#define NNC_SUPPORT_SUGGEST_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace nnc {

/// Returns the end of a message about an unknown name: "; did you mean 'x'?"
/// if a candidate is close, or else a list of the first few.
std::string suggest(llvm::StringRef name,
                    llvm::ArrayRef<llvm::StringRef> candidates);

} // namespace nnc

#endif // NNC_SUPPORT_SUGGEST_H
