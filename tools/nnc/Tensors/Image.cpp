//===- Image.cpp - Pictures as input tensors ------------------------------===//

#include "Tensors/Formats.h"

#include "nnc/Support/ImageAxes.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <libexif/exif-data.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

namespace {
/// Rows of interleaved channels.
struct Pixels {
  int width = 0, height = 0, channels = 0;
  std::vector<stbi_uc> values;
};
} // namespace

static constexpr int64_t maxPixels = 1 << 28;

/// How a camera was held, from 1 (upright) to 8.
static int getOrientation(StringRef contents) {
  std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(contents.bytes_begin(), contents.size()),
      exif_data_unref);
  ExifEntry *entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION)
           : nullptr;
  if (!entry || entry->size < sizeof(ExifShort))
    return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

/// Copies stored rows into `pixels`, as a viewer shows them.
static void turnUpright(const stbi_uc *stored, int orientation,
                        Pixels &pixels) {
  bool transposed = orientation >= 5 && orientation <= 8;
  bool flipsColumns = is_contained({2, 3, 7, 8}, orientation);
  bool flipsRows = is_contained({3, 4, 6, 7}, orientation);
  size_t width = pixels.width, height = pixels.height;
  if (transposed)
    std::swap(pixels.width, pixels.height);
  pixels.values.resize(width * height * pixels.channels);
  for (size_t row = 0; row < height; ++row)
    for (size_t column = 0; column < width; ++column) {
      size_t y = flipsRows ? height - 1 - row : row;
      size_t x = flipsColumns ? width - 1 - column : column;
      size_t target = transposed ? x * height + y : y * width + x;
      std::copy_n(stored + (row * width + column) * pixels.channels,
                  pixels.channels, &pixels.values[target * pixels.channels]);
    }
}

/// stb checks neither that a BMP, GIF or PNM file is whole, nor the range of a
/// PNM file's values, and would return garbage.
static Error checkDecodable(StringRef contents) {
  static const Regex pnmHeader([] {
    std::string number = "([[:space:]]|#[^\n]*\n)+([0-9]{1,9})";
    return "^P([56])" + number + number + number + "[[:space:]]";
  }());
  constexpr size_t longestHeader = 4096;
  uint64_t length = 0;
  SmallVector<StringRef> fields;
  if (contents.starts_with("BM") && contents.size() >= 6) {
    length = support::endian::read32le(contents.data() + 2);
  } else if (contents.starts_with("P5") || contents.starts_with("P6")) {
    if (!pnmHeader.match(contents.take_front(longestHeader), &fields) ||
        fields[7] != "255")
      return createStringError("a PGM or PPM file must have values up to 255");
    length = fields[0].size() + std::stoull(fields[3].str()) *
                                    std::stoull(fields[5].str()) *
                                    (fields[1] == "6" ? 3 : 1);
  }
  bool lacksTrailer =
      contents.starts_with("GIF8") && !contents.rtrim('\0').ends_with(";");
  if (contents.size() < length || lacksTrailer)
    return createStringError("the image is cut off");
  return Error::success();
}

static Expected<Pixels> decode(StringRef contents, int channels) {
  if (Error error = checkDecodable(contents))
    return error;
  Pixels pixels;
  pixels.channels = channels;
  int size = std::min<size_t>(contents.size(), INT_MAX), stored = 0;
  std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> values(
      stbi_load_from_memory(contents.bytes_begin(), size, &pixels.width,
                            &pixels.height, &stored, channels),
      stbi_image_free);
  if (!values)
    return createStringError("cannot decode the image: %s",
                             stbi_failure_reason());
  turnUpright(values.get(), getOrientation(contents), pixels);
  return pixels;
}

static Error resize(Pixels &pixels, int64_t height, int64_t width) {
  height = height == NNC_DYNAMIC ? pixels.height : height;
  width = width == NNC_DYNAMIC ? pixels.width : width;
  if (height == pixels.height && width == pixels.width)
    return Error::success();
  if (height < 1 || width < 1 || height > maxPixels / width)
    return createStringError(
        formatv("cannot resize the image to {0}x{1}", height, width));
  Pixels resized{static_cast<int>(width), static_cast<int>(height),
                 pixels.channels,
                 std::vector<stbi_uc>(height * width * pixels.channels)};
  if (!stbir_resize_uint8_generic(
          pixels.values.data(), pixels.width, pixels.height, 0,
          resized.values.data(), resized.width, resized.height, 0,
          pixels.channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
          STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr))
    return createStringError("no memory to resize the image");
  pixels = std::move(resized);
  return Error::success();
}

static Expected<HostTensor> parseImage(StringRef contents, nnc_dtype dtype,
                                       ArrayRef<int64_t> declared,
                                       const ImageOptions &options) {
  std::optional<ImageAxes> axes = findImageAxes(declared);
  if (!axes || (declared.size() == 4 && declared.front() > 1))
    return createStringError("the model takes " + formatType(dtype, declared) +
                             ", which is not one image of 1, 3 or 4 channels");
  size_t channels = axes->channels;
  for (size_t count : {options.mean.size(), options.deviation.size()})
    if (count != 1 && count != channels)
      return createStringError(
          formatv("--mean and --std take one value, or one for each of the "
                  "{0} channels",
                  channels));
  Expected<Pixels> pixels = decode(contents, channels);
  if (!pixels)
    return pixels.takeError();
  if (Error error =
          resize(*pixels, declared[axes->height], declared[axes->height + 1]))
    return error;

  SmallVector<int64_t> shape(declared.size(), 1);
  shape[axes->channel.value_or(0)] = channels;
  shape[axes->height] = pixels->height;
  shape[axes->height + 1] = pixels->width;
  Expected<HostTensor> tensor = HostTensor::zeros(dtype, shape);
  if (!tensor)
    return tensor;

  size_t area = pixels->values.size() / channels;
  bool planar = axes->channel < axes->height;
  for (size_t channel = 0; channel < channels; ++channel) {
    bool mirrored = options.bgr && channels >= 3 && channel < 3;
    size_t source = mirrored ? 2 - channel : channel;
    double mean = options.mean[channel % options.mean.size()];
    double deviation = options.deviation[channel % options.deviation.size()];
    for (size_t pixel = 0; pixel < area; ++pixel) {
      double value = pixels->values[pixel * channels + source];
      if (tensor->isFloat())
        value = (value / 255 - mean) / deviation;
      if (!tensor->set(planar ? channel * area + pixel
                              : pixel * channels + channel,
                       value))
        return createStringError("%s cannot hold the pixel value %g",
                                 nnc_dtype_name(dtype), value);
    }
  }
  return tensor;
}

bool tool::isImageFile(StringRef path) {
  return is_contained({".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm"},
                      sys::path::extension(path).lower());
}

Expected<HostTensor> tool::readImage(StringRef path, nnc_dtype dtype,
                                     ArrayRef<int64_t> shape,
                                     const ImageOptions &options) {
  auto file = readFile(path);
  if (!file)
    return file.takeError();
  Expected<HostTensor> tensor =
      parseImage((*file)->getBuffer(), dtype, shape, options);
  if (!tensor)
    return createFileError(path, tensor.takeError());
  return tensor;
}
