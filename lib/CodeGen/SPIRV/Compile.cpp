//===- Compile.cpp - From a kernel to a SPIR-V binary ---------------------===//
//
// A kernel is emitted as scalar `arith`, `math` and `scf` ops around `spirv`
// memory ops. Its 64-bit integers are then split into pairs of words, the rest
// is converted to the `spirv` dialect, and SPIRV-Tools cleans and checks it.
//
//===----------------------------------------------------------------------===//

#include "Attention.h"
#include "Images.h"
#include "MatrixEmitter.h"
#include "Passes.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Conversion/VectorToSPIRV/VectorToSPIRV.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Transforms/WideIntEmulationConverter.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/SPIRV/Serialization.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "spirv-tools/optimizer.hpp"

namespace mlir::nn::vulkan {
#define GEN_PASS_DEF_EMITPASS
#include "nnc/CodeGen/SPIRV/SPIRVPasses.h.inc"
} // namespace mlir::nn::vulkan

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::vulkan;

static constexpr spv_target_env kEnvironment = SPV_ENV_VULKAN_1_1;

void vulkan::registerDialects(DialectRegistry &registry) {
  registry.insert<spirv::SPIRVDialect, vector::VectorDialect>();
}

template <typename Predicate>
static bool usesType(Operation *root, Predicate predicate) {
  auto check = [&](Operation *op) {
    return llvm::any_of(op->getResultTypes(), predicate)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return root->walk(check).wasInterrupted();
}

/// Vulkan has arithmetic on `f64`, but few functions of it.
static LogicalResult checkDoubles(KernelOp kernel) {
  auto check = [](Operation *op) {
    if (!(isa<math::MathDialect>(op->getDialect()) || isa<arith::RemFOp>(op)) ||
        !op->getResult(0).getType().isF64() ||
        isa<math::AbsFOp, math::SqrtOp, math::RsqrtOp, math::FloorOp,
            math::CeilOp, math::TruncOp, math::RoundEvenOp, math::FmaOp,
            math::PowFOp>(op))
      return WalkResult::advance();
    emitError(op->getLoc()) << "Vulkan has no '" << op->getName().stripDialect()
                            << "' of float64; use --target cpu";
    return WalkResult::interrupt();
  };
  return failure(kernel.walk(check).wasInterrupted());
}

/// Folds ops, and erases the unused ones.
static void simplify(Operation *root) {
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(root, FrozenRewritePatternSet(), config);
}

static LogicalResult splitLongIntegers(spirv::FuncOp function) {
  if (!usesType(function, [](Type type) { return type.isInteger(64); }))
    return success();
  // The emulation of a shift by zero would shift a word by its whole width.
  function.walk([](Operation *op) {
    if (!isa<arith::ShLIOp, arith::ShRUIOp, arith::ShRSIOp>(op) ||
        !op->getResult(0).getType().isInteger(64) ||
        matchPattern(op->getOperand(1), m_Constant()))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op->getNextNode());
    Value stays =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, op->getOperand(1),
                              arith::ConstantIntOp::create(b, 0, 64));
    auto result =
        arith::SelectOp::create(b, stays, op->getOperand(0), op->getResult(0));
    op->getResult(0).replaceAllUsesExcept(result, result);
  });
  arith::WideIntEmulationConverter converter(32);
  ConversionTarget target(*function.getContext());
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return converter.isLegal(op); });
  RewritePatternSet patterns(function.getContext());
  arith::populateArithWideIntEmulationPatterns(converter, patterns);
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  if (failed(applyPartialConversion(function, target, std::move(patterns))))
    return failure();
  simplify(function);
  return success();
}

/// MLIR's conversion of an `scf.for` that never runs leaves its results
/// undefined; that of an `scf.while` does not.
static void convertToWhile(scf::ForOp loop) {
  IRRewriter rewriter(loop);
  Location loc = loop.getLoc();
  SmallVector<Value> initial = {loop.getLowerBound()};
  llvm::append_range(initial, loop.getInitArgs());
  auto test = [&](OpBuilder &b, Location, ValueRange state) {
    Value more = arith::CmpIOp::create(b, loc, arith::CmpIPredicate::slt,
                                       state.front(), loop.getUpperBound());
    scf::ConditionOp::create(b, loc, more, state);
  };
  auto converted = scf::WhileOp::create(rewriter, loc, TypeRange(initial),
                                        initial, test, nullptr);
  Block *body = converted.getAfterBody();
  rewriter.mergeBlocks(loop.getBody(), body, body->getArguments());
  rewriter.setInsertionPoint(body->getTerminator());
  Value next = arith::AddIOp::create(rewriter, loc, body->getArgument(0),
                                     loop.getStep());
  body->getTerminator()->insertOperands(0, next);
  rewriter.replaceOp(loop, converted.getResults().drop_front());
}

static LogicalResult convertToSPIRV(spirv::ModuleOp module) {
  MLIRContext *context = module.getContext();
  auto function = *module.getOps<spirv::FuncOp>().begin();
  // A bound such as the end of an open slice still bounds what 32 bits hold.
  function.walk([](arith::ConstantIndexOp constant) {
    constant.setValueAttr(Builder(constant).getIndexAttr(
        std::clamp(constant.value(), -kMaxExtent, kMaxExtent)));
  });
  simplify(function);
  if (failed(splitLongIntegers(function)))
    return failure();
  function.walk(convertToWhile);

  SPIRVTypeConverter converter(spirv::TargetEnvAttr::get(
      *module.getVceTriple(), spirv::getDefaultResourceLimits(context)));
  ScfToSPIRVContext loops;
  RewritePatternSet patterns(context);
  arith::populateArithToSPIRVPatterns(converter, patterns);
  populateMathToSPIRVPatterns(converter, patterns);
  populateSCFToSPIRVPatterns(converter, loops, patterns);
  populateVectorToSPIRVPatterns(converter, patterns);
  ConversionTarget target(*context);
  // The patterns offer OpenCL's instructions too.
  target.addDynamicallyLegalDialect<spirv::SPIRVDialect>([](Operation *op) {
    return !op->getName().stripDialect().starts_with("CL.") &&
           !isa<spirv::OrderedOp, spirv::UnorderedOp>(op);
  });
  return applyFullConversion(function, target, std::move(patterns));
}

FailureOr<spirv::ModuleOp> vulkan::emitShader(ModuleOp parent, KernelOp kernel,
                                              const Target &target,
                                              Binary &binary) {
  if (failed(checkDoubles(kernel)))
    return failure();
  auto b = ImplicitLocOpBuilder::atBlockEnd(parent.getLoc(), parent.getBody());
  Shader shader(b, kernel, target);
  if (usesType(kernel, [](Type type) { return type.isF64(); }))
    shader.require(spirv::Capability::Float64);

  for (StageOp stage : kernel.getOps<StageOp>())
    if (std::optional<MatrixSchedule> schedule = MatrixSchedule::get(stage)) {
      shader.require(spirv::Capability::CooperativeMatrixKHR);
      shader.reserveScratch(schedule->scratchBytes);
    }

  Emitter emitter(b);
  StageEmitter body(emitter, shader, kernel, target);
  SmallVector<StageOp> stages(kernel.getOps<StageOp>());
  auto emitStage = [&](StageOp stage) {
    if (MatrixSchedule::get(stage))
      emitMatrixProduct(emitter, shader, body, stage);
    else
      body.emitBox(stage);
  };
  body.emitTasks(kernel, [&] {
    if (!stages.empty() && stages.back()->hasAttr(kSoftmaxAttr))
      emitAttention(emitter, shader, body, stages.front(), stages.back());
    else
      llvm::interleave(stages, emitStage, [&] { shader.emitBarrier(); });
  });
  spirv::ModuleOp module = shader.finish();
  binary.properties = shader.getProperties();
  binary.requirements = shader.getRequirements();
  moveToImages(kernel, module, binary.properties);
  return module;
}

static FailureOr<spirv::ModuleOp> emitModule(ModuleOp parent, KernelOp kernel,
                                             const Target &target,
                                             Binary &binary) {
  FailureOr<spirv::ModuleOp> module =
      emitShader(parent, kernel, target, binary);
  if (failed(module) || failed(convertToSPIRV(*module)))
    return failure();
  // Unrolled, a product's steps would take more registers and gain nothing.
  module->walk([](spirv::KHRCooperativeMatrixMulAddOp product) {
    if (auto loop = product->getParentOfType<spirv::LoopOp>())
      loop.setLoopControl(spirv::LoopControl::DontUnroll);
  });
  return module;
}

/// Drivers optimise again, so this only undoes what the conversion of control
/// flow leaves behind.
static LogicalResult optimize(ArrayRef<uint32_t> words, Binary &binary,
                              Location loc) {
  auto report = [&](spv_message_level_t level, const char *,
                    const spv_position_t &, const char *message) {
    if (level <= SPV_MSG_ERROR)
      emitError(loc, "invalid SPIR-V: ") << message;
  };
  spvtools::Optimizer optimizer(kEnvironment);
  optimizer.SetMessageConsumer(report);
  optimizer.RegisterPass(spvtools::CreateSSARewritePass())
      .RegisterPass(spvtools::CreateAggressiveDCEPass())
      .RegisterPass(spvtools::CreateBlockMergePass())
      .RegisterPass(spvtools::CreateCompactIdsPass());
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  spvtools::SpirvTools tools(kEnvironment);
  tools.SetMessageConsumer(report);
  return success(
      optimizer.Run(words.data(), words.size(), &binary.words, options) &&
      tools.Validate(binary.words));
}

FailureOr<Binary> vulkan::compileKernel(KernelOp kernel, const Target &target) {
  OwningOpRef<ModuleOp> parent = ModuleOp::create(kernel.getLoc());
  Binary binary;
  FailureOr<spirv::ModuleOp> module =
      emitModule(*parent, kernel, target, binary);
  SmallVector<uint32_t, 0> words;
  if (failed(module) ||
      failed(spirv::serialize(*module, words, {/*emitSymbolName=*/false})) ||
      failed(optimize(words, binary, kernel.getLoc())))
    return failure();
  return binary;
}

std::string vulkan::disassemble(const Binary &binary) {
  std::string text;
  spvtools::SpirvTools(kEnvironment)
      .Disassemble(binary.words, &text,
                   SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES |
                       SPV_BINARY_TO_TEXT_OPTION_INDENT);
  return text;
}

namespace {
struct EmitPass : OnTarget<EmitPass, vulkan::impl::EmitPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    auto emit = [&](KernelOp kernel) -> WalkResult {
      Binary binary;
      return LogicalResult(emitModule(getOperation(), kernel, target, binary));
    };
    if (getModel(getOperation()).walk(emit).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
