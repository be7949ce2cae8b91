//===- Model.h - A model's function and signature ---------------*- C++ -*-===//

#ifndef NNC_IMPORT_BUILDER_MODEL_H
#define NNC_IMPORT_BUILDER_MODEL_H

#include "nnc/Driver/Options.h"
#include "nnc/Import/Builder/Builder.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

namespace nnc::importer {

/// An input as the model's file declares it.
struct InputDeclaration {
  struct Dimension {
    std::optional<int64_t> extent;
    /// Open dimensions with one name, other than "", are equal.
    std::string name;
  };

  std::string name;
  nnc_dtype dtype;
  /// Unset if even the rank is open.
  std::optional<SmallVector<Dimension>> shape;
};

Type getElementType(MLIRContext *context, nnc_dtype dtype);

/// Builds the module around a graph.
class ModelBuilder : public Builder {
public:
  ModelBuilder(MLIRContext *context, const CompileOptions &options);

  /// Applies the options' shapes, dims, bindings and samples.
  Arrays addInputs(ArrayRef<InputDeclaration> inputs);
  void addOutput(StringRef name, const Array &array);
  /// The extent of the inputs' dimensions that are called `name`.
  std::optional<Expr> findDimension(StringRef name) const;

  /// The block whose start every op can see.
  Block *getEntryBlock() { return &function.front(); }
  void countOperator(StringRef name) { ++operators[name.str()]; }
  void addSource(StringRef path) { sources.insert(getStringAttr(path)); }

  /// Removes what no output needs, and verifies the rest.
  OwningOpRef<ModuleOp> takeModule();

  const CompileOptions &options;

private:
  void checkOptionNames(ArrayRef<InputDeclaration> inputs) const;
  void fixShape(const InputDeclaration &input, ArrayRef<int64_t> shape);
  Exprs getInputShape(const InputDeclaration &input);
  Array bind(const InputDeclaration &input, const HostTensor &value);

  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
  llvm::StringMap<Expr> dimensions;
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> argumentNames, resultNames;
  std::map<std::string, int64_t> operators;
  SetVector<Attribute> sources;
};

/// Fails unless the file can be read and holds something of its own.
std::unique_ptr<llvm::MemoryBuffer> readModelFile(StringRef path);
/// Fails if a file, which a message calls `name`, starts as a Git LFS pointer.
void checkNotPointer(StringRef start, StringRef name);

/// Runs a reader, and reports what it throws as an error about `path`.
llvm::Expected<OwningOpRef<ModuleOp>>
buildModel(MLIRContext &context, StringRef path, const CompileOptions &options,
           function_ref<void(ModelBuilder &)> read);

} // namespace nnc::importer

#endif // NNC_IMPORT_BUILDER_MODEL_H
