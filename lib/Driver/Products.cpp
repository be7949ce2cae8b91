//===- Products.cpp - The types that a model multiplies in ----------------===//

#include "Products.h"

#include "nnc/CodeGen/Common/HostProgram.h"
#include "nnc/Transforms/Axes.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace nnc;

/// The wider of the types in which the factors are stored, unless they are
/// computed, or converted to floats, on the way.
static Type getFactorType(nn::FoldOp fold) {
  std::optional<nn::Contraction> product = nn::Contraction::match(fold);
  if (!product)
    return fold.getType();
  Type lhs = product->lhs.getType().getScalarType();
  Type rhs = product->rhs.getType().getScalarType();
  bool isFloat = isa<FloatType>(fold.getType());
  if (isa<FloatType>(lhs) != isFloat || isa<FloatType>(rhs) != isFloat)
    return fold.getType();
  return lhs.getIntOrFloatBitWidth() > rhs.getIntOrFloatBitWidth() ? lhs : rhs;
}

std::vector<Product> nnc::listProducts(ModuleOp model) {
  std::vector<Product> products;
  model.walk([&](nn::FoldOp fold) {
    Operation *term = fold.getYieldedValue().getDefiningOp();
    if (fold.getCombiner() != nn::Combiner::Add ||
        !isa_and_present<arith::MulFOp, arith::MulIOp>(term) ||
        term->getOperand(0) == term->getOperand(1))
      return;
    Product product{llvm::join(nn::getNodeNames(fold.getLoc()), ", "),
                    nn::getDType(getFactorType(fold))};
    // A schedule may give one layer several stages.
    if (products.empty() || products.back() != product)
      products.push_back(std::move(product));
  });
  return products;
}
