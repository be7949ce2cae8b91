//===- Syntax.h - Custom directives of the assembly formats -----*- C++ -*-===//

#ifndef NNC_LIB_DIALECT_SYNTAX_H
#define NNC_LIB_DIALECT_SYNTAX_H

#include "nnc/Dialect/NN.h"

namespace mlir::nn {

ParseResult parseExpr(AsmParser &parser, Expr &expr);
ParseResult parseExprs(AsmParser &parser, SmallVectorImpl<Expr> &exprs);
void printExprs(AsmPrinter &printer, ArrayRef<Expr> exprs);

ParseResult parseExpr(AsmParser &parser, ExprAttr &attr);
void printExpr(AsmPrinter &printer, Operation *, ExprAttr attr);
ParseResult parseExprs(AsmParser &parser, ExprArrayAttr &attr);
void printExprs(AsmPrinter &printer, Operation *, ExprArrayAttr attr);

/// `if [a, b]`, or nothing.
ParseResult parseConditions(AsmParser &parser, ExprArrayAttr &attr);
void printConditions(AsmPrinter &printer, Operation *, ExprArrayAttr attr);

/// `[end, begin to end]`
ParseResult parseBox(AsmParser &parser, ExprArrayAttr &begin,
                     ExprArrayAttr &end);
void printBox(AsmPrinter &printer, Operation *, ExprArrayAttr begin,
              ExprArrayAttr end);

} // namespace mlir::nn

#endif // NNC_LIB_DIALECT_SYNTAX_H
