//===- Sequence.h - Sequences whose length only a run can tell --*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_ONNX_OPERATORS_SEQUENCE_H
#define NNC_LIB_IMPORT_ONNX_OPERATORS_SEQUENCE_H

#include "../Node.h"

namespace nnc::importer {

/// The pieces that `whole` is cut into along an axis. The last may be shorter.
struct Pieces {
  /// Null for an empty sequence whose elements' type is not known yet.
  Array whole;
  int64_t axis = 0;
  Expr each = 1;
  bool keepsAxis = false;

  Expr getLength() const { return whole ? whole.dim(axis).ceilDiv(each) : 0; }
  Array at(const Expr &position) const;
  /// The pieces along a new first axis, or null as `whole` is.
  Array stack() const;
};

/// The sequence of the rows of `stacked`.
Datum unstack(const Array &stacked);
/// Any sequence as pieces.
Datum asPieces(const Datum &sequence);

/// Thrown to the loop that carries an empty `sequence`, when its body shows
/// what the elements are.
struct FirstElement {
  const Pieces *sequence;
  Tensor type;
};

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_ONNX_OPERATORS_SEQUENCE_H
