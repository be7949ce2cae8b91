//===- Elementwise.cpp - Simplifying elementwise ops and their bodies -----===//

#include "Simplify.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::nn;

static bool canFail(ElementwiseOp op) { return !op.getOps<AssertOp>().empty(); }

/// Drops the inputs that are unused, repeated, or a splat, which becomes a
/// constant in the body.
static LogicalResult dropInputs(ElementwiseOp op, PatternRewriter &rewriter) {
  Block *body = op.getBody();
  SmallVector<Value> kept, keptArguments;
  llvm::BitVector dropped(body->getNumArguments());
  rewriter.setInsertionPointToStart(body);
  for (auto [input, argument] :
       llvm::zip_equal(op.getInputs(), body->getArguments())) {
    std::optional<KnownTensor> known = KnownTensor::get(input);
    TypedAttr splat = known ? known->getSplat() : nullptr;
    if (splat) {
      rewriter.replaceAllUsesWith(
          argument, arith::ConstantOp::create(rewriter, op.getLoc(), splat));
    } else if (auto *same = llvm::find(kept, input); same != kept.end()) {
      rewriter.replaceAllUsesWith(argument, keptArguments[same - kept.begin()]);
    } else if (!argument.use_empty()) {
      kept.push_back(input);
      keptArguments.push_back(argument);
      continue;
    }
    dropped.set(argument.getArgNumber());
  }
  if (dropped.none())
    return failure();
  // A new op, so that the driver looks at the inputs that the old one leaves.
  rewriter.setInsertionPoint(op);
  body->eraseArguments(dropped);
  auto replacement =
      ElementwiseOp::create(rewriter, op.getLoc(), op.getType(), kept);
  replacement.getBodyRegion().takeBody(op.getBodyRegion());
  rewriter.replaceOp(op, replacement);
  return success();
}

static LogicalResult removeIdentity(ElementwiseOp op,
                                    PatternRewriter &rewriter) {
  auto yielded = dyn_cast<BlockArgument>(op.getBody()->back().getOperand(0));
  if (!yielded || canFail(op))
    return failure();
  Value input = op.getInputs()[yielded.getArgNumber()];
  if (input.getType() != op.getType())
    return failure();
  rewriter.replaceOp(op, input);
  return success();
}

/// Computes once what all inputs repeat, and broadcasts the result.
static LogicalResult sinkBroadcasts(ElementwiseOp op,
                                    PatternRewriter &rewriter) {
  Tensor type = op.getType();
  Exprs shape(type.getRank(), 1);
  SmallVector<Value> sources;
  for (Value input : op.getInputs()) {
    auto broadcast = input.getDefiningOp<BroadcastOp>();
    if (!broadcast)
      return failure();
    sources.push_back(broadcast.getInput());
    for (auto [extent, from, to] :
         llvm::zip_equal(shape, getShape(sources.back()), type.getShape()))
      if (from != 1)
        extent = to;
  }
  // An op on no elements must not fail.
  if (ArrayRef(shape) == type.getShape() ||
      (canFail(op) && type.getNumElements().getConstant().value_or(0) == 0))
    return failure();

  for (Value &source : sources)
    source =
        BroadcastOp::create(rewriter, source.getLoc(),
                            getTensorType(source).withShape(shape), source);
  auto smaller = ElementwiseOp::create(rewriter, op.getLoc(),
                                       type.withShape(shape), sources);
  smaller.getBodyRegion().takeBody(op.getBodyRegion());
  rewriter.replaceOpWithNewOp<BroadcastOp>(op, type, smaller);
  return success();
}

/// Whether the ops that make the parts of `concat` could take over its users.
static bool hasOnlyEpilogues(ConcatOp concat) {
  constexpr int64_t kMostParts = 8, kShortestPart = 16;
  auto isEpilogue = [&](Operation *user) {
    return user == concat || isa<ElementwiseOp>(user);
  };
  return concat.getInputs().size() <= kMostParts &&
         llvm::all_of(concat->getUsers(), isEpilogue) &&
         llvm::all_of(concat.getInputs(), [&](Value part) {
           return isa_and_present<ConvOp, MatMulOp, ElementwiseOp>(
                      part.getDefiningOp()) &&
                  getShape(part)[concat.getAxis()].getConstant().value_or(0) >=
                      kShortestPart &&
                  llvm::all_of(part.getUsers(), isEpilogue);
         });
}

/// Maps the parts of a concatenation instead of the whole, which saves a pass
/// over it, or lets a quantised one be stored as bytes.
static LogicalResult hoistAboveConcat(ElementwiseOp op,
                                      PatternRewriter &rewriter) {
  bool quantizes =
      op.getInputs().size() == 1 && op.getType().getScalarType().isInteger(8);
  auto found = llvm::find_if(op.getInputs(), [&](Value input) {
    auto concat = input.getDefiningOp<ConcatOp>();
    return concat && concat->getBlock() == op->getBlock() &&
           ((quantizes && concat->hasOneUse()) || hasOnlyEpilogues(concat));
  });
  if (found == op.getInputs().end())
    return failure();
  auto concat = (*found).getDefiningOp<ConcatOp>();
  int64_t axis = concat.getAxis();
  auto isAlike = [&](ConcatOp other) {
    return other && other.getAxis() == axis &&
           llvm::equal(llvm::map_range(other.getInputs(), getShape),
                       llvm::map_range(concat.getInputs(), getShape));
  };
  // Slices of anything else would hide an anchor from its epilogue.
  if (!llvm::all_of(op.getInputs(), [&](Value input) {
        return isAlike(input.getDefiningOp<ConcatOp>()) ||
               KnownTensor::get(input);
      }))
    return failure();

  SmallVector<Value> parts;
  Exprs starts(op.getType().getRank()), steps(starts.size(), 1);
  for (auto [index, piece] : llvm::enumerate(concat.getInputs())) {
    SmallVector<Value> inputs;
    for (Value input : op.getInputs()) {
      auto other = input.getDefiningOp<ConcatOp>();
      inputs.push_back(other ? other.getInputs()[index]
                             : SliceOp::create(rewriter, op.getLoc(),
                                               getTensorType(input).withShape(
                                                   getShape(piece)),
                                               input, starts, steps));
    }
    starts[axis] += getShape(piece)[axis];
    auto part = cast<ElementwiseOp>(rewriter.clone(*op));
    part->setOperands(inputs);
    part.getResult().setType(op.getType().withShape(getShape(piece)));
    parts.push_back(part);
  }
  rewriter.replaceOp(op, ConcatOp::create(rewriter, concat.getLoc(),
                                          op.getType(), parts, axis));
  return success();
}

/// Of all sums, this changes only `-0 + 0`, and only in its sign.
static LogicalResult removeZeroAddend(arith::AddFOp op,
                                      PatternRewriter &rewriter) {
  if (!matchPattern(op.getRhs(), m_AnyZeroFloat()))
    return failure();
  rewriter.replaceOp(op, op.getLhs());
  return success();
}

static LogicalResult multiplyByExactInverse(arith::DivFOp op,
                                            PatternRewriter &rewriter) {
  APFloat divisor(0.0), inverse(0.0);
  if (!matchPattern(op.getRhs(), m_ConstantFloat(&divisor)) ||
      !divisor.getExactInverse(&inverse))
    return failure();
  Value factor = arith::ConstantOp::create(
      rewriter, op.getLoc(), rewriter.getFloatAttr(op.getType(), inverse));
  rewriter.replaceOpWithNewOp<arith::MulFOp>(op, op.getLhs(), factor);
  return success();
}

void nn::populateElementwisePatterns(RewritePatternSet &patterns) {
  patterns.add(dropInputs, /*benefit=*/4);
  patterns.add(removeIdentity, /*benefit=*/3);
  patterns.add(sinkBroadcasts, /*benefit=*/3);
  patterns.add(hoistAboveConcat);
  patterns.add(removeZeroAddend);
  patterns.add(multiplyByExactInverse);
  // Small constant powers become products and roots.
  populateMathAlgebraicSimplificationPatterns(patterns);
}
