//===- Random.cpp - Operators that draw noise -----------------------------===//
//
// A model has no state of its own, so noise is a hash of the node's seed and an
// element's position. It is the same on every run, and on every target.
//
//===----------------------------------------------------------------------===//

#include "../Node.h"

#include "llvm/Support/xxhash.h"

#include <bit>
#include <numbers>

namespace nnc::importer {

/// The last step of MurmurHash3: a bijection in which each bit affects all.
static Array scramble(Array x) {
  x = (x ^ (x >> 16)) * 0x85ebca6b;
  x = (x ^ (x >> 13)) * 0xc2b2ae35;
  return x ^ (x >> 16);
}

/// Uniform in [0, 1). Each `stream` of a node is independent of the others.
static Array draw(Node &n, ArrayRef<Expr> shape, uint64_t stream) {
  Builder &b = n.b;
  if (stream == 0)
    emitWarning(b.getLoc(), "its random numbers are the same every time; "
                            "--custom-op lets a C function supply others");
  uint64_t seed[] = {n.has("seed") ? std::bit_cast<uint64_t>(n.getFloat("seed"))
                                   : llvm::xxh3_64bits(llvm::join(
                                         getNodeNames(b.getLoc()), "")),
                     stream};
  uint32_t key =
      llvm::xxh3_64bits(StringRef(reinterpret_cast<char *>(seed), sizeof seed));
  Expr position = linearize(Expr::vars(Var::Point, shape.size()), shape);
  Array counter = b.iota(shape, position, b.getI32Type());
  return map({counter}, [&](const Array &counter) {
    Array bits = counter.to(b.getIntegerType(32, /*isSigned=*/false));
    return (scramble(scramble(bits) ^ key) >> 8).to(b.getF32Type()) * 0x1p-24;
  });
}

static Array drawUniform(Node &n, ArrayRef<Expr> shape) {
  double low = n.getFloat("low");
  return draw(n, shape, 0) * (n.getFloat("high") - low) + low;
}

/// By the method of Box and Muller.
static Array drawNormal(Node &n, ArrayRef<Expr> shape) {
  Array radius = sqrt(log(1 - draw(n, shape, 0)) * -2);
  return radius * cos(draw(n, shape, 1) * (2 * std::numbers::pi)) *
             n.getFloat("scale") +
         n.getFloat("mean");
}

template <Array (*distribution)(Node &, ArrayRef<Expr>)>
static Array importRandom(Node &n) {
  Array like = n.optional(0);
  Exprs shape =
      like ? Exprs(like.shape()) : Exprs(ArrayRef(n.getInts("shape")));
  Type element = n.getType("dtype", like ? like.element() : n.b.getF32Type());
  check(isa<FloatType>(element), "cannot draw elements of type {0}", element);
  return distribution(n, shape).to(element);
}

/// Follows the text: the standard's function gives 1 with probability 1 - p.
static Array importBernoulli(Node &n) {
  return (draw(n, n[0].shape(), 0) < n[0].to(n.b.getF32Type()))
      .to(n.getType("dtype", n[0].element()));
}

void addRandomOperators(OperatorTable &table) {
  table.add("Bernoulli", importBernoulli);
  for (std::string suffix : {"", "Like"}) {
    table.add("RandomNormal" + suffix, importRandom<drawNormal>);
    table.add("RandomUniform" + suffix, importRandom<drawUniform>);
  }
}

} // namespace nnc::importer
