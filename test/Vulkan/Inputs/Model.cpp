//===- Model.cpp - A hand-written model that uses the whole ABI -----------===//

#include "Model.h"

#include <array>
#include <span>

namespace {

alignas(4) constexpr unsigned char stepCode[] = {
#include "step.inc"
};
alignas(4) constexpr unsigned char toImageCode[] = {
#include "to-image.inc"
};
alignas(4) constexpr unsigned char fromImageCode[] = {
#include "from-image.inc"
};

constexpr uint32_t image = NNC_GPU_IMAGE_RGBA32UI | 64 << NNC_GPU_WIDTH_SHIFT;
constexpr uint32_t stepProperties[] = {NNC_GPU_CONTROL, 0, 0, 0};
constexpr uint32_t toImageProperties[] = {0, 0, image};
constexpr uint32_t fromImageProperties[] = {0, image, 0};

nnc_kernel makeKernel(std::span<const unsigned char> code,
                      std::span<const uint32_t> properties) noexcept {
  return {nullptr, reinterpret_cast<const uint32_t *>(code.data()),
          properties.data(), uint32_t(code.size() / 4),
          uint32_t(properties.size())};
}

const nnc_kernel kernels[] = {makeKernel(stepCode, stepProperties),
                              makeKernel(toImageCode, toImageProperties),
                              makeKernel(fromImageCode, fromImageProperties)};

enum Block : nnc_block { X, Y, Weights, Arena, Growing, BlockCount };

enum Register : nnc_register {
  Zero,
  Four,
  MinusFour,
  WeightOffset,
  BOffset,
  Spare,
  N,
  Bytes,
  ImageBytes,
  ArenaBytes,
  LastOffset,
  Last,
  RegisterCount
};

// These offsets lie beyond the first window of a device with small buffers, and
// b starts just before the end of one.
constexpr int64_t weightOffset = 150'016;
constexpr int64_t registers[RegisterCount] = {0,       4,      -4, weightOffset,
                                              130'816, 250'000};

alignas(64) constexpr auto weights = [] {
  std::array<uint32_t, weightOffset / 4 + 1> words = {};
  words.back() = testWeight;
  return words;
}();

constexpr uint32_t symbolCount = 40;
constexpr auto makeSymbols(nnc_register first) {
  std::array<nnc_register, symbolCount> symbols = {first};
  symbols.back() = N;
  return symbols;
}
constexpr auto firstSymbols = makeSymbols(N), lastSymbols = makeSymbols(Last);

constexpr uint32_t in = NNC_ACCESS_READ, out = NNC_ACCESS_WRITE;
constexpr nnc_operand weight = {Weights, WeightOffset, Four, in};
constexpr nnc_operand first[] = {
    {X, Zero, Bytes, in}, weight, {Growing, Zero, Bytes, out}};
constexpr nnc_operand toImage[] = {{Growing, Zero, Bytes, in},
                                   {Arena, Zero, ImageBytes, out}};
constexpr nnc_operand fromImage[] = {{Arena, Zero, ImageBytes, in},
                                     {Arena, BOffset, Bytes, out}};
constexpr nnc_operand last[] = {
    {Arena, BOffset, Bytes, in}, weight, {Y, Zero, Bytes, out}};

constexpr uint32_t barrier = NNC_LAUNCH_BARRIER, fault = NNC_LAUNCH_MAY_FAULT;
constexpr nnc_launch launches[] = {
    {"first", "", first, firstSymbols.data(), 3, symbolCount, 0, fault, N, Zero,
     N},
    {"to image", "", toImage, nullptr, 2, 0, 1, barrier, N, Zero, N},
    {"from image", "", fromImage, nullptr, 2, 0, 2, barrier, N, Zero, N},
    {"last", "", last, lastSymbols.data(), 3, symbolCount, 0, barrier | fault,
     N, Zero, N}};

constexpr nnc_instruction instructions[] = {
    {NNC_OP_MUL, 0, Bytes, N, Four},
    {NNC_OP_MUL, 0, ImageBytes, Bytes, Four},
    {NNC_OP_ADD, 0, ArenaBytes, ImageBytes, Spare},
    {NNC_OP_ADD, 0, LastOffset, BOffset, Bytes},
    {NNC_OP_ADD, 0, LastOffset, LastOffset, MinusFour},
    {NNC_OP_RESERVE, 0, Arena, ArenaBytes, 0},
    {NNC_OP_RESERVE, 0, Growing, Bytes, 0},
    {NNC_OP_LAUNCH, 0, 0, 0, 0},
    {NNC_OP_RESERVE, 0, Growing, ImageBytes, 1},
    {NNC_OP_LAUNCH, 0, 1, 0, 0},
    {NNC_OP_LAUNCH, 0, 2, 0, 0},
    {NNC_OP_READ, NNC_UINT32, Last, Arena, LastOffset},
    {NNC_OP_RESERVE, 0, Y, Bytes, 0},
    {NNC_OP_LAUNCH, 0, 3, 0, 0}};

constexpr nnc_register extents[] = {N, N};

nnc_variant makeVariant(const char *name, const char *features) noexcept {
  return {.name = name,
          .features = features,
          .kernels = kernels,
          .launches = launches,
          .instructions = instructions,
          .registers = registers,
          .extents = extents,
          .kernel_count = std::size(kernels),
          .launch_count = std::size(launches),
          .instruction_count = std::size(instructions),
          .register_count = RegisterCount,
          .block_count = BlockCount,
          .prologue_count = 5,
          .max_operands = 3,
          .max_symbols = symbolCount};
}

const nnc_variant variants[] = {
    makeVariant("matrix", "float16,matrix=16x16x16:f16:f32,subgroup-size=32"),
    makeVariant("large", "subgroup-arithmetic,workgroup-memory=32768"),
    makeVariant("portable", "")};

constexpr int64_t shape[] = {NNC_DYNAMIC};
constexpr const char *dimNames[] = {"n"};
constexpr nnc_tensor_info input = {"x", shape, dimNames, 1, NNC_UINT32};
constexpr nnc_tensor_info output = {"y", shape, dimNames, 1, NNC_UINT32};

const nnc_model model = {.version = NNC_MODEL_VERSION,
                         .target = NNC_TARGET_VULKAN,
                         .input_count = 1,
                         .output_count = 1,
                         .weights_size = sizeof weights,
                         .name = "test",
                         .backend = nnc_vulkan_backend,
                         .inputs = &input,
                         .outputs = &output,
                         .weights = &weights,
                         .variants = variants,
                         .variant_count = std::size(variants)};

} // namespace

const nnc_model *getTestModel() { return &model; }

bool runTestModel() {
  nnc_session *session = nullptr;
  uint32_t x = 1, y = 0;
  int64_t n = 1;
  nnc_tensor given = {&x, sizeof x, &n, 1};
  nnc_buffer result = {&y, sizeof y};
  if (nnc_session_create(&model, nullptr, &session) == NNC_OK)
    nnc_session_run(session, &given, 1, &result, 1);
  nnc_session_destroy(session);
  return y == 28;
}
