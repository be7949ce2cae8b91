//===- HostProgramAssembler.h - Registers and instructions ------*- C++ -*-===//

#ifndef NNC_CODEGEN_COMMON_HOSTPROGRAMASSEMBLER_H
#define NNC_CODEGEN_COMMON_HOSTPROGRAMASSEMBLER_H

#include "nnc/CodeGen/Common/HostProgram.h"
#include "nnc/Transforms/MemoryPlan.h"

#include <map>
#include <set>

namespace mlir::nn {

/// Turns expressions into instructions. What the inputs' shapes determine goes
/// to the prologue, wherever it is asked for; the rest goes to the body.
class HostProgramAssembler {
public:
  enum class Section { Prologue, Body };

  HostProgramAssembler(func::FuncOp model, HostProgram &program)
      : entrySymbols(model), program(program) {}

  Section getSection(const Expr &expr) const {
    return entrySymbols.determine(expr) ? Section::Prologue : Section::Body;
  }

  nnc_register addRegister(int64_t initial = 0);
  /// A register that holds `expr`; a symbol's is the symbol's home.
  nnc_register evaluate(const Expr &expr);
  /// Fails the run unless `condition` holds, if that is in doubt.
  void require(Section section, const Expr &condition, StringRef message);
  /// Fails the run, in the prologue, unless `given` holds `expected`.
  void requireEqual(nnc_register given, const Expr &expected,
                    StringRef message);
  /// Fails the run unless a symbol that was just set is a valid extent, as all
  /// reasoning about it assumes.
  void checkExtent(const Expr &symbol, const Twine &what);
  /// Sets all symbols at once.
  void assign(ArrayRef<Expr> symbols, ArrayRef<Expr> values);
  /// Drops the body's computed values, where a symbol changes or paths join.
  void forget() { bodyValues.clear(); }

  /// Returns the position of the new instruction in its section.
  size_t emit(Section section, nnc_opcode opcode, uint32_t a, uint32_t b = 0,
              uint32_t c = 0, uint16_t dtype = 0);
  size_t emit(nnc_opcode opcode, uint32_t a, uint32_t b = 0, uint32_t c = 0) {
    return emit(Section::Body, opcode, a, b, c);
  }
  /// The position of the body's next instruction, as a jump's target.
  uint32_t getLabel() const { return body.size(); }
  /// Makes the jump at `position` go to the body's next instruction.
  void land(size_t position) { body[position].a = getLabel(); }

  /// Joins the sections into the program's instructions.
  void finish();

private:
  using Values = std::map<Expr, nnc_register, Expr::Less>;

  void requireRegister(Section section, nnc_register value, StringRef message);
  nnc_register compute(Section section, const Expr &expr);
  nnc_register combine(Section section, nnc_opcode opcode, nnc_register lhs,
                       nnc_register rhs);

  EntrySymbols entrySymbols;
  HostProgram &program;
  std::vector<nnc_instruction> prologue, body;
  /// Constants, symbols and what the prologue computes; then all else.
  Values lastingValues, bodyValues;
  std::set<Expr, Expr::Less> prologueConditions;
  llvm::StringMap<uint32_t> messageIndices;
};

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_HOSTPROGRAMASSEMBLER_H
