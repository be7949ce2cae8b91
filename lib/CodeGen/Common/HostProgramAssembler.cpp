//===- HostProgramAssembler.cpp - Registers and instructions --------------===//

#include "HostProgramAssembler.h"

#include "nnc/Support/Ranges.h"

using namespace mlir;
using namespace mlir::nn;

nnc_register HostProgramAssembler::addRegister(int64_t initial) {
  program.registers.push_back(initial);
  return program.registers.size() - 1;
}

size_t HostProgramAssembler::emit(Section section, nnc_opcode opcode,
                                  uint32_t a, uint32_t b, uint32_t c,
                                  uint16_t dtype) {
  auto &instructions = section == Section::Prologue ? prologue : body;
  instructions.push_back({static_cast<uint16_t>(opcode), dtype, a, b, c});
  return instructions.size() - 1;
}

nnc_register HostProgramAssembler::combine(Section section, nnc_opcode opcode,
                                           nnc_register lhs, nnc_register rhs) {
  nnc_register result = addRegister();
  emit(section, opcode, result, lhs, rhs);
  return result;
}

nnc_register HostProgramAssembler::evaluate(const Expr &expr) {
  for (const Values *values : {&lastingValues, &bodyValues})
    if (auto known = values->find(expr); known != values->end())
      return known->second;
  const Atom *atom = expr.getAtom();
  if (expr.isConstant() || (atom && atom->isSymbol()))
    return lastingValues[expr] = addRegister(expr.getConstantTerm());
  Section section = getSection(expr);
  nnc_register result = compute(section, expr);
  (section == Section::Prologue ? lastingValues : bodyValues)[expr] = result;
  return result;
}

nnc_register HostProgramAssembler::compute(Section section, const Expr &expr) {
  if (const Atom *atom = expr.getAtom()) {
    assert(atom->isCompound() && "a loop variable has no value on the host");
    nnc_register lhs = evaluate(atom->getLhs());
    nnc_register rhs = evaluate(atom->getRhs());
    if (atom->getKind() != Atom::FloorDiv)
      return combine(section,
                     atom->getKind() == Atom::Min ? NNC_OP_MIN : NNC_OP_MAX,
                     lhs, rhs);
    // A divisor need be positive only where the quotient is used, but the
    // prologue also computes for branches that are not taken.
    if (!atom->getRhs().isConstant())
      rhs = combine(section, NNC_OP_MAX, rhs, evaluate(1));
    return combine(section, NNC_OP_FLOORDIV, lhs, rhs);
  }

  auto reduce = [&](nnc_opcode opcode, ArrayRef<Expr> operands) {
    nnc_register result = evaluate(operands.front());
    for (const Expr &operand : operands.drop_front())
      result = combine(section, opcode, result, evaluate(operand));
    return result;
  };
  Exprs parts(expr.getTerms().begin(), expr.getTerms().end());
  if (expr.getConstantTerm() != 0)
    parts.push_back(expr.getConstantTerm());
  if (parts.size() > 1)
    return reduce(NNC_OP_ADD, parts);

  const Term &term = expr.getTerms().front();
  Exprs factors(term.factors.begin(), term.factors.end());
  if (term.coefficient != 1)
    factors.push_back(term.coefficient);
  return reduce(NNC_OP_MUL, factors);
}

void HostProgramAssembler::require(Section section, const Expr &condition,
                                   StringRef message) {
  if (prologueConditions.contains(condition) ||
      Ranges().isNonNegative(condition))
    return;
  if (section == Section::Prologue)
    prologueConditions.insert(condition);
  requireRegister(section, evaluate(condition), message);
}

void HostProgramAssembler::requireRegister(Section section, nnc_register value,
                                           StringRef message) {
  auto [entry, isNew] =
      messageIndices.try_emplace(message, program.messages.size());
  if (isNew)
    program.messages.emplace_back(message);
  emit(section, NNC_OP_REQUIRE, value, entry->second);
}

void HostProgramAssembler::requireEqual(nnc_register given,
                                        const Expr &expected,
                                        StringRef message) {
  Section section = Section::Prologue;
  nnc_register excess =
      combine(section, NNC_OP_ADD, given, evaluate(-expected));
  requireRegister(section, excess, message);
  requireRegister(section, combine(section, NNC_OP_MUL, excess, evaluate(-1)),
                  message);
}

void HostProgramAssembler::checkExtent(const Expr &symbol, const Twine &what) {
  Section section = getSection(symbol);
  requireRegister(section, evaluate(symbol), (what + " is negative").str());
  requireRegister(section, evaluate(kMaxExtent - symbol),
                  (what + " is over " + Twine(kMaxExtent)).str());
}

void HostProgramAssembler::assign(ArrayRef<Expr> symbols,
                                  ArrayRef<Expr> values) {
  SmallVector<nnc_register> sources;
  for (const Expr &value : values) {
    nnc_register source = evaluate(value);
    // The old value of a symbol that is about to change needs a copy.
    if (llvm::is_contained(symbols, value))
      source = combine(Section::Body, NNC_OP_ASSIGN, source, 0);
    sources.push_back(source);
  }
  for (auto [symbol, source] : llvm::zip(symbols, sources))
    emit(getSection(symbol), NNC_OP_ASSIGN, evaluate(symbol), source);
  forget();
}

void HostProgramAssembler::finish() {
  program.prologueCount = prologue.size();
  for (nnc_instruction &instruction : body)
    if (instruction.opcode == NNC_OP_JUMP ||
        instruction.opcode == NNC_OP_JUMP_UNLESS)
      instruction.a += program.prologueCount;
  program.instructions = std::move(prologue);
  llvm::append_range(program.instructions, body);
}
