//===- Diagnostics.cpp - MLIR's diagnostics as an llvm::Error -------------===//

#include "Diagnostics.h"

#include "nnc/Dialect/NN.h"

using namespace mlir;
using namespace nnc;

static std::string format(Diagnostic &diagnostic) {
  std::string text;
  llvm::raw_string_ostream os(text);
  Location loc = diagnostic.getLocation();
  if (auto position = loc->findInstanceOf<FileLineColLoc>())
    os << position.getFilename().getValue() << ':' << position.getLine() << ':'
       << position.getColumn() << ": ";
  if (SmallVector<StringRef> nodes = nn::getNodeNames(loc); !nodes.empty())
    os << "node '" << nodes.front() << "': ";
  os << diagnostic;
  for (Diagnostic &note : diagnostic.getNotes())
    os << "\n  " << note;
  return text;
}

ErrorCollector::ErrorCollector(MLIRContext *context)
    : handler(context, [this](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
          errors.push_back(format(diagnostic));
        else if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
          llvm::errs() << "warning: " << format(diagnostic) << '\n';
      }) {}

llvm::Error ErrorCollector::takeError() {
  if (errors.empty())
    return llvm::createStringError("compilation failed without a reason");
  return llvm::createStringError(llvm::join(std::exchange(errors, {}), "\n"));
}

llvm::Error ErrorCollector::addTo(llvm::Error error) {
  if (!error)
    return error;
  errors.push_back(llvm::toString(std::move(error)));
  return takeError();
}
