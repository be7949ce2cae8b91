//===- Syntax.cpp - Custom directives of the assembly formats -------------===//

#include "Syntax.h"

using namespace mlir;
using namespace mlir::nn;

static ParseResult parseFunction(AsmParser &parser, StringRef name,
                                 Expr &result) {
  if (name == "signed") {
    StringAttr symbol;
    if (parser.parseLParen() || parser.parseSymbolName(symbol))
      return failure();
    result = Expr::signedSymbol(symbol);
    return parser.parseRParen();
  }
  Expr lhs, rhs;
  if (parser.parseLParen() || parseExpr(parser, lhs) || parser.parseComma() ||
      parseExpr(parser, rhs) || parser.parseRParen())
    return failure();
  if (name == "floordiv")
    result = lhs.floorDiv(rhs);
  else
    result = name == "min" ? Expr::min(lhs, rhs) : Expr::max(lhs, rhs);
  return success();
}

static ParseResult parseFactor(AsmParser &parser, Expr &result) {
  SMLoc loc = parser.getCurrentLocation();
  int64_t constant;
  if (OptionalParseResult parsed = parser.parseOptionalInteger(constant);
      parsed.has_value()) {
    result = constant;
    return *parsed;
  }
  if (StringAttr symbol; succeeded(parser.parseOptionalSymbolName(symbol))) {
    result = Expr::symbol(symbol);
    return success();
  }
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parseExpr(parser, result) || parser.parseRParen());

  StringRef word;
  if (succeeded(parser.parseOptionalKeyword(&word))) {
    if (llvm::is_contained({"signed", "floordiv", "min", "max"}, word))
      return parseFunction(parser, word, result);
    unsigned index;
    if (StringRef("tirv").contains(word.front()) &&
        !word.drop_front().getAsInteger(10, index)) {
      result = Var{static_cast<Var::Kind>(word.front()), index};
      return success();
    }
  }
  return parser.emitError(loc, "expected an integer, a symbol or a variable");
}

ParseResult nn::parseExpr(AsmParser &parser, Expr &expr) {
  expr = 0;
  bool negative = succeeded(parser.parseOptionalMinus());
  do {
    Expr term = negative ? -1 : 1;
    do {
      Expr factor;
      if (parseFactor(parser, factor))
        return failure();
      term *= factor;
    } while (succeeded(parser.parseOptionalStar()));
    expr += term;
    negative = succeeded(parser.parseOptionalMinus());
  } while (negative || succeeded(parser.parseOptionalPlus()));
  return success();
}

ParseResult nn::parseExprs(AsmParser &parser, SmallVectorImpl<Expr> &exprs) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parseExpr(parser, exprs.emplace_back());
  });
}

void nn::printExprs(AsmPrinter &printer, ArrayRef<Expr> exprs) {
  printer << '[';
  llvm::interleaveComma(exprs, printer.getStream());
  printer << ']';
}

ParseResult nn::parseExpr(AsmParser &parser, ExprAttr &attr) {
  Expr expr;
  if (parseExpr(parser, expr))
    return failure();
  attr = ExprAttr::get(parser.getContext(), expr);
  return success();
}

void nn::printExpr(AsmPrinter &printer, Operation *, ExprAttr attr) {
  printer.getStream() << attr.getValue();
}

ParseResult nn::parseExprs(AsmParser &parser, ExprArrayAttr &attr) {
  Exprs exprs;
  if (parseExprs(parser, exprs))
    return failure();
  attr = ExprArrayAttr::get(parser.getContext(), exprs);
  return success();
}

void nn::printExprs(AsmPrinter &printer, Operation *, ExprArrayAttr attr) {
  printExprs(printer, attr.getValue());
}

ParseResult nn::parseConditions(AsmParser &parser, ExprArrayAttr &attr) {
  if (succeeded(parser.parseOptionalKeyword("if")))
    return parseExprs(parser, attr);
  attr = ExprArrayAttr::get(parser.getContext(), {});
  return success();
}

void nn::printConditions(AsmPrinter &printer, Operation *, ExprArrayAttr attr) {
  if (attr.getValue().empty())
    return;
  printer << " if ";
  printExprs(printer, attr.getValue());
}

ParseResult nn::parseBox(AsmParser &parser, ExprArrayAttr &begin,
                         ExprArrayAttr &end) {
  Exprs begins, ends;
  auto parseRange = [&]() -> ParseResult {
    begins.emplace_back();
    if (parseExpr(parser, ends.emplace_back()))
      return failure();
    if (failed(parser.parseOptionalKeyword("to")))
      return success();
    begins.back() = ends.back();
    return parseExpr(parser, ends.back());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseRange))
    return failure();
  begin = ExprArrayAttr::get(parser.getContext(), begins);
  end = ExprArrayAttr::get(parser.getContext(), ends);
  return success();
}

void nn::printBox(AsmPrinter &printer, Operation *, ExprArrayAttr begin,
                  ExprArrayAttr end) {
  raw_ostream &os = printer.getStream();
  os << '[';
  llvm::interleaveComma(llvm::zip(begin.getValue(), end.getValue()), os,
                        [&](auto range) {
                          auto [from, to] = range;
                          if (from != 0)
                            os << from << " to ";
                          os << to;
                        });
  os << ']';
}
