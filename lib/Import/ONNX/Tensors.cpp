//===- Tensors.cpp - Decoding ONNX's tensors ------------------------------===//

#include "Tensors.h"

#include "nnc/Import/TensorProto.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <onnx/onnx_pb.h>

namespace nnc::importer {

static constexpr size_t kAlignment = alignof(uint64_t);

static bool isDType(int64_t onnxType) {
  return onnxType > 0 && onnxType <= NNC_BFLOAT16 &&
         nnc_dtype_size(static_cast<nnc_dtype>(onnxType)) != 0;
}

std::string getTypeName(int32_t onnxType) {
  return StringRef(onnx::TensorProto::DataType_Name(onnxType)).lower();
}

nnc_dtype getDType(int64_t onnxType) {
  if (isDType(onnxType))
    return static_cast<nnc_dtype>(onnxType);
  check(onnxType > 0 && onnxType <= onnx::TensorProto::DataType_MAX,
        "{0} is not an element type", onnxType);
  refuse("the element type {0} is not supported", getTypeName(onnxType));
}

int32_t getOnnxType(Type element) {
  int32_t type = NNC_FLOAT32;
  while (!isDType(type) ||
         getElementType(element.getContext(), getDType(type)) != element)
    ++type;
  return type;
}

static void checkSize(const onnx::TensorProto &proto, uint64_t bytes) {
  nnc_dtype dtype = getDType(proto.data_type());
  Ints shape(proto.dims().begin(), proto.dims().end());
  check(llvm::all_of(shape, [](int64_t extent) { return extent >= 0; }),
        "{0} has a negative extent", formatType(dtype, shape));
  Expr expected = product(Exprs(ArrayRef(shape))) * nnc_dtype_size(dtype);
  check(expected == bytes, "{0} takes {1} bytes, but the file has {2}",
        formatType(dtype, shape), expected, bytes);
}

/// The typed fields hold narrow elements in the low bytes of wider ones.
static std::string takeBytes(onnx::TensorProto &proto) {
  std::string bytes;
  size_t size = nnc_dtype_size(getDType(proto.data_type()));
  auto take = [&]<typename T>(google::protobuf::RepeatedField<T> *field) {
    google::protobuf::RepeatedField<T> values(std::move(*field));
    bytes.reserve(bytes.size() + values.size() * size);
    for (const T &value : values)
      bytes.append(reinterpret_cast<const char *>(&value),
                   std::min(size, sizeof value));
  };
  bytes.swap(*proto.mutable_raw_data());
  if (bytes.empty()) {
    take(proto.mutable_float_data());
    take(proto.mutable_double_data());
    take(proto.mutable_int32_data());
    take(proto.mutable_int64_data());
    take(proto.mutable_uint64_data());
  }
  checkSize(proto, bytes.size());
  if (proto.data_type() == NNC_BOOL)
    for (char &byte : bytes)
      byte = static_cast<char>(byte != 0);
  return bytes;
}

/// A blob of `bytes`, which keeps their `owner` alive.
template <typename Owner>
static AsmResourceBlob adopt(StringRef bytes, Owner owner) {
  ArrayRef<char> data(bytes.data(), bytes.size());
  if (!llvm::isAddrAligned(llvm::Align(kAlignment), data.data()))
    return HeapAsmResourceBlob::allocateAndCopyWithAlign(data, kAlignment);
  return UnmanagedAsmResourceBlob::allocateWithAlign(
      data, kAlignment, [owner = std::move(owner)](void *, size_t, size_t) {});
}

static std::string getRealPath(const Twine &path) {
  SmallString<256> real;
  std::error_code error = llvm::sys::fs::real_path(path, real);
  check(!error, "cannot open the weight file '{0}': {1}", path.str(),
        error.message());
  return real.str().str();
}

static std::string findWeightFile(StringRef modelPath, StringRef location) {
  namespace path = llvm::sys::path;
  SmallString<256> joined(path::parent_path(modelPath)), normal(location);
  path::remove_dots(normal, /*remove_dot_dot=*/true);
  check(!normal.empty() && !location.contains('\0'), "names no weight file");
  check(!path::is_absolute(normal) && *path::begin(normal) != "..",
        "the weight file '{0}' is outside the model's folder", location);
  std::string folder = getRealPath(joined.empty() ? "." : joined.str());
  path::append(joined, normal);
  std::string real = getRealPath(joined);
  // Download caches link a model and its weights into one other folder.
  check(std::mismatch(path::begin(folder), path::end(folder), path::begin(real),
                      path::end(real))
                    .first == path::end(folder) ||
            path::parent_path(real) ==
                path::parent_path(getRealPath(modelPath)),
        "the weight file '{0}' links to '{1}', outside the model's folder",
        location, real);
  return joined.str().str();
}

static AsmResourceBlob readExternal(ModelBuilder &b,
                                    const onnx::TensorProto &proto,
                                    StringRef modelPath, uint64_t bytes) {
  StringRef location;
  uint64_t offset = 0, length = bytes;
  for (const onnx::StringStringEntryProto &entry : proto.external_data()) {
    if (entry.key() == "location")
      location = entry.value();
    else if (entry.key() == "offset" || entry.key() == "length")
      check(llvm::to_integer(entry.value(),
                             entry.key() == "offset" ? offset : length, 10),
            "'{0}' is not a valid {1}", entry.value(), entry.key());
  }
  checkSize(proto, length);
  std::string path = findWeightFile(modelPath, location);
  llvm::sys::fs::file_status status;
  check(!llvm::sys::fs::status(path, status) && is_regular_file(status),
        "the weight file '{0}' is not a regular file", path);
  check(offset <= status.getSize() && length <= status.getSize() - offset,
        "the weight file '{0}' is cut off or is a Git LFS pointer: it has {1} "
        "bytes, and the tensor is {2} bytes from byte {3} on",
        path, status.getSize(), length, offset);
  auto buffer = llvm::MemoryBuffer::getFileSlice(
      path, length, offset, /*IsVolatile=*/false, llvm::Align(kAlignment));
  check(!buffer.getError(), "cannot read the weight file '{0}': {1}", path,
        buffer.getError().message());
  b.addSource(path);
  StringRef contents = (*buffer)->getBuffer();
  return adopt(contents, std::move(*buffer));
}

Array takeTensor(ModelBuilder &b, onnx::TensorProto &proto,
                 StringRef modelPath) {
  Tensor type =
      b.getTensor(Exprs(proto.dims().begin(), proto.dims().end()),
                  getElementType(b.getContext(), getDType(proto.data_type())));
  if (proto.data_location() == onnx::TensorProto::EXTERNAL)
    return b.constant(type,
                      readExternal(b, proto, modelPath,
                                   *type.getStorageBytes().getConstant()));
  auto bytes = std::make_unique<std::string>(takeBytes(proto));
  StringRef contents = *bytes;
  return b.constant(type, adopt(contents, std::move(bytes)));
}

} // namespace nnc::importer

using namespace nnc::importer;

llvm::Expected<nnc::HostTensor> nnc::parseTensorProto(StringRef bytes,
                                                      std::string *name) {
  try {
    onnx::TensorProto proto;
    check(bytes.size() <= INT32_MAX &&
              proto.ParseFromArray(bytes.data(), bytes.size()) &&
              proto.has_data_type(),
          "not an ONNX tensor, or cut off");
    check(proto.data_location() != onnx::TensorProto::EXTERNAL,
          "the tensor's elements are in another file");
    if (name)
      *name = proto.name();
    std::string elements = takeBytes(proto);
    return HostTensor{getDType(proto.data_type()),
                      {proto.dims().begin(), proto.dims().end()},
                      {elements.begin(), elements.end()}};
  } catch (const ImportError &error) {
    return llvm::createStringError(error.message);
  }
}

std::string nnc::serializeTensorProto(const HostTensor &tensor,
                                      StringRef name) {
  onnx::TensorProto proto;
  proto.set_name(name.str());
  proto.set_data_type(tensor.dtype);
  proto.mutable_dims()->Assign(tensor.shape.begin(), tensor.shape.end());
  proto.mutable_raw_data()->assign(tensor.bytes.begin(), tensor.bytes.end());
  return proto.SerializeAsString();
}
