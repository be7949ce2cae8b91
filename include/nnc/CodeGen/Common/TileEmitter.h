//===- TileEmitter.h - A stage's body, for a tile of points -----*- C++ -*-===//
//
// The one generator behind every kernel. It evaluates a stage's scalar body for
// all the points of a register tile, a vector of them at a time, and emits each
// distinct load or operation once. Sharing is all that it takes to get the
// classic inner loops: in a matrix product the rows share the weights' vectors
// and the columns share a broadcast; in a depthwise convolution neighbouring
// windows share their inputs. A fold becomes loops that carry one accumulator
// for each point, and the epilogue runs on those accumulators.
//
// A target supplies the memory operations.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_CODEGEN_COMMON_TILEEMITTER_H
#define NNC_CODEGEN_COMMON_TILEEMITTER_H

#include "nnc/CodeGen/Common/Schedule.h"
#include "nnc/CodeGen/Common/Spans.h"
#include "nnc/Dialect/Stages.h"

namespace mlir::nn {

/// One point of a stage, or one vector of them.
struct Point {
  /// The values of the stage's variables, and of the fold's so far.
  Exprs position, foldPosition;
  Lanes lanes;
  /// Conditions that may fail here. The results are then discarded, but no
  /// access may leave its buffer.
  Exprs guards;
  /// The generated value for each value of the body. One that is the same in
  /// all lanes is a scalar.
  DenseMap<Value, Value> values;
};

/// A load or store at one point.
struct MemoryAccess {
  Value buffer;
  /// In elements. It uses `lanes.getVar()`, or a vector's variable, unless all
  /// lanes touch the same element.
  Expr offset;
  /// Nothing is touched, and a load gives zero, where one fails.
  Exprs conditions;
  Lanes lanes;

  Emitter::Key getKey() const;
};

class TileEmitter {
public:
  explicit TileEmitter(Emitter &emitter) : emitter(emitter), b(emitter.b) {}
  virtual ~TileEmitter() = default;

  /// Emits the loops over the stage's box, as its schedule says.
  void emitStage(StageOp stage);
  /// The same for a part of the box.
  void emitBox(StageOp stage, const Schedule &schedule, ArrayRef<Expr> begin,
               ArrayRef<Expr> end);
  /// Emits the body for `points`, whose lanes must be bound.
  void emitTile(StageOp stage, MutableArrayRef<Point> points);

protected:
  /// Values have the register type of the buffer's scalar type. A stored one
  /// has the width of the lanes.
  virtual Value emitLoad(const MemoryAccess &access) = 0;
  virtual void emitStore(const MemoryAccess &access, Value value) = 0;
  /// Reports `fault` if `failed`, or any of its lanes, is true.
  virtual void emitFault(Value failed, Fault fault) = 0;
  /// An `arith` or `math` op, on operands that all have the width of `type`.
  virtual Value emitOperation(Operation *op, ValueRange operands,
                              Type type) = 0;
  /// By default, 16-bit floats are held as `f32`.
  virtual Type getRegisterType(Type scalar) const;
  virtual Value emitCombine(Combiner combiner, Value accumulator, Value value);
  virtual Value emitMultiplyAdd(Value lhs, Value rhs, Value sum);
  /// Gives the fold its value at each of `points`.
  virtual void emitFold(FoldOp fold, MutableArrayRef<Point> points);
  /// Adds the fold's next `count` terms to `sum`, for a schedule with groups.
  virtual Value emitGroup(const Point &point, unsigned count, Value sum) {
    llvm_unreachable("this target does not schedule groups");
  }
  /// How many sums each lane keeps, side by side, until the fold ends.
  virtual unsigned countPartialSums() const { return 1; }
  /// The value of an `nn.index`.
  virtual Value emitIndex(const Expr &expr) { return emitter.emit(expr); }
  /// Called before the ops of `block` are emitted for `points`.
  virtual void beginBlock(Block &block, ArrayRef<Point *> points) {}

  /// `access` at `point`; none if its conditions fail there.
  virtual std::optional<MemoryAccess> resolve(const Access &access,
                                              const Point &point);
  /// Emits an op without regions at `point`, if its value is not yet known.
  void emitOp(Operation *op, Point &point);
  Expr locate(const Expr &expr, const Point &point) const;
  /// The same for an expression of `access`, which may use its lookups.
  Expr locate(const Expr &expr, const Access &access, const Point &point);

  Emitter &emitter;
  ImplicitLocOpBuilder &b;
  /// Whether a load may serve a later unrolled step of the fold.
  bool sharesLoadsBetweenSteps = true;
  /// How many points' instructions alternate outside the fold.
  unsigned interleavedPoints = 1;

private:
  struct Accumulation;

  void emitAxis(StageOp stage, const Schedule &schedule,
                ArrayRef<Tiling> tilings, SmallVectorImpl<Span> &spans);
  Value emitScalar(TypedAttr value);
  Value emitLoadOp(LoadOp load, const Point &point);
  void emitStoreOp(StoreOp store, const Point &point);
  void emitRegionOp(Operation *op, Point &point);

  Values emitFoldConditions(const Accumulation &state, ValueRange values);
  Values emitFoldAxis(const Accumulation &state, ValueRange values);
  Values emitFoldStep(const Accumulation &state, ValueRange values);
  Value emitCrossedTerms(FoldOp fold, Point point, Value sum);
  /// Combines the lanes of each of `vectors`.
  Values emitHorizontal(Combiner combiner, Values vectors);
  Value emitJoin(Value partialSums, Lanes lanes);

  /// Whether the stage may read what it wrote, so that no load is reused.
  bool serial = false;
};

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_TILEEMITTER_H
