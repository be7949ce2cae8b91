//===- WeightsImage.cpp - All constants, one after another ----------------===//

#include "WeightsImage.h"

#include "nnc/Driver/Files.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/model.h"

#include "llvm/Object/ObjectFile.h"

using namespace mlir;
using namespace nnc;

/// A few bytes of a model can ask for a constant of any size that repeats them.
constexpr uint64_t kMaxSplatBytes = uint64_t{1} << 30;
/// Lets a kernel load a whole vector at the end of the last constant.
constexpr unsigned kSlackBytes = 64;
constexpr size_t kChunkBytes = size_t{1} << 20;

template <typename T>
static ArrayRef<uint8_t> asBytes(ArrayRef<T> values) {
  return {reinterpret_cast<const uint8_t *>(values.data()),
          values.size() * sizeof(T)};
}

llvm::Expected<std::unique_ptr<WeightsImage>>
WeightsImage::create(std::string path) {
  std::error_code error;
  std::unique_ptr<WeightsImage> image(new WeightsImage(std::move(path), error));
  if (error)
    return llvm::createFileError(image->path, error);
  image->os.write_zeros(NNC_WEIGHTS_OFFSET);
  return image;
}

/// Writes `bytes` bytes that repeat `pattern`.
static void writeRepeated(raw_ostream &os, ArrayRef<char> pattern,
                          uint64_t bytes) {
  std::string chunk;
  while (chunk.size() < std::min<uint64_t>(bytes, kChunkBytes))
    chunk.append(pattern.data(), pattern.size());
  for (; bytes > chunk.size(); bytes -= chunk.size())
    os << chunk;
  os.write(chunk.data(), bytes);
}

FailureOr<int64_t> WeightsImage::add(nn::ConstantOp constant,
                                     unsigned alignment) {
  nn::ConstantData data(constant);
  uint64_t bytes = constant.getType().getStorageBytes().getConstantTerm();
  if (data.isSplat() && bytes > kMaxSplatBytes)
    return emitError(constant.getLoc())
           << "a filled constant of " << bytes << " bytes passes the limit of "
           << kMaxSplatBytes;
  if (!data.isSplat() && data.getBytes().size() != bytes)
    return emitError(constant.getLoc(), "the data of a constant is missing");

  llvm::XXH128_hash_t digest = llvm::xxh3_128bits(asBytes(data.getBytes()));
  uint64_t offset = llvm::alignTo(size, alignment);
  auto [entry, isNew] =
      offsets.try_emplace({digest.low64, digest.high64, bytes}, offset);
  if (isNew) {
    os.write_zeros(offset - size);
    if (data.isSplat())
      writeRepeated(os, data.getBytes(), bytes);
    else
      os.write(data.getBytes().data(), bytes);
    size = offset + bytes;
    hash = llvm::xxh3_64bits(
        asBytes<uint64_t>({hash, digest.low64, digest.high64, size}));
  }
  nn::releaseConstant(constant);
  return entry->second;
}

llvm::Error WeightsImage::finish() {
  os.write_zeros(kSlackBytes);
  size += kSlackBytes;
  nnc_weights_header header = {{}, NNC_WEIGHTS_VERSION, size, hash};
  std::memcpy(header.magic, NNC_WEIGHTS_MAGIC, sizeof header.magic);
  os.pwrite(reinterpret_cast<const char *>(&header), sizeof header, 0);
  return closeFile(os, path);
}

/// The position in an object file of the data that `name` labels.
static llvm::Expected<uint64_t> findSymbolData(StringRef objectPath,
                                               StringRef name) {
  auto file = llvm::object::ObjectFile::createObjectFile(objectPath);
  if (!file)
    return file.takeError();
  const llvm::object::ObjectFile &object = *file->getBinary();
  std::string mangled = ((object.isMachO() ? "_" : "") + name).str();
  // This compiler has just written the object, so it is well formed.
  for (const llvm::object::SymbolRef &symbol : object.symbols()) {
    if (llvm::cantFail(symbol.getName()) != mangled)
      continue;
    llvm::object::SectionRef section = *llvm::cantFail(symbol.getSection());
    return llvm::cantFail(section.getContents()).data() -
           object.getData().data() + llvm::cantFail(symbol.getAddress()) -
           section.getAddress();
  }
  return llvm::createStringError("the object lacks '" + name + "'");
}

llvm::Error WeightsImage::copyInto(StringRef objectPath,
                                   StringRef symbol) const {
  llvm::Expected<uint64_t> position = findSymbolData(objectPath, symbol);
  if (!position)
    return position.takeError();
  std::error_code error;
  llvm::raw_fd_ostream object(objectPath, error, llvm::sys::fs::CD_OpenExisting,
                              llvm::sys::fs::FA_Write, llvm::sys::fs::OF_None);
  if (error)
    return llvm::createFileError(objectPath, error);
  object.seek(*position);
  for (uint64_t done = 0; done < size && !error; done += kChunkBytes) {
    auto chunk = llvm::MemoryBuffer::getFileSlice(
        path, std::min<uint64_t>(kChunkBytes, size - done),
        NNC_WEIGHTS_OFFSET + done);
    error = chunk.getError();
    if (chunk)
      object << (*chunk)->getBuffer();
  }
  return llvm::joinErrors(llvm::errorCodeToError(error),
                          closeFile(object, objectPath));
}
