//===- NNStageOps.td - Kernels, stages and their bodies ----*- tablegen -*-===//

#ifndef NNC_DIALECT_NNSTAGEOPS_TD
#define NNC_DIALECT_NNSTAGEOPS_TD

include "nnc/Dialect/NNBase.td"

def NN_KernelOp : NN_Op<"kernel",
    [RecursiveMemoryEffects, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "one launch: a grid of independent tasks";
  let description = [{
    Each task runs the stages in order, with `t0`, `t1`, ... set to its position
    in `grid`; tasks are numbered in row-major order. An `nn.alloc` in the body
    is local to the task and passes a tile from one stage to the next.
  }];
  let arguments = (ins NN_ExprArrayAttr:$grid);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "ArrayRef<Expr>":$grid)>];
  let assemblyFormat = "custom<Exprs>($grid) attr-dict-with-keyword $bodyRegion";
  let hasRegionVerifier = 1;
}

def NN_StageOp : NN_Op<"stage",
    [RecursiveMemoryEffects, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "runs a scalar body at each point of a box";
  let description = [{
    `i0`, `i1`, ... range over `[begin, end)`, printed as `begin to end` or,
    from zero, as `end`. Points are independent: none reads or writes an element
    that another writes, and running one twice changes nothing unless it loads
    from a tensor that it stores to.

    The body holds `arith` and `math` ops, the stage ops, and, for what is
    serial by nature, `scf` loops and branches over `index` values.
  }];
  let arguments = (ins NN_ExprArrayAttr:$begin, NN_ExprArrayAttr:$end);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "ArrayRef<Expr>":$extents)>];
  let assemblyFormat =
      "custom<Box>($begin, $end) attr-dict-with-keyword $bodyRegion";
  let extraClassDeclaration = [{
    unsigned getRank() { return getEnd().size(); }
  }];
  let hasRegionVerifier = 1;
}

def NN_FoldOp : NN_Op<"fold",
    [RecursiveMemoryEffects, SingleBlock, NoRegionArguments,
     HasParent<"StageOp">]> {
  let summary = "combines the values of a body over further axes";
  let description = [{
    `r0`, `r1`, ... range over `extents`; points where a condition fails are
    left out. The order of combination is the code generator's choice. The body
    stores nothing.

    A `crossed` fold sums products `a * b`, and its last extent is 3. Each run
    of that axis adds `(a0 + b1) * (a1 + b0) + a2 * b2`: the three products, and
    also `a0 * a1 + b0 * b1`, in two multiplications.
  }];
  let arguments = (ins NN_Combiner:$combiner, NN_ExprArrayAttr:$extents,
                       NN_ExprArrayAttr:$conditions, UnitAttr:$crossed);
  let results = (outs AnyType:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "Combiner":$combiner,
      "ArrayRef<Expr>":$extents, "ArrayRef<Expr>":$conditions,
      "function_ref<Value()>":$buildBody)>];
  let assemblyFormat = [{
    $combiner (`crossed` $crossed^)? custom<Exprs>($extents)
    `` custom<Conditions>($conditions)
    attr-dict `:` type($result) $bodyRegion
  }];
  let extraClassDeclaration = [{
    static constexpr int64_t kCrossedTerms = 3;
    Value getYieldedValue() { return getBody()->back().getOperand(0); }
  }];
  let hasRegionVerifier = 1;
}

def NN_LoadOp : NN_Op<"load"> {
  let summary = "reads an element";
  let description = [{
    `vN` in an index or a condition is `lookups[N]`. Where a condition fails,
    nothing is read and the result is zero. A float is converted if the result's
    type differs from the element type.
  }];
  let arguments = (ins Arg<NN_Tensor, "", [MemRead]>:$buffer,
                       NN_ExprArrayAttr:$indices, NN_ExprArrayAttr:$conditions,
                       Variadic<Index>:$lookups);
  let results = (outs AnyType:$result);
  let builders = [OpBuilder<(ins "Value":$buffer, "ArrayRef<Expr>":$indices,
      CArg<"ArrayRef<Expr>", "{}">:$conditions,
      CArg<"ValueRange", "{}">:$lookups)>];
  let assemblyFormat = [{
    $buffer `` custom<Exprs>($indices) `` custom<Conditions>($conditions)
    (` ` `(` $lookups^ `)`)? attr-dict `:` qualified(type($buffer)) `->`
    type($result)
  }];
  let hasVerifier = 1;
}

def NN_StoreOp : NN_Op<"store"> {
  let summary = "writes an element, where the conditions hold";
  let description = [{ Lookups and conversions are as in `nn.load`. }];
  let arguments = (ins AnyType:$value, Arg<NN_Tensor, "", [MemWrite]>:$buffer,
                       NN_ExprArrayAttr:$indices, NN_ExprArrayAttr:$conditions,
                       Variadic<Index>:$lookups);
  let builders = [OpBuilder<(ins "Value":$value, "Value":$buffer,
      "ArrayRef<Expr>":$indices), [{
    build($_builder, $_state, value, buffer, indices, ArrayRef<Expr>(),
          ValueRange());
  }]>];
  let assemblyFormat = [{
    $value `,` $buffer `` custom<Exprs>($indices)
    `` custom<Conditions>($conditions) (` ` `(` $lookups^ `)`)? attr-dict `:`
    type($value) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def NN_IndexOp : NN_Op<"index", [Pure]> {
  let summary = "value of an expression";
  let arguments = (ins NN_ExprAttr:$value);
  let results = (outs Index:$result);
  let builders = [OpBuilder<(ins "const Expr &":$value), [{
    build($_builder, $_state, $_builder.getIndexType(), value);
  }]>];
  let assemblyFormat = "custom<Expr>($value) attr-dict";
}

def NN_AssertOp : NN_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "fails the run if `condition` is false";
  let description = [{
    The kernel goes on to its end, so what follows must be safe either way.
  }];
  let arguments = (ins I1:$condition, NN_Fault:$fault);
  let assemblyFormat = "$condition `,` $fault attr-dict";
}

#endif // NNC_DIALECT_NNSTAGEOPS_TD
