//===- Signature.cpp - A model as C sees it -------------------------------===//

#include "nnc/Driver/Signature.h"

#include "nnc/CodeGen/Common/HostProgram.h"

using namespace mlir;
using namespace nnc;

static Signature::Tensor describe(Type type, StringAttr name,
                                  const Twine &fallback) {
  auto tensor = cast<nn::Tensor>(type);
  Signature::Tensor result = {name ? name.str() : fallback.str(),
                              nn::getDType(tensor.getElementType())};
  for (const nn::Expr &extent : tensor.getShape()) {
    result.shape.push_back(extent.getConstant().value_or(NNC_DYNAMIC));
    const nn::Atom *atom = extent.getAtom();
    std::string text = extent.str();
    llvm::erase(text, '@');
    result.extents.push_back(atom && atom->isSymbol() ? atom->getName().str()
                                                      : text);
  }
  return result;
}

Signature::Signature(func::FuncOp model, std::string prefix)
    : prefix(std::move(prefix)) {
  StringRef key = nn::NNDialect::kNameAttr;
  for (auto [index, type] : llvm::enumerate(model.getArgumentTypes()))
    inputs.push_back(describe(type,
                              model.getArgAttrOfType<StringAttr>(index, key),
                              "input_" + Twine(index)));
  for (auto [index, type] : llvm::enumerate(model.getResultTypes()))
    outputs.push_back(
        describe(type, model.getResultAttrOfType<StringAttr>(index, key),
                 "output_" + Twine(index)));
}

bool Signature::isStatic() const {
  return llvm::none_of(llvm::concat<const Tensor>(inputs, outputs),
                       [](const Tensor &tensor) {
                         return llvm::is_contained(tensor.shape, NNC_DYNAMIC);
                       });
}

std::string nnc::makeIdentifier(StringRef text) {
  std::string result;
  for (char c : text)
    if (llvm::isAlnum(c))
      result += c;
    else if (!result.ends_with('_'))
      result += '_';
  return StringRef(result).trim('_').str();
}

/// Whether PREFIX_model and PREFIX_run are identifiers that the runtime leaves
/// free.
static bool canServe(StringRef prefix) {
  return !prefix.empty() && !llvm::isDigit(prefix.front()) &&
         llvm::all_of(prefix,
                      [](char c) { return llvm::isAlnum(c) || c == '_'; }) &&
         !llvm::is_contained({"nnc", "nnc_session", "nnc_library"}, prefix);
}

llvm::Expected<std::string> nnc::choosePrefix(StringRef name, StringRef stem) {
  if (name.empty()) {
    std::string prefix = makeIdentifier(stem);
    return canServe(prefix) ? prefix : makeIdentifier("model_" + prefix);
  }
  if (!canServe(name))
    return llvm::createStringError(
        "the name '" + name +
        "' is not a C identifier, or is one that the runtime uses");
  return name.str();
}
