//===- Subject.cpp - A model and its inputs, run in many ways -------------===//

#include "Verify/Subject.h"

#include "nnc/Dialect/NN.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

Expected<Subject> Subject::load(const Arguments &args) {
  Subject subject;
  subject.path = args.getOperand("a model");
  if (isLibrary(subject.path))
    usageError("'nnc verify' needs the model, not a compiled library");
  subject.sessionOptions = getSessionOptions(args);
  if (Error error = getCompileOptions(args).moveInto(subject.options))
    return error;
  if (Error error =
          InputFiles::read(args, subject.options).moveInto(subject.inputs))
    return error;
  return subject;
}

static void negateFloats(HostTensor &tensor) {
  if (!tensor.isFloat())
    return;
  // The sign is the top bit of an element's last byte.
  size_t size = nnc_dtype_size(tensor.dtype);
  for (size_t last = size - 1; last < tensor.bytes.size(); last += size)
    tensor.bytes[last] ^= '\x80';
}

Expected<Subject::Tensors> Subject::run(const CompileOptions &how,
                                        const nnc_options &where,
                                        ArrayRef<size_t> chosen) {
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  Expected<Model> model = loadModel(*context, path, how);
  if (!model)
    return model.takeError();
  if (nodes.empty())
    nodes = listNodes(**model);
  if (!chosen.empty())
    returnNodes(**model, chosen);

  Expected<Session> session =
      Session::create(Library::build(std::move(*model), how), where);
  if (!session)
    return session.takeError();
  if (outputNames.empty())
    for (const nnc_tensor_info &output : getOutputs(session->getModel()))
      outputNames.emplace_back(output.name);
  auto tensors = inputs.fitTo(session->getModel(), MissingInputs::Generate);
  if (!tensors)
    return tensors.takeError();
  Expected<Tensors> results = session->run(*tensors);
  if (results && !chosen.empty())
    for_each(*results, negateFloats);
  return results;
}

Expected<Subject::Results> Subject::runBoth(ArrayRef<size_t> chosen) {
  CompileOptions reference = {.reference = true,
                              .shapes = options.shapes,
                              .dims = options.dims,
                              .bindings = options.bindings,
                              .samples = options.samples,
                              .outputs = options.outputs};
  Results results;
  if (Error error =
          run(reference, NNC_OPTIONS_INIT, chosen).moveInto(results.expected))
    return error;
  if (Error error =
          run(options, sessionOptions, chosen).moveInto(results.actual))
    return error;
  return results;
}

Expected<Subject::Tensors> Subject::runKeeping(ArrayRef<std::string> patterns) {
  CompileOptions wider = options;
  append_range(wider.keepFp32, patterns);
  return run(wider, sessionOptions, {});
}

Expected<std::vector<std::vector<std::string>>> Subject::listStages() const {
  std::unique_ptr<mlir::MLIRContext> context = createContext();
  Expected<Model> model = loadModel(*context, path, options);
  if (!model)
    return model.takeError();
  if (Error error = lowerToKernels(**model, options))
    return error;
  std::vector<std::vector<std::string>> stages;
  (*model)->walk([&](mlir::nn::StageOp stage) {
    SmallVector<StringRef> names = mlir::nn::getNodeNames(stage.getLoc());
    if (!names.empty())
      stages.emplace_back(names.begin(), names.end());
  });
  return stages;
}
