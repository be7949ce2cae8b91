//===- Lowering.h - The parts of nn-lower-to-stages -------------*- C++ -*-===//
//
// Each `lower` builds, at the builder's insertion point, the stages that write
// the op's result to `output`. The operands already are storage.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_LIB_TRANSFORMS_LOWERING_LOWERING_H
#define NNC_LIB_TRANSFORMS_LOWERING_LOWERING_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

using StageBody = function_ref<void(ArrayRef<Expr> point)>;
using ElementBody = function_ref<Value(ArrayRef<Expr> point)>;

/// A stage over `extents`; `body` builds its ops.
void buildStage(ImplicitLocOpBuilder &b, ArrayRef<Expr> extents,
                StageBody body);
/// A stage that stores `body`'s value to each element of `output`.
void buildMap(ImplicitLocOpBuilder &b, Value output, ElementBody body);
/// A stage that copies `input` to `output`, from `origin` on if there is one.
void buildCopy(ImplicitLocOpBuilder &b, Value input, Value output,
               ArrayRef<Expr> origin = {});

/// The `index` values of the `lookups` of a gather or scatter at `point`. Each
/// is asserted to lie in its axis of `indexed`, and `conditions` gets the same
/// bounds, to keep the access safe when it does not. `point` may use `counters`
/// as `v0`, `v1`, ...; the lookups follow them, in `indices` and in the result.
SmallVector<Value> buildLookups(ImplicitLocOpBuilder &b, Value indexed,
                                ArrayRef<Expr> indices, ValueRange lookups,
                                ArrayRef<Expr> point, Exprs &conditions,
                                ValueRange counters = {});

/// The type in which values of `type` are summed.
Type getAccumulatorType(Type type);

void lower(ImplicitLocOpBuilder &b, IotaOp op, Value output);
void lower(ImplicitLocOpBuilder &b, ConcatOp op, Value output);
void lower(ImplicitLocOpBuilder &b, PadOp op, Value output);
void lower(ImplicitLocOpBuilder &b, GatherOp op, Value output);
void lower(ImplicitLocOpBuilder &b, ElementwiseOp op, Value output);

void lower(ImplicitLocOpBuilder &b, MatMulOp op, Value output);
void lower(ImplicitLocOpBuilder &b, ConvOp op, Value output);
void lower(ImplicitLocOpBuilder &b, PoolOp op, Value output);
void lower(ImplicitLocOpBuilder &b, ReduceOp op, Value output);

void lower(ImplicitLocOpBuilder &b, ScatterOp op, Value output);
void lower(ImplicitLocOpBuilder &b, ScanOp op, Value output);
void lower(ImplicitLocOpBuilder &b, TopKOp op, Value output);
void lower(ImplicitLocOpBuilder &b, SuppressOp op, Value output);

// These build the same op on storage, and return the storage of the results.
SmallVector<Value> lower(ImplicitLocOpBuilder &b, CallOp op);
SmallVector<Value> lower(ImplicitLocOpBuilder &b, IfOp op);
SmallVector<Value> lower(ImplicitLocOpBuilder &b, LoopOp op);

} // namespace mlir::nn

#endif // NNC_LIB_TRANSFORMS_LOWERING_LOWERING_H
