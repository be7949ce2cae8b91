//===- CopyFactors.cpp - Factors in the form an instruction takes ---------===//

#include "Dot.h"
#include "MatrixUnit.h"
#include "Passes.h"
#include "Rewriting.h"

#include "nnc/CodeGen/Common/Schedule.h"
#include "nnc/Dialect/Constants.h"
#include "nnc/Dialect/Scalars.h"
#include "nnc/Transforms/Axes.h"
#include "nnc/Transforms/VectorAxis.h"

namespace mlir::nn::cpu {
#define GEN_PASS_DEF_COPYFACTORSPASS
#include "nnc/CodeGen/CPU/CPUPasses.h.inc"
} // namespace mlir::nn::cpu

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::cpu;

/// Makes `load` read a new buffer, whose element at each point of `extents` it
/// would have found at `source`, or zero where a condition fails.
static AllocOp redirect(LoadOp load, Tensor type, ArrayRef<Expr> extents,
                        ArrayRef<Expr> source, ArrayRef<Expr> conditions,
                        ArrayRef<Expr> indices) {
  auto reader = load->getParentOfType<StageOp>();
  ImplicitLocOpBuilder b(reader.getLoc(), reader);
  auto copy = AllocOp::create(b, type);
  buildStage(b, extents, [&] {
    StoreOp::create(b, LoadOp::create(b, load.getBuffer(), source, conditions),
                    copy, Expr::vars(Var::Point, extents.size()));
  });
  load.getBufferMutable().assign(copy);
  load.setIndices(indices);
  return copy;
}

/// The one axis of the buffer that the fold's last variable walks.
static std::optional<unsigned> findChannelAxis(const Access &factor) {
  Var last = Var::fold(factor.getFold().getExtents().size() - 1);
  auto walks = [&](const Expr &index) { return index.uses(last); };
  if (llvm::count_if(factor.indices, walks) != 1)
    return std::nullopt;
  return llvm::find_if(factor.indices, walks) - factor.indices.begin();
}

/// Puts a filter's channels last too, so that they merge with its last taps,
/// and pads them to `channels`.
static void moveChannelsLast(const Access &panel, unsigned axis,
                             const Expr &channels) {
  auto constant = panel.buffer.getDefiningOp<ConstantOp>();
  Tensor type = panel.getType();
  Exprs shape(type.getShape());
  Expr exists = std::exchange(shape[axis], channels) - 1 - Var::point(axis);
  OpBuilder builder(constant);
  cast<LoadOp>(panel.op).getBufferMutable().assign(
      createRearranged(builder, constant.getLoc(),
                       Tensor::get(shape, type.getElementType(),
                                   Layout::withInnermost(axis, shape.size())),
                       constant, Expr::vars(Var::Point, shape.size()), exists));
  eraseIfUnusedConstant(constant);
}

/// Copies the box that the rows range over, with zeros for the taps that the
/// fold leaves out, so that it need leave out none. A filter's channels become
/// a multiple of `unit`.
static void copyRows(const MatrixProduct &product, Type element, int64_t unit) {
  const auto &[rows, panel] = product;
  FoldOp fold = rows.getFold();
  std::optional<unsigned> channelAxis = findChannelAxis(rows);
  auto isFixed = [](const Expr &expr) {
    return !expr.uses(Var::Point) && !expr.uses(Var::Fold);
  };
  auto getLast = [](ArrayRef<Expr> extents) {
    return Exprs(
        llvm::map_range(extents, [](const Expr &end) { return end - 1; }));
  };
  Exprs shape, source, indices, conditions;
  for (auto [axis, index] : llvm::enumerate(rows.indices)) {
    Expr first = index.substitute(Var::Point, rows.getStage().getBegin())
                     .substitute(Var::Fold, Exprs(fold.getExtents().size()));
    Expr last = index.substitute(Var::Point, getLast(rows.getStage().getEnd()))
                    .substitute(Var::Fold, getLast(fold.getExtents()));
    if (!isAffine(index) ||
        llvm::any_of((index - first).getTerms(), [](const Term &term) {
          return term.coefficient < 0 || term.factors.size() > 1;
        }))
      return;
    shape.push_back(Ranges().isNonNegative(last - first + 1)
                        ? last - first + 1
                        : Expr::max(last - first + 1, 0));
    source.push_back(first + Var::point(axis));
    indices.push_back(index - first);
    conditions.append(
        {source.back(), rows.getType().getDim(axis) - 1 - source.back()});
    for (const Expr &condition : fold.getConditions())
      for (int64_t sign : {1, -1})
        if (Expr rest = condition - index * sign; isFixed(rest))
          conditions.push_back(rest + source.back() * sign);
  }
  // Each condition must bound one index, and the taps must fill the box.
  constexpr int64_t kMostGrowth = 4;
  if (!channelAxis ||
      conditions.size() != 2 * shape.size() + fold.getConditions().size() ||
      estimate(nn::product(shape)) >
          kMostGrowth * estimate(rows.getType().getNumElements()))
    return;

  Exprs steps(fold.getExtents());
  Expr channel = Var::fold(steps.size() - 1);
  if (const Expr *found = llvm::find(panel.indices, channel);
      steps.size() > 1 && panel.buffer.getDefiningOp<ConstantOp>() &&
      found != panel.indices.end() && findChannelAxis(panel) &&
      panel.getType().getDim(found - panel.indices.begin()) == steps.back()) {
    if (indices[*channelAxis] == channel) {
      conditions.push_back(steps.back() - 1 - Var::point(*channelAxis));
      shape[*channelAxis] = steps.back() = steps.back().ceilDiv(unit) * unit;
    }
    moveChannelsLast(panel, found - panel.indices.begin(), steps.back());
  }
  auto load = cast<LoadOp>(rows.op);
  redirect(load,
           Tensor::get(shape, element,
                       Layout::withInnermost(*channelAxis, shape.size())),
           shape, source, conditions, indices);
  fold.setConditions(Exprs());
  fold.setExtents(steps);
}

/// Copies a panel that is computed, as `nn-pack-weights` would a constant.
static void pairPanel(const MatrixProduct &product, Var columns,
                      const Target &target) {
  const Access &panel = product.panel;
  StageOp stage = panel.getStage();
  Expr step = Var::fold(0), depth = panel.getFold().getExtents()[0];
  Exprs indices, shape, point(stage.getRank());
  for (auto [axis, extent] : llvm::enumerate(stage.getEnd()))
    if (Var var = Var::point(axis);
        var != columns && !product.isRowAxis(axis)) {
      point[axis] = Var::point(shape.size());
      indices.push_back(var);
      shape.push_back(extent);
    }
  Expr paired =
      Expr(Var::point(shape.size())) * 2 + Var::point(shape.size() + 2);
  point[columns.index] = Var::point(shape.size() + 1);
  indices.append({step.floorDiv(2), columns, step.mod(2)});
  // Every step is written, since a product with anything but zero may be NaN.
  bool hasUnit = target.hasFeature("amx-bf16");
  int64_t steps = hasUnit ? MatrixUnit::chooseDepth(depth, 2) : 2;
  int64_t width = hasUnit ? MatrixUnit::kBlock : target.getLanes();
  shape.append(
      {depth.ceilDiv(steps) * (steps / 2), stage.getEnd()[columns.index], 2});
  Exprs padded = shape;
  padded.end()[-2] = padded.end()[-2].ceilDiv(width) * width;

  Exprs source(llvm::map_range(panel.indices, [&](const Expr &index) {
    return index.substitute(Var::Point, point).substitute(Var::fold(0), paired);
  }));
  redirect(cast<LoadOp>(panel.op),
           Tensor::get(padded, panel.getType().getElementType()), shape, source,
           depth - 1 - paired, indices)
      ->setAttr(kPairedAttr, UnitAttr::get(stage.getContext()));
}

/// Whether padding cuts a window that is too long to unroll. The tiles near its
/// border would test every tap.
static bool hasWideBorder(FoldOp fold) {
  return llvm::any_of(llvm::enumerate(fold.getExtents()), [&](auto axis) {
    return estimate(axis.value()) > kLongestUnrolledWindow &&
           llvm::any_of(fold.getConditions(), [&](const Expr &condition) {
             return condition.uses(Var::fold(axis.index()));
           });
  });
}

static void copyForMultiplyAdd(const MatrixProduct &product,
                               const Target &target) {
  const Access &rows = product.rows;
  if (rows.buffer.getDefiningOp<ConstantOp>())
    return;
  // Converting each broadcast element takes as long as the products with it.
  Type element = rows.getType().getElementType();
  if (isHalf(element) && estimateReuse(rows) >= target.getLanes())
    copyRows(product, Float32Type::get(element.getContext()), 1);
  else if (hasWideBorder(rows.getFold()))
    copyRows(product, element, 1);
}

/// `willNarrow` if the factors have yet to become the instruction's type.
static void copyForDot(MatrixProduct product, Var columns,
                       const DotInstruction &dot, bool willNarrow,
                       const Target &target) {
  auto [rows, panel] = product;
  StageOp stage = rows.getStage();
  FoldOp fold = rows.getFold();
  constexpr int64_t kFewestRows = 24, kFewestSteps = 16;
  bool isConstant = panel.buffer.getDefiningOp<ConstantOp>();
  if (!isConstant &&
      (dot.rows != DotInstruction::BF16 || fold.getExtents().size() != 1 ||
       !fold.getConditions().empty() || estimateReuse(panel) < kFewestRows ||
       estimate(fold.getExtents()[0]) < kFewestSteps))
    return;

  // A copy takes about as long as this many multiply-adds save.
  constexpr int64_t kProductsPerCopy = 64;
  std::optional<Var> depth = getDepthAxis(rows);
  bool isUsable =
      depth && (!willNarrow || rows.buffer.getDefiningOp<AllocOp>()) &&
      llvm::none_of(fold.getConditions(), [&](const Expr &condition) {
        return !dot.canSkipTaps(target, fold) || condition.uses(*depth);
      });
  int64_t products =
      estimate(nn::product(stage.getEnd()) * nn::product(fold.getExtents()));
  if (!isUsable && !rows.buffer.getDefiningOp<ConstantOp>() &&
      products / (dot.getMatrixIntrinsic(target) ? kProductsPerCopy / 2
                                                 : kProductsPerCopy) >=
          estimate(rows.getType().getNumElements()))
    copyRows(product, rows.getType().getElementType(),
             dot.getMatrixIntrinsic(target) ? dot.getGroup() : 1);
  product = *MatrixProduct::match(stage, columns);
  if (!isConstant && getStride(product.rows, Var::fold(0)) == 1 &&
      product.rows.buffer.getDefiningOp<AllocOp>() &&
      panel.getOffset().uses(Var::fold(0)))
    pairPanel(product, columns, target);
}

namespace {
struct CopyFactorsPass
    : OnTarget<CopyFactorsPass, cpu::impl::CopyFactorsPassBase> {
  using OnTarget::OnTarget;
  void runOnTarget(const Target &target) override {
    getOperation().walk([&](StageOp stage) {
      if (Contraction::match(getAnchor(stage)))
        visit(stage, target);
    });
  }
  void visit(StageOp stage, const Target &target);
};
} // namespace

void CopyFactorsPass::visit(StageOp stage, const Target &target) {
  FoldOp fold = getAnchor(stage);
  const DotInstruction *willNarrow =
      bfloat && fold.getType().isF32() && llvm::hasNItems(*fold.getBody(), 4)
          ? DotInstruction::find(target, DotInstruction::BF16)
          : nullptr;
  std::optional<Var> columns = getVectorAxis(stage, target);
  std::optional<MatrixProduct> product = MatrixProduct::match(stage, columns);
  if (!product || fold.getExtents().empty())
    return;
  const DotInstruction *dot =
      willNarrow ? willNarrow : DotInstruction::find(target, *product);
  if (llvm::any_of(getAccesses(fold), [](const Access &factor) {
        return !factor.lookups.empty() || !factor.conditions.empty();
      }))
    return;
  if (dot)
    copyForDot(*product, *columns, *dot, willNarrow, target);
  else
    copyForMultiplyAdd(*product, target);
}
