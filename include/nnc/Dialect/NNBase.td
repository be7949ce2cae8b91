//===- NNBase.td - The nn dialect, its type and attributes -*- tablegen -*-===//

#ifndef NNC_DIALECT_NNBASE_TD
#define NNC_DIALECT_NNBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::mlir::nn";
  let summary = "Neural networks, from the imported graph down to kernels";
  let description = [{
    A model is one `func.func` whose arguments and results are `!nn.tensor`s,
    each with its name in an `nn.name` attribute. An extent of an argument that
    is a lone symbol defines that symbol.

    The dialect has three groups of ops. *Graph* ops are pure functions of
    tensors. *Stage* ops say how each element is computed and treat a tensor as
    storage; `nn-lower-to-stages` turns the first group into the second. *Host*
    ops (symbols, checks, branches and loops) surround both.

    A *condition* is an expression that holds when it is not negative.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// On an argument or result of the model: its name, as a string.
    static constexpr StringLiteral kNameAttr = "nn.name";

  private:
    void registerAttributesAndTypes();
    void registerGraphOps();
    void registerComputeOps();
    void registerHostOps();
    void registerStageOps();
  }];
}

class NN_Op<string mnemonic, list<Trait> traits = []>
    : Op<NN_Dialect, mnemonic, traits>;

def NN_Tensor : TypeDef<NN_Dialect, "Tensor"> {
  let cppClassName = "Tensor";
  let mnemonic = "tensor";
  let summary = "tensor with symbolic extents and a layout";
  let description = [{
    The rank is static and each extent is an expression of symbols. Elements
    are `f16`, `bf16`, `f32`, `f64`, `i1` (stored as a byte), signless integers
    (which are signed) or unsigned integers.

    The shape is logical: ops index it the same way whatever the layout. `order`
    lists the axes from outermost to innermost in memory. `pack A by W` cuts
    axis `A` into groups of `W`: the group's number takes the axis's place, and
    the position within the group becomes the innermost axis. The last group is
    padded, and nothing may depend on what the padding holds.

    ```mlir
    !nn.tensor<[@batch, 64, 56, 56] f32>
    !nn.tensor<[1, 64, 56, 56] f32, order [0, 2, 3, 1]>   // channels last
    !nn.tensor<[1, 64, 56, 56] f32, pack 1 by 16>
    ```
  }];
  let parameters = (ins
    TypeParameter<"::llvm::ArrayRef<::mlir::nn::Expr>", "">:$shape,
    "::mlir::Type":$elementType,
    TypeParameter<"const ::mlir::nn::Layout &", "">:$layout);
  let genStorageClass = 0;
  let builders = [
    TypeBuilderWithInferredContext<(ins
      "::llvm::ArrayRef<::mlir::nn::Expr>":$shape, "::mlir::Type":$elementType,
      CArg<"const ::mlir::nn::Layout &", "{}">:$layout), [{
        return $_get(elementType.getContext(), shape, elementType,
                     layout.canonicalize());
      }]>
  ];
  let skipDefaultBuilders = 1;
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    unsigned getRank() const { return getShape().size(); }
    const Expr &getDim(unsigned axis) const { return getShape()[axis]; }
    Expr getNumElements() const { return product(getShape()); }
    bool hasStaticShape() const { return getConstants(getShape()).has_value(); }

    /// The type of an element in a scalar body, where integers are signless.
    Type getScalarType() const;
    int64_t getElementBytes() const;
    /// Elements in memory, padding included.
    Expr getStorageElements() const;
    Expr getStorageBytes() const {
      return getStorageElements() * getElementBytes();
    }
    /// The position in memory, in elements, of the element at `indices`.
    Expr getOffset(ArrayRef<Expr> indices) const;

    /// Same elements, another shape, row-major.
    Tensor withShape(ArrayRef<Expr> shape) const {
      return get(shape, getElementType());
    }
    Tensor withElementType(Type type) const {
      return get(getShape(), type, getLayout());
    }
    Tensor withLayout(const Layout &layout) const {
      return get(getShape(), getElementType(), layout);
    }
  }];
}

def NN_ExprAttr : AttrDef<NN_Dialect, "Expr"> {
  let mnemonic = "expr";
  let summary = "integer expression of symbols and loop variables";
  let parameters = (ins "::mlir::nn::Expr":$value);
  let hasCustomAssemblyFormat = 1;
  let returnType = "::mlir::nn::Expr";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "::mlir::nn::ExprAttr::get($_builder.getContext(), $0)";
}

def NN_ExprArrayAttr : AttrDef<NN_Dialect, "ExprArray"> {
  let mnemonic = "exprs";
  let summary = "list of integer expressions";
  let parameters = (ins
    TypeParameter<"::llvm::ArrayRef<::mlir::nn::Expr>", "">:$value);
  let genStorageClass = 0;
  let hasCustomAssemblyFormat = 1;
  let returnType = "::llvm::ArrayRef<::mlir::nn::Expr>";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::mlir::nn::ExprArrayAttr::get($_builder.getContext(), $0)";
}

def NN_Combiner : I32EnumAttr<"Combiner", "how two values become one", [
    I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Mul", 1, "mul">,
    I32EnumAttrCase<"Max", 2, "max">, I32EnumAttrCase<"Min", 3, "min">,
    I32EnumAttrCase<"MaxUnsigned", 4, "umax">,
    I32EnumAttrCase<"MinUnsigned", 5, "umin">]> {
  let cppNamespace = "::mlir::nn";
}

// The values are the codes that a kernel returns to the runtime.
def NN_Fault : I32EnumAttr<"Fault", "why a run fails", [
    I32EnumAttrCase<"IndexOutOfRange", 1, "index_out_of_range">,
    I32EnumAttrCase<"DivisionByZero", 2, "division_by_zero">]> {
  let cppNamespace = "::mlir::nn";
}

#endif // NNC_DIALECT_NNBASE_TD
