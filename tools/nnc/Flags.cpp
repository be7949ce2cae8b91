//===- Flags.cpp - From the command line to the library's options ---------===//

#include "Flags.h"
#include "Choices.h"
#include "Tensors/Compare.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

static int64_t parseExtent(OptionID option, Assignment assignment,
                           StringRef text) {
  int64_t extent = 0;
  if (text.getAsInteger(10, extent) || extent < 0)
    Arguments::reject(option, assignment.value,
                      Twine("; write ") +
                          getOptionTable().getOptionMetaVar(option));
  return extent;
}

/// Parses "16000", "0.5,1" or "true". Anything else is a file's name.
static std::optional<HostTensor> parseLiteral(StringRef text) {
  SmallVector<long double> values;
  nnc_dtype dtype = NNC_INT64;
  for (StringRef item : split(text, ',')) {
    int64_t integer = item == "true";
    double real = 0;
    if (item == "true" || item == "false" || !item.getAsInteger(10, integer)) {
      values.push_back(integer);
    } else if (!item.getAsDouble(real)) {
      values.push_back(real);
      dtype = NNC_FLOAT64;
    } else {
      return std::nullopt;
    }
  }
  SmallVector<int64_t> shape(values.size() > 1, values.size());
  HostTensor tensor = cantFail(HostTensor::zeros(dtype, shape));
  for (auto [index, value] : enumerate(values))
    tensor.set(index, value);
  return tensor;
}

static void readCodeOptions(const Arguments &args, CompileOptions &options) {
  options.target =
      args.getChoice(OPT_target, kTargets).value_or(options.target);
  options.fp16 = args.getChoice(OPT_fp16, kFp16Modes);
  options.precision =
      args.getChoice(OPT_precision, kPrecisions)
          .value_or(options.fp16 ? Precision::FP16 : Precision::FP32);
  if (options.fp16 && options.precision != Precision::FP16)
    usageError("--fp16 goes with --precision fp16");
  options.storage =
      args.getChoice(OPT_storage, kStorages).value_or(options.storage);
  if (options.storage == Storage::Image && options.target != TargetKind::Vulkan)
    usageError("--storage image goes with --target vulkan");
  options.pack = args.getChoice<unsigned>(
                         OPT_pack, {{"1", 1}, {"4", 4}, {"8", 8}, {"16", 16}})
                     .value_or(options.pack);
  options.triple = args.get(OPT_triple);
  for (StringRef cpu : args.getList(OPT_cpu))
    options.cpus.emplace_back(cpu);
  for (StringRef gpu : args.getList(OPT_gpu))
    options.gpus.emplace_back(gpu);
  if (!options.gpus.empty() && options.target != TargetKind::Vulkan)
    usageError("--gpu goes with --target vulkan");
  for (StringRef pattern : args.getAll(OPT_keep_fp32))
    options.keepFp32.emplace_back(pattern);
  options.reference = args.has(OPT_reference);
  options.verifyEach = args.has(OPT_verify_each);
}

static ImageInput parseImageInput(const Arguments &args, Assignment text) {
  auto [format, extras] = text.value.split(',');
  ImageInput image{text.name.str(), format.str()};
  image.options = getImageOptions(args);
  SmallVector<StringRef> words;
  SplitString(extras, words, ",");
  for (StringRef word : words) {
    if (word != "resize" && word != "stride")
      Arguments::reject(OPT_image, word, suggest(word, {"resize", "stride"}));
    (word == "resize" ? image.resize : image.stride) = true;
  }
  return image;
}

Expected<CompileOptions> tool::getCompileOptions(const Arguments &args) {
  CompileOptions options;
  readCodeOptions(args, options);
  options.name = args.get(OPT_name);
  options.externalWeights = args.has(OPT_external_weights);
  for (Assignment shape : args.getAssignments(OPT_shape)) {
    std::vector<int64_t> extents;
    for (StringRef extent : split(shape.value, 'x'))
      extents.push_back(extent == "?" ? NNC_DYNAMIC
                                      : parseExtent(OPT_shape, shape, extent));
    options.shapes[shape.name.str()] = extents;
  }
  for (Assignment dim : args.getAssignments(OPT_dim))
    options.dims[dim.name.str()] = parseExtent(OPT_dim, dim, dim.value);
  for (Assignment image : args.getAssignments(OPT_image))
    options.images.push_back(parseImageInput(args, image));
  for (StringRef output : args.getAll(OPT_output))
    options.outputs.emplace_back(output);
  for (StringRef name : args.getAll(OPT_custom_op))
    options.customOps.emplace_back(name);
  for (auto [name, value] : args.getAssignments(OPT_bind)) {
    HostTensor &tensor = options.bindings[name.str()];
    if (std::optional<HostTensor> literal = parseLiteral(value))
      tensor = *literal;
    else if (Error error = readTensor(value).moveInto(tensor))
      return error;
  }
  return options;
}

nnc_options tool::getSessionOptions(const Arguments &args) {
  nnc_options options = NNC_OPTIONS_INIT;
  options.threads = args.getInteger(OPT_threads, 1, 1024).value_or(0);
  options.device = args.getInteger(OPT_device, 0, 1024).value_or(-1) + 1;
  if (args.has(OPT_variant))
    options.variant = args.get(OPT_variant).data();
  return options;
}

ImageOptions tool::getImageOptions(const Arguments &args) {
  auto readNumbers = [&](OptionID option, SmallVector<double> &numbers) {
    if (args.has(option))
      numbers.clear();
    for (StringRef item : args.getList(option)) {
      double &number = numbers.emplace_back();
      if (item.getAsDouble(number) || !std::isfinite(number) ||
          (option == OPT_std && number == 0))
        Arguments::reject(option, item, "");
    }
  };
  ImageOptions options;
  readNumbers(OPT_mean, options.mean);
  readNumbers(OPT_std, options.deviation);
  options.bgr = args.has(OPT_bgr);
  return options;
}

double tool::getTolerance(const Arguments &args, Precision precision) {
  return args.getPositive(OPT_tolerance).value_or(getUsualTolerance(precision));
}
