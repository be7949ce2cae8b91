//===- Random.cpp - Operators that draw noise -----------------------------===//
//
// Noise is a hash of the node's seed, of how often the node has drawn, and of
// an element's position, so it is the same on every target. The count is a
// symbol that only its own increment sets, which a session keeps from run to
// run.
//
//===----------------------------------------------------------------------===//

#include "../Node.h"

#include "llvm/ADT/StringExtras.h"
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

/// Uniform in [0, 1), and independent of every other draw.
static Array draw(Node &n, ArrayRef<Expr> shape) {
  Builder &b = n.b;
  std::string node = llvm::join(getNodeNames(b.getLoc()), "");
  std::string stem = "draws" + llvm::utohexstr(llvm::xxh3_64bits(node));
  Expr count = b.newSymbol(stem);
  AssignOp::create(b, ArrayRef(count),
                   ArrayRef((count + 1).mod(kMaxExtent + 1)));
  // A node that draws again, as in an unrolled loop, gets a symbol with a
  // suffix.
  std::string seed =
      n.has("seed")
          ? llvm::utohexstr(std::bit_cast<uint64_t>(n.getFloat("seed")))
          : node;
  uint32_t key = llvm::xxh3_64bits(
      (seed + count.getAtom()->getName().drop_front(stem.size())).str());

  Expr position = linearize(Expr::vars(Var::Point, shape.size()), shape);
  Type word = b.getIntegerType(32, /*isSigned=*/false);
  return map({b.iota(shape, position, b.getI32Type()),
              b.number(count, b.getI32Type())},
             [&](const Array &position, const Array &count) {
               Array bits = scramble(scramble(position.to(word)) ^
                                     scramble(count.to(word) ^ key));
               return (bits >> 8).to(b.getF32Type()) * 0x1p-24;
             });
}

static Array drawUniform(Node &n, ArrayRef<Expr> shape) {
  double low = n.getFloat("low");
  return draw(n, shape) * (n.getFloat("high") - low) + low;
}

/// By the method of Box and Muller.
static Array drawNormal(Node &n, ArrayRef<Expr> shape) {
  Array radius = sqrt(log(1 - draw(n, shape)) * -2);
  Array angle = draw(n, shape) * (2 * std::numbers::pi);
  return radius * cos(angle) * n.getFloat("scale") + n.getFloat("mean");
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
  return (draw(n, n[0].shape()) < n[0].to(n.b.getF32Type()))
      .to(n.getType("dtype", n[0].element()));
}

/// A sample is the number of classes whose running total its draw has passed.
static Array importMultinomial(Node &n) {
  Array logits = n[0].expectRank(2, "input").widened().unsqueeze(1);
  Expr classes = logits.dim(2), samples = n.getInt("sample_size");
  n.b.require({classes - 1, samples - 1}, "needs a class and a sample");
  Array totals =
      exp(logits - logits.reduce(Combiner::Max, 2)).scan(Combiner::Add, 2);
  Array drawn = draw(n, {logits.dim(0), samples, 1}).to(totals.element()) *
                totals.slice(2, classes - 1, 1);
  Type index = n.getType("dtype");
  check(index.isSignlessInteger(32) || index.isSignlessInteger(64),
        "cannot number the classes with {0}", index);
  return (totals.slice(2, 0, classes - 1) <= drawn).to(index).sum(2).squeeze(2);
}

static void importDropout(Node &n) {
  Builder &b = n.b;
  Array x = n[0];
  if (!n.optional(2) || n[2].getConstant() == 0) {
    n.set(0, x);
    if (n.wants(1))
      n.set(1,
            b.full(x.shape(), 1, n.opset < 10 ? x.element() : b.getI1Type()));
    return;
  }
  Array ratio = n.optional(1) ? n[1].item().to(b.getF32Type())
                              : b.scalar(0.5, b.getF32Type());
  ratio = where(n[2].item(), ratio, 0);
  Array kept = draw(n, x.shape()) >= ratio;
  n.set(0, where(kept, x / (1 - ratio).to(x.element()), 0));
  if (n.wants(1))
    n.set(1, kept);
}

void addRandomOperators(OperatorTable &table) {
  table.add("Bernoulli", importBernoulli);
  table.add("Dropout", importDropout);
  table.add("Multinomial", importMultinomial);
  for (std::string suffix : {"", "Like"}) {
    table.add("RandomNormal" + suffix, importRandom<drawNormal>);
    table.add("RandomUniform" + suffix, importRandom<drawUniform>);
  }
}

} // namespace nnc::importer
