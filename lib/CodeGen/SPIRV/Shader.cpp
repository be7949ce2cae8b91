//===- Shader.cpp - The SPIR-V module around one kernel -------------------===//

#include "Shader.h"

#include "Workgroup.h"

#include "nnc/Dialect/Scalars.h"
#include "nnc/model.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVAttributes.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;
using spirv::Capability;
using spirv::StorageClass;

void Requirements::add(const Requirements &other) {
  features.insert(other.features.begin(), other.features.end());
  invocations = std::max(invocations, other.invocations);
  workgroupBytes = std::max(workgroupBytes, other.workgroupBytes);
}

std::string Requirements::str() const {
  SmallVector<std::string> items(features.begin(), features.end());
  Target everywhere;
  if (invocations > everywhere.invocations)
    items.push_back("invocations=" + std::to_string(invocations));
  if (workgroupBytes > everywhere.workgroupBytes)
    items.push_back("workgroup-memory=" + std::to_string(workgroupBytes));
  return llvm::join(items, ",");
}

Shader::Shader(ImplicitLocOpBuilder &b, KernelOp kernel, const Target &target)
    : b(b), target(target), interface(kernel) {
  module = spirv::ModuleOp::create(b, spirv::AddressingModel::Logical,
                                   spirv::MemoryModel::GLSL450);
  b.setInsertionPointToEnd(module.getBody());
  function = spirv::FuncOp::create(b, "main", b.getFunctionType({}, {}));
  b.setInsertionPointToEnd(function.addEntryBlock());
  require(Capability::Shader);
  isSequential = kernel->hasAttr(kSequentialAttr);
  requirements.invocations = getInvocations(kernel);
  if (!interface.symbols.empty())
    flags |= NNC_GPU_WIDE_SYMBOLS;
  if (interface.canFault || getSymbolWords() >= NNC_GPU_PUSH_WORDS)
    flags |= NNC_GPU_CONTROL;
}

void Shader::require(Capability capability) {
  if (!capabilities.insert(capability))
    return;
  std::set<std::string> &features = requirements.features;
  switch (capability) {
  case Capability::Float16:
    features.insert("float16");
    break;
  case Capability::Float64:
    features.insert("float64");
    break;
  case Capability::StorageBuffer16BitAccess:
    features.insert("storage16");
    break;
  case Capability::DotProduct:
    features.insert("int-dot");
    extensions.insert(spirv::Extension::SPV_KHR_integer_dot_product);
    require(Capability::DotProductInput4x8BitPacked);
    break;
  case Capability::GroupNonUniformShuffle:
    features.insert("subgroup-shuffle");
    break;
  case Capability::VulkanMemoryModel:
    features.insert("memory-model");
    extensions.insert(spirv::Extension::SPV_KHR_vulkan_memory_model);
    module.setMemoryModel(spirv::MemoryModel::Vulkan);
    hasVulkanModel = true;
    break;
  case Capability::CooperativeMatrixKHR: {
    auto [rows, columns, depth, subgroupSize] = *target.matrix;
    features.insert(
        llvm::formatv("matrix={0}x{1}x{2}:f16:f32", rows, columns, depth));
    features.insert(llvm::formatv("subgroup-size={0}", subgroupSize));
    extensions.insert(spirv::Extension::SPV_KHR_cooperative_matrix);
    flags |= NNC_GPU_SUBGROUPS;
    require(Capability::Float16);
    require(Capability::VulkanMemoryModel);
    break;
  }
  default:
    break;
  }
}

spirv::ModuleOp Shader::finish() {
  spirv::ReturnOp::create(b);
  b.setInsertionPointToEnd(module.getBody());
  spirv::EntryPointOp::create(b, spirv::ExecutionModel::GLCompute, function,
                              inputs);
  spirv::ExecutionModeOp::create(
      b, function, spirv::ExecutionMode::LocalSize,
      ArrayRef<int32_t>{static_cast<int32_t>(requirements.invocations), 1, 1});
  module.setVceTripleAttr(spirv::VerCapExtAttr::get(
      spirv::Version::V_1_3, capabilities.getArrayRef(),
      extensions.getArrayRef(), b.getContext()));
  requirements.workgroupBytes = scratchBytes;
  if (variables.contains("locals"))
    requirements.workgroupBytes += interface.localBytes.getConstantTerm();
  return module;
}

std::vector<uint32_t> Shader::getProperties() const {
  std::vector<uint32_t> properties(
      NNC_GPU_PROPERTY_OPERANDS + interface.buffers.size(), NNC_GPU_BUFFER);
  properties[NNC_GPU_PROPERTY_FLAGS] = flags;
  return properties;
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

Value Shader::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(b, value);
}

/// The first member of a block, which only this dialect's constant can select.
Value Shader::getMember() {
  return spirv::ConstantOp::getZero(b.getI32Type(), b.getLoc(), b);
}

Value Shader::toIndex(Value word) {
  return arith::IndexCastOp::create(b, b.getIndexType(), word);
}

Value Shader::emitAddress(
    StringRef name, function_ref<Type()> getType,
    function_ref<void(spirv::GlobalVariableOp)> decorate) {
  spirv::GlobalVariableOp &variable = variables[name];
  if (!variable) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(function);
    variable = spirv::GlobalVariableOp::create(b, getType(), name);
    if (decorate)
      decorate(variable);
  }
  return spirv::AddressOfOp::create(b, variable);
}

Value Shader::emitElementPointer(Value base, ArrayRef<Value> indices) {
  return spirv::AccessChainOp::create(
      b, base, llvm::map_to_vector(indices, [&](Value index) {
        return createConversion(b, b.getLoc(), index, b.getI32Type());
      }));
}

Value Shader::emitBuiltIn(spirv::BuiltIn builtIn, Type type) {
  StringRef name = stringifyBuiltIn(builtIn);
  return emitLoad(emitAddress(
      name, [&] { return spirv::PointerType::get(type, StorageClass::Input); },
      [&](spirv::GlobalVariableOp variable) {
        variable.setBuiltIn(name);
        inputs.push_back(SymbolRefAttr::get(variable));
      }));
}

Value Shader::emitPushConstant(unsigned word) {
  Value base = emitAddress("push", [&] {
    unsigned count =
        std::min<unsigned>(1 + getSymbolWords(), NNC_GPU_PUSH_WORDS);
    Type words = spirv::ArrayType::get(b.getI32Type(), count, kWordBytes);
    return spirv::PointerType::get(spirv::StructType::get(words, {0}),
                                   StorageClass::PushConstant);
  });
  return emitLoad(emitElementPointer(base, {getMember(), getIndex(word)}));
}

Value Shader::emitAlongX(spirv::BuiltIn builtIn) {
  Value vector = emitBuiltIn(builtIn, VectorType::get(3, b.getI32Type()));
  return toIndex(spirv::CompositeExtractOp::create(b, vector, ArrayRef{0}));
}

Value Shader::emitFirstTask() { return toIndex(emitPushConstant(0)); }

Value Shader::emitInvocation() {
  return toIndex(
      emitBuiltIn(spirv::BuiltIn::LocalInvocationIndex, b.getI32Type()));
}

Value Shader::emitSubgroup() {
  require(Capability::GroupNonUniform);
  return toIndex(emitBuiltIn(spirv::BuiltIn::SubgroupId, b.getI32Type()));
}

Value Shader::emitLane() {
  require(Capability::GroupNonUniform);
  return toIndex(
      emitBuiltIn(spirv::BuiltIn::SubgroupLocalInvocationId, b.getI32Type()));
}

Value Shader::emitSymbolWord(unsigned symbol, unsigned word) {
  unsigned position = 1 + 2 * symbol + word;
  if (position < NNC_GPU_PUSH_WORDS)
    return emitPushConstant(position);
  return emitLoad(emitBinding(interface.buffers.size(), b.getI32Type(),
                              /*readOnly=*/false,
                              getIndex(1 + position - NNC_GPU_PUSH_WORDS)));
}

Value Shader::emitBinding(unsigned binding, Type element, bool readOnly,
                          Value index) {
  unsigned bytes = *cast<spirv::SPIRVType>(element).getSizeInBytes();
  auto getType = [&] {
    SmallVector<spirv::StructType::MemberDecorationInfo> decorations;
    if (readOnly)
      decorations.emplace_back(0, spirv::Decoration::NonWritable,
                               b.getUnitAttr());
    else if (isSequential)
      decorations.emplace_back(0, spirv::Decoration::Coherent, b.getUnitAttr());
    return spirv::PointerType::get(
        spirv::StructType::get(spirv::RuntimeArrayType::get(element, bytes),
                               {0}, decorations),
        StorageClass::StorageBuffer);
  };
  Value base =
      emitAddress(llvm::formatv("operand{0}_by{1}", binding, bytes).str(),
                  getType, [&](spirv::GlobalVariableOp variable) {
                    variable.setDescriptorSet(0);
                    variable.setBinding(binding);
                    if (isSequential && !readOnly)
                      variable->setAttr("aliased", b.getUnitAttr());
                  });
  return emitElementPointer(base, {getMember(), index});
}

unsigned Shader::getBinding(Value buffer) const {
  const auto *operand = llvm::find_if(
      interface.buffers, [&](auto &known) { return known.value == buffer; });
  return operand - interface.buffers.begin();
}

bool Shader::isWritten(Value buffer) const {
  unsigned binding = getBinding(buffer);
  return binding == interface.buffers.size() ||
         interface.buffers[binding].written;
}

Value Shader::emitOperandPointer(Value buffer, Type element, Value index) {
  // A driver moves a read-only load down past barriers to its first use, which
  // would undo a product's prefetching.
  bool readOnly = !isWritten(buffer) && !hasVulkanModel;
  return emitBinding(getBinding(buffer), element, readOnly, index);
}

Value Shader::emitFaultPointer() {
  return emitBinding(interface.buffers.size(), b.getI32Type(),
                     /*readOnly=*/false, getIndex(0));
}

Value Shader::emitWorkgroupArray(StringRef name, int64_t bytes) {
  return emitAddress(name, [&] {
    Type chunk = VectorType::get(kChunkBytes / kWordBytes, b.getI32Type());
    return spirv::PointerType::get(
        spirv::ArrayType::get(chunk, llvm::divideCeil(bytes, kChunkBytes)),
        StorageClass::Workgroup);
  });
}

Value Shader::emitLocalPointer(ArrayRef<Value> indices) {
  return emitElementPointer(
      emitWorkgroupArray("locals", interface.localBytes.getConstantTerm()),
      indices);
}

void Shader::reserveScratch(int64_t bytes) {
  scratchBytes = std::max(scratchBytes, bytes);
}

Value Shader::emitScratchPointer(ArrayRef<Value> indices) {
  return emitElementPointer(emitWorkgroupArray("scratch", scratchBytes),
                            indices);
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

static bool isInWorkgroup(Value pointer) {
  return cast<spirv::PointerType>(pointer.getType()).getStorageClass() ==
         StorageClass::Workgroup;
}

spirv::MemoryAccessAttr Shader::getMemoryAccess(Value pointer) const {
  if (!hasVulkanModel || !isInWorkgroup(pointer))
    return nullptr;
  return b.getAttr<spirv::MemoryAccessAttr>(
      spirv::MemoryAccess::NonPrivatePointer);
}

spirv::Scope Shader::getAtomicScope(Value pointer) const {
  if (isInWorkgroup(pointer))
    return spirv::Scope::Workgroup;
  return hasVulkanModel ? spirv::Scope::QueueFamily : spirv::Scope::Device;
}

Value Shader::emitLoad(Value pointer) {
  return spirv::LoadOp::create(b, pointer, getMemoryAccess(pointer));
}

void Shader::emitStore(Value pointer, Value value) {
  spirv::StoreOp::create(b, pointer, value, getMemoryAccess(pointer), nullptr);
}

void Shader::emitBarrier(spirv::Scope scope) {
  using Semantics = spirv::MemorySemantics;
  Semantics semantics = Semantics::AcquireRelease | Semantics::WorkgroupMemory;
  if (isSequential)
    semantics = semantics | Semantics::UniformMemory;
  if (hasVulkanModel)
    semantics = semantics | Semantics::MakeAvailable | Semantics::MakeVisible;
  spirv::ControlBarrierOp::create(b, scope, scope, semantics);
}
