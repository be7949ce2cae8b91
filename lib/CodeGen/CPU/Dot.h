//===- Dot.h - Instructions that sum several products -----------*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_DOT_H
#define NNC_LIB_CODEGEN_CPU_DOT_H

#include "RegisterTile.h"

namespace mlir::nn::cpu {

/// Adds to each 32-bit lane the products of the narrow elements that two other
/// vectors have there.
struct DotInstruction {
  enum Element : uint8_t { U8, S8, S16, BF16 };

  /// The target's instruction for these rows and a panel of `S8` or their own
  /// type, or null.
  static const DotInstruction *find(const Target &target, Element rows);
  /// The instruction for the types of `product`, or null.
  static const DotInstruction *find(const Target &target,
                                    const MatrixProduct &product);

  unsigned getGroup() const { return rows >= S16 ? 2 : 4; }
  /// `row` and `panel` have a group of integers, or of bits, for each lane.
  Value emit(ImplicitLocOpBuilder &b, Value row, Value panel, Value sum) const;

  Element rows;
  /// One feature that suffices.
  StringLiteral feature;
  /// For vectors of 4, 8 and 16 lanes.
  std::array<const char *, 3> intrinsics;
  /// If not, the products are added in a second instruction.
  bool accumulates = true;
  unsigned latency = 4;
  /// What takes two rows and two columns, each of two groups, or null.
  const char *pairIntrinsic = nullptr;

  /// A register of groups, in the form from which LLVM multiplies by lane.
  Value keepType(ImplicitLocOpBuilder &b, Value groups) const;
  Value emitPairs(ImplicitLocOpBuilder &b, Value rowPair, Value columnPair,
                  Value sum) const;
  /// What does the same for whole tiles on the target's matrix unit, or null.
  const char *getMatrixIntrinsic(const Target &target) const;
  /// Whether each row of `fold` holds a register of groups, to multiply by
  /// lane.
  bool takesLanes(const Target &target, FoldOp fold) const;
  /// Whether `fold` keeps its speed if it has conditions.
  bool canSkipTaps(const Target &target, FoldOp fold) const;
};

/// Marks storage that holds a panel as `[..., steps / 2, columns, 2]`, padded
/// for whole vectors and instructions.
constexpr StringLiteral kPairedAttr = "nn.paired";
bool isPaired(const Access &panel);

/// Whether `product` can take several steps of its fold's last axis at once.
bool canGroup(const MatrixProduct &product, Var vectorAxis,
              const Target &target);

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_DOT_H
