//===- NNComputeOps.td - Graph ops that do arithmetic ------*- tablegen -*-===//

#ifndef NNC_DIALECT_NNCOMPUTEOPS_TD
#define NNC_DIALECT_NNCOMPUTEOPS_TD

include "nnc/Dialect/NNBase.td"

def NN_ElementwiseOp : NN_Op<"elementwise",
    [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "applies a scalar function to tensors of one shape";
  let description = [{
    The body has an argument for each input and yields one value. It holds
    `arith` and `math` ops and `nn.assert`. Casts are elementwise ops too.
  }];
  let arguments = (ins Variadic<NN_Tensor>:$inputs);
  let results = (outs NN_Tensor:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let builders = [OpBuilder<(ins "Type":$resultType, "ValueRange":$inputs,
      "function_ref<Value(OpBuilder &, Location, ValueRange)>":$buildBody)>];
  let assemblyFormat = [{
    $inputs attr-dict `:` functional-type($inputs, $result) $bodyRegion
  }];
  let hasRegionVerifier = 1;
}

def NN_MatMulOp : NN_Op<"matmul", [Pure]> {
  let summary = "`[..., M, K]` times `[..., K, N]`, with equal batch axes";
  let description = [{
    Elements are widened to the result's type before they are multiplied, and
    sums of 16-bit floats are kept in `f32`. The same holds for `nn.conv`.
  }];
  let arguments = (ins NN_Tensor:$lhs, NN_Tensor:$rhs);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat =
      "$lhs `,` $rhs attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

defvar NN_WindowAttributes = (ins DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations, NN_ExprArrayAttr:$pads);
defvar NN_WindowSyntax = [{
  `strides` $strides `dilations` $dilations `pads` custom<Exprs>($pads)
  attr-dict `:` functional-type(operands, results)
}];

def NN_ConvOp : NN_Op<"conv", [Pure]> {
  let summary = "convolution of any rank";
  let description = [{
    `input` is `[N, C, spatial...]` and `filter` is `[O, C / groups, taps...]`.
    Tap `k` of output position `o` reads `o * stride + k * dilation - pad`, and
    is left out if that is outside the input. `pads` are the leading pads; the
    result's shape implies the trailing ones.
  }];
  let arguments = !con((ins NN_Tensor:$input, NN_Tensor:$filter,
                            I64Attr:$groups), NN_WindowAttributes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat =
      !strconcat("$input `,` $filter `groups` $groups", NN_WindowSyntax);
  let hasVerifier = 1;
}

def NN_PoolOp : NN_Op<"pool", [Pure]> {
  let summary = "combines the elements under a sliding window";
  let description = [{
    Windows are placed as in `nn.conv`. An average is a sum and a division.
  }];
  let arguments = !con((ins NN_Combiner:$combiner, NN_Tensor:$input,
                            DenseI64ArrayAttr:$window), NN_WindowAttributes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat =
      !strconcat("$combiner $input `window` $window", NN_WindowSyntax);
  let hasVerifier = 1;
}

def NN_ReduceOp : NN_Op<"reduce", [Pure]> {
  let summary = "combines the elements along some axes, which keep extent 1";
  let description = [{
    `axes` ascend. No elements give the combiner's identity. `max` and `min`
    pass a NaN on; on `i1`, `umax` is "or" and `umin` is "and".
  }];
  let arguments = (ins NN_Combiner:$combiner, NN_Tensor:$input,
                       DenseI64ArrayAttr:$axes);
  let results = (outs NN_Tensor:$result);
  let builders = [OpBuilder<(ins "Combiner":$combiner, "Value":$input,
                                 "ArrayRef<int64_t>":$axes)>];
  let assemblyFormat = [{
    $combiner $input `axes` $axes attr-dict `:`
    functional-type(operands, results)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_ScanOp : NN_Op<"scan", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "combines each element with all before it along an axis";
  let arguments = (ins NN_Combiner:$combiner, NN_Tensor:$input, I64Attr:$axis);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat =
      "$combiner $input `axis` $axis attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def NN_TopKOp : NN_Op<"topk", [Pure]> {
  let summary = "positions of the largest or smallest elements along an axis";
  let description = [{
    The result's extent along `axis` says how many. They are sorted, best first,
    and of equal elements the earlier comes first. A gather gives their values.
  }];
  let arguments = (ins NN_Tensor:$input, I64Attr:$axis, BoolAttr:$largest);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $input `axis` $axis `largest` $largest attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def NN_SuppressOp : NN_Op<"suppress",
    [Pure, AllTypesMatch<["candidates", "result"]>]> {
  let summary = "the greedy step of non-maximum suppression";
  let description = [{
    `boxes` is `[G, N, 4]`, best first within each group, each box its two lower
    then its two upper coordinates. `candidates` is `[G, N]` of `i1`. A
    candidate is kept if fewer than `limit` were kept before it and its
    intersection over union with each of those is at most `threshold`, a tensor
    of rank 0.
  }];
  let arguments = (ins NN_Tensor:$boxes, NN_Tensor:$candidates,
                       NN_Tensor:$threshold, NN_ExprAttr:$limit);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $boxes `,` $candidates `,` $threshold `limit` custom<Expr>($limit) attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

#endif // NNC_DIALECT_NNCOMPUTEOPS_TD
