//===- Passes.td - Passes that serve every target ----------*- tablegen -*-===//

#ifndef NNC_TRANSFORMS_PASSES_TD
#define NNC_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class NN_Pass<string name> : Pass<name, "::mlir::func::FuncOp">;

def ImageInputPass : NN_Pass<"nn-image-input"> {
  let summary = "Take an input as a picture's bytes";
  let description = [{
    The input becomes `ui8` rows of interleaved pixels, and the model first
    computes `(pixel / 255 - mean) / deviation` in the layout that it had.
  }];
  let options = [
    Option<"input", "input", "std::string", "", "The input's name">,
    Option<"format", "format", "std::string", [{"rgb"}],
           "The bytes of a pixel: rgb, bgr, rgba, bgra or grey">,
    Option<"resize", "resize", "bool", "false",
           "Take any size, and interpolate bilinearly">,
    Option<"stride", "stride", "bool", "false",
           "Take rows with padding at their end">,
    Option<"bgr", "bgr", "bool", "false", "The model wants blue first">,
    ListOption<"mean", "mean", "double", "One, or one per channel">,
    ListOption<"deviation", "deviation", "double", "One, or one per channel">
  ];
}

def SimplifyPass : NN_Pass<"nn-simplify"> {
  let summary = "Fold constants and remove what the graph does not need";
  let description = [{
    Ops on constants are evaluated, unless the result is much larger than what
    it is made from. Broadcasts are never stored: they sink below elementwise
    ops, and a splat moves into the body. A view of a large weight stays when
    only contractions read it, since packing copies the weight anyway.

    Constant scales and shifts after a convolution or matmul become scaled
    weights and one bias, and a pad with zeros becomes part of the window that
    sums over it. A division becomes a product only where that is exact.

    Repeated and unused ops go. Each `nn.require` moves up to the last op that
    sets one of its symbols.
  }];
}

def IntegerProductsPass : NN_Pass<"nn-integer-products"> {
  let summary = "Give quantised products the types that a dot product takes";
  let description = [{
    A convolution or matmul of bytes less their zero point, by constant weights,
    becomes one of the bytes themselves, less the zero point times the weights'
    sums. Beside a padded border those sums cover only the taps inside. Where
    the weights do not fit `i8`, both factors become `i16`.
  }];
  let options = [
    Option<"rowBits", "row-bits", "unsigned", "8",
           "The width, 8 or 16, of the factor that is not constant">,
    Option<"signedRows", "signed-rows", "bool", "false",
           "Whether bytes of that factor are signed">
  ];
}

def LowerToStagesPass : NN_Pass<"nn-lower-to-stages"> {
  let summary = "Give each graph op its meaning as stages on storage";
  let description = [{
    Every result gets an `nn.alloc` and the stages that fill it. Nothing is
    optimised, so the output is the reference for all later passes.
  }];
}

def PlanMemoryPass : NN_Pass<"nn-plan-memory"> {
  let summary = "Give every buffer a place";
  let description = [{
    Buffers whose size follows from the inputs' shapes get offsets in one arena,
    and tiles get offsets in their task's scratch memory. A buffer that is sized
    in mid-run gets a growable block. Buffers that are never alive together share
    memory. The model's results are left to the caller.
  }];
  let options = [
    Option<"alignment", "alignment", "unsigned", "64",
           "The multiple of bytes at which every buffer starts">,
    Option<"bySize", "by-size", "bool", "false",
           "Share memory only between buffers of like size, for CPU threads">
  ];
}

def MarkSymbolsPass : NN_Pass<"nn-mark-symbols"> {
  let summary = "Prefix the inputs' symbols with what they measure";
  let description = [{
    A symbol that leads an input's shape becomes `batch.NAME`, and the others of
    an image become `side.NAME`. Cost models take a typical value from the
    prefix. No result depends on it.
  }];
}

def FusePass : NN_Pass<"nn-fuse"> {
  let summary = "Replace loads by the stages that computed the elements";
  let description = [{
    Views become index expressions, and a stage whose elements are each read
    once merges into its reader. No stage ends with more than one fold. Axes
    are then split wherever that removes a division from an index.
  }];
  let options = [
    Option<"maxBuffers", "max-buffers", "unsigned", "24",
           "The most buffers that two stages may touch and still merge">,
    Option<"recompute", "recompute", "bool", "false",
           "Repeat a short map of one tensor in each reader, whatever its ops">
  ];
}

def NarrowStoragePass : NN_Pass<"nn-narrow-storage"> {
  let summary = "Keep inner `f32` tensors and weights in 16 bits";
  let description = [{
    Only types change, since loads and stores convert: arithmetic and sums stay
    `f32`. So do inputs, outputs, statistics, coordinates, small constants, and
    values that may not fit. Weights round so that each sum's errors cancel.
  }];
  let options = [
    Option<"bfloat", "bf16", "bool", "false", "Use `bf16` instead of `f16`">,
    ListOption<"keep", "keep", "std::string",
               "Glob patterns of nodes whose tensors stay `f32`">,
    Option<"keepRows", "keep-rows", "bool", "false",
           "Leave the inputs of a softmax or a norm in `f32`">,
    Option<"weightsOnly", "weights-only", "bool", "false",
           "Narrow only constants">
  ];
}

def AssignLayoutPass : NN_Pass<"nn-assign-layout"> {
  let summary = "Give each buffer the layout that its stages vectorise along";
  let options = [
    Option<"lanes", "lanes", "unsigned", "16", "Lanes in a vector">,
    Option<"pack", "pack", "unsigned", "0",
           "Keep channels in packs of this width instead of last">,
    Option<"copy", "copy", "bool", "true",
           "Copy a contraction's operand if it is strided and often read">
  ];
}

def CoalesceAxesPass : NN_Pass<"nn-coalesce-axes"> {
  let summary = "Order a stage's axes by stride, and merge those that adjoin";
  let description = [{
    The rows and columns of a pointwise convolution become the one axis of a
    matrix product, and an elementwise stage becomes one loop.
  }];
}

def FormKernelsPass : NN_Pass<"nn-form-kernels"> {
  let summary = "Put every stage in a kernel";
  let description = [{
    Each stage that no earlier pass has chained to others becomes a kernel of
    one task, for a target's scheduler to divide.
  }];
}

#endif // NNC_TRANSFORMS_PASSES_TD
