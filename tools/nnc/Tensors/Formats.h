//===- Formats.h - Tensors in files -----------------------------*- C++ -*-===//

#ifndef NNC_TOOLS_TENSORS_FORMATS_H
#define NNC_TOOLS_TENSORS_FORMATS_H

#include "nnc/Driver/Options.h"

#include "llvm/Support/MemoryBuffer.h"

namespace nnc::tool {

/// Fails with the file's name and the cause if it is missing or empty.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readFile(llvm::StringRef path);

/// Reads a .npy or .pb file. The latter may hold a `name`.
llvm::Expected<HostTensor> readTensor(llvm::StringRef path,
                                      std::string *name = nullptr);

/// Writes a .npy or .pb file.
llvm::Error writeTensor(llvm::StringRef path, const HostTensor &tensor,
                        llvm::StringRef name);

llvm::Expected<HostTensor> parseNpy(llvm::StringRef contents);

/// NumPy has no bfloat16, so such a tensor is written as float32.
void printNpy(const HostTensor &tensor, llvm::raw_ostream &os);

bool isImageFile(llvm::StringRef path);

/// Reads an image into the layout of `shape`, resizing it to the extents that
/// are not NNC_DYNAMIC.
llvm::Expected<HostTensor> readImage(llvm::StringRef path, nnc_dtype dtype,
                                     llvm::ArrayRef<int64_t> shape,
                                     const ImageOptions &options);

} // namespace nnc::tool

#endif // NNC_TOOLS_TENSORS_FORMATS_H
