//===- NNGraphOps.td - Graph ops that make or move data ----*- tablegen -*-===//

#ifndef NNC_DIALECT_NNGRAPHOPS_TD
#define NNC_DIALECT_NNGRAPHOPS_TD

include "nnc/Dialect/NNBase.td"

def NN_ConstantOp : NN_Op<"constant", [Pure]> {
  let summary = "tensor known at compile time";
  let description = [{
    `value` is a one-dimensional list of the elements in memory order, with `i8`
    for `i1`: inline when small or a splat, a resource blob otherwise.
    `nnc/Dialect/Constants.h` reads and makes them.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$value attr-dict `->` qualified(type($result))";
  let hasVerifier = 1;
}

def NN_IotaOp : NN_Op<"iota", [Pure]> {
  let summary = "tensor whose elements are an expression of their position";
  let description = [{
    `value` may use symbols and the result's indices `i0`, `i1`, ... It is
    converted to the element type. Ranges, triangular masks and shapes that have
    to become data are all iotas.
  }];
  let arguments = (ins NN_ExprAttr:$value);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat =
      "custom<Expr>($value) attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

class NN_ViewOp<string mnemonic, dag attributes = (ins), string syntax = "">
    : NN_Op<mnemonic, [Pure]> {
  let arguments = !con((ins NN_Tensor:$input), attributes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$input " # syntax # [{
    attr-dict `:` qualified(type($input)) `->` qualified(type($result))
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The input element that each result element is, in terms of the result's
    /// indices `i0`, `i1`, ...
    Exprs getInputIndices();
  }];
}

def NN_ReshapeOp : NN_ViewOp<"reshape"> {
  let summary = "same elements in row-major order, another shape";
}

def NN_TransposeOp : NN_ViewOp<"transpose",
    (ins DenseI64ArrayAttr:$permutation), "$permutation"> {
  let summary = "permutes axes: result axis n is input axis `permutation[n]`";
  let builders = [OpBuilder<(ins "Value":$input,
                                 "ArrayRef<int64_t>":$permutation)>];
}

def NN_BroadcastOp : NN_ViewOp<"broadcast"> {
  let summary = "repeats the axes of extent 1; the rank stays";
  let description = [{
    A symbolic input extent that differs from the result's must be 1 or equal
    to it at run time.
  }];
}

def NN_SliceOp : NN_ViewOp<"slice",
    (ins NN_ExprArrayAttr:$starts, NN_ExprArrayAttr:$steps),
    "`from` custom<Exprs>($starts) `step` custom<Exprs>($steps)"> {
  let summary = "takes element `start + i * step` of each axis";
  let description = [{
    Steps may be negative. Every element taken must lie inside the input.
  }];
}

def NN_ConcatOp : NN_Op<"concat", [Pure]> {
  let summary = "joins tensors along one axis";
  let arguments = (ins Variadic<NN_Tensor>:$inputs, I64Attr:$axis);
  let results = (outs NN_Tensor:$result);
  let builders = [OpBuilder<(ins "ValueRange":$inputs, "int64_t":$axis)>];
  let assemblyFormat = [{
    $inputs `axis` $axis attr-dict `:` functional-type($inputs, $result)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_PadOp : NN_Op<"pad", [Pure]> {
  let summary = "surrounds a tensor with one value";
  let description = [{
    Result element `i` is input element `i - low` where that exists, and `fill`,
    a tensor of rank 0, elsewhere. `low` may be negative.
  }];
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$fill, NN_ExprArrayAttr:$low);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $input `with` $fill `low` custom<Exprs>($low) attr-dict `:`
    functional-type(operands, results)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_GatherOp : NN_Op<"gather", [Pure]> {
  let summary = "picks each element by computed indices";
  let description = [{
    `indices` has an entry for each axis of `input`. An entry is either `vN`,
    the element of `lookups[N]` at the result's position, or an expression of
    the result's indices that stays inside the axis. Lookups are integer tensors
    of the result's shape; a value outside the axis fails the run.

    ```mlir
    %rows = nn.gather %table[v0, i1] (%ids) : ...
    %mirrored = nn.gather %x[max(i0 - 2, 2 - i0)] : ...
    ```
  }];
  let arguments = (ins NN_Tensor:$input, NN_ExprArrayAttr:$indices,
                       Variadic<NN_Tensor>:$lookups);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    $input `` custom<Exprs>($indices) (` ` `(` $lookups^ `)`)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def NN_ScatterOp : NN_Op<"scatter", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "copy of a tensor with some elements replaced or combined";
  let description = [{
    `indices` and `lookups` are as in `nn.gather`, over the shape of `updates`.
    Updates that hit one element apply in row-major order. `distinct` promises
    that none do, so that all run in parallel.
  }];
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$updates,
                       NN_ExprArrayAttr:$indices, Variadic<NN_Tensor>:$lookups,
                       OptionalAttr<NN_Combiner>:$combiner, UnitAttr:$distinct);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    (`distinct` $distinct^)?
    $input `` custom<Exprs>($indices) `=` ($combiner^)? $updates
    (` ` `(` $lookups^ `)`)? attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

#endif // NNC_DIALECT_NNGRAPHOPS_TD
