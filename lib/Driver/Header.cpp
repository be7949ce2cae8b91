//===- Header.cpp - The C header of a compiled model ----------------------===//

#include "Header.h"

#include "llvm/ADT/StringSet.h"

using namespace llvm;
using namespace nnc;

/// Makes any text safe within a comment: it can end none, start none, and form
/// no trigraph or line splice.
static std::string escape(StringRef text) {
  std::string result;
  for (char c : text)
    if (isPrint(c) && !StringRef("*?\\\"").contains(c))
      result += c;
    else
      result += "\\x" + toHex(StringRef(&c, 1), /*LowerCase=*/true);
  return result;
}

static std::string getCType(nnc_dtype dtype) {
  switch (dtype) {
  case NNC_FLOAT32:
    return "float";
  case NNC_FLOAT64:
    return "double";
  case NNC_FLOAT16:
  case NNC_BFLOAT16:
    return "uint16_t";
  case NNC_BOOL:
    return "uint8_t";
  default:
    return std::string(nnc_dtype_name(dtype)) + "_t";
  }
}

static void printTensors(raw_ostream &os, StringRef macroPrefix,
                         ArrayRef<Signature::Tensor> tensors) {
  os << "#define " << macroPrefix << "_COUNT " << tensors.size() << "\n";
  for (auto [index, tensor] : enumerate(tensors)) {
    os << "/* " << index << ": \"" << escape(tensor.name) << "\", "
       << nnc_dtype_name(tensor.dtype) << '['
       << escape(join(tensor.extents, ", ")) << "] */\n";
    if (!is_contained(tensor.shape, NNC_DYNAMIC))
      os << "#define " << macroPrefix << '_' << index << "_ELEMENTS "
         << product_of(tensor.shape) << "\n";
  }
  os << "\n";
}

static void printRun(raw_ostream &os, const Signature &signature) {
  os << "/* Runs the model on dense, row-major tensors in the caller's memory. "
        "*/\n"
     << "nnc_status " << signature.prefix << "_run(\n    nnc_session *session";
  StringSet<> used;
  // The prefixes keep a name from being a keyword or a macro.
  auto printParameters = [&](ArrayRef<Signature::Tensor> tensors,
                             StringRef qualifier, StringRef prefix) {
    for (auto [index, tensor] : enumerate(tensors)) {
      std::string name = makeIdentifier((prefix + tensor.name).str());
      while (!used.insert(name).second)
        name += "_" + utostr(index);
      os << ",\n    " << qualifier << getCType(tensor.dtype) << " *" << name;
    }
  };
  printParameters(signature.inputs, "const ", "in_");
  printParameters(signature.outputs, "", "out_");
  os << ");\n\n";
}

void nnc::printHeader(const Signature &signature, raw_ostream &os) {
  // The guard keeps the prefix's case, by which two models may differ.
  std::string guard = "NNC_MODEL_" + signature.prefix + "_H";
  std::string macroPrefix = StringRef(signature.prefix).upper();
  os << kHeaderMarker << "\n\n#ifndef " << guard << "\n#define " << guard
     << "\n\n#include <nnc/runtime.h>\n\n";
  printTensors(os, macroPrefix + "_INPUT", signature.inputs);
  printTensors(os, macroPrefix + "_OUTPUT", signature.outputs);
  os << "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
     << "/* The model, for nnc_session_create. */\n"
     << "const nnc_model *" << signature.prefix << "_model(void);\n\n";
  if (signature.isStatic())
    printRun(os, signature);
  else
    os << "/* Some shapes are dynamic, so run it with nnc_session_run. */\n\n";
  os << "#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}
