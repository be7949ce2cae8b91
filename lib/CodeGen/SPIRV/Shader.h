//===- Shader.h - The SPIR-V module around one kernel -----------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_SPIRV_SHADER_H
#define NNC_LIB_CODEGEN_SPIRV_SHADER_H

#include "nnc/CodeGen/Common/KernelInterface.h"
#include "nnc/CodeGen/SPIRV/CodeGen.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace mlir::nn::vulkan {

/// Declares variables and capabilities as the kernel's body comes to use them.
/// Indices and results are `index` values.
class Shader {
public:
  /// Makes the module at the builder's position, and moves into its function.
  Shader(ImplicitLocOpBuilder &b, KernelOp kernel, const Target &target);
  /// Ends the function, and makes it the entry point.
  spirv::ModuleOp finish();

  const KernelInterface &getInterface() const { return interface; }
  const Requirements &getRequirements() const { return requirements; }
  /// As in `nnc_kernel`.
  std::vector<uint32_t> getProperties() const;
  bool isWritten(Value buffer) const;
  void require(spirv::Capability capability);

  /// The task of the dispatch's first workgroup.
  Value emitFirstTask();
  /// `WorkgroupId` or `NumWorkgroups`.
  Value emitAlongX(spirv::BuiltIn builtIn);
  Value emitInvocation();
  Value emitSubgroup();
  Value emitLane();
  /// Half `word` of a symbol's 64 bits, as an `i32`.
  Value emitSymbolWord(unsigned symbol, unsigned word);

  /// Element `index` of a buffer from outside the kernel, seen as an array of
  /// `element`.
  Value emitOperandPointer(Value buffer, Type element, Value index);
  /// A chunk of the memory that holds the kernel's `nn.alloc`s, or with a
  /// second index a word of that chunk.
  Value emitLocalPointer(ArrayRef<Value> indices);
  /// Likewise in the memory that a stage may use while it runs.
  Value emitScratchPointer(ArrayRef<Value> indices);
  void reserveScratch(int64_t bytes);
  Value emitFaultPointer();

  Value emitLoad(Value pointer);
  void emitStore(Value pointer, Value value);
  /// The operand that makes an access through `pointer` obey barriers.
  spirv::MemoryAccessAttr getMemoryAccess(Value pointer) const;
  spirv::Scope getAtomicScope(Value pointer) const;
  /// Waits for the invocations in `scope`, and for their writes to workgroup
  /// memory.
  void emitBarrier(spirv::Scope scope = spirv::Scope::Workgroup);

private:
  Value emitAddress(StringRef name, function_ref<Type()> getType,
                    function_ref<void(spirv::GlobalVariableOp)> decorate = {});
  Value emitBinding(unsigned binding, Type element, bool readOnly, Value index);
  Value emitWorkgroupArray(StringRef name, int64_t bytes);
  Value emitBuiltIn(spirv::BuiltIn builtIn, Type type);
  Value emitPushConstant(unsigned word);
  Value emitElementPointer(Value base, ArrayRef<Value> indices);
  unsigned getBinding(Value buffer) const;
  Value getIndex(int64_t value);
  Value getMember();
  Value toIndex(Value word);
  unsigned getSymbolWords() const { return 2 * interface.symbols.size(); }

  ImplicitLocOpBuilder &b;
  const Target &target;
  KernelInterface interface;
  spirv::ModuleOp module;
  spirv::FuncOp function;
  llvm::StringMap<spirv::GlobalVariableOp> variables;
  SmallVector<Attribute> inputs;
  SetVector<spirv::Capability> capabilities;
  SetVector<spirv::Extension> extensions;
  Requirements requirements;
  int64_t scratchBytes = 0;
  uint32_t flags = 0;
  /// Cooperative matrices need Vulkan's memory model.
  bool hasVulkanModel = false;
  /// Whether barriers order the accesses to operands too.
  bool isSequential;
};

} // namespace mlir::nn::vulkan

#endif // NNC_LIB_CODEGEN_SPIRV_SHADER_H
