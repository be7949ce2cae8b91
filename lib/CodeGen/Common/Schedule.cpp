//===- Schedule.cpp - How a stage is tiled into registers -----------------===//

#include "nnc/CodeGen/Common/Schedule.h"

#include "nnc/Transforms/Axes.h"

using namespace mlir;
using namespace mlir::nn;

static constexpr StringLiteral kScheduleAttr = "nn.schedule";

Schedule Schedule::get(StageOp stage) {
  Schedule schedule;
  if (auto fields = stage->getAttrOfType<DictionaryAttr>(kScheduleAttr)) {
    if (auto axis = fields.getAs<ExprAttr>("vector"))
      schedule.vectorAxis = axis.getValue().getVar();
    if (auto lanes = fields.getAs<IntegerAttr>("lanes"))
      schedule.lanes = lanes.getInt();
    if (auto tile = fields.getAs<DenseI64ArrayAttr>("tile"))
      schedule.tile.assign(tile.asArrayRef());
    if (auto tile = fields.getAs<DenseI64ArrayAttr>("fold"))
      schedule.foldTile.assign(tile.asArrayRef());
    if (auto group = fields.getAs<IntegerAttr>("group"))
      schedule.group = group.getInt();
    schedule.onMatrixUnit = fields.contains("matrix_unit");
    schedule.pairsRows = fields.contains("pairs_rows");
    schedule.sumsHalves = fields.contains("sums_halves");
  }
  schedule.tile.resize(stage.getRank(), 1);
  schedule.foldTile.resize(getExtents(stage, Var::Fold).size(), 1);
  return schedule;
}

void Schedule::attachTo(StageOp stage) const {
  Builder builder(stage);
  NamedAttrList fields;
  fields.append("tile", builder.getDenseI64ArrayAttr(tile));
  if (!foldTile.empty())
    fields.append("fold", builder.getDenseI64ArrayAttr(foldTile));
  if (group > 1)
    fields.append("group", builder.getI64IntegerAttr(group));
  if (onMatrixUnit)
    fields.append("matrix_unit", builder.getUnitAttr());
  if (pairsRows)
    fields.append("pairs_rows", builder.getUnitAttr());
  if (sumsHalves)
    fields.append("sums_halves", builder.getUnitAttr());
  if (vectorAxis) {
    fields.append("vector", builder.getAttr<ExprAttr>(*vectorAxis));
    fields.append("lanes", builder.getI64IntegerAttr(lanes));
  }
  stage->setAttr(kScheduleAttr, fields.getDictionary(stage.getContext()));
}
