//===- Driver.h - Compile a model from file to file -------------*- C++ -*-===//
//
// The calls behind the command line. Diagnostics come back as the text of an
// llvm::Error. One compilation runs at a time, since linking resets LLVM's
// global options; each uses all cores.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_DRIVER_DRIVER_H
#define NNC_DRIVER_DRIVER_H

#include "nnc/Driver/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace nnc {

/// Makes a context with the dialects that compilation needs. It keeps what a
/// model interns, so use a new one for each model.
std::unique_ptr<mlir::MLIRContext> createContext();

using Model = mlir::OwningOpRef<mlir::ModuleOp>;

/// Reads an ONNX file, an ncnn `.param` file or `.mlir` text, applying the
/// shapes, dims, bindings and outputs of `options`.
llvm::Expected<Model> loadModel(mlir::MLIRContext &context,
                                llvm::StringRef path,
                                const CompileOptions &options);

/// A convolution or a matrix product.
struct Product {
  std::string nodes;
  /// What it multiplies. Integers count as signed.
  nnc_dtype factors;

  bool operator==(const Product &) const = default;
};

struct CompileSummary {
  std::string prefix;
  std::string headerPath;
  /// Empty if the weights are in the object.
  std::string weightsPath;
  uint64_t weightBytes = 0;
  /// Unset if it depends on the inputs.
  std::optional<uint64_t> scratchBytes, flops;
  unsigned kernels = 0, launches = 0;
  std::vector<Product> products;
};

/// Writes `outputPath` and a C header beside it. The suffix picks an object
/// (.o, .obj), a static library (.a, .lib) or a shared library (.so). If it
/// fails, earlier files stay as they were.
llvm::Expected<CompileSummary>
compile(Model model, const CompileOptions &options, llvm::StringRef outputPath);

/// Turns the model into kernels with planned memory, as they would be for the
/// first variant.
llvm::Error lowerToKernels(mlir::ModuleOp model, const CompileOptions &options);

enum class EmitStage { NN, Kernels, LLVM, Assembly, SPIRV };

/// Compiles as far as `stage` and prints the result.
llvm::Error emit(Model model, const CompileOptions &options, EmitStage stage,
                 llvm::raw_ostream &os);

/// A compiled model in this process, for use with <nnc/runtime.h>. It must
/// outlive its sessions.
class Library {
public:
  /// Loads a shared library that `compile` made.
  static llvm::Expected<Library> open(llvm::StringRef path);
  /// Compiles to a temporary shared library and loads it.
  static llvm::Expected<Library> build(Model model,
                                       const CompileOptions &options);

  Library(Library &&) noexcept;
  Library &operator=(Library &&) noexcept;
  ~Library();

  const nnc_model *getModel() const;

private:
  struct Impl;
  explicit Library(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl;
};

/// Adds the dialects that compilation needs.
void registerDialects(mlir::DialectRegistry &registry);

/// Registers every pass, and the whole pipeline as `nn-pipeline`.
void registerPasses();

} // namespace nnc

#endif // NNC_DRIVER_DRIVER_H
