//===- Symbolic.h - Elements that use symbols -------------------*- C++ -*-===//

#ifndef NNC_LIB_IMPORT_BUILDER_SYMBOLIC_H
#define NNC_LIB_IMPORT_BUILDER_SYMBOLIC_H

#include "nnc/Import/Builder/Builder.h"

namespace nnc::importer {

/// The elements of `op`'s result, if they are few and follow from what is known
/// of `operands`.
std::optional<std::vector<Number>> evaluate(Builder &b, Operation *op,
                                            ArrayRef<Array> operands);

/// An integer of a scalar type, or that integer as a float.
Number makeNumber(const Expr &value, Type type);
/// The value of an integer; `i1` is always unsigned.
Expr getInteger(const Number &number, bool isUnsigned = false);

size_t countAtoms(const Expr &expr);

} // namespace nnc::importer

#endif // NNC_LIB_IMPORT_BUILDER_SYMBOLIC_H
