//===- ImageInput.cpp - Take an input as a picture's bytes ----------------===//
//
// Each element of the old input is a gather from the bytes, or a blend of four.
// Positions and weights are exact integer expressions of the element's indices,
// so all of it fuses into one stage.
//
//===----------------------------------------------------------------------===//

#include "nnc/Dialect/Constants.h"
#include "nnc/Dialect/Scalars.h"
#include "nnc/Support/ImageAxes.h"
#include "nnc/Support/Suggest.h"
#include "nnc/Transforms/Passes.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::nn {
#define GEN_PASS_DEF_IMAGEINPUTPASS
#include "nnc/Transforms/Passes.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
/// Builds tensors of the old input's shape from the new input.
class PictureReader {
public:
  PictureReader(BlockArgument input, nnc::ImageAxes axes, int64_t pixelBytes)
      : builder(input.getLoc(), OpBuilder::atBlockBegin(input.getOwner())),
        input(input), type(getTensorType(input)), axes(axes),
        pixelBytes(pixelBytes), height(type.getDim(axes.height)),
        width(type.getDim(axes.height + 1)) {}

  /// Changes the input's type, and may add one for the width.
  void retype(func::FuncOp model, StringRef name, bool resize, bool stride);
  /// Byte `offset` of each element's pixel, as a float.
  Value read(const Expr &offset);
  /// `a * x + b * y`, for scalars `a` and `b`.
  Value blend(double a, Value x, double b, Value y);
  /// `(levels / 255 - mean) / deviation`, in the old input's type.
  Value normalize(Value levels, ArrayRef<double> mean,
                  ArrayRef<double> deviation);

private:
  Value map(ValueRange inputs, Type elementType,
            function_ref<Value(ImplicitLocOpBuilder &, ValueRange)> body);
  Value gather(const Expr &row, const Expr &column, const Expr &offset);
  Value interpolate(size_t axis, const Expr &extent,
                    function_ref<Value(const Expr &)> readAt);
  Value perChannel(function_ref<float(size_t)> valueOf);

  ImplicitLocOpBuilder builder;
  BlockArgument input;
  Tensor type;
  nnc::ImageAxes axes;
  int64_t pixelBytes;
  /// Of the picture.
  Expr height, width;
  bool hasStride = false;
};

struct ImageInputPass : nn::impl::ImageInputPassBase<ImageInputPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(rewrite()))
      signalPassFailure();
  }
  LogicalResult rewrite();
  FailureOr<BlockArgument> findInput();
  Value readLevels(PictureReader &reader, nnc::ImageAxes axes);
};
} // namespace

void PictureReader::retype(func::FuncOp model, StringRef name, bool resize,
                           bool stride) {
  auto getSymbol = [&](StringRef suffix) {
    return Expr::symbol((name + suffix).str());
  };
  auto require = [&](ArrayRef<Expr> conditions, const Twine &problem) {
    RequireOp::create(builder, conditions,
                      ("picture '" + name + "' " + problem).str());
  };
  if (resize) {
    height = getSymbol("_height");
    width = getSymbol("_width");
  }
  Exprs shape(type.getShape().take_front(type.getRank() == 4));
  hasStride = stride;
  if (stride)
    shape.append({height, getSymbol("_stride")});
  else
    shape.append({height, width, pixelBytes});
  input.setType(Tensor::get(shape, builder.getIntegerType(8, false)));

  // Rows of bytes do not tell how many pixels they hold.
  bool takesWidth = stride && !width.isConstant();
  Block &body = model.front();
  model.setFunctionType(
      builder.getFunctionType(body.getArgumentTypes(), model.getResultTypes()));
  if (takesWidth) {
    unsigned index = input.getArgNumber() + 1;
    NamedAttribute named(NNDialect::kNameAttr,
                         builder.getStringAttr(name + "_width"));
    (void)model.insertArgument(index, Tensor::get({}, builder.getI32Type()),
                               builder.getDictionaryAttr(named),
                               input.getLoc());
    ReadSymbolOp::create(builder, body.getArgument(index), ArrayRef(width));
  }
  if (stride)
    require(shape.back() - width * pixelBytes,
            "has rows shorter than its width");
  if (resize)
    require({height - 1, width - 1}, "is empty");
}

Value PictureReader::map(
    ValueRange inputs, Type elementType,
    function_ref<Value(ImplicitLocOpBuilder &, ValueRange)> body) {
  return ElementwiseOp::create(
      builder, type.withElementType(elementType), inputs,
      [&](OpBuilder &inner, Location loc, ValueRange elements) {
        ImplicitLocOpBuilder located(loc, inner);
        return body(located, elements);
      });
}

Value PictureReader::gather(const Expr &row, const Expr &column,
                            const Expr &offset) {
  Exprs indices = Expr::vars(Var::Point, type.getRank() == 4);
  if (hasStride)
    indices.append({row, column * pixelBytes + offset});
  else
    indices.append({row, column, offset});
  Value bytes = GatherOp::create(
      builder, type.withElementType(getTensorType(input).getElementType()),
      input, indices, ValueRange());
  Type f32 = builder.getF32Type();
  return map(bytes, f32, [&](ImplicitLocOpBuilder &b, ValueRange x) {
    return createConversion(b, b.getLoc(), x[0], f32, /*isUnsigned=*/true);
  });
}

/// Linear interpolation between pixel centres, where `axis` of the old input
/// spans `extent` pixels.
Value PictureReader::interpolate(size_t axis, const Expr &extent,
                                 function_ref<Value(const Expr &)> readAt) {
  Expr index = Var::point(axis);
  if (extent == type.getDim(axis))
    return readAt(index);
  int64_t size = *type.getDim(axis).getConstant(), steps = 2 * size;
  Expr position = Expr::max((2 * index + 1) * extent - size, 0);
  Expr before = position.floorDiv(steps);
  Type f32 = builder.getF32Type();
  Value operands[] = {
      readAt(before), readAt(Expr::min(before + 1, extent - 1)),
      IotaOp::create(builder, type.withElementType(f32), position.mod(steps))};
  return map(operands, f32, [&](ImplicitLocOpBuilder &b, ValueRange x) {
    Value weight = arith::MulFOp::create(
        b, x[2], createScalar(b, b.getLoc(), f32, 1.0 / steps));
    Value rise = arith::SubFOp::create(b, x[1], x[0]);
    return arith::AddFOp::create(b, x[0],
                                 arith::MulFOp::create(b, rise, weight));
  });
}

Value PictureReader::read(const Expr &offset) {
  return interpolate(axes.height, height, [&](const Expr &row) {
    return interpolate(axes.height + 1, width, [&](const Expr &column) {
      return gather(row, column, offset);
    });
  });
}

Value PictureReader::blend(double a, Value x, double b, Value y) {
  Type f32 = builder.getF32Type();
  return map({x, y}, f32, [&](ImplicitLocOpBuilder &inner, ValueRange values) {
    auto scale = [&](Value value, double factor) -> Value {
      return arith::MulFOp::create(
          inner, value, createScalar(inner, inner.getLoc(), f32, factor));
    };
    Value first = scale(values[0], a), second = scale(values[1], b);
    return arith::AddFOp::create(inner, first, second);
  });
}

Value PictureReader::perChannel(function_ref<float(size_t)> valueOf) {
  Exprs shape(type.getRank(), 1);
  shape[axes.channel.value_or(0)] = axes.channels;
  Type f32 = builder.getF32Type();
  std::vector<float> values;
  for (int64_t channel = 0; channel < axes.channels; ++channel)
    values.push_back(valueOf(channel));
  Value constant =
      createConstant(builder, builder.getLoc(), Tensor::get(shape, f32),
                     [&](MutableArrayRef<char> bytes) {
                       std::memcpy(bytes.data(), values.data(), bytes.size());
                     });
  return BroadcastOp::create(builder, type.withElementType(f32), constant);
}

Value PictureReader::normalize(Value levels, ArrayRef<double> mean,
                               ArrayRef<double> deviation) {
  auto at = [](ArrayRef<double> values, size_t channel, double otherwise) {
    return values.empty() ? otherwise : values[channel % values.size()];
  };
  Value operands[] = {
      levels, perChannel([&](size_t c) { return 255 * at(mean, c, 0); }),
      perChannel([&](size_t c) { return 1 / (255 * at(deviation, c, 1)); })};
  Type element = type.getElementType();
  return map(operands, element, [&](ImplicitLocOpBuilder &b, ValueRange x) {
    Value centred = arith::SubFOp::create(b, x[0], x[1]);
    return createConversion(b, b.getLoc(),
                            arith::MulFOp::create(b, centred, x[2]), element);
  });
}

FailureOr<BlockArgument> ImageInputPass::findInput() {
  func::FuncOp model = getOperation();
  SmallVector<StringRef> names;
  for (BlockArgument argument : model.getArguments())
    if (auto name = model.getArgAttrOfType<StringAttr>(argument.getArgNumber(),
                                                       NNDialect::kNameAttr)) {
      if (name == input)
        return argument;
      names.push_back(name);
    }
  return model.emitError() << "the model has no input '" << input << "'"
                           << nnc::suggest(input, names);
}

/// The level, from 0 to 255, of each element's channel.
Value ImageInputPass::readLevels(PictureReader &reader, nnc::ImageAxes axes) {
  if (format == "grey")
    return reader.read(0);
  bool blueFirst = format[0] == 'b';
  if (axes.channels == 3) {
    Expr channel = Var::point(*axes.channel);
    return reader.read(blueFirst == bgr ? channel : 2 - channel);
  }
  // Luma, by the weights of ITU-R BT.601.
  Value red = reader.read(blueFirst ? 2 : 0), green = reader.read(1),
        blue = reader.read(blueFirst ? 0 : 2);
  return reader.blend(1, reader.blend(0.299, red, 0.587, green), 0.114, blue);
}

LogicalResult ImageInputPass::rewrite() {
  FailureOr<BlockArgument> argument = findInput();
  if (failed(argument))
    return failure();
  auto refuse = [&] {
    return getOperation().emitError()
           << "input '" << input << "' cannot be taken as a picture: ";
  };
  StringRef formats[] = {"rgb", "bgr", "rgba", "bgra", "grey"};
  if (!llvm::is_contained(formats, format))
    return refuse() << "unknown format '" << format << "'"
                    << nnc::suggest(format, formats);

  Tensor type = getTensorType(*argument);
  auto extents = llvm::map_to_vector(type.getShape(), [](const Expr &extent) {
    return extent.getConstant().value_or(-1);
  });
  std::optional<nnc::ImageAxes> axes = nnc::findImageAxes(extents);
  if (!axes || axes->channels == 4 || !isa<FloatType>(type.getElementType()))
    return refuse() << "it is not a float image of 1 or 3 channels";
  if (resize && std::min(extents[axes->height], extents[axes->height + 1]) < 1)
    return refuse() << "resizing needs its height and width; give --shape";
  for (size_t count : {mean.size(), deviation.size()})
    if (count > 1 && count != axes->channels)
      return refuse() << "give one mean and deviation, or one per channel";

  SmallVector<OpOperand *> uses(llvm::make_pointer_range(argument->getUses()));
  PictureReader reader(*argument, *axes, format == "grey" ? 1 : format.size());
  reader.retype(getOperation(), input, resize, stride);
  Value picture =
      reader.normalize(readLevels(reader, *axes), *mean, *deviation);
  for (OpOperand *use : uses)
    use->set(picture);
  return success();
}
