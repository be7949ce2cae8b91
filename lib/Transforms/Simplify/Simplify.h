//===- Simplify.h - The parts of nn-simplify --------------------*- C++ -*-===//

#ifndef NNC_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
#define NNC_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H

#include "nnc/Evaluate/Evaluate.h"

#include "mlir/IR/PatternMatch.h"

namespace mlir::nn {

void populateElementwisePatterns(RewritePatternSet &patterns);
void populateContractionPatterns(RewritePatternSet &patterns);

/// Tidies `nn.require` and `nn.read_symbol`. Returns whether a tensor lost a
/// use.
bool simplifyHostOps(func::FuncOp model);

} // namespace mlir::nn

#endif // NNC_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
