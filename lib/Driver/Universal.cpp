//===- Universal.cpp - One file for several of Apple's architectures ------===//

#include "Compilation.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/MachO.h"
#include "llvm/Object/MachOUniversalWriter.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;
using namespace nnc;

namespace {
/// The result of compiling for one architecture.
struct Part {
  ScratchFolder scratch;
  Artifacts artifacts;
  object::OwningBinary<object::Binary> binary;
};
} // namespace

static Expected<Part> compilePart(mlir::ModuleOp model, CompileOptions options,
                                  StringRef triple, StringRef outputPath) {
  if (!Triple(Triple::normalize(triple)).isOSBinFormatMachO())
    return createStringError("only Apple's triples can share a file, and '" +
                             triple + "' is not one");
  options.triple = triple;
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  Expected<Artifacts> artifacts =
      compileInto(*scratch, cloneWithConstants(model), options, outputPath);
  if (!artifacts)
    return artifacts.takeError();
  if (!artifacts->summary.weightsPath.empty())
    return createStringError("a model with a weights file must be compiled for "
                             "one triple at a time");
  auto binary = object::createBinary(artifacts->outputs.back().scratchPath);
  if (!binary)
    return binary.takeError();
  return Part{std::move(*scratch), std::move(*artifacts), std::move(*binary)};
}

static Expected<object::Slice> getSlice(const object::Binary &binary) {
  if (const auto *archive = dyn_cast<object::Archive>(&binary))
    return object::Slice::create(*archive);
  return object::Slice(cast<object::MachOObjectFile>(binary));
}

Expected<Artifacts> nnc::compileUniversalInto(const ScratchFolder &scratch,
                                              Model model,
                                              const CompileOptions &options,
                                              StringRef outputPath) {
  std::vector<Part> parts;
  SmallVector<object::Slice> slices;
  StringSet<> architectures;
  for (StringRef triple : split(options.triple, ',')) {
    Expected<Part> part = compilePart(*model, options, triple, outputPath);
    if (!part)
      return part.takeError();
    parts.push_back(std::move(*part));
    Expected<object::Slice> slice = getSlice(*parts.back().binary.getBinary());
    if (!slice)
      return slice.takeError();
    if (!architectures.insert(slice->getArchString()).second)
      return createStringError("two triples have the architecture " +
                               slice->getArchString());
    slices.push_back(*slice);
  }

  // Every part has the same header.
  Artifacts artifacts = parts.front().artifacts;
  Output &header = artifacts.outputs.front(), &file = artifacts.outputs.back();
  std::string headerPath = scratch.getPath("header");
  if (std::error_code error = sys::fs::rename(
          std::exchange(header.scratchPath, headerPath), headerPath))
    return createFileError(headerPath, error);
  file.scratchPath = scratch.getPath("universal");
  if (Error error = tryWriteFile(file.scratchPath, [&](raw_ostream &os) {
        return object::writeUniversalBinaryToStream(slices, os);
      }))
    return error;
  return artifacts;
}
