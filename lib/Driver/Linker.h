//===- Linker.h - From objects to the file that was asked for ---*- C++ -*-===//

#ifndef NNC_DRIVER_LINKER_H
#define NNC_DRIVER_LINKER_H

#include "nnc/model.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

namespace nnc {

/// Makes one object of several, which it may consume. Several must be ELF.
llvm::Error mergeObjects(llvm::ArrayRef<std::string> objects,
                         llvm::StringRef output);

llvm::Error writeStaticLibrary(llvm::StringRef object,
                               const llvm::Triple &triple,
                               llvm::StringRef output);

/// Makes a library for this machine that holds the runtime too, and needs only
/// the system's C library.
llvm::Error linkSharedLibrary(llvm::ArrayRef<std::string> objects,
                              llvm::StringRef prefix, nnc_target target,
                              llvm::StringRef output);

} // namespace nnc

#endif // NNC_DRIVER_LINKER_H
