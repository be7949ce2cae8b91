//===- Inputs.cpp - The inputs that a command runs a model on -------------===//

#include "Inputs.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/xxhash.h"

#include <random>

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

Expected<InputFiles> InputFiles::read(const Arguments &args,
                                      CompileOptions &options) {
  InputFiles inputs;
  inputs.imageOptions = getImageOptions(args);
  inputs.shapes = options.shapes;
  inputs.dims = options.dims;
  for (StringRef text : args.getAll(OPT_input)) {
    File &file = inputs.files.emplace_back();
    auto [name, path] = Assignment::parse(text);
    file.name = name;
    file.path = path;
    if (file.path.empty())
      Arguments::reject(OPT_input, text, "; write NAME=FILE");
    if (isImageFile(file.path))
      continue;
    if (Error error = readTensor(file.path).moveInto(file.tensor))
      return error;
    options.samples.emplace(file.name, *file.tensor);
  }
  return inputs;
}

static Expected<size_t> findInput(ArrayRef<nnc_tensor_info> inputs,
                                  StringRef name) {
  auto names = map_to_vector(
      inputs, [](const nnc_tensor_info &info) { return StringRef(info.name); });
  if (const auto *found = find(names, name); found != names.end())
    return found - names.begin();
  return createStringError("the model has no input '" + name + "'" +
                           suggest(name, names));
}

Expected<std::vector<const InputFiles::File *>>
InputFiles::assign(ArrayRef<nnc_tensor_info> inputs) const {
  std::vector<const File *> assigned(inputs.size());
  for (const File &file : files) {
    if (file.name.empty())
      continue;
    Expected<size_t> index = findInput(inputs, file.name);
    if (!index)
      return index.takeError();
    if (std::exchange(assigned[*index], &file))
      return createStringError("input '" + file.name + "' is given twice");
  }
  for (const File &file : files) {
    if (!file.name.empty())
      continue;
    auto free = find(assigned, nullptr);
    if (free == assigned.end())
      return createStringError("the model has no input left for '" + file.path +
                               "'");
    *free = &file;
  }
  return assigned;
}

/// The input's shape with --shape and --dim applied, which a LIB has not seen.
std::vector<int64_t>
InputFiles::getRequestedShape(const nnc_tensor_info &input) const {
  if (auto shape = shapes.find(input.name); shape != shapes.end())
    return shape->second;
  std::vector<int64_t> shape = getShape(input);
  for (auto [axis, extent] : enumerate(shape))
    if (extent == NNC_DYNAMIC && dims.contains(input.dim_names[axis]))
      extent = dims.at(input.dim_names[axis]);
  return shape;
}

/// Floats are seeded noise. Anything else is 1, which serves as an index, a
/// mask and a divisor.
static Expected<HostTensor> generate(const nnc_tensor_info &input,
                                     std::vector<int64_t> shape) {
  if (shape.size() > 1 && shape.front() == NNC_DYNAMIC)
    shape.front() = 1;
  if (auto open = find(shape, NNC_DYNAMIC); open != shape.end())
    return createStringError(
        formatv("input '{0}' has the dynamic dimension '{1}'; give its size "
                "with --dim, --shape or --input",
                input.name, input.dim_names[open - shape.begin()]));
  Expected<HostTensor> tensor = HostTensor::zeros(input.dtype, shape);
  if (!tensor)
    return tensor;
  std::mt19937_64 random(xxh3_64bits(input.name));
  std::uniform_real_distribution<float> noise(-1, 1);
  for (size_t index = 0, end = tensor->size(); index < end; ++index)
    tensor->set(index, tensor->isFloat() ? noise(random) : 1);
  return tensor;
}

Expected<HostTensor> InputFiles::makeInput(const nnc_tensor_info &input,
                                           const File *file) const {
  if (!file)
    return generate(input, getRequestedShape(input));
  if (!file->tensor)
    return readImage(file->path, input.dtype, getRequestedShape(input),
                     imageOptions);
  Expected<HostTensor> tensor = file->tensor->convertTo(input.dtype);
  if (!tensor)
    return createFileError(file->path, tensor.takeError());
  return tensor;
}

Expected<std::vector<HostTensor>>
InputFiles::fitTo(const nnc_model *model, MissingInputs missing) const {
  ArrayRef<nnc_tensor_info> infos = getInputs(model);
  auto assigned = assign(infos);
  if (!assigned)
    return assigned.takeError();
  std::vector<HostTensor> inputs;
  for (auto [info, file] : zip(infos, *assigned)) {
    if (!file && missing == MissingInputs::Refuse)
      return createStringError(formatv(
          "input '{0}' is missing; give it with --input {0}=FILE", info.name));
    if (Error error = makeInput(info, file).moveInto(inputs.emplace_back()))
      return error;
  }
  return inputs;
}

/// The compiler checks the names of --shape and --dim, but not for a LIB.
static Error checkNames(const CompileOptions &options,
                        ArrayRef<nnc_tensor_info> inputs) {
  for (const std::string &name : make_first_range(options.shapes))
    if (Error error = findInput(inputs, name).takeError())
      return error;
  SmallVector<StringRef> open;
  for (const nnc_tensor_info &input : inputs)
    for (auto [axis, extent] : enumerate(getShape(input)))
      if (extent == NNC_DYNAMIC)
        open.push_back(input.dim_names[axis]);
  for (const std::string &name : make_first_range(options.dims))
    if (!is_contained(open, name))
      return createStringError("the library has no dynamic dimension '" + name +
                               "'" + suggest(name, open));
  return Error::success();
}

Expected<Workload> Workload::load(const Arguments &args,
                                  MissingInputs missing) {
  StringRef path = args.getOperand("a model or library");
  nnc_options sessionOptions = getSessionOptions(args);
  Expected<CompileOptions> options = getCompileOptions(args);
  if (!options)
    return options.takeError();
  if (isLibrary(path) && (args.has(OPT_bind) || args.has(OPT_output)))
    usageError("--bind and --output need a model, not a compiled library");
  if (isLibrary(path) && args.has(OPT_code_group))
    WithColor::warning(errs(), "nnc")
        << "'" << path
        << "' is already compiled, so code generation options have no effect\n";

  if (missing == MissingInputs::Generate)
    options->onInventedWeights = [](std::string_view weights) {
      WithColor::note(errs(), "nnc") << "there is no '" << weights
                                     << "', so the weights are seeded noise\n";
    };
  Expected<InputFiles> files = InputFiles::read(args, *options);
  if (!files)
    return files.takeError();
  Expected<Session> session =
      Session::create(openOrBuild(path, *options), sessionOptions);
  if (!session)
    return session.takeError();
  if (isLibrary(path))
    if (Error error = checkNames(*options, getInputs(session->getModel())))
      return error;
  auto inputs = files->fitTo(session->getModel(), missing);
  if (!inputs)
    return inputs.takeError();
  return Workload{std::move(*session), std::move(*inputs)};
}
