//===- ToLLVM.cpp - A kernel's function as LLVM IR ------------------------===//

#include "KernelEmitter.h"

#include "nnc/CodeGen/CPU/CodeGen.h"
#include "nnc/Dialect/Scalars.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::nn;

void cpu::registerDialects(DialectRegistry &registry) {
  registry.insert<cf::ControlFlowDialect, LLVM::LLVMDialect,
                  vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

/// Fused where the processor can; `llvm.fma` would call the C library instead.
static LogicalResult relaxMultiplyAdd(math::FmaOp op,
                                      PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<LLVM::FMulAddOp>(op, op.getA(), op.getB(),
                                               op.getC());
  return success();
}

/// For a processor without the instruction, since many C libraries lack
/// `roundeven`. Adding a number whose last place is one does the rounding.
static void expandRoundEven(math::RoundEvenOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value x = op.getOperand(), size = math::AbsFOp::create(b, x);
  int digits = cast<FloatType>(getElementTypeOrSelf(x)).getFPMantissaWidth();
  Value whole =
      createScalar(b, b.getLoc(), x.getType(), std::ldexp(1.0, digits - 1));
  Value rounded =
      arith::SubFOp::create(b, arith::AddFOp::create(b, size, whole), whole);
  Value hasFraction =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, size, whole);
  Value result = arith::SelectOp::create(
      b, hasFraction, math::CopySignOp::create(b, rounded, x), x);
  op.replaceAllUsesWith(result);
  op.erase();
}

static LogicalResult convertToLLVMDialect(ModuleOp module) {
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  patterns.add(relaxMultiplyAdd, /*benefit=*/2);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns,
                                       /*approximateLog1p=*/false);
  populateMathToLibmConversionPatterns(patterns, /*benefit=*/0);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  return applyFullConversion(module, target, std::move(patterns));
}

std::unique_ptr<llvm::Module> cpu::emitKernel(KernelOp kernel, StringRef name,
                                              const Target &target,
                                              llvm::LLVMContext &context) {
  OwningOpRef<ModuleOp> module =
      ModuleOp::create(UnknownLoc::get(kernel.getContext()));
  emitFunction(*module, kernel, name, target);
  if (!target.hasFeature("sse4.1") && !target.triple.isAArch64())
    module->walk(expandRoundEven);
  if (failed(convertToLLVMDialect(*module)))
    return nullptr;
  std::unique_ptr<llvm::Module> result = translateModuleToLLVMIR(
      *module, context, name, /*disableVerification=*/true);
  // Otherwise some processors get every vector cut in half.
  if (result)
    result->getFunction(name)->addFnAttr(
        "prefer-vector-width", std::to_string(target.vectorBytes * 8));
  return result;
}
