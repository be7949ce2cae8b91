//===- PackWeights.cpp - Store constants in the order they are read -------===//

#include "nnc/CodeGen/Common/PackWeights.h"

#include "nnc/CodeGen/Common/Passes.h"
#include "nnc/CodeGen/Common/Schedule.h"
#include "nnc/Dialect/Constants.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/MemoryPlan.h"
#include "nnc/Transforms/VectorAxis.h"

namespace mlir::nn {
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "nnc/CodeGen/Common/CommonPasses.h.inc"
} // namespace mlir::nn

using namespace mlir;
using namespace mlir::nn;

namespace {
/// A constant as one load would like to find it.
struct Packing {
  Tensor type;
  /// The load's new indices.
  Exprs variables;
  /// The original element, in terms of the new constant's indices.
  Exprs source;
  /// Where there is one; the rest is zero.
  Exprs conditions;
};
} // namespace

static std::optional<Packing> choosePacking(const Access &load, Var vectorAxis,
                                            unsigned width) {
  StageOp stage = load.getStage();
  if (!load.lookups.empty() || !load.conditions.empty())
    return std::nullopt;
  std::optional<Expr> stride = getStride(load, vectorAxis);
  if (!load.getFold() && (stride == 0 || stride == 1))
    return std::nullopt;

  Packing packing;
  Exprs shape;
  auto addIfUsed = [&](Var var, const Expr &extent) {
    if (llvm::any_of(load.indices,
                     [&](const Expr &index) { return index.uses(var); })) {
      packing.variables.push_back(var);
      shape.push_back(extent);
    }
  };
  for (auto [axis, extent] : llvm::enumerate(getWholeExtents(stage)))
    addIfUsed(Var::point(axis), extent);
  for (auto [axis, extent] : llvm::enumerate(getExtents(stage, Var::Fold)))
    addIfUsed(Var::fold(axis), extent);
  // A constant under a sliding window would be repeated for each tap.
  if (!getConstants(shape) ||
      estimate(product(shape)) > estimate(load.getType().getNumElements()))
    return std::nullopt;

  Ranges ranges;
  ranges.add(Var::Point, shape);
  for (auto [index, extent] :
       llvm::zip_equal(load.indices, load.getType().getShape())) {
    Expr source = renameVariables(index, packing.variables);
    bool usesSymbols = false;
    source.walk([&](const Atom &atom) { usesSymbols |= atom.isSymbol(); });
    if (usesSymbols || !ranges.isNonNegative(source) ||
        !ranges.isNonNegative(extent - 1 - source))
      return std::nullopt;
    packing.source.push_back(source);
  }

  Layout layout;
  if (auto *found = llvm::find(packing.variables, Expr(vectorAxis));
      found != packing.variables.end()) {
    layout.packedAxis = found - packing.variables.begin();
    layout.packWidth = width;
  }
  packing.type = Tensor::get(shape, load.getType().getElementType(), layout);
  return packing;
}

/// Turns `[columns, steps...]` into panels of `[steps..., lane, group]`, whose
/// last steps are padded to a multiple of `unit`.
static void groupSteps(Packing &packing, int64_t group, int64_t unit) {
  Layout layout = packing.type.getLayout();
  Exprs shape(packing.type.getShape());
  Exprs whole = Expr::vars(Var::Point, shape.size());
  auto split = [&](unsigned axis, int64_t size, int64_t multiple) {
    whole[axis] = whole[axis] * size + Var::point(shape.size());
    packing.conditions.push_back(shape[axis] - 1 - whole[axis]);
    shape[axis] = shape[axis].ceilDiv(multiple) * (multiple / size);
    shape.push_back(size);
    packing.variables.push_back(packing.variables[axis].mod(size));
    packing.variables[axis] = packing.variables[axis].floorDiv(size);
  };
  split(layout.packedAxis, layout.packWidth, layout.packWidth);
  split(whole.size() - 1, group, unit);
  for (Expr &index : packing.source)
    index = index.substitute(Var::Point, whole);
  packing.type = Tensor::get(shape, packing.type.getElementType());
}

/// The packing for the register tile that the stage's schedule gives.
static std::optional<Packing> choosePacking(const Access &load) {
  Schedule schedule = Schedule::get(load.getStage());
  if (!schedule.vectorAxis)
    return std::nullopt;
  uint64_t tile = schedule.getTile(*schedule.vectorAxis);
  std::optional<Packing> packing = choosePacking(
      load, *schedule.vectorAxis,
      llvm::alignTo(tile,
                    std::min<uint64_t>(schedule.lanes, llvm::bit_ceil(tile))));
  if (packing && schedule.group > 1 && load.getFold())
    groupSteps(*packing, schedule.group,
               schedule.onMatrixUnit ? schedule.foldTile.back()
                                     : schedule.group);
  return packing;
}

bool nn::canPack(const Access &load) {
  return load.buffer.getDefiningOp<ConstantOp>() &&
         choosePacking(load, Var::fold(0), 1);
}

/// The packed copy: a constant, or storage that is filled when the model loads.
static Value createPacked(ConstantOp constant, const Packing &packing) {
  // Below this, the code to rearrange it is larger than a second copy.
  constexpr int64_t kMinSharedBytes = 1024;
  ImplicitLocOpBuilder b(constant.getLoc(), constant);
  b.setInsertionPointAfter(constant);
  if (!constant->getParentOfType<func::FuncOp>()->hasAttr(kAtLoadAttr) ||
      estimate(packing.type.getStorageBytes()) < kMinSharedBytes)
    return createRearranged(b, b.getLoc(), packing.type, constant,
                            packing.source, packing.conditions);
  auto packed = AllocOp::create(b, packing.type);
  auto kernel = KernelOp::create(b, Exprs());
  packed->setAttr(kAtLoadAttr, b.getUnitAttr());
  kernel->setAttr(kAtLoadAttr, b.getUnitAttr());
  b.setInsertionPointToStart(kernel.getBody());
  b.setInsertionPointToStart(
      StageOp::create(b, packing.type.getShape()).getBody());
  StoreOp::create(
      b, LoadOp::create(b, constant, packing.source, packing.conditions),
      packed, Expr::vars(Var::Point, packing.type.getRank()));
  return packed;
}

void nn::packConstant(LoadOp load, Var axis, unsigned width, unsigned group) {
  auto constant = load.getBuffer().getDefiningOp<ConstantOp>();
  std::optional<Packing> packing =
      constant ? choosePacking(*Access::get(load), axis, width) : std::nullopt;
  if (!packing)
    return;
  if (group > 1 && packing->type.getLayout().isPacked() &&
      packing->variables.back().uses(Var::Fold))
    groupSteps(*packing, group, group);
  load.getBufferMutable().assign(createPacked(constant, *packing));
  load.setIndices(packing->variables);
  eraseIfUnusedConstant(constant);
}

static void packUses(ConstantOp constant) {
  SmallVector<std::pair<Exprs, Value>> copies;
  for (Operation *user : llvm::to_vector(constant->getUsers())) {
    auto load = dyn_cast<LoadOp>(user);
    std::optional<Packing> packing =
        load ? choosePacking(*Access::get(load)) : std::nullopt;
    if (!packing)
      continue;
    auto *copy = llvm::find_if(copies, [&](auto &known) {
      return known.first == packing->source &&
             known.second.getType() == packing->type;
    });
    if (copy == copies.end())
      copy = &copies.emplace_back(packing->source,
                                  createPacked(constant, *packing));
    load.getBufferMutable().assign(copy->second);
    load.setIndices(packing->variables);
  }
  eraseIfUnusedConstant(constant);
}

namespace {
struct PackWeightsPass : nn::impl::PackWeightsPassBase<PackWeightsPass> {
  void runOnOperation() override { getOperation().walk(packUses); }
};
} // namespace
