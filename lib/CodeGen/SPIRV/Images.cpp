//===- Images.cpp - Keep tensors in storage images ------------------------===//
//
// An image holds the same words as the buffer would, in texels of one, two or
// four. A store must fill whole texels, and how wide a kernel's stores are is
// known only once it is emitted. The choice therefore emits each kernel on
// buffers and looks; the final code is that again, with the accesses rewritten.
//
//===----------------------------------------------------------------------===//

#include "Images.h"

#include "Passes.h"
#include "Workgroup.h"

#include "nnc/CodeGen/Common/KernelInterface.h"
#include "nnc/model.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_CHOOSEIMAGESPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

/// On a kernel: the word of each operand, as in `nnc_kernel`.
static constexpr StringLiteral kImagesAttr = "nn.images";

// What every device has.
static constexpr int64_t kMaxSide = 4096;
static constexpr int64_t kMaxKernelImages = 4;

namespace {
struct Format {
  uint32_t kind;
  int64_t words;
  spirv::ImageFormat name;
};

/// Turns the loads and stores of one operand into those of an image.
class ImageRewriter {
public:
  ImageRewriter(spirv::ModuleOp module, unsigned binding, uint32_t property);

  void rewrite(spirv::AccessChainOp pointer);

private:
  Value get(int64_t value) {
    return arith::ConstantIntOp::create(b, value, 32);
  }
  Value getPart(Value vector, int64_t index) {
    if (!isa<VectorType>(vector.getType()))
      return vector;
    return spirv::CompositeExtractOp::create(b, vector, ArrayRef{int(index)});
  }
  Value join(ArrayRef<Value> parts) {
    if (parts.size() == 1)
      return parts.front();
    return spirv::CompositeConstructOp::create(
        b, VectorType::get(parts.size(), b.getI32Type()), parts);
  }
  Value emitImage() {
    return spirv::LoadOp::create(b, spirv::AddressOfOp::create(b, variable));
  }
  /// The texel that holds the word at `position`.
  Value emitCoordinate(Value position);
  Value read(Value position);
  void write(Value position, ArrayRef<Value> words);

  ImplicitLocOpBuilder b;
  Format format;
  int64_t width;
  spirv::GlobalVariableOp variable;
};

struct ChooseImagesPass
    : OnTarget<ChooseImagesPass, vulkan::impl::ChooseImagesPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override;
};
} // namespace

/// The widest first.
static constexpr Format kFormats[] = {
    {NNC_GPU_IMAGE_RGBA32UI, 4, spirv::ImageFormat::Rgba32ui},
    {NNC_GPU_IMAGE_RGBA16UI, 2, spirv::ImageFormat::Rgba16ui},
    {NNC_GPU_IMAGE_R32UI, 1, spirv::ImageFormat::R32ui}};

/// Every address that the module forms within a buffer.
static SmallVector<spirv::AccessChainOp> getPointers(spirv::ModuleOp module,
                                                     unsigned binding) {
  SymbolTable symbols(module);
  SmallVector<spirv::AccessChainOp> pointers;
  module.walk([&](spirv::AccessChainOp pointer) {
    auto base = pointer.getBasePtr().getDefiningOp<spirv::AddressOfOp>();
    if (base && symbols.lookup<spirv::GlobalVariableOp>(base.getVariable())
                        .getBinding() == binding)
      pointers.push_back(pointer);
  });
  return pointers;
}

/// Zero for part of a word.
static int64_t countWords(spirv::AccessChainOp pointer) {
  Type element = cast<spirv::PointerType>(pointer.getType()).getPointeeType();
  return *cast<spirv::SPIRVType>(element).getSizeInBytes() / kWordBytes;
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

ImageRewriter::ImageRewriter(spirv::ModuleOp module, unsigned binding,
                             uint32_t property)
    : b(ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody())),
      width(property >> NNC_GPU_WIDTH_SHIFT) {
  format = *std::ranges::find(
      kFormats, property - (width << NNC_GPU_WIDTH_SHIFT), &Format::kind);
  Type image = spirv::ImageType::get(
      b.getI32Type(), spirv::Dim::Dim2D, spirv::ImageDepthInfo::NoDepth,
      spirv::ImageArrayedInfo::NonArrayed,
      spirv::ImageSamplingInfo::SingleSampled,
      spirv::ImageSamplerUseInfo::NoSampler, format.name);
  variable = spirv::GlobalVariableOp::create(
      b, spirv::PointerType::get(image, spirv::StorageClass::UniformConstant),
      "image" + std::to_string(binding), /*descriptorSet=*/0, binding);
}

Value ImageRewriter::emitCoordinate(Value position) {
  Value texel = arith::DivUIOp::create(b, position, get(format.words));
  return join({arith::RemUIOp::create(b, texel, get(width)),
               arith::DivUIOp::create(b, texel, get(width))});
}

/// Returns the words of a texel.
Value ImageRewriter::read(Value position) {
  Value image = emitImage();
  Value texel = spirv::ImageReadOp::create(
      b, VectorType::get(4, b.getI32Type()), image, emitCoordinate(position),
      spirv::ImageOperandsAttr(), ValueRange());
  if (format.words != 2)
    return texel;
  SmallVector<Value> words;
  for (int64_t low : {0, 2}) {
    Value high = arith::ShLIOp::create(b, getPart(texel, low + 1), get(16));
    words.push_back(arith::OrIOp::create(b, high, getPart(texel, low)));
  }
  return join(words);
}

void ImageRewriter::write(Value position, ArrayRef<Value> words) {
  SmallVector<Value> parts;
  for (Value word : words)
    if (format.words == 2)
      parts.append({arith::AndIOp::create(b, word, get(0xffff)),
                    arith::ShRUIOp::create(b, word, get(16))});
    else
      parts.push_back(word);
  parts.resize(4, parts.front());
  Value image = emitImage(), coordinate = emitCoordinate(position);
  spirv::ImageWriteOp::create(b, image, coordinate, join(parts),
                              spirv::ImageOperandsAttr(), ValueRange());
}

void ImageRewriter::rewrite(spirv::AccessChainOp pointer) {
  int64_t count = countWords(pointer), step = std::min(count, format.words);
  for (Operation *user : llvm::make_early_inc_range(pointer->getUsers())) {
    b.setInsertionPoint(user);
    auto store = dyn_cast<spirv::StoreOp>(user);
    Value first =
        arith::MulIOp::create(b, pointer.getIndices().back(), get(count));
    SmallVector<Value> words;
    for (int64_t done = 0; done < count; done += step) {
      Value position = arith::AddIOp::create(b, first, get(done));
      Value texel = store ? nullptr : read(position);
      for (int64_t word = 0; word < step; ++word) {
        if (store || step == format.words) {
          words.push_back(store ? getPart(store.getValue(), done + word)
                                : getPart(texel, word));
          continue;
        }
        Value start = arith::RemUIOp::create(b, position, get(format.words));
        words.push_back(spirv::VectorExtractDynamicOp::create(
            b, texel, arith::AddIOp::create(b, start, get(word))));
      }
      if (store)
        write(position, ArrayRef(words).take_back(step));
    }
    if (!store)
      user->getResult(0).replaceAllUsesWith(join(words));
    user->erase();
  }
}

void vulkan::moveToImages(KernelOp kernel, spirv::ModuleOp module,
                          MutableArrayRef<uint32_t> properties) {
  auto marks = kernel->getAttrOfType<DenseI32ArrayAttr>(kImagesAttr);
  if (!marks)
    return;
  for (auto [binding, property] : llvm::enumerate(marks.asArrayRef())) {
    if (property == NNC_GPU_BUFFER)
      continue;
    properties[NNC_GPU_PROPERTY_OPERANDS + binding] = property;
    // The buffer's variables go with the rest of the dead code.
    ImageRewriter rewriter(module, binding, property);
    for (spirv::AccessChainOp pointer : getPointers(module, binding))
      rewriter.rewrite(pointer);
  }
}

//===----------------------------------------------------------------------===//
// Choosing
//===----------------------------------------------------------------------===//

/// The most words in a texel that suit a kernel's use of an operand; zero if it
/// needs a buffer.
static int64_t getWidestTexel(spirv::ModuleOp module, unsigned binding) {
  int64_t words = kFormats[0].words;
  for (spirv::AccessChainOp pointer : getPointers(module, binding))
    for (Operation *user : pointer->getUsers())
      if (!isa<spirv::LoadOp>(user))
        words = std::min(words,
                         isa<spirv::StoreOp>(user) ? countWords(pointer) : 0);
  return words;
}

/// The word for a tensor in texels of at most `words`.
static uint32_t describeImage(Value tensor, int64_t words) {
  auto alloc = tensor.getDefiningOp<AllocOp>();
  std::optional<int64_t> bytes =
      getTensorType(tensor).getStorageBytes().getConstant();
  if (!words || !alloc || !alloc.getOffset() || !bytes ||
      *bytes > kMaxSide * kMaxSide * words * kWordBytes ||
      !llvm::all_of(tensor.getUsers(), llvm::IsaPred<LoadOp, StoreOp>))
    return NNC_GPU_BUFFER;
  // Near square, with room in a row for the widest load.
  int64_t width = kFormats[0].words;
  while (width * width * words * kWordBytes < *bytes)
    width *= 2;
  return std::ranges::find(kFormats, words, &Format::words)->kind |
         width << NNC_GPU_WIDTH_SHIFT;
}

/// This target stores no half alone, but such a store needs a buffer anyway.
void ChooseImagesPass::runOnTarget(const Target &target) {
  SmallVector<KernelOp> kernels;
  getOperation().walk([&](KernelOp kernel) { kernels.push_back(kernel); });

  DenseMap<Value, int64_t> texelWords;
  for (KernelOp kernel : kernels) {
    OwningOpRef<ModuleOp> parent = ModuleOp::create(kernel.getLoc());
    Binary binary;
    FailureOr<spirv::ModuleOp> module =
        emitShader(*parent, kernel, target, binary);
    if (failed(module))
      return signalPassFailure();
    KernelInterface interface(kernel);
    int64_t images = 0;
    for (auto [binding, buffer] : llvm::enumerate(interface.buffers)) {
      int64_t &words =
          texelWords.try_emplace(buffer.value, kFormats[0].words).first->second;
      words = std::min(words, getWidestTexel(*module, binding));
      // An invocation may not see its own writes to an image.
      if ((buffer.read && buffer.written) ||
          (describeImage(buffer.value, words) && ++images > kMaxKernelImages))
        words = 0;
    }
  }

  for (KernelOp kernel : kernels) {
    SmallVector<int32_t> marks;
    for (const KernelInterface::Buffer &buffer :
         KernelInterface(kernel).buffers)
      marks.push_back(describeImage(buffer.value, texelWords[buffer.value]));
    kernel->setAttr(kImagesAttr, DenseI32ArrayAttr::get(&getContext(), marks));
  }
}
