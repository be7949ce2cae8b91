//===- HostProgram.cpp - Encode what surrounds the kernels ----------------===//

#include "nnc/CodeGen/Common/HostProgram.h"

#include "HostProgramAssembler.h"

#include "nnc/CodeGen/Common/KernelInterface.h"
#include "nnc/Support/Ranges.h"
#include "nnc/Support/Saturating.h"

using namespace mlir;
using namespace mlir::nn;

using Section = HostProgramAssembler::Section;

nnc_dtype nn::getDType(Type type) {
  if (type.isBF16())
    return NNC_BFLOAT16;
  bool isUnsigned = type.isUnsignedInteger(), isFloat = type.isFloat();
  switch (type.getIntOrFloatBitWidth()) {
  case 1:
    return NNC_BOOL;
  case 8:
    return isUnsigned ? NNC_UINT8 : NNC_INT8;
  case 16:
    return isFloat ? NNC_FLOAT16 : isUnsigned ? NNC_UINT16 : NNC_INT16;
  case 32:
    return isFloat ? NNC_FLOAT32 : isUnsigned ? NNC_UINT32 : NNC_INT32;
  default:
    return isFloat ? NNC_FLOAT64 : isUnsigned ? NNC_UINT64 : NNC_INT64;
  }
}

namespace {

/// Where a tensor is.
struct Place {
  nnc_block block;
  Expr offset;
};

/// The memory that the launches since the last barrier touch.
class Hazards {
public:
  struct Access {
    Place place;
    Expr bytes;
    bool writes;
  };

  /// Makes the next launch wait, where what came before is not known.
  void forget() { unknown = true; }

  /// Records a launch and returns whether it needs a barrier.
  bool add(ArrayRef<Access> accesses) {
    bool barrier = unknown || pending.size() > kWindow ||
                   llvm::any_of(accesses, [&](const Access &access) {
                     return llvm::any_of(pending, [&](const Access &earlier) {
                       return conflict(access, earlier);
                     });
                   });
    if (barrier)
      pending.clear();
    unknown = false;
    llvm::append_range(pending, accesses);
    return barrier;
  }

private:
  /// Bounds the cost of the search.
  static constexpr size_t kWindow = 256;

  static bool conflict(const Access &first, const Access &second) {
    if (first.place.block != second.place.block ||
        !(first.writes || second.writes))
      return false;
    // Buffers of symbolic size share a whole slot or nothing.
    auto values = getConstants(
        {first.place.offset, first.bytes, second.place.offset, second.bytes});
    if (!values)
      return first.place.offset == second.place.offset;
    int64_t distance = (*values)[2] - (*values)[0];
    return distance < (*values)[1] && -distance < (*values)[3];
  }

  SmallVector<Access> pending;
  bool unknown = true;
};

class Encoder {
public:
  Encoder(func::FuncOp model, HostProgram &program,
          function_ref<FailureOr<int64_t>(ConstantOp)> placeConstant)
      : model(model), program(program), assembler(model, program),
        placeConstant(placeConstant),
        weightsBlock(model.getNumArguments() + model.getNumResults()),
        arenaBlock(weightsBlock + 1) {}

  LogicalResult encodeModel();

private:
  void bindInputs();
  /// Sets those symbols of `op` that belong to `section`.
  void assignSymbols(AssignOp op, Section section);
  LogicalResult placeOutputs(func::ReturnOp terminator);
  FailureOr<Place> getPlace(Value tensor);
  nnc_operand getOperand(Value tensor, const Place &place, uint32_t access);
  void reserve(Value tensor, bool keep);

  LogicalResult encode(Block &block);
  LogicalResult encode(AllocOp alloc);
  LogicalResult encode(ReserveOp op);
  LogicalResult encode(KernelOp kernel);
  LogicalResult encode(nn::CallOp op);
  LogicalResult encode(ReadSymbolOp op);
  LogicalResult encode(AssignOp op);
  LogicalResult encode(RequireOp op);
  LogicalResult encode(IfOp op);
  LogicalResult encode(LoopOp op);
  LogicalResult encode(func::ReturnOp op);

  /// Marks a point that more than one path reaches.
  void join() {
    assembler.forget();
    hazards.forget();
  }

  func::FuncOp model;
  HostProgram &program;
  HostProgramAssembler assembler;
  function_ref<FailureOr<int64_t>(ConstantOp)> placeConstant;
  nnc_block weightsBlock, arenaBlock;
  DenseMap<Value, Place> places;
  llvm::StringMap<uint32_t> kernelIndices;
  Hazards hazards;
};

} // namespace

/// Starts a message with the nodes that `op` came from.
static std::string describe(Operation *op, const Twine &message) {
  SmallVector<StringRef> nodes = getNodeNames(op->getLoc());
  return (nodes.empty() ? message : "node '" + nodes.front() + "': " + message)
      .str();
}

LogicalResult Encoder::encodeModel() {
  Block &body = model.getBody().front();
  program.blockCount = arenaBlock + 1;
  model.walk([&](AllocOp alloc) {
    if (auto index = alloc->getAttrOfType<IntegerAttr>(kBlockAttr)) {
      nnc_block block = arenaBlock + 1 + index.getInt();
      program.blockCount = std::max(program.blockCount, block + 1);
      places[alloc] = {block, 0};
    }
  });
  if (model->hasAttr(kAtLoadAttr))
    program.preparation.block = program.blockCount++;
  bindInputs();
  // An offset in the arena may use a symbol whose nn.assign comes later.
  for (AssignOp op : body.getOps<AssignOp>())
    assignSymbols(op, Section::Prologue);
  if (failed(placeOutputs(cast<func::ReturnOp>(body.getTerminator()))) ||
      failed(encode(body)))
    return failure();
  // Last in the prologue, so that bad shapes are reported as such.
  assembler.emit(Section::Prologue, NNC_OP_RESERVE, arenaBlock,
                 assembler.evaluate(getArenaBytes(model)));
  assembler.finish();
  return success();
}

void Encoder::bindInputs() {
  // An extent that is a formula arrives in a register of its own.
  SmallVector<std::tuple<nnc_register, Expr, std::string>> formulas;
  std::set<Expr, Expr::Less> checked;
  for (BlockArgument input : model.getArguments()) {
    places[input] = {input.getArgNumber(), 0};
    for (auto [axis, extent] : llvm::enumerate(getShape(input))) {
      std::string what = llvm::formatv("dimension {0} of input {1}", axis,
                                       input.getArgNumber());
      bool isSymbol = extent.getAtom() && extent.getAtom()->isSymbol();
      if (isSymbol && checked.insert(extent).second)
        assembler.checkExtent(extent, what);
      bool isFormula = !isSymbol && !extent.isConstant();
      program.extents.push_back(isFormula ? assembler.addRegister()
                                          : assembler.evaluate(extent));
      if (isFormula)
        formulas.emplace_back(program.extents.back(), extent,
                              what + " must be " + extent.str());
    }
  }
  for (const auto &[given, formula, message] : formulas)
    assembler.requireEqual(given, formula, message);
}

LogicalResult Encoder::placeOutputs(func::ReturnOp terminator) {
  nnc_block block = model.getNumArguments();
  for (Value output : terminator.getOperands())
    if (!output.getDefiningOp<AllocOp>() ||
        !places.try_emplace(output, Place{block++, 0}).second)
      return terminator.emitOpError("needs storage of its own for each result");
  return success();
}

FailureOr<Place> Encoder::getPlace(Value tensor) {
  if (auto known = places.find(tensor); known != places.end())
    return known->second;
  FailureOr<int64_t> offset = placeConstant(tensor.getDefiningOp<ConstantOp>());
  if (failed(offset))
    return failure();
  return places[tensor] = {weightsBlock, *offset};
}

nnc_operand Encoder::getOperand(Value tensor, const Place &place,
                                uint32_t access) {
  return {place.block, assembler.evaluate(place.offset),
          assembler.evaluate(getTensorType(tensor).getStorageBytes()), access};
}

void Encoder::reserve(Value tensor, bool keep) {
  assembler.emit(NNC_OP_RESERVE, places.at(tensor).block,
                 assembler.evaluate(getTensorType(tensor).getStorageBytes()),
                 keep);
}

LogicalResult Encoder::encode(Block &block) {
  for (Operation &op : block) {
    if (isa<ConstantOp, YieldOp>(op))
      continue;
    if (isa<IfOp, LoopOp, nn::CallOp>(op) && op.getNumResults() > 0)
      return op.emitOpError("must work on storage by now");
    LogicalResult result =
        TypeSwitch<Operation *, LogicalResult>(&op)
            .Case<AllocOp, ReserveOp, KernelOp, nn::CallOp, ReadSymbolOp,
                  AssignOp, RequireOp, IfOp, LoopOp, func::ReturnOp>(
                [&](auto typed) { return encode(typed); })
            .Default([](Operation *other) {
              return other->emitOpError("has no place in the host program");
            });
    if (failed(result))
      return failure();
  }
  return success();
}

LogicalResult Encoder::encode(AllocOp alloc) {
  if (std::optional<Expr> offset = alloc.getOffset()) {
    places[alloc] = {arenaBlock, *offset};
    return success();
  }
  if (alloc->hasAttr(kAtLoadAttr)) {
    auto &[launches, bytes, block] = program.preparation;
    places[alloc] = {block, int64_t(bytes)};
    bytes +=
        llvm::alignTo(alloc.getType().getStorageBytes().getConstantTerm(), 64);
    return success();
  }
  if (!places.contains(alloc))
    return alloc.emitOpError("has not been through nn-plan-memory");
  if (alloc.getDeferred())
    assembler.emit(NNC_OP_RESERVE, places.at(alloc).block,
                   assembler.evaluate(0), /*c=*/true);
  else
    reserve(alloc, /*keep=*/false);
  return success();
}

LogicalResult Encoder::encode(ReserveOp op) {
  reserve(op.getBuffer(), op.getKeep());
  return success();
}

LogicalResult Encoder::encode(KernelOp kernel) {
  KernelInterface interface(kernel);
  KernelSummary summary(kernel);
  HostProgram::Launch launch = {summary.name, summary.description};

  SmallVector<Hazards::Access> accesses;
  for (auto [tensor, read, written] : interface.buffers) {
    FailureOr<Place> place = getPlace(tensor);
    if (failed(place))
      return failure();
    launch.operands.push_back(getOperand(
        tensor, *place, read * NNC_ACCESS_READ | written * NNC_ACCESS_WRITE));
    if (place->block != weightsBlock)
      accesses.push_back(
          {*place, getTensorType(tensor).getStorageBytes(), written});
  }
  launch.flags = hazards.add(accesses) * NNC_LAUNCH_BARRIER |
                 interface.canFault * NNC_LAUNCH_MAY_FAULT;
  for (const Expr &symbol : interface.symbols)
    launch.symbols.push_back(assembler.evaluate(symbol));
  launch.tasks = assembler.evaluate(interface.taskCount);
  launch.localBytes = assembler.evaluate(interface.localBytes);
  launch.flops = assembler.evaluate(summary.flops);

  auto [entry, isNew] =
      kernelIndices.try_emplace(getKernelKey(kernel), program.kernels.size());
  if (isNew)
    program.kernels.push_back(kernel);
  launch.kernel = entry->second;
  if (kernel->hasAttr(kAtLoadAttr)) {
    program.preparation.launches.push_back(std::move(launch));
    return success();
  }

  if (program.flops && summary.flops.isConstant() &&
      kernel->getParentOp() == model)
    program.flops =
        saturatingAdd(*program.flops, summary.flops.getConstantTerm());
  else
    program.flops.reset();
  assembler.emit(NNC_OP_LAUNCH, program.launches.size());
  program.launches.push_back(std::move(launch));
  return success();
}

LogicalResult Encoder::encode(nn::CallOp op) {
  auto attributes = op->getAttrOfType<StringAttr>(kCallAttributesAttr);
  HostProgram::Call call = {op.getCallee().str(),
                            attributes ? attributes.str() : "{}"};
  call.inputCount = op.getNumInputs();
  for (auto [index, tensor] : llvm::enumerate(op.getOperands())) {
    if (!getTensorType(tensor).getLayout().isRowMajor())
      return op.emitOpError("needs row-major operands");
    FailureOr<Place> place = getPlace(tensor);
    if (failed(place))
      return failure();
    call.operands.push_back(getOperand(
        tensor, *place,
        index < call.inputCount ? NNC_ACCESS_READ : NNC_ACCESS_WRITE));
    call.ranks.push_back(getShape(tensor).size());
    for (const Expr &extent : getShape(tensor))
      call.extents.push_back(assembler.evaluate(extent));
  }
  assembler.emit(NNC_OP_CALL, program.calls.size());
  program.calls.push_back(std::move(call));
  return success();
}

LogicalResult Encoder::encode(ReadSymbolOp op) {
  Tensor type = op.getInput().getType();
  FailureOr<Place> place = getPlace(op.getInput());
  if (failed(place))
    return failure();
  for (auto [index, symbol] : llvm::enumerate(op.getSymbols())) {
    Expr element = type.getOffset(delinearize(int64_t(index), type.getShape()));
    nnc_register offset =
        assembler.evaluate(place->offset + element * type.getElementBytes());
    assembler.emit(Section::Body, NNC_OP_READ, assembler.evaluate(symbol),
                   place->block, offset, getDType(type.getElementType()));
    assembler.forget();
    if (symbol.getAtom()->getKind() == Atom::Symbol)
      assembler.checkExtent(symbol, describe(op, "a size"));
  }
  return success();
}

void Encoder::assignSymbols(AssignOp op, Section section) {
  Exprs symbols, values;
  for (auto [symbol, value] : llvm::zip(op.getSymbols(), op.getValues()))
    if (assembler.getSection(symbol) == section) {
      symbols.push_back(symbol);
      values.push_back(value);
    }
  assembler.assign(symbols, values);
  for (auto [symbol, value] : llvm::zip(symbols, values))
    if (symbol.getAtom()->getKind() == Atom::Symbol &&
        !(Ranges().isNonNegative(value) &&
          Ranges().isNonNegative(kMaxExtent - value)))
      assembler.checkExtent(symbol, describe(op, "a size"));
}

LogicalResult Encoder::encode(AssignOp op) {
  assignSymbols(op, Section::Body);
  return success();
}

LogicalResult Encoder::encode(RequireOp op) {
  bool isUnconditional = op->getParentOp() == model;
  for (const Expr &condition : op.getConditions())
    assembler.require(isUnconditional ? assembler.getSection(condition)
                                      : Section::Body,
                      condition, describe(op, op.getMessage()));
  return success();
}

LogicalResult Encoder::encode(IfOp op) {
  size_t skipThen = assembler.emit(NNC_OP_JUMP_UNLESS, 0,
                                   assembler.evaluate(op.getCondition()));
  if (failed(encode(op.getThenRegion().front())))
    return failure();
  size_t skipElse = assembler.emit(NNC_OP_JUMP, 0);
  assembler.land(skipThen);
  join();
  if (failed(encode(op.getElseRegion().front())))
    return failure();
  assembler.land(skipElse);
  join();
  return success();
}

LogicalResult Encoder::encode(LoopOp op) {
  Expr counter = op.getCounter();
  assembler.assign(counter, Expr(0));
  uint32_t head = assembler.getLabel();
  join();
  size_t exit = assembler.emit(NNC_OP_JUMP_UNLESS, 0,
                               assembler.evaluate(op.getCondition()));
  if (failed(encode(*op.getBody())))
    return failure();
  assembler.assign(counter, counter + 1);
  assembler.checkExtent(counter, describe(op, "the number of iterations"));
  assembler.emit(NNC_OP_JUMP, head);
  assembler.land(exit);
  join();
  return success();
}

LogicalResult Encoder::encode(func::ReturnOp op) {
  for (auto [index, output] : llvm::enumerate(op.getOperands())) {
    for (const Expr &extent : getShape(output)) {
      assembler.require(
          assembler.getSection(extent), extent,
          llvm::formatv("output {0} would have a negative extent", index)
              .str());
      program.extents.push_back(assembler.evaluate(extent));
    }
    if (output.getDefiningOp<AllocOp>().getDeferred())
      reserve(output, /*keep=*/true);
  }
  return success();
}

FailureOr<HostProgram> nn::encodeHostProgram(
    func::FuncOp model,
    function_ref<FailureOr<int64_t>(ConstantOp)> placeConstant) {
  HostProgram program;
  if (failed(Encoder(model, program, placeConstant).encodeModel()))
    return failure();
  return program;
}
