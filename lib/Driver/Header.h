//===- Header.h - The C header of a compiled model --------------*- C++ -*-===//

#ifndef NNC_DRIVER_HEADER_H
#define NNC_DRIVER_HEADER_H

#include "nnc/Driver/Signature.h"

namespace nnc {

void printHeader(const Signature &signature, llvm::raw_ostream &os);

/// Fails if `path` holds a header that somebody wrote, and so must stay.
llvm::Error checkHeaderIsReplaceable(llvm::StringRef path);

} // namespace nnc

#endif // NNC_DRIVER_HEADER_H
