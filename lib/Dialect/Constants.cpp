//===- Constants.cpp - Reading and making constant tensors ----------------===//

#include "nnc/Dialect/Constants.h"

#include "nnc/Support/Ranges.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::nn;

/// Up to here a constant is an attribute, which prints readably and is never
/// freed.
static constexpr size_t kMaxInlineBytes = 256;
static constexpr size_t kBlobAlignment = 64;

ConstantData::ConstantData(ConstantOp op) : type(op.getType()) {
  if (auto dense = dyn_cast<DenseElementsAttr>(op.getValue())) {
    bytes = dense.getRawData();
    splat = dense.isSplat();
  } else {
    bytes = cast<DenseResourceElementsAttr>(op.getValue()).getData();
  }
}

TypedAttr ConstantData::getScalar(int64_t offset) const {
  int64_t size = type.getElementBytes();
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + (splat ? 0 : offset) * size, size);
  Type scalar = type.getScalarType();
  unsigned width = scalar.getIntOrFloatBitWidth();
  APInt value(width, width == 1 ? bits != 0 : bits);
  if (auto floatType = dyn_cast<FloatType>(scalar))
    return FloatAttr::get(scalar,
                          APFloat(floatType.getFloatSemantics(), value));
  return IntegerAttr::get(scalar, value);
}

static RankedTensorType getValueType(Tensor type) {
  Type element = type.getElementType();
  return RankedTensorType::get(
      {*type.getStorageElements().getConstant()},
      element.isInteger(1) ? IntegerType::get(type.getContext(), 8) : element);
}

ConstantOp nn::createConstant(OpBuilder &builder, Location loc, Tensor type,
                              AsmResourceBlob blob) {
  RankedTensorType valueType = getValueType(type);
  ElementsAttr value;
  if (blob.getData().size() <= kMaxInlineBytes)
    value = DenseElementsAttr::getFromRawBuffer(valueType, blob.getData());
  else
    value = DenseResourceElementsAttr::get(valueType, "blob", std::move(blob));
  return ConstantOp::create(builder, loc, type, value);
}

ConstantOp nn::createConstant(OpBuilder &builder, Location loc, Tensor type,
                              function_ref<void(MutableArrayRef<char>)> fill) {
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
      *type.getStorageBytes().getConstant(), kBlobAlignment);
  llvm::fill(blob.getMutableData(), 0);
  fill(blob.getMutableData());
  return createConstant(builder, loc, type, std::move(blob));
}

namespace {
/// Fills storage in memory order, in the largest blocks that are a plain
/// strided copy.
class Rearrangement {
public:
  Rearrangement(Tensor type, ConstantOp source, ArrayRef<Expr> indices,
                ArrayRef<Expr> conditions);

  template <typename T>
  T *write(T *out, size_t axis = 0);

private:
  template <typename T>
  T *copyBlock(T *out, size_t axis, int64_t first) const;
  bool holdsInBlock(size_t axis) const;
  static std::optional<int64_t> getSlope(const Expr &expr, unsigned axis) {
    std::optional<Expr> slope = expr.getCoefficient(Var::local(axis));
    return slope ? slope->getConstant() : std::nullopt;
  }
  int64_t evaluate(const Expr &expr) const {
    return expr.evaluate(
        [&](const Atom &atom) { return position[atom.getVar().index]; });
  }

  ConstantData data;
  /// Over the storage axes, as local variables.
  SmallVector<int64_t> extents, position, strides;
  Expr offset;
  Exprs guards;
  /// From this axis on, the offset and the guards have constant slopes.
  size_t firstLinear;
};
} // namespace

Rearrangement::Rearrangement(Tensor type, ConstantOp source,
                             ArrayRef<Expr> indices, ArrayRef<Expr> conditions)
    : data(source) {
  const Layout &layout = type.getLayout();
  Exprs shape = layout.getStorageShape(type.getShape());
  Exprs logical(type.getRank());
  for (unsigned axis = 0; axis < logical.size(); ++axis)
    logical[layout.order.empty() ? axis : layout.order[axis]] =
        Var::local(axis);
  Exprs allConditions(conditions);
  if (layout.isPacked()) {
    Expr &packed = logical[layout.packedAxis];
    packed = packed * layout.packWidth + Var::local(logical.size());
    allConditions.push_back(type.getDim(layout.packedAxis) - 1 -
                            Var::point(layout.packedAxis));
  }
  while (shape.size() > 1 && shape.back() == 1) {
    for (Expr &index : logical)
      index = index.substitute(Var::local(shape.size() - 1), 0);
    shape.pop_back();
  }
  if (shape.empty())
    shape.push_back(1);

  Ranges ranges;
  ranges.add(Var::Local, shape);
  auto translate = [&](const Expr &expr) {
    return ranges.simplify(expr.substitute(Var::Point, logical));
  };
  offset = translate(source.getType().getOffset(indices));
  for (const Expr &condition : allConditions)
    if (Expr guard = translate(condition); !ranges.isNonNegative(guard))
      guards.push_back(guard);
  extents = *getConstants(shape);
  position.resize(extents.size());
  strides.resize(extents.size());
  for (firstLinear = extents.size(); firstLinear > 0; --firstLinear) {
    auto slope = [&](const Expr &of) { return getSlope(of, firstLinear - 1); };
    if (!slope(offset) || !llvm::all_of(guards, slope))
      break;
    strides[firstLinear - 1] = *slope(offset);
  }
}

/// Copies the block that `axis` and those inside it span.
template <typename T>
T *Rearrangement::copyBlock(T *out, size_t axis, int64_t first) const {
  int64_t extent = extents[axis], stride = strides[axis];
  if (axis + 1 < extents.size())
    for (int64_t at = 0; at < extent; ++at)
      out = copyBlock(out, axis + 1, first + at * stride);
  else
    for (int64_t at = 0; at < extent; ++at)
      *out++ = data.get<T>(first + at * stride);
  return out;
}

/// Whether the guards hold throughout the block, given that they are linear.
bool Rearrangement::holdsInBlock(size_t axis) const {
  return llvm::all_of(guards, [&](const Expr &guard) {
    int64_t lowest = evaluate(guard);
    for (size_t inner = axis; inner < extents.size(); ++inner)
      lowest +=
          std::min<int64_t>(*getSlope(guard, inner), 0) * (extents[inner] - 1);
    return lowest >= 0;
  });
}

template <typename T>
T *Rearrangement::write(T *out, size_t axis) {
  if (axis >= firstLinear && holdsInBlock(axis)) {
    if (axis < extents.size())
      return copyBlock(out, axis, evaluate(offset));
    *out = data.get<T>(evaluate(offset));
  }
  if (axis == extents.size())
    return out + 1;
  for (; position[axis] < extents[axis]; ++position[axis])
    out = write(out, axis + 1);
  position[axis] = 0;
  return out;
}

ConstantOp nn::createRearranged(OpBuilder &builder, Location loc, Tensor type,
                                ConstantOp source, ArrayRef<Expr> indices,
                                ArrayRef<Expr> conditions) {
  return createConstant(builder, loc, type, [&](MutableArrayRef<char> bytes) {
    if (bytes.empty())
      return;
    Rearrangement rearrangement(type, source, indices, conditions);
    switch (type.getElementBytes()) {
    case 1:
      rearrangement.write(bytes.data());
      break;
    case 2:
      rearrangement.write(reinterpret_cast<uint16_t *>(bytes.data()));
      break;
    case 4:
      rearrangement.write(reinterpret_cast<uint32_t *>(bytes.data()));
      break;
    default:
      rearrangement.write(reinterpret_cast<uint64_t *>(bytes.data()));
    }
  });
}

void nn::releaseConstant(ConstantOp op) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue()))
    resource.getRawHandle().getResource()->setBlob({});
}

void nn::eraseIfUnusedConstant(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || !value.use_empty())
    return;
  releaseConstant(constant);
  constant.erase();
}
