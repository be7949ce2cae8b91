//===- NNOps.td - Every op of the nn dialect ---------------*- tablegen -*-===//

include "nnc/Dialect/NNComputeOps.td"
include "nnc/Dialect/NNGraphOps.td"
include "nnc/Dialect/NNHostOps.td"
include "nnc/Dialect/NNStageOps.td"
