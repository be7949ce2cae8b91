//===- HostProgram.h - What surrounds the kernels, as a table ---*- C++ -*-===//
//
// The compiler's form of a variant in <nnc/model.h>, which explains the fields.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_CODEGEN_COMMON_HOSTPROGRAM_H
#define NNC_CODEGEN_COMMON_HOSTPROGRAM_H

#include "nnc/Dialect/NN.h"
#include "nnc/model.h"

namespace mlir::nn {

/// On an `nn.call`: the JSON text that the custom operator is given.
constexpr StringLiteral kCallAttributesAttr = "attributes";

struct HostProgram {
  struct Launch {
    std::string name, shapes;
    std::vector<nnc_operand> operands;
    std::vector<nnc_register> symbols;
    uint32_t kernel = 0, flags = 0;
    nnc_register tasks = 0, localBytes = 0, flops = 0;
  };

  struct Call {
    std::string name, attributes;
    std::vector<nnc_operand> operands;
    std::vector<uint32_t> ranks;
    std::vector<nnc_register> extents;
    uint32_t inputCount = 0;
  };

  struct Preparation {
    std::vector<Launch> launches;
    uint64_t bytes = 0;
    nnc_block block = 0;
  };

  /// One of each set of kernels that can share their code.
  std::vector<KernelOp> kernels;
  std::vector<Launch> launches;
  std::vector<Call> calls;
  std::vector<std::string> messages;
  std::vector<nnc_instruction> instructions;
  std::vector<int64_t> registers;
  std::vector<nnc_register> extents;
  Preparation preparation;
  uint32_t blockCount = 0, prologueCount = 0;
  /// The arithmetic of one run, if it is always the same.
  std::optional<int64_t> flops = 0;
};

/// Encodes a model whose memory is planned. `placeConstant` is asked once for
/// each constant, in order of first use, for its offset in the weights image.
FailureOr<HostProgram>
encodeHostProgram(func::FuncOp model,
                  function_ref<FailureOr<int64_t>(ConstantOp)> placeConstant);

/// The C API's name for the element type of a tensor.
nnc_dtype getDType(Type elementType);

} // namespace mlir::nn

#endif // NNC_CODEGEN_COMMON_HOSTPROGRAM_H
