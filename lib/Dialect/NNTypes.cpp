//===- NNTypes.cpp - The tensor type and the expression attributes --------===//

#include "Syntax.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::nn;

// Expressions own memory, so these hold vectors where generated storage would
// copy an array into the context and never destroy it.
namespace mlir::nn::detail {
struct TensorTypeStorage : TypeStorage {
  using KeyTy = std::tuple<ArrayRef<Expr>, Type, Layout>;

  explicit TensorTypeStorage(const KeyTy &key)
      : shape(std::get<0>(key)), elementType(std::get<1>(key)),
        layout(std::get<2>(key)) {}
  bool operator==(const KeyTy &key) const {
    return key == KeyTy(shape, elementType, layout);
  }
  static llvm::hash_code hashKey(const KeyTy &key) {
    return llvm::hash_combine(std::get<0>(key), std::get<1>(key));
  }
  static TensorTypeStorage *construct(TypeStorageAllocator &allocator,
                                      const KeyTy &key) {
    return new (allocator.allocate<TensorTypeStorage>()) TensorTypeStorage(key);
  }

  Exprs shape;
  Type elementType;
  Layout layout;
};

struct ExprArrayAttrStorage : AttributeStorage {
  using KeyTy = ArrayRef<Expr>;

  explicit ExprArrayAttrStorage(KeyTy key) : value(key) {}
  bool operator==(KeyTy key) const { return key == KeyTy(value); }
  static llvm::hash_code hashKey(KeyTy key) { return llvm::hash_value(key); }
  static ExprArrayAttrStorage *construct(AttributeStorageAllocator &allocator,
                                         KeyTy key) {
    return new (allocator.allocate<ExprArrayAttrStorage>())
        ExprArrayAttrStorage(key);
  }

  Exprs value;
};
} // namespace mlir::nn::detail

#define GET_ATTRDEF_CLASSES
#include "nnc/Dialect/NNAttributes.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "nnc/Dialect/NNTypes.cpp.inc"

void NNDialect::registerAttributesAndTypes() {
  addAttributes<ExprAttr, ExprArrayAttr>();
  addTypes<Tensor>();
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

Attribute ExprAttr::parse(AsmParser &parser, Type) {
  ExprAttr attr;
  if (parser.parseLess() || parseExpr(parser, attr) || parser.parseGreater())
    return {};
  return attr;
}

void ExprAttr::print(AsmPrinter &printer) const {
  printer.getStream() << '<' << getValue() << '>';
}

ArrayRef<Expr> ExprArrayAttr::getValue() const { return getImpl()->value; }

Attribute ExprArrayAttr::parse(AsmParser &parser, Type) {
  ExprArrayAttr attr;
  if (parser.parseLess() || parseExprs(parser, attr) || parser.parseGreater())
    return {};
  return attr;
}

void ExprArrayAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printExprs(printer, getValue());
  printer << '>';
}

//===----------------------------------------------------------------------===//
// The tensor type
//===----------------------------------------------------------------------===//

ArrayRef<Expr> Tensor::getShape() const { return getImpl()->shape; }
Type Tensor::getElementType() const { return getImpl()->elementType; }
const Layout &Tensor::getLayout() const { return getImpl()->layout; }

Type Tensor::getScalarType() const {
  if (auto integer = dyn_cast<IntegerType>(getElementType()))
    return IntegerType::get(getContext(), integer.getWidth());
  return getElementType();
}

int64_t Tensor::getElementBytes() const {
  return llvm::divideCeil(getElementType().getIntOrFloatBitWidth(), 8);
}

Expr Tensor::getStorageElements() const {
  return product(getLayout().getStorageShape(getShape()));
}

Expr Tensor::getOffset(ArrayRef<Expr> indices) const {
  return linearize(getLayout().getStorageIndices(indices),
                   getLayout().getStorageShape(getShape()));
}

static ParseResult parseLayoutPart(AsmParser &parser, Layout &layout) {
  if (succeeded(parser.parseOptionalKeyword("order")))
    return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
      return parser.parseInteger(layout.order.emplace_back());
    });
  return failure(
      parser.parseKeyword("pack") || parser.parseInteger(layout.packedAxis) ||
      parser.parseKeyword("by") || parser.parseInteger(layout.packWidth));
}

/// Why these make no tensor type, or null.
static const char *findDefect(ArrayRef<Expr> shape, Type elementType,
                              const Layout &layout) {
  if (!elementType.isIntOrFloat() || elementType.isSignedInteger())
    return "elements must be floats, or signless or unsigned integers";
  for (const Expr &extent : shape) {
    bool valid = extent.getConstant().value_or(0) >= 0;
    extent.walk(
        [&](const Atom &atom) { valid &= atom.getKind() != Atom::Variable; });
    if (!valid)
      return "an extent must not be negative or use a loop variable";
  }
  auto axes = llvm::seq<unsigned>(shape.size());
  if (!layout.order.empty() &&
      !std::is_permutation(axes.begin(), axes.end(), layout.order.begin(),
                           layout.order.end()))
    return "the order must list each axis once";
  if (!layout.packWidth ||
      (layout.isPacked() && layout.packedAxis >= shape.size()))
    return "the pack needs an axis of the tensor and a positive width";
  return nullptr;
}

Type Tensor::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  Exprs shape;
  Type elementType;
  Layout layout;
  if (parser.parseLess() || parseExprs(parser, shape) ||
      parser.parseType(elementType))
    return {};
  while (succeeded(parser.parseOptionalComma()))
    if (parseLayoutPart(parser, layout))
      return {};
  if (parser.parseGreater())
    return {};
  if (const char *defect = findDefect(shape, elementType, layout)) {
    parser.emitError(loc, defect);
    return {};
  }
  return get(shape, elementType, layout);
}

void Tensor::print(AsmPrinter &printer) const {
  printer << '<';
  printExprs(printer, getShape());
  printer << ' ' << getElementType();
  const Layout &layout = getLayout();
  if (!layout.order.empty()) {
    printer << ", order [";
    llvm::interleaveComma(layout.order, printer);
    printer << ']';
  }
  if (layout.isPacked())
    printer << ", pack " << layout.packedAxis << " by " << layout.packWidth;
  printer << '>';
}
