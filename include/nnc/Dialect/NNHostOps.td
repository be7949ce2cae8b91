//===- NNHostOps.td - Symbols, checks and control flow -----*- tablegen -*-===//

#ifndef NNC_DIALECT_NNHOSTOPS_TD
#define NNC_DIALECT_NNHOSTOPS_TD

include "nnc/Dialect/NNBase.td"

def NN_YieldOp : NN_Op<"yield", [Pure, Terminator]> {
  let summary = "ends a region of an nn op";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def NN_ReadSymbolOp : NN_Op<"read_symbol"> {
  let summary = "sets symbols from the elements of an integer or `i1` tensor";
  let description = [{
    `symbols[n]` gets element n in row-major order. An extent symbol fails the
    run if the value is negative or too large; a `signed` one takes any value.
    Whatever uses a symbol comes after the op that sets it, and no pass moves an
    op upward across one.
  }];
  let arguments = (ins NN_Tensor:$input, NN_ExprArrayAttr:$symbols);
  let assemblyFormat = [{
    custom<Exprs>($symbols) `=` $input attr-dict `:` qualified(type($input))
  }];
  let hasVerifier = 1;
}

def NN_AssignOp : NN_Op<"assign"> {
  let summary = "sets symbols, all at once, from expressions";
  let arguments = (ins NN_ExprArrayAttr:$symbols, NN_ExprArrayAttr:$values);
  let assemblyFormat =
      "custom<Exprs>($symbols) `=` custom<Exprs>($values) attr-dict";
  let hasVerifier = 1;
}

def NN_RequireOp : NN_Op<"require"> {
  let summary = "fails the run with a message unless all conditions hold";
  let arguments = (ins NN_ExprArrayAttr:$conditions, StrAttr:$message);
  let assemblyFormat = "custom<Exprs>($conditions) `,` $message attr-dict";
  let hasCanonicalizeMethod = 1;
}

def NN_IfOp : NN_Op<"if", [SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "runs one of two regions";
  let description = [{
    A result has the rank and element type of the values yielded for it. Each of
    its extents is either equal to theirs, or a symbol listed in `binds`, which
    is set to the extent of the value that is yielded.
  }];
  let arguments = (ins NN_ExprAttr:$condition, NN_ExprArrayAttr:$binds);
  let results = (outs Variadic<NN_Tensor>:$results);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    custom<Expr>($condition) `binds` custom<Exprs>($binds)
    (`->` type($results)^)? $thenRegion `else` $elseRegion attr-dict
  }];
  let hasRegionVerifier = 1;
}

def NN_LoopOp : NN_Op<"loop", [SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "runs a region while a condition holds";
  let description = [{
    The symbol `counter` counts the finished iterations, and `condition` is
    tested before each one. The body has an argument for each of `inits`, and
    yields their next values followed by any number of *stacked* values. The
    results are the final carried values, with the arguments' types, then each
    stacked value of all iterations along a new first axis, whose extent is
    `counter` or an equal expression. `binds` is as in `nn.if`, for the extents
    of arguments and for those of stacked results after the first (0 when the
    body never runs).
  }];
  let arguments = (ins NN_ExprAttr:$counter, NN_ExprAttr:$condition,
                       NN_ExprArrayAttr:$binds, Variadic<NN_Tensor>:$inits);
  let results = (outs Variadic<NN_Tensor>:$results);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    custom<Expr>($counter) `while` custom<Expr>($condition)
    `binds` custom<Exprs>($binds) (` ` `(` $inits^ `:` type($inits) `)`)?
    (`->` type($results)^)? $bodyRegion attr-dict
  }];
  let hasRegionVerifier = 1;
}

def NN_CallOp : NN_Op<"call"> {
  let summary = "calls a C function that the application supplies";
  let description = [{
    In a graph it has results. On storage it has none, and writes `outputs`.
  }];
  let arguments = (ins StrAttr:$callee, Variadic<NN_Tensor>:$operandTensors,
                       I64Attr:$numInputs);
  let results = (outs Variadic<NN_Tensor>:$results);
  let assemblyFormat = [{
    $callee `(` $operandTensors `)` `inputs` $numInputs attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    OperandRange getInputs() { return getOperands().take_front(getNumInputs()); }
    OperandRange getOutputs() { return getOperands().drop_front(getNumInputs()); }
  }];
}

def NN_AllocOp : NN_Op<"alloc"> {
  let summary = "storage for a tensor";
  let description = [{
    Directly inside a kernel it is local to a task. `nn-plan-memory` sets
    `offset`, in bytes, in the arena or the task's scratch memory. Storage that
    is `deferred` has no size until an `nn.reserve`.
  }];
  let arguments = (ins OptionalAttr<NN_ExprAttr>:$offset, UnitAttr:$deferred);
  let results = (outs Res<NN_Tensor, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "Type":$type), [{ $_state.addTypes(type); }]>];
  let assemblyFormat = [{
    (`deferred` $deferred^)? (`at` custom<Expr>($offset)^)? attr-dict `:`
    qualified(type($result))
  }];
}

def NN_ReserveOp : NN_Op<"reserve"> {
  let summary = "sizes deferred storage for the symbols' present values";
  let description = [{ With `keep`, the bytes that it held stay. }];
  let arguments = (ins NN_Tensor:$buffer, UnitAttr:$keep);
  let assemblyFormat =
      "$buffer (`keep` $keep^)? attr-dict `:` qualified(type($buffer))";
  let hasVerifier = 1;
}

#endif // NNC_DIALECT_NNHOSTOPS_TD
