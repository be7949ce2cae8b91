//===- Descriptor.cpp - The nnc_model that an object exports --------------===//
//
// Each record here lists the fields of a struct of <nnc/model.h>, in order. The
// target's data layout pads them as its C compiler does.
//
//===----------------------------------------------------------------------===//

#include "Descriptor.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace nnc;
using mlir::nn::HostProgram;

namespace {
class DescriptorBuilder {
public:
  explicit DescriptorBuilder(Module &module)
      : module(module), builder(module.getContext()) {}

  Constant *build(const Descriptor &descriptor);
  void defineModelFunction(const Signature &signature, Constant *model);
  void defineRunFunction(const Signature &signature, Constant *model);

private:
  Constant *build(const Signature::Tensor &tensor);
  Constant *build(const Descriptor::Variant &variant);
  Constant *build(const Descriptor::Kernel &kernel);
  Constant *build(const HostProgram::Launch &launch);
  Constant *build(const HostProgram::Call &call);
  Constant *build(const HostProgram::Preparation &preparation);
  Constant *build(const std::string &text);
  Constant *buildWeights(const Descriptor &descriptor);

  Constant *u32(uint32_t value) { return builder.getInt32(value); }
  Constant *null() { return ConstantPointerNull::get(builder.getPtrTy()); }
  Constant *record(ArrayRef<Constant *> fields) {
    return ConstantStruct::getAnon(fields);
  }
  /// A pointer to read-only memory that holds `value`.
  Constant *pointTo(Constant *value, size_t alignment);
  Constant *pointToList(ArrayRef<Constant *> elements);
  Constant *pointToFunction(StringRef name, FunctionType *type, bool isOurs);

  /// A pointer to an array of what `build` makes of each element.
  template <typename T>
  Constant *buildAll(const std::vector<T> &elements) {
    return pointToList(map_to_vector(
        elements, [&](const T &element) { return build(element); }));
  }

  /// A pointer to a copy of values that look the same on every target.
  template <typename T>
  Constant *copy(const std::vector<T> &values) {
    static_assert(std::has_unique_object_representations_v<T>);
    StringRef bytes(reinterpret_cast<const char *>(values.data()),
                    values.size() * sizeof(T));
    return pointTo(
        ConstantDataArray::getRaw(bytes, bytes.size(), builder.getInt8Ty()),
        alignof(T));
  }

  Function *define(const Twine &name, Type *result, size_t pointerCount);

  Module &module;
  IRBuilder<> builder;
  DenseMap<std::pair<Constant *, size_t>, Constant *> globals;
};
} // namespace

Constant *DescriptorBuilder::pointTo(Constant *value, size_t alignment) {
  Constant *&known = globals[{value, alignment}];
  if (known)
    return known;
  auto *global = new GlobalVariable(module, value->getType(),
                                    /*isConstant=*/true,
                                    GlobalValue::PrivateLinkage, value);
  global->setAlignment(Align(alignment));
  return known = global;
}

Constant *DescriptorBuilder::pointToList(ArrayRef<Constant *> elements) {
  if (elements.empty())
    return null();
  auto *type = ArrayType::get(elements.front()->getType(), elements.size());
  return pointTo(ConstantArray::get(type, elements), alignof(uint64_t));
}

Constant *DescriptorBuilder::pointToFunction(StringRef name, FunctionType *type,
                                             bool isOurs) {
  auto *function =
      cast<Function>(module.getOrInsertFunction(name, type).getCallee());
  if (isOurs)
    function->setVisibility(GlobalValue::HiddenVisibility);
  if (!module.getTargetTriple().isArm64e())
    return function;
  // There a function pointer is signed, with instruction key A and no salt.
  return ConstantPtrAuth::get(function, builder.getInt32(0),
                              builder.getInt64(0), null(), null());
}

Constant *DescriptorBuilder::build(const std::string &text) {
  return pointTo(ConstantDataArray::getString(module.getContext(), text), 1);
}

Constant *DescriptorBuilder::build(const Signature::Tensor &tensor) {
  SmallVector<Constant *> names;
  for (auto [extent, text] : zip(tensor.shape, tensor.extents))
    names.push_back(extent == NNC_DYNAMIC ? build(text) : null());
  return record({build(tensor.name), copy(tensor.shape), pointToList(names),
                 u32(tensor.shape.size()), u32(tensor.dtype)});
}

Constant *DescriptorBuilder::build(const Descriptor::Kernel &kernel) {
  Type *pointer = builder.getPtrTy(), *i64 = builder.getInt64Ty();
  auto *type = FunctionType::get(builder.getInt32Ty(),
                                 {pointer, pointer, i64, i64, pointer},
                                 /*isVarArg=*/false);
  return record({kernel.symbol.empty()
                     ? null()
                     : pointToFunction(kernel.symbol, type, /*isOurs=*/true),
                 kernel.spirv.empty() ? null() : copy(kernel.spirv),
                 copy(kernel.properties), u32(kernel.spirv.size()),
                 u32(kernel.properties.size())});
}

Constant *DescriptorBuilder::build(const HostProgram::Launch &launch) {
  return record({build(launch.name), build(launch.shapes),
                 copy(launch.operands), copy(launch.symbols),
                 u32(launch.operands.size()), u32(launch.symbols.size()),
                 u32(launch.kernel), u32(launch.flags), u32(launch.tasks),
                 u32(launch.localBytes), u32(launch.flops)});
}

Constant *DescriptorBuilder::build(const HostProgram::Call &call) {
  return record({build(call.name), build(call.attributes), copy(call.operands),
                 copy(call.ranks), copy(call.extents), u32(call.inputCount),
                 u32(call.operands.size() - call.inputCount)});
}

Constant *
DescriptorBuilder::build(const HostProgram::Preparation &preparation) {
  if (preparation.launches.empty())
    return null();
  auto *type = ArrayType::get(builder.getPtrTy(), NNC_PREPARATION_WORDS);
  auto *state = new GlobalVariable(module, type, /*isConstant=*/false,
                                   GlobalValue::PrivateLinkage,
                                   Constant::getNullValue(type));
  return pointToList(
      record({builder.getInt64(preparation.bytes), state,
              buildAll(preparation.launches), u32(preparation.launches.size()),
              u32(preparation.block)}));
}

Constant *DescriptorBuilder::build(const Descriptor::Variant &variant) {
  const HostProgram &program = variant.program;
  size_t maxOperands = 0, maxSymbols = 0;
  for (const HostProgram::Launch &launch : concat<const HostProgram::Launch>(
           program.launches, program.preparation.launches)) {
    maxOperands = std::max(maxOperands, launch.operands.size());
    maxSymbols = std::max(maxSymbols, launch.symbols.size());
  }
  for (const HostProgram::Call &call : program.calls) {
    maxOperands = std::max(maxOperands, call.operands.size());
    maxSymbols = std::max(maxSymbols, call.extents.size());
  }
  return record({build(variant.name), build(variant.features),
                 buildAll(variant.kernels), buildAll(program.launches),
                 buildAll(program.calls), buildAll(program.messages),
                 copy(program.instructions), copy(program.registers),
                 copy(program.extents), u32(variant.kernels.size()),
                 u32(program.launches.size()), u32(program.calls.size()),
                 u32(program.instructions.size()),
                 u32(program.registers.size()), u32(program.blockCount),
                 u32(program.prologueCount), u32(maxOperands), u32(maxSymbols),
                 build(program.preparation)});
}

Constant *DescriptorBuilder::buildWeights(const Descriptor &descriptor) {
  // Zeros cost LLVM no memory; the driver writes the weights over them.
  auto *type = ArrayType::get(builder.getInt8Ty(), descriptor.weightsSize);
  auto *weights = new GlobalVariable(
      module, type, /*isConstant=*/true, GlobalValue::InternalLinkage,
      Constant::getNullValue(type), descriptor.getWeightsSymbol());
  weights->setAlignment(Align(64));
  return weights;
}

Constant *DescriptorBuilder::build(const Descriptor &descriptor) {
  const Signature &signature = descriptor.signature;
  bool hasFile = !descriptor.weightsFile.empty();
  Constant *backend = pointToFunction(
      descriptor.target == NNC_TARGET_CPU ? "nnc_cpu_backend"
                                          : "nnc_vulkan_backend",
      FunctionType::get(builder.getPtrTy(), /*isVarArg=*/false),
      /*isOurs=*/false);
  return pointToList(
      record({u32(NNC_MODEL_VERSION), u32(descriptor.target),
              u32(signature.inputs.size()), u32(signature.outputs.size()),
              builder.getInt64(descriptor.weightsSize),
              builder.getInt64(descriptor.weightsHash), build(signature.prefix),
              backend, buildAll(signature.inputs), buildAll(signature.outputs),
              hasFile ? null() : buildWeights(descriptor),
              hasFile ? build(descriptor.weightsFile) : null(),
              buildAll(descriptor.variants), u32(descriptor.variants.size())}));
}

/// Starts the body of an exported function that takes pointers.
Function *DescriptorBuilder::define(const Twine &name, Type *result,
                                    size_t pointerCount) {
  SmallVector<Type *> parameters(pointerCount, builder.getPtrTy());
  Function *function =
      Function::Create(FunctionType::get(result, parameters, false),
                       GlobalValue::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  // These run before any check of the CPU, so they use no vector instruction.
  function->addFnAttr(Attribute::NoImplicitFloat);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  return function;
}

void DescriptorBuilder::defineModelFunction(const Signature &signature,
                                            Constant *model) {
  define(signature.prefix + "_model", builder.getPtrTy(), 0);
  builder.CreateRet(model);
}

void DescriptorBuilder::defineRunFunction(const Signature &signature,
                                          Constant *model) {
  Type *pointer = builder.getPtrTy();
  size_t count = signature.inputs.size() + signature.outputs.size();
  Function *run =
      define(signature.prefix + "_run", builder.getInt32Ty(), 1 + count);
  Value *tensors = builder.CreateAlloca(ArrayType::get(pointer, count));
  auto getSlot = [&](size_t index) {
    return builder.CreateConstGEP1_32(pointer, tensors, index);
  };
  for (size_t index = 0; index < count; ++index)
    builder.CreateStore(run->getArg(1 + index), getSlot(index));
  FunctionCallee runStatic =
      module.getOrInsertFunction("nnc_session_run_static", builder.getInt32Ty(),
                                 pointer, pointer, pointer, pointer);
  builder.CreateRet(
      builder.CreateCall(runStatic, {run->getArg(0), model, tensors,
                                     getSlot(signature.inputs.size())}));
}

void Descriptor::addTo(Module &module) const {
  DescriptorBuilder builder(module);
  Constant *model = builder.build(*this);
  builder.defineModelFunction(signature, model);
  if (signature.isStatic())
    builder.defineRunFunction(signature, model);
}
