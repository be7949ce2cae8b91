//===- Control.cpp - Branches and loops -----------------------------------===//

#include "nnc/Import/Builder/Builder.h"

namespace nnc::importer {

Builder::Scope::Scope(Builder &builder, Block *block)
    : builder(builder), guard(builder), location(builder.getLoc()),
      numFacts(builder.facts.size()), numBroadcasts(builder.broadcasts.size()) {
  builder.setInsertionPointToEnd(block);
}

Builder::Scope::~Scope() {
  builder.setLoc(location);
  builder.facts.truncate(numFacts);
  builder.broadcasts.truncate(numBroadcasts);
}

static SmallVector<Value> getValues(ArrayRef<Array> arrays) {
  return llvm::map_to_vector(arrays, [](const Array &x) { return x.value(); });
}

static Arrays wrap(Builder &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value x) { return Array(b, x); });
}

static bool differOnlyInExtents(Tensor lhs, Tensor rhs) {
  return lhs.getRank() == rhs.getRank() &&
         lhs.getElementType() == rhs.getElementType();
}

namespace {
/// One side of a branch, built apart from the graph.
struct Side {
  Side(Builder &b, const Expr &condition, function_ref<Arrays()> build)
      : condition(condition) {
    Builder::Scope scope(b, block.get());
    b.assume(condition);
    try {
      results = build();
    } catch (const ImportError &thrown) {
      if (thrown.kind != ImportError::Invalid)
        throw;
      error = thrown;
    }
  }

  Expr condition;
  std::unique_ptr<Block> block = std::make_unique<Block>();
  Arrays results;
  std::optional<ImportError> error;
};
} // namespace

Arrays Builder::branch(const Expr &condition, function_ref<Arrays()> buildThen,
                       function_ref<Arrays()> buildElse) {
  if (std::optional<bool> decided = decide(condition))
    return *decided ? buildThen() : buildElse();
  Side then(*this, condition, buildThen);
  Side otherwise(*this, -condition - 1, buildElse);
  if (then.error && otherwise.error)
    throw *then.error;
  if (then.error || otherwise.error) {
    Side &valid = then.error ? otherwise : then;
    require(valid.condition, "takes a branch that does not fit the inputs: {0}",
            (then.error ? then : otherwise).error->message);
    getInsertionBlock()->getOperations().splice(getInsertionPoint(),
                                                valid.block->getOperations());
    return valid.results;
  }

  if (!llvm::equal(then.results, otherwise.results,
                   [](const Array &lhs, const Array &rhs) {
                     return differOnlyInExtents(lhs.type(), rhs.type());
                   }))
    throw ImportError(ImportError::Divergent,
                      "the branches give results of different ranks or types; "
                      "decide the condition with --bind, --shape or --dim");
  SmallVector<Type> types;
  Exprs binds;
  // Extents that are one expression on both sides stay one symbol.
  SmallVector<std::pair<Expr, Expr>> sources;
  for (auto [lhs, rhs] : llvm::zip_equal(then.results, otherwise.results)) {
    Exprs shape(lhs.shape());
    for (auto [extent, other] : llvm::zip_equal(shape, rhs.shape())) {
      if (extent == other)
        continue;
      size_t index =
          llvm::find(sources, std::pair(extent, other)) - sources.begin();
      if (index == sources.size()) {
        sources.emplace_back(extent, other);
        binds.push_back(newSymbol("branch"));
      }
      extent = binds[index];
    }
    types.push_back(lhs.type().withShape(shape));
  }
  auto op = IfOp::create(*this, types, condition, binds);
  for (auto [side, region] :
       llvm::zip_equal(std::array{&then, &otherwise}, op->getRegions())) {
    Scope scope(*this, side->block.get());
    YieldOp::create(*this, getValues(side->results));
    region.push_back(side->block.release());
  }
  return wrap(*this, op.getResults());
}

Arrays
Builder::loop(const std::optional<Expr> &limit, const Array &proceed,
              ArrayRef<Array> inits,
              function_ref<Iteration(const Expr &, ArrayRef<Array>)> body) {
  Expr goesOn = newSymbol("proceed");
  Expr first = proceed ? readOne(proceed, "condition") : 1;
  size_t outerSymbols = symbols.size();
  Expr counter = newSymbol("iteration");
  auto types = llvm::map_to_vector(
      inits, [](const Array &init) -> Type { return init.type(); });
  Exprs binds;

  // An extent that the body changes becomes a symbol, which may change others.
  std::unique_ptr<Block> block;
  Iteration next;
  Expr again;
  for (bool changed = true; std::exchange(changed, false);) {
    block = std::make_unique<Block>();
    Scope scope(*this, block.get());
    for (Type type : types)
      block->addArgument(type, getLoc());
    if (limit)
      assume(*limit - 1 - counter);
    next = body(counter, wrap(*this, block->getArguments()));
    check(next.carried.size() == inits.size(),
          "the body returns {0} carried values for {1}", next.carried.size(),
          inits.size());
    for (auto [type, value] : llvm::zip_equal(types, next.carried)) {
      auto tensor = cast<Tensor>(type);
      if (!differOnlyInExtents(tensor, value.type()))
        refuse("a carried value changes from {0} to {1}", tensor, value.type());
      Exprs shape(tensor.getShape());
      for (auto [extent, yielded] : llvm::zip_equal(shape, value.shape())) {
        if (llvm::is_contained(binds, extent) || areEqual(extent, yielded))
          continue;
        binds.push_back(extent = newSymbol("carried"));
        changed = true;
      }
      type = tensor.withShape(shape);
      for (auto [extent, yielded] : llvm::zip_equal(shape, value.shape()))
        if (llvm::is_contained(binds, extent))
          extent = yielded;
      value = value.expectShape(shape, "carried value");
    }
    again = next.proceed ? readOne(next.proceed, "condition") : 1;
    if (first != 1 || again != 1)
      AssignOp::create(*this, ArrayRef(goesOn), ArrayRef(again));
    YieldOp::create(*this, getValues(llvm::to_vector(llvm::concat<Array>(
                               next.carried, next.stacked))));
  }

  bool isCounted = first == 1 && again == 1;
  check(limit || !isCounted, "the loop never ends");
  Expr condition = limit ? *limit - 1 - counter : 0;
  if (!isCounted) {
    AssignOp::create(*this, ArrayRef(goesOn), ArrayRef(first));
    condition = limit ? Expr::min(condition, goesOn - 1) : goesOn - 1;
  }
  for (const Array &value : next.stacked) {
    Exprs shape{isCounted && holds(kMaxExtent - *limit) ? max(*limit, 0)
                                                        : counter};
    for (const Expr &extent : value.shape())
      shape.push_back(usesOnlyFirst(extent, outerSymbols)
                          ? extent
                          : binds.emplace_back(newSymbol("stacked")));
    types.push_back(getTensor(shape, value.element()));
  }
  auto op =
      LoopOp::create(*this, types, counter, condition, binds, getValues(inits));
  op.getBodyRegion().push_back(block.release());
  return wrap(*this, op.getResults());
}

} // namespace nnc::importer
