//===- Model.cpp - A model's function and signature -----------------------===//

#include "nnc/Import/Builder/Model.h"

#include "nnc/Dialect/Constants.h"
#include "nnc/Support/Suggest.h"

#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"

namespace nnc::importer {

Type getElementType(MLIRContext *context, nnc_dtype dtype) {
  unsigned width = 8 * nnc_dtype_size(dtype);
  switch (dtype) {
  case NNC_FLOAT16:
    return Float16Type::get(context);
  case NNC_BFLOAT16:
    return BFloat16Type::get(context);
  case NNC_FLOAT32:
    return Float32Type::get(context);
  case NNC_FLOAT64:
    return Float64Type::get(context);
  case NNC_BOOL:
    return IntegerType::get(context, 1);
  case NNC_UINT8:
  case NNC_UINT16:
  case NNC_UINT32:
  case NNC_UINT64:
    return IntegerType::get(context, width, IntegerType::Unsigned);
  default:
    return IntegerType::get(context, width);
  }
}

ModelBuilder::ModelBuilder(MLIRContext *context, const CompileOptions &options)
    : Builder(context), options(options), module(ModuleOp::create(getLoc())) {
  setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(*this, "main", getFunctionType({}, {}));
  setInsertionPointToEnd(function.addEntryBlock());
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

void ModelBuilder::checkOptionNames(ArrayRef<InputDeclaration> inputs) const {
  SetVector<StringRef> inputNames, dimensionNames;
  for (const InputDeclaration &input : inputs) {
    inputNames.insert(input.name);
    if (input.shape)
      for (const InputDeclaration::Dimension &dimension : *input.shape)
        if (!dimension.name.empty())
          dimensionNames.insert(dimension.name);
  }
  auto checkKeys = [](const auto &map, StringRef option, StringRef what,
                      const SetVector<StringRef> &names) {
    for (const std::string &name : llvm::make_first_range(map))
      if (!names.contains(name))
        fail("{0}: there is no {1} '{2}'{3}", option, what, name,
             suggest(name, names.getArrayRef()));
  };
  checkKeys(options.shapes, "--shape", "input", inputNames);
  checkKeys(options.bindings, "--bind", "input", inputNames);
  checkKeys(options.dims, "--dim", "dimension", dimensionNames);
}

/// Checks `shape` against the declaration, and fixes the dimensions it names.
void ModelBuilder::fixShape(const InputDeclaration &input,
                            ArrayRef<int64_t> shape) {
  if (!input.shape)
    return;
  check(shape.size() == input.shape->size(),
        "input '{0}' has rank {1}, but is given a shape of rank {2}",
        input.name, input.shape->size(), shape.size());
  for (auto [axis, declared, given] : llvm::enumerate(*input.shape, shape)) {
    if (given == NNC_DYNAMIC)
      continue;
    Expr expected = declared.extent.value_or(given);
    if (!declared.name.empty())
      expected = dimensions.try_emplace(declared.name, given).first->second;
    check(expected == given, "axis {0} of input '{1}' must be {2}, not {3}",
          axis, input.name, expected, given);
  }
}

Exprs ModelBuilder::getInputShape(const InputDeclaration &input) {
  auto declared = input.shape;
  if (auto given = options.shapes.find(input.name);
      given != options.shapes.end()) {
    if (!declared)
      declared.emplace(given->second.size());
    for (auto [dimension, extent] : llvm::zip_equal(*declared, given->second))
      if (extent != NNC_DYNAMIC)
        dimension.extent = extent;
  }
  if (!declared) {
    auto sample = options.samples.find(input.name);
    if (sample == options.samples.end())
      refuse("input '{0}' has no declared rank; give it a shape with --shape",
             input.name);
    return Exprs(ArrayRef(sample->second.shape));
  }
  Exprs shape;
  for (auto [axis, dimension] : llvm::enumerate(*declared)) {
    if (dimension.extent) {
      shape.push_back(*dimension.extent);
    } else if (dimension.name.empty()) {
      shape.push_back(
          newSymbol(llvm::formatv("{0}_{1}", input.name, axis).str()));
    } else {
      auto [entry, isNew] = dimensions.try_emplace(dimension.name);
      if (isNew)
        entry->second = newSymbol(dimension.name);
      shape.push_back(entry->second);
    }
  }
  return shape;
}

std::optional<Expr> ModelBuilder::findDimension(StringRef name) const {
  auto entry = dimensions.find(name);
  return entry == dimensions.end() ? std::nullopt
                                   : std::optional(entry->second);
}

Array ModelBuilder::bind(const InputDeclaration &input,
                         const HostTensor &value) {
  llvm::Expected<HostTensor> converted = value.convertTo(input.dtype);
  if (!converted)
    fail("the value of input '{0}': {1}", input.name,
         toString(converted.takeError()));
  Ints shape(ArrayRef(value.shape));
  // A number or a list, as typed on a command line, takes the declared shape.
  if (input.shape && shape.size() <= 1) {
    Exprs declared;
    for (const InputDeclaration::Dimension &dimension : *input.shape)
      declared.push_back(dimension.extent.value_or(1));
    if (product(declared) == value.size())
      shape = *getConstants(declared);
  }
  fixShape(input, shape);
  return constant(getTensor(Exprs(ArrayRef(shape)),
                            getElementType(getContext(), input.dtype)),
                  HeapAsmResourceBlob::allocateAndCopyWithAlign(
                      converted->bytes, alignof(std::max_align_t)));
}

Arrays ModelBuilder::addInputs(ArrayRef<InputDeclaration> inputs) {
  checkOptionNames(inputs);
  for (const auto &[name, extent] : options.dims)
    dimensions[name] = extent;
  Arrays arrays(inputs.size());
  for (auto [input, array] : llvm::zip_equal(inputs, arrays)) {
    if (options.shapes.contains(input.name))
      fixShape(input, options.shapes.at(input.name));
    if (options.bindings.contains(input.name))
      array = bind(input, options.bindings.at(input.name));
  }

  for (auto [input, array] : llvm::zip_equal(inputs, arrays)) {
    if (array)
      continue;
    Tensor type = getTensor(getInputShape(input),
                            getElementType(getContext(), input.dtype));
    StringAttr name = getStringAttr(input.name);
    array = {*this, getEntryBlock()->addArgument(type, NameLoc::get(name))};
    argumentNames.push_back(
        getDictionaryAttr(getNamedAttr(NNDialect::kNameAttr, name)));

    auto sample = options.samples.find(input.name);
    if (sample == options.samples.end() || sample->second.isFloat() ||
        sample->second.size() > 2 * kMaxRank)
      continue;
    Exprs values;
    for (size_t index : llvm::seq(sample->second.size()))
      values.push_back(static_cast<int64_t>(
          std::min<long double>(sample->second.get(index), INT64_MAX)));
    setSample(array, ints(values));
  }
  return arrays;
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

void ModelBuilder::addOutput(StringRef name, const Array &array) {
  results.push_back(array.value());
  resultNames.push_back(getDictionaryAttr(
      getNamedAttr(NNDialect::kNameAttr, getStringAttr(name))));
}

static void eraseUnused(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (!isOpTriviallyDead(op))
      return;
    if (auto constant = dyn_cast<ConstantOp>(op))
      releaseConstant(constant);
    op->erase();
  });
}

OwningOpRef<ModuleOp> ModelBuilder::takeModule() {
  check(!results.empty(), "the model has no outputs");
  setLoc(getUnknownLoc());
  func::ReturnOp::create(*this, results);
  function.setType(getFunctionType(getEntryBlock()->getArgumentTypes(),
                                   ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentNames);
  function.setAllResultAttrs(resultNames);
  eraseUnused(function);

  NamedAttrList counts;
  for (const auto &[name, count] : operators)
    counts.append(name, getI64IntegerAttr(count));
  (*module)->setAttr("nn.operators", getDictionaryAttr(counts));
  (*module)->setAttr("nn.sources", getArrayAttr(sources.getArrayRef()));

  std::string problem;
  ScopedDiagnosticHandler handler(getContext(), [&](Diagnostic &diagnostic) {
    if (problem.empty())
      problem = llvm::formatv(
          "node '{0}': {1}",
          llvm::join(getNodeNames(diagnostic.getLocation()), "', '"),
          diagnostic.str());
  });
  check(succeeded(verify(*module)), "{0}", problem);
  return std::move(module);
}

void checkNotPointer(StringRef start, StringRef name) {
  check(!start.starts_with("version https://git-lfs"),
        "{0} is a Git LFS pointer, not a model; run 'git lfs pull'", name);
}

std::unique_ptr<llvm::MemoryBuffer> readModelFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  check(!buffer.getError(), "cannot open the file: {0}",
        buffer.getError().message());
  check((*buffer)->getBufferSize() != 0, "the file is empty");
  checkNotPointer((*buffer)->getBuffer(), "the file");
  return std::move(*buffer);
}

llvm::Expected<OwningOpRef<ModuleOp>>
buildModel(MLIRContext &context, StringRef path, const CompileOptions &options,
           function_ref<void(ModelBuilder &)> read) {
  context.loadDialect<NNDialect>();
  try {
    ModelBuilder builder(&context, options);
    builder.addSource(path);
    read(builder);
    return builder.takeModule();
  } catch (const std::exception &error) {
    return llvm::createStringError(path + ": " + error.what());
  }
}

} // namespace nnc::importer
