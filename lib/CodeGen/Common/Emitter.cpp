//===- Emitter.cpp - Expressions, conditions and loops as IR --------------===//

#include "nnc/CodeGen/Common/Emitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::nn;

static unsigned getWidth(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

//===----------------------------------------------------------------------===//
// What is known
//===----------------------------------------------------------------------===//

size_t Emitter::KeyHash::operator()(const Key &key) const {
  return llvm::hash_combine(ArrayRef(key.handles), ArrayRef(key.exprs));
}

Emitter::Scope::Scope(Emitter &emitter)
    : emitter(emitter), keys(emitter.history.size()),
      variables(emitter.variableCount) {}

Emitter::Scope::~Scope() {
  while (emitter.history.size() > keys)
    emitter.known.erase(emitter.known.find(*emitter.history.pop_back_val()));
  for (; emitter.variableCount > variables; --emitter.variableCount)
    emitter.ranges.pop();
}

Value Emitter::lookup(const Key &key) const {
  auto found = known.find(key);
  return found == known.end() ? nullptr : found->second;
}

void Emitter::remember(const Key &key, Value value) {
  if (auto [entry, isNew] = known.try_emplace(key, value); isNew)
    history.push_back(&entry->first);
}

Value Emitter::getOrEmit(const Key &key, function_ref<Value()> emit) {
  Value value = lookup(key);
  if (!value)
    remember(key, value = emit());
  return value;
}

void Emitter::bind(const Expr &atom, Value value) {
  remember({{}, {atom}}, value);
}

void Emitter::assume(Var var, const Expr &begin, const Expr &end) {
  ranges.add(var, begin, end);
  ++variableCount;
}

Var Emitter::bindFresh(Value value, const Expr &begin, const Expr &end) {
  Var var = Var::local(nextLocal++);
  bind(var, value);
  assume(var, begin, end);
  return var;
}

Var Emitter::getVariable(Value value) {
  auto [entry, isNew] = variableOf.try_emplace(value, Var::local(nextLocal));
  nextLocal += isNew;
  bind(entry->second, value);
  return entry->second;
}

void Emitter::bindLanes(Lanes lanes) {
  if (lanes.isScalar() || lookup({{}, {lanes.getVar()}}))
    return;
  bind(lanes.getVar(), emitConstant(b.getIndexVectorAttr(
                           llvm::to_vector(llvm::seq<int64_t>(lanes.width)))));
  assume(lanes.getVar(), 0, lanes.count);
}

bool Emitter::isVector(const Expr &expr) const {
  bool vector = false;
  expr.walk([&](const Atom &atom) {
    if (atom.getKind() == Atom::Variable)
      vector |= getWidth(lookup({{}, {atom}})) > 1;
  });
  return vector;
}

//===----------------------------------------------------------------------===//
// Expressions
//===----------------------------------------------------------------------===//

Value Emitter::emitConstant(TypedAttr value) {
  return getOrEmit({{value.getAsOpaquePointer()}},
                   [&] { return arith::ConstantOp::create(b, value); });
}

Value Emitter::emitSplat(Value value, unsigned width) {
  if (getWidth(value) >= width)
    return value;
  auto type = VectorType::get(width, value.getType());
  if (auto constant = value.getDefiningOp<arith::ConstantOp>())
    return emitConstant(DenseElementsAttr::get(type, constant.getValue()));
  return getOrEmit({{value.getAsOpaquePointer(), type.getAsOpaquePointer()}},
                   [&] { return vector::BroadcastOp::create(b, type, value); });
}

template <typename Op>
Value Emitter::emitBinary(Value lhs, Value rhs) {
  unsigned width = std::max(getWidth(lhs), getWidth(rhs));
  lhs = emitSplat(lhs, width);
  return Op::create(b, lhs, emitSplat(rhs, width));
}

Value Emitter::emitAtom(const Atom &atom) {
  return getOrEmit({{}, {atom}}, [&] {
    assert(atom.isCompound() && "symbol or variable without a value");
    const Expr &dividend = atom.getLhs(), &divisor = atom.getRhs();
    Value lhs = emit(dividend);
    if (atom.getKind() == Atom::Min)
      return emitBinary<arith::MinSIOp>(lhs, emit(atom.getRhs()));
    if (atom.getKind() == Atom::Max)
      return emitBinary<arith::MaxSIOp>(lhs, emit(atom.getRhs()));

    if (std::optional<int64_t> size = divisor.getConstant();
        size && llvm::isPowerOf2_64(*size))
      return emitBinary<arith::ShRSIOp>(lhs, emit(llvm::Log2_64(*size)));
    // The sizes of an empty tensor are computed too, and must not trap.
    Value rhs = emit(Expr::max(divisor, 1));
    if (ranges.isNonNegative(dividend))
      return emitBinary<arith::DivUIOp>(lhs, rhs);
    // For a negative n, floor(n / d) is ~(~n / d).
    Value sign = emitBinary<arith::MaxSIOp>(
        emitBinary<arith::MinSIOp>(lhs, emit(0)), emit(-1));
    return emitBinary<arith::XOrIOp>(
        emitBinary<arith::DivUIOp>(emitBinary<arith::XOrIOp>(lhs, sign), rhs),
        sign);
  });
}

Value Emitter::emitTerm(const Term &term) {
  return getOrEmit({{}, {term}}, [&] {
    Value value = term.coefficient == 1 ? nullptr : emit(term.coefficient);
    for (const Atom &atom : term.factors)
      value = value ? emitBinary<arith::MulIOp>(value, emitAtom(atom))
                    : emitAtom(atom);
    return value;
  });
}

/// Local variables are numbered from the outermost loop to the lanes.
unsigned Emitter::getDepth(const Term &term) const {
  unsigned depth = 0;
  Expr(term).walk([&](const Atom &atom) {
    if (atom.getKind() == Atom::Variable && atom.getVar().kind == Var::Local)
      depth = std::max(depth, atom.getVar().index + 1);
  });
  return depth;
}

Value Emitter::emit(const Expr &expr) {
  if (expr.isConstant())
    return emitConstant(b.getIndexAttr(expr.getConstantTerm()));
  if (Value value = lookup({{}, {expr}}))
    return value;

  // Outer terms first, so that partial sums are invariant in the inner loops;
  // the constant last, so that the points of a tile share all the rest.
  Expr last = expr.getConstantTerm();
  if (last == 0 && expr.getTerms().size() == 1)
    return emitTerm(expr.getTerms().front());
  if (last == 0)
    last = *llvm::max_element(expr.getTerms(), [&](auto &lhs, auto &rhs) {
      return getDepth(lhs) < getDepth(rhs);
    });
  Value rest = emit(expr - last);
  Value value = emitBinary<arith::AddIOp>(rest, emit(last));
  remember({{}, {expr}}, value);
  return value;
}

//===----------------------------------------------------------------------===//
// Conditions and control flow
//===----------------------------------------------------------------------===//

LogicalResult Emitter::resolve(Exprs &conditions) const {
  Exprs open;
  for (const Expr &condition : conditions) {
    Expr simplified = ranges.simplify(condition);
    std::optional<bool> holds = ranges.decide(simplified);
    if (holds == false)
      return failure();
    if (!holds && !llvm::is_contained(open, simplified))
      open.push_back(simplified);
  }
  conditions = std::move(open);
  return success();
}

Value Emitter::emitConditions(ArrayRef<Expr> conditions) {
  if (conditions.empty())
    return nullptr;
  Key key{{TypeID::get<arith::CmpIOp>().getAsOpaquePointer()}};
  key.exprs.assign(conditions);
  return getOrEmit(key, [&]() -> Value {
    if (conditions.size() > 1) {
      Value others = emitConditions(conditions.drop_back());
      return emitBinary<arith::AndIOp>(others,
                                       emitConditions(conditions.back()));
    }
    Value value = emit(conditions.front());
    return arith::CmpIOp::create(b, arith::CmpIPredicate::sge, value,
                                 emitSplat(emit(0), getWidth(value)));
  });
}

Value Emitter::emitMask(Lanes lanes, ArrayRef<Expr> conditions) {
  Value mask = emitConditions(conditions);
  if (mask)
    mask = emitSplat(mask, lanes.width);
  if (lanes.count == lanes.width)
    return mask;
  SmallVector<bool> inUse(lanes.count, true);
  inUse.resize(lanes.width);
  Value used = emitConstant(b.getBoolVectorAttr(inUse));
  return mask ? arith::AndIOp::create(b, mask, used) : used;
}

Values Emitter::emitLoop(const Expr &begin, const Expr &end, ValueRange carried,
                         function_ref<Values(const Expr &, ValueRange)> body) {
  Expr first = ranges.simplify(begin), limit = ranges.simplify(end);
  if (ranges.isNonNegative(first - limit))
    return carried;
  if (limit - first == 1)
    return body(first, carried);

  Value from = emit(first), to = emit(limit);
  auto loop = scf::ForOp::create(
      b, from, to, emit(1), carried,
      [&](OpBuilder &, Location, Value counter, ValueRange values) {
        Scope scope(*this);
        scf::YieldOp::create(b, body(bindFresh(counter, first, limit), values));
      });
  return loop.getResults();
}

Values Emitter::emitIf(Value condition, ValueRange otherwise,
                       function_ref<Values()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(
      b, condition,
      [&](OpBuilder &, Location) {
        Scope scope(*this);
        scf::YieldOp::create(b, body());
      },
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, otherwise); });
  return branch.getResults();
}
