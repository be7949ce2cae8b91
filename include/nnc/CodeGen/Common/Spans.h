//===- Spans.h - Covering a range with tiles of constant size ---*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_SPANS_H
#define NNC_CODEGEN_COMMON_SPANS_H

#include "nnc/CodeGen/Common/Emitter.h"

namespace mlir::nn {

/// `size` consecutive positions on an axis.
struct Span {
  Expr start;
  int64_t size;
  /// The end of the axis, if the span may reach past it.
  std::optional<Expr> limit;
};

/// How to cut [begin, end) into spans.
struct Tiling {
  Expr begin, end;
  int64_t tile = 1;
  /// Above 1 on a vector axis, whose last span may be masked.
  int64_t lanes = 1;
  /// Where the body's conditions are known to hold. Tiles that lie inside get a
  /// loop of their own, in which the conditions vanish.
  std::optional<Expr> interiorBegin, interiorEnd;
  /// Whether a long remainder of unknown size may be a whole tile that overlaps
  /// the one before.
  bool mayOverlap = false;
};

/// Emits loops that run `body` on whole tiles, then on smaller spans for what
/// is left: one of the exact size where that is known, else a few fixed ones.
Values emitSpans(Emitter &emitter, const Tiling &tiling, ValueRange carried,
                 function_ref<Values(const Span &, ValueRange)> body);

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_SPANS_H
