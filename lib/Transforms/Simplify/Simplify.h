//===- Simplify.h - The parts of nn-simplify --------------------*- C++ -*-===//

#ifndef NNC_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
#define NNC_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H

#include "KnownTensor.h"

#include "mlir/IR/PatternMatch.h"

namespace mlir::nn {

using Column = SmallVector<Number, 0>;

/// Runs an elementwise body on `count` elements of each argument. Fails on an
/// op that it does not know, and where the run would fail.
FailureOr<Column> evaluateBody(Block &body, MutableArrayRef<Column> arguments,
                               size_t count);

void populateElementwisePatterns(RewritePatternSet &patterns);
void populateContractionPatterns(RewritePatternSet &patterns);

/// Tidies `nn.require` and `nn.read_symbol`. Returns whether a tensor lost a
/// use.
bool simplifyHostOps(func::FuncOp model);

} // namespace mlir::nn

#endif // NNC_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
