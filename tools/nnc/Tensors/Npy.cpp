//===- Npy.cpp - NumPy's .npy format --------------------------------------===//
//
// A file is a magic string, a version, the header's length, a header that is a
// Python dictionary, and the elements.
//
//===----------------------------------------------------------------------===//

#include "Tensors/Formats.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace nnc;

static constexpr StringLiteral magic = "\x93NUMPY";

static constexpr std::pair<StringLiteral, nnc_dtype> typeCodes[] = {
    {"f2", NNC_FLOAT16}, {"f4", NNC_FLOAT32}, {"f8", NNC_FLOAT64},
    {"i1", NNC_INT8},    {"i2", NNC_INT16},   {"i4", NNC_INT32},
    {"i8", NNC_INT64},   {"u1", NNC_UINT8},   {"u2", NNC_UINT16},
    {"u4", NNC_UINT32},  {"u8", NNC_UINT64},  {"b1", NNC_BOOL}};

namespace {
struct Header {
  nnc_dtype dtype = NNC_FLOAT32;
  SmallVector<int64_t> shape;
  bool bigEndian = false, fortranOrder = false;
};
} // namespace

/// Removes everything before the elements from `contents`.
static Expected<StringRef> consumeDictionary(StringRef &contents) {
  if (contents.starts_with("PK"))
    return createStringError(
        "this is a .npz archive; save each input with numpy.save");
  if (!contents.consume_front(magic))
    return createStringError("not a .npy file; an input must be a .npy file, "
                             "an ONNX tensor (.pb), or a .png, .jpg, .bmp, "
                             ".gif, .pgm or .ppm image");
  // Version 1 gives the length in two bytes, and later ones in four.
  size_t start = contents.starts_with("\1") ? 4 : 6;
  size_t length = 0;
  if (contents.size() >= start)
    length = start == 4 ? support::endian::read16le(contents.data() + 2)
                        : support::endian::read32le(contents.data() + 2);
  if (contents.size() < start + length)
    return createStringError("the file is cut off inside its header");
  StringRef dictionary = contents.substr(start, length);
  contents = contents.drop_front(start + length);
  return dictionary;
}

static Expected<Header> parseHeader(StringRef dictionary) {
  SmallVector<StringRef> type, order, shape;
  if (!Regex("'descr': *'?([<>|=]?)([^',]*)").match(dictionary, &type) ||
      !Regex("'fortran_order': *(True|False)").match(dictionary, &order) ||
      !Regex("'shape': *\\(([^)]*)\\)").match(dictionary, &shape))
    return createStringError("the .npy header is damaged");

  const auto *code =
      find_if(typeCodes, [&](auto &entry) { return entry.first == type[2]; });
  if (code == std::end(typeCodes))
    return createStringError("the elements have NumPy type '" + type[2] +
                             "'; save real numbers, integers or booleans");
  Header header{code->second, {}, type[1] == ">", order[1] == "True"};
  SmallVector<StringRef> extents;
  // Python 2 wrote an L after each integer.
  SplitString(shape[1], extents, ", L");
  for (StringRef extent : extents)
    if (extent.getAsInteger(10, header.shape.emplace_back()))
      return createStringError("the .npy header has a damaged shape");
  return header;
}

/// Copies elements whose first axis varies fastest into row-major `tensor`.
static void copyColumnMajor(const char *elements, HostTensor &tensor) {
  size_t width = nnc_dtype_size(tensor.dtype);
  for (size_t source = 0, end = tensor.size(); source < end; ++source) {
    size_t target = 0, rest = source;
    for (int64_t extent : tensor.shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    std::copy_n(elements + source * width, width,
                &tensor.bytes[target * width]);
  }
}

Expected<HostTensor> tool::parseNpy(StringRef contents) {
  Expected<StringRef> dictionary = consumeDictionary(contents);
  if (!dictionary)
    return dictionary.takeError();
  Expected<Header> header = parseHeader(*dictionary);
  if (!header)
    return header.takeError();

  uint64_t width = nnc_dtype_size(header->dtype), size = width;
  for (int64_t extent : header->shape)
    size = SaturatingMultiply<uint64_t>(size, extent);
  if (size != contents.size())
    return createStringError(formatv(
        "the file is {0}: {1} takes {2} bytes, but it holds {3}",
        size > contents.size() ? "cut off" : "too long",
        formatType(header->dtype, header->shape), size, contents.size()));

  Expected<HostTensor> tensor = HostTensor::zeros(header->dtype, header->shape);
  if (!tensor)
    return tensor;
  if (header->fortranOrder)
    copyColumnMajor(contents.data(), *tensor);
  else
    copy(contents, tensor->bytes.begin());
  if (header->bigEndian)
    for (char *bytes = tensor->bytes.data(), *end = bytes + size; bytes != end;
         bytes += width)
      std::reverse(bytes, bytes + width);
  return tensor;
}

void tool::printNpy(const HostTensor &tensor, raw_ostream &os) {
  if (tensor.dtype == NNC_BFLOAT16)
    return printNpy(cantFail(tensor.convertTo(NNC_FLOAT32)), os);

  const auto *code = find_if(
      typeCodes, [&](auto &entry) { return entry.second == tensor.dtype; });
  std::string dictionary =
      formatv("{{'descr': '<{0}', 'fortran_order': False, 'shape': ({1}{2})}",
              code->first, iterator_range(tensor.shape),
              tensor.shape.size() == 1 ? "," : "");
  size_t start = magic.size() + 4;
  dictionary.resize(alignTo(start + dictionary.size() + 1, 64) - start, ' ');
  dictionary.back() = '\n';

  os << magic << '\1' << '\0';
  support::endian::write<uint16_t>(os, dictionary.size(), endianness::little);
  os << dictionary << StringRef(tensor.bytes.data(), tensor.bytes.size());
}
