//===- Formats.cpp - Tensors in files -------------------------------------===//

#include "Tensors/Formats.h"

#include "nnc/Driver/Files.h"
#include "nnc/Import/TensorProto.h"

using namespace llvm;
using namespace nnc;

static bool isProtoFile(StringRef path) {
  return path.ends_with_insensitive(".pb");
}

Expected<std::unique_ptr<MemoryBuffer>> tool::readFile(StringRef path) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return createFileError(path, file.getError());
  if ((*file)->getBuffer().empty())
    return createFileError(path, createStringError("the file is empty"));
  return std::move(*file);
}

Expected<HostTensor> tool::readTensor(StringRef path, std::string *name) {
  auto file = readFile(path);
  if (!file)
    return file.takeError();
  StringRef contents = (*file)->getBuffer();
  Expected<HostTensor> tensor =
      isProtoFile(path) ? parseTensorProto(contents, name) : parseNpy(contents);
  if (!tensor)
    return createFileError(path, tensor.takeError());
  return tensor;
}

Error tool::writeTensor(StringRef path, const HostTensor &tensor,
                        StringRef name) {
  return writeFile(path, [&](raw_ostream &os) {
    if (isProtoFile(path))
      os << serializeTensorProto(tensor, name);
    else
      printNpy(tensor, os);
  });
}
