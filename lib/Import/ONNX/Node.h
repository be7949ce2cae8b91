//===- Node.h - What an operator's importer sees ----------------*- C++ -*-===//
//
// No protobuf header is included here, which keeps the operators' files quick
// to compile.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_IMPORT_ONNX_NODE_H
#define NNC_LIB_IMPORT_ONNX_NODE_H

#include "nnc/Import/Builder/Layers.h"
#include "nnc/Import/Builder/Model.h"

namespace onnx {
class AttributeProto;
class NodeProto;
class OpSchema;
} // namespace onnx

namespace nnc::importer {

class Scope;
struct Pieces;
struct Quantized;

/// What a name in a graph stands for: a tensor, a sequence, or nothing. An
/// optional is what it holds.
struct Datum {
  Datum(const Array &tensor = {}) : tensor(tensor) {}
  explicit Datum(std::vector<Array> sequence) : sequence(std::move(sequence)) {}
  bool isPresent() const { return tensor || sequence || pieces; }

  Array tensor;
  /// A sequence is one of these, by whether its length is known.
  std::optional<std::vector<Array>> sequence;
  std::shared_ptr<const Pieces> pieces;
  /// The integers that `tensor` was dequantised from, if any.
  std::shared_ptr<const Quantized> source;
};
using Data = std::vector<Datum>;

/// Takes one side of a branch; the two must agree in their sequences' lengths.
Data branchOnData(Builder &b, const Expr &condition,
                  function_ref<Data(bool taken)> build);

class Node {
public:
  Node(Scope &scope, const onnx::NodeProto &proto, const onnx::OpSchema *schema,
       int64_t opset);

  ModelBuilder &b;
  /// The version of the operator's domain that the model imports.
  const int64_t opset;
  Data inputs, outputs;

  /// A tensor that must be there.
  Array operator[](size_t input) const;
  /// A tensor, or null.
  Array optional(size_t input) const;
  Arrays tensors(size_t first = 0) const;
  const std::vector<Array> &sequence(size_t input) const;
  std::string getInputName(size_t input) const;
  Exprs read(size_t input) const;
  Expr readOne(size_t input) const;
  /// Integers that must be valid extents.
  Exprs readShape(size_t input) const;
  Ints readStatic(size_t input) const;
  /// A list that early opsets have as an attribute, and later ones as an input.
  std::optional<Exprs> readList(StringRef attribute, size_t input) const;
  std::optional<Ints> readStaticList(StringRef attribute, size_t input) const;

  bool wants(size_t output) const;
  void set(size_t output, const Datum &value);
  void setAll(ArrayRef<Array> values);

  /// An attribute that the node lacks has the schema's default, or `fallback`.
  /// A list may be absent, and is then empty.
  bool has(StringRef name) const;
  int64_t getInt(StringRef name, std::optional<int64_t> fallback = {}) const;
  bool getFlag(StringRef name) const { return getInt(name, 0) != 0; }
  double getFloat(StringRef name, std::optional<double> fallback = {}) const;
  StringRef getString(StringRef name, const char *fallback = nullptr) const;
  Ints getInts(StringRef name) const;
  SmallVector<double> getFloats(StringRef name) const;
  SmallVector<StringRef> getStrings(StringRef name) const;
  Array getTensor(StringRef name) const;
  Type getType(StringRef name, Type fallback = {}) const;
  /// The value that `choices` pairs with a string attribute.
  template <typename T>
  T choose(StringRef name,
           std::initializer_list<std::pair<StringRef, T>> choices) const {
    StringRef text = getString(name, choices.begin()->first.data());
    for (const auto &[choice, value] : choices)
      if (choice == text)
        return value;
    fail("'{0}' is not a value of the attribute '{1}'", text, name);
  }

  /// Imports the graph in an attribute at the insertion point.
  Data runGraph(StringRef name, const Data &arguments = {}) const;
  const onnx::AttributeProto *findAttribute(StringRef name) const;

private:
  const onnx::AttributeProto *getAttribute(StringRef name, int type,
                                           bool isRequired) const;

  Scope &scope;
  const onnx::NodeProto &proto;
  const onnx::OpSchema *schema;
};

/// The operators that have an importer, by name; outside the default domain
/// that is "domain.Name".
class OperatorTable {
public:
  using Importer = std::function<void(Node &)>;
  static const Importer *find(StringRef name);

  /// `import` returns the only output, or else sets the outputs itself.
  template <typename Function>
  void add(StringRef name, Function import) {
    if constexpr (std::is_void_v<std::invoke_result_t<Function, Node &>>)
      importers[name] = import;
    else
      importers[name] = [import](Node &n) { n.set(0, import(n)); };
  }
  /// Tries `import` first, and the earlier importer if that returns false.
  void intercept(StringRef name,
                 std::function<bool(Node &, const Importer &earlier)> import) {
    importers[name] = [import, earlier = importers.at(name)](Node &n) {
      if (!import(n, earlier))
        earlier(n);
    };
  }

private:
  OperatorTable();
  llvm::StringMap<Importer> importers;
};

/// One for each file in Operators/.
#define FAMILY(name) void add##name##Operators(OperatorTable &table);
#include "Operators/Families.def"

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_ONNX_NODE_H
