//===- TileSearch.h - Pricing the shapes of a register tile -----*- C++ -*-===//

#ifndef NNC_LIB_CODEGEN_CPU_TILESEARCH_H
#define NNC_LIB_CODEGEN_CPU_TILESEARCH_H

#include "RegisterTile.h"

#include "nnc/Transforms/Axes.h"

namespace mlir::nn::cpu {

struct DotInstruction;

/// What all current cores have in common: two multiply-adds and two vector
/// loads a cycle, and four cycles from one multiply-add to the next.
constexpr double kPorts = 2, kLatency = 4;

/// The instructions that one accumulator takes to get through the fold.
int64_t countSteps(FoldOp fold, int64_t group = 1);

/// Fills in the tiles of a schedule that has its vector axis.
class TileSearch {
public:
  TileSearch(StageOp stage, Schedule &schedule, const Target &target)
      : stage(stage), fold(getAnchor(stage)), schedule(schedule),
        target(target), box(estimateBox(stage)), axis(*schedule.vectorAxis) {}

  /// With `sumsHalves`, factors of `f16` may be multiplied as such.
  void tileProduct(const MatrixProduct &product, bool sumsHalves);
  void tileCrossedProduct(const MatrixProduct &product);
  void tileWindow();
  void tileAcrossFold();
  void tileMap();

private:
  std::optional<unsigned> findRowAxis(function_ref<bool(unsigned)> suits) const;
  std::optional<Var> findTap(unsigned pointAxis, bool strided);
  int64_t unroll(std::optional<Var> tap);
  void set(std::optional<unsigned> rowAxis, int64_t rows, int64_t vectors);
  /// Takes the cheapest shape, of rows and columns, for which `price` has a
  /// value, if that beats those of earlier searches. Returns whether it does.
  bool search(std::optional<unsigned> rowAxis,
              function_ref<std::optional<double>(int64_t, int64_t)> price);
  /// Searches the tiles that take `group` steps at once, with `dot` if given.
  void searchGroups(const MatrixProduct &product,
                    std::optional<unsigned> rowAxis, unsigned group,
                    const DotInstruction *dot);
  /// Searches the tiles whose instructions take two rows and two columns.
  void searchPairs(const MatrixProduct &product, unsigned rowAxis,
                   unsigned group);
  LogicalResult tileOnMatrixUnit(const MatrixProduct &product, unsigned rowAxis,
                                 unsigned group);
  int64_t countVectors(int64_t columns) const {
    return llvm::divideCeil(columns, schedule.lanes);
  }

  StageOp stage;
  FoldOp fold;
  Schedule &schedule;
  const Target &target;
  SmallVector<int64_t> box;
  Var axis;
  double lowest = INFINITY;
};

} // namespace mlir::nn::cpu

#endif // NNC_LIB_CODEGEN_CPU_TILESEARCH_H
