//===- Dot.cpp - Instructions that sum several products -------------------===//

#include "Dot.h"

#include "nnc/CodeGen/Common/PackWeights.h"
#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;
using Element = DotInstruction::Element;

#define X86_WIDTHS(name)                                                       \
  {"llvm.x86." name ".128", "llvm.x86." name ".256", "llvm.x86." name ".512"}

/// The best first. `pmaddubsw` is absent because its sums saturate.
static constexpr DotInstruction kInstructions[] = {
    {Element::U8, "avx512vnni", X86_WIDTHS("avx512.vpdpbusd")},
    {Element::U8, "avxvnni", X86_WIDTHS("avx512.vpdpbusd")},
    {Element::S16, "avx512vnni", X86_WIDTHS("avx512.vpdpwssd")},
    {Element::S16, "avxvnni", X86_WIDTHS("avx512.vpdpwssd")},
    {Element::S16,
     "sse2",
     {"llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd",
      "llvm.x86.avx512.pmaddw.d.512"},
     /*accumulates=*/false,
     /*latency=*/2},
    {Element::BF16, "avx512bf16", X86_WIDTHS("avx512bf16.dpbf16ps"),
     /*accumulates=*/true, /*latency=*/6},
    {Element::U8,
     "i8mm",
     {"llvm.aarch64.neon.usdot"},
     /*accumulates=*/true,
     /*latency=*/4,
     "llvm.aarch64.neon.usmmla"},
    {Element::S8, "dotprod", {"llvm.aarch64.neon.sdot"}},
    {Element::BF16,
     "bf16",
     {"llvm.aarch64.neon.bfdot"},
     /*accumulates=*/true,
     /*latency=*/4,
     "llvm.aarch64.neon.bfmmla"},
};

const DotInstruction *DotInstruction::find(const Target &target, Element rows) {
  // Armv7 has features of the same names as Arm64's.
  StringRef family = llvm::Triple::getArchTypePrefix(target.triple.getArch());
  for (const DotInstruction &instruction : kInstructions)
    if (instruction.rows == rows && target.hasFeature(instruction.feature) &&
        StringRef(instruction.intrinsics[0]).contains(family))
      return &instruction;
  return nullptr;
}

const char *DotInstruction::getMatrixIntrinsic(const Target &target) const {
  if (rows == BF16 && target.hasFeature("amx-bf16"))
    return "llvm.x86.tdpbf16ps";
  if (rows == U8 && target.hasFeature("amx-int8"))
    return "llvm.x86.tdpbusd";
  return nullptr;
}

bool DotInstruction::takesLanes(const Target &target, FoldOp fold) const {
  return target.triple.isAArch64() &&
         estimate(fold.getExtents().back()) > getGroup();
}

bool DotInstruction::canSkipTaps(const Target &target, FoldOp fold) const {
  // Multiplying by lane takes a register of steps, which a few channels fill
  // only together with their taps.
  bool isShort =
      target.triple.isAArch64() &&
      estimate(fold.getExtents().back()) < target.getLanes() * getGroup();
  return !getMatrixIntrinsic(target) && !pairIntrinsic && !isShort;
}

/// The type of a factor, which is only widened on its way to the product.
static std::optional<Element> getElement(const Access &factor) {
  Type stored = factor.getType().getScalarType();
  Type sum = factor.getFold().getType();
  Operation *user = *factor.op->user_begin();
  if (sum.isF32() && stored.isBF16() && isa<arith::ExtFOp, arith::MulFOp>(user))
    return Element::BF16;
  if (!sum.isInteger(32))
    return std::nullopt;
  if (stored.isInteger(8) && isa<arith::ExtUIOp>(user))
    return Element::U8;
  if (stored.isInteger(8) && isa<arith::ExtSIOp>(user))
    return Element::S8;
  if (stored.isInteger(16) && isa<arith::ExtSIOp>(user))
    return Element::S16;
  return std::nullopt;
}

const DotInstruction *DotInstruction::find(const Target &target,
                                           const MatrixProduct &product) {
  std::optional<Element> rows = getElement(product.rows);
  std::optional<Element> panel = getElement(product.panel);
  if (!rows || (panel != Element::S8 && (panel != rows || rows == U8)))
    return nullptr;
  return find(target, *rows);
}

bool cpu::isPaired(const Access &panel) {
  Operation *storage = panel.buffer.getDefiningOp();
  return storage && storage->hasAttr(kPairedAttr);
}

bool cpu::canGroup(const MatrixProduct &product, Var vectorAxis,
                   const Target &target) {
  const auto &[rows, panel] = product;
  FoldOp fold = rows.getFold();
  if (fold.getExtents().empty())
    return false;
  Var last = Var::fold(fold.getExtents().size() - 1);
  auto dividesGroup = [&](const Expr &condition) {
    return condition.uses(last) || condition.uses(vectorAxis);
  };
  Expr firstColumn = rows.getStage().getBegin()[vectorAxis.index];
  return getStride(rows, last) == 1 && rows.lookups.empty() &&
         rows.conditions.empty() &&
         llvm::none_of(fold.getConditions(), dividesGroup) &&
         panel.getOffset().uses(last) &&
         firstColumn.divideExactly(target.getLanes()) &&
         (canPack(panel) || isPaired(panel));
}

/// Bits as the elements that an intrinsic takes.
static Value asFactor(ImplicitLocOpBuilder &b, Element element, Value bits) {
  if (element != Element::BF16)
    return bits;
  return b.createOrFold<vector::BitCastOp>(getTypeLike(bits, b.getBF16Type()),
                                           bits);
}

static Value call(ImplicitLocOpBuilder &b, Type type, StringRef intrinsic,
                  ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, type, b.getStringAttr(intrinsic),
                                       operands)
      .getResult(0);
}

Value DotInstruction::keepType(ImplicitLocOpBuilder &b, Value groups) const {
  // The pattern for `bfdot` wants a cast from `bf16`, which would otherwise
  // become part of the load.
  groups = asFactor(b, rows, groups);
  return rows == BF16
             ? call(b, groups.getType(), "llvm.arithmetic.fence", groups)
             : groups;
}

Value DotInstruction::emitPairs(ImplicitLocOpBuilder &b, Value rowPair,
                                Value columnPair, Value sum) const {
  return call(b, sum.getType(), pairIntrinsic,
              {sum, asFactor(b, rows, rowPair), asFactor(b, rows, columnPair)});
}

Value DotInstruction::emit(ImplicitLocOpBuilder &b, Value row, Value panel,
                           Value sum) const {
  int64_t lanes = cast<VectorType>(sum.getType()).getNumElements();
  Type integer = b.getIntegerType(32 / getGroup());
  auto type = VectorType::get(lanes * getGroup(),
                              rows == BF16 ? b.getBF16Type() : integer);
  panel = createConversion(b, b.getLoc(), panel, type.clone(integer));
  SmallVector<Value> operands;
  if (accumulates)
    operands.push_back(sum);
  // Arm64 can take the last factor from one lane of a register.
  for (Value factor :
       rows == U8 ? std::array{row, panel} : std::array{panel, row})
    operands.push_back(b.createOrFold<vector::BitCastOp>(type, factor));
  Value result =
      call(b, sum.getType(), intrinsics[llvm::Log2_64(lanes / 4)], operands);
  return accumulates ? result : arith::AddIOp::create(b, sum, result);
}
