//===- VulkanBackend.cpp - Run kernels on a GPU ---------------------------===//
//
// Decides where each block lives. Kernels work in the device's memory, and on a
// discrete GPU an input or output also has a staging buffer, which is what the
// host sees. A copy command crosses the bus fastest, but takes microseconds to
// start, so it serves only large tensors that are in a staging buffer anyway.
// The host writes other inputs straight to the device, if it can map that
// memory, and kernels write small outputs straight to the host.
//
//===----------------------------------------------------------------------===//

#include "Backend.h"
#include "Vulkan/ImagePool.h"

#include <inttypes.h>

using namespace nnc::runtime;
using namespace nnc::runtime::vulkan;

namespace {

/// The sizes above which a copy command pays.
constexpr uint64_t maxDirectUpload = 64 << 10, maxDirectDownload = 256 << 10;

/// The memory of a block, which swaps pass from one block to another.
struct Storage {
  const Buffer &getBuffer() const { return block.getWindows()[0].buffer; }
  char *getHostView() const {
    return staging.getSize() ? staging.getData() : getBuffer().getData();
  }

  Block block;
  Buffer staging;
  uint64_t capacity = 0;
};

struct Slot {
  ~Slot() { dispose(storage); }

  Storage *storage = nullptr;
  /// The application's buffer, which takes the place of `storage`.
  Range foreign = {};
  /// Where the host can read an input's current value.
  const char *value = nullptr;
};

class VulkanBackend final : public Backend {
public:
  VulkanBackend(const nnc_model &model, Device &device, Program &program,
                const void *weights)
      : model(model), device(device), program(program),
        weights(static_cast<const char *>(weights)), images(device),
        stream(device, program) {}

  nnc_status initialize() {
    NNC_TRY(slots.reset(program.variant.block_count));
    return operands.reset(program.variant.max_operands);
  }

  void destroy() override {
    Device &heldDevice = device;
    Program &heldProgram = program;
    dispose(this);
    heldProgram.release();
    heldDevice.release();
  }

  const nnc_variant &getVariant() const override { return program.variant; }
  void describe(nnc_session_info &info) const override {
    info.device = device.capabilities.properties.deviceName;
  }

  nnc_status reserve(nnc_block block, uint64_t bytes, bool keep) override;
  bool borrow(nnc_block, void *) override { return false; }
  void *map(nnc_block block) override {
    const Slot &slot = slots[block];
    return slot.storage ? slot.storage->getHostView() : nullptr;
  }
  nnc_status checkMappable(nnc_block block) const override;
  void swap(nnc_block first, nnc_block second) override;

  nnc_status write(nnc_block block, const void *data, size_t bytes) override;
  nnc_status upload(nnc_block block, uint64_t bytes) override;
  nnc_status download(nnc_block block, uint64_t bytes) override;

  void enter(void (*body)(void *), void *argument, bool) override {
    images.sweep(stream);
    fetched = {};
    body(argument);
  }
  nnc_status launch(const nnc_launch &launch,
                    const int64_t *registers) override;
  nnc_status read(nnc_block block, uint64_t offset, size_t bytes,
                  void *result) override;

  nnc_status submit() override { return stream.submit(); }
  nnc_status wait() override { return stream.wait(); }
  void abandon() override {
    stream.abandon();
    images.abandon();
  }

  nnc_status setProfile(nnc_profile_entry *entries) override;

  /// Puts an input or output in the application's buffer, or takes it back.
  nnc_status bind(nnc_block block, const nnc_vulkan_buffer *buffer);

private:
  bool isInput(nnc_block block) const { return block < model.input_count; }
  const char *getPortName(nnc_block block) const {
    return isInput(block) ? model.inputs[block].name
                          : model.outputs[block - model.input_count].name;
  }
  bool isReadByKernels(nnc_block block) const;
  nnc_status allocateStorage(nnc_block block, Storage &storage);
  nnc_status replaceStorage(nnc_block block, Storage &larger, bool keep);
  nnc_status locate(const nnc_launch &launch, const nnc_operand &operand,
                    const int64_t *registers, Range &range);

  const nnc_model &model;
  Device &device;
  Program &program;
  const char *weights;
  Array<Slot> slots;
  Array<Binding> operands;
  ImagePool images;

  /// Holds the bytes of `fetched`, since values are often read in a row.
  Buffer readback;
  Range fetched = {};

  /// Last, so that it waits for its work before any memory is freed.
  Stream stream;
};

} // namespace

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// A binding's bytes.
static uint64_t pad(uint64_t bytes) {
  return roundUp(std::max<uint64_t>(bytes, 1), 16);
}

bool VulkanBackend::isReadByKernels(nnc_block block) const {
  const nnc_variant &variant = program.variant;
  for (uint32_t i = 0; i < variant.launch_count; ++i)
    for (uint32_t j = 0; j < variant.launches[i].operand_count; ++j)
      if (const nnc_operand &operand = variant.launches[i].operands[j];
          operand.block == block && operand.access & NNC_ACCESS_READ)
        return true;
  return false;
}

nnc_status VulkanBackend::allocateStorage(nnc_block block, Storage &storage) {
  uint64_t bytes = storage.capacity;
  if (block >= getWeightsBlock(model))
    return storage.block.initialize(device, bytes, Placement::Device);
  bool isSmall = bytes <= maxDirectDownload;
  if (device.hasUnifiedMemory() ||
      (isSmall && !isInput(block) && !isReadByKernels(block))) {
    NNC_TRY(storage.block.initialize(device, bytes, Placement::Host));
  } else {
    NNC_TRY(storage.staging.reset(device, pad(bytes), Placement::Host));
    NNC_TRY(storage.block.initialize(device, bytes,
                                     isInput(block) ? Placement::DeviceMapped
                                                    : Placement::Device));
  }
  if (storage.block.getWindows().size() > 1)
    return nnc_fail(NNC_OUT_OF_DEVICE_MEMORY,
                    "'%s' is larger than the GPU's largest buffer",
                    getPortName(block));
  return NNC_OK;
}

/// Fills in `larger`, and leaves the block's present storage unused.
nnc_status VulkanBackend::replaceStorage(nnc_block block, Storage &larger,
                                         bool keep) {
  const Storage *old = slots[block].storage;
  if (!old)
    return allocateStorage(block, larger);
  NNC_TRY(stream.finish());
  NNC_TRY(allocateStorage(block, larger));
  for (size_t i = 0; keep && i < old->block.getWindows().size(); ++i) {
    const Buffer &from = old->block.getWindows()[i].buffer;
    const Buffer &to = larger.block.getWindows()[i].buffer;
    NNC_TRY(stream.copy(from.getRange(0, from.getSize()),
                        to.getRange(0, from.getSize())));
  }
  return stream.finish();
}

nnc_status VulkanBackend::reserve(nnc_block block, uint64_t bytes, bool keep) {
  Slot &slot = slots[block];
  if (slot.foreign.buffer) {
    if (pad(bytes) <= slot.foreign.range)
      return NNC_OK;
    return nnc_fail(
        isInput(block) ? NNC_INVALID_ARGUMENT : NNC_OUTPUT_TOO_SMALL,
        "'%s' takes %" PRIu64 " bytes, but its VkBuffer has %" PRIu64,
        getPortName(block), pad(bytes), slot.foreign.range);
  }
  if (slot.storage && bytes <= slot.storage->capacity)
    return NNC_OK;

  auto *larger = create<Storage>();
  if (!larger)
    return failOutOfMemory(sizeof(Storage));
  // A tensor that grows with every step or run moves only now and then.
  uint64_t roomy = slot.storage ? slot.storage->capacity / 2 * 3 : 0;
  bool fits = roomy < device.capabilities.maxAllocationBytes / 2;
  larger->capacity = std::max(bytes, fits ? roomy : 0);
  nnc_status status = replaceStorage(block, *larger, keep);
  if (status)
    stream.abandon();
  if (slot.storage)
    stream.forget();
  if (!status) {
    std::swap(slot.storage, larger);
    slot.value = nullptr;
  }
  fetched = {};
  dispose(larger);
  return status;
}

void VulkanBackend::swap(nnc_block first, nnc_block second) {
  std::swap(slots[first].storage, slots[second].storage);
  // An output that becomes an input has been downloaded.
  for (nnc_block block : {first, second})
    slots[block].value =
        isInput(block) ? static_cast<const char *>(map(block)) : nullptr;
}

nnc_status VulkanBackend::checkMappable(nnc_block block) const {
  if (!slots[block].foreign.buffer)
    return NNC_OK;
  return nnc_fail(NNC_INVALID_ARGUMENT,
                  "'%s' is bound to a VkBuffer, so it takes no host memory",
                  getPortName(block));
}

nnc_status VulkanBackend::bind(nnc_block block,
                               const nnc_vulkan_buffer *buffer) {
  Range range = {};
  if (buffer) {
    uint64_t alignment = device.getLimits().minStorageBufferOffsetAlignment;
    if (!buffer->buffer || buffer->offset % alignment)
      return nnc_fail(NNC_INVALID_ARGUMENT,
                      "'%s' needs a VkBuffer, at a multiple of %" PRIu64
                      " bytes",
                      getPortName(block), alignment);
    range = {VK_NULL_HANDLE, buffer->offset, buffer->size};
    memcpy(&range.buffer, &buffer->buffer, sizeof buffer->buffer);
  }
  stream.forget();
  Slot &slot = slots[block];
  dispose(std::exchange(slot.storage, nullptr));
  slot.foreign = range;
  slot.value = nullptr;
  stream.mode.sharesBuffers =
      std::any_of(slots.begin(), slots.end(), [](const Slot &other) {
        return other.foreign.buffer != VK_NULL_HANDLE;
      });
  return NNC_OK;
}

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

nnc_status VulkanBackend::write(nnc_block block, const void *data,
                                size_t bytes) {
  Slot &slot = slots[block];
  if (char *direct = slot.storage->getBuffer().getData();
      direct && bytes > maxDirectUpload && data != map(block)) {
    slot.value = static_cast<char *>(memmove(direct, data, bytes));
    return NNC_OK;
  }
  if (bytes && data != map(block))
    memmove(map(block), data, bytes);
  return upload(block, bytes);
}

nnc_status VulkanBackend::upload(nnc_block block, uint64_t bytes) {
  Slot &slot = slots[block];
  slot.value = static_cast<const char *>(map(block));
  if (!slot.storage || !slot.storage->staging.getSize())
    return NNC_OK;
  const Buffer &staging = slot.storage->staging;
  const Buffer &buffer = slot.storage->getBuffer();
  if (!buffer.getData() || bytes > maxDirectUpload)
    return stream.copy(staging.getRange(0, bytes), buffer.getRange(0, bytes));
  memcpy(buffer.getData(), staging.getData(), size_t(bytes));
  return NNC_OK;
}

nnc_status VulkanBackend::download(nnc_block block, uint64_t bytes) {
  const Storage *storage = slots[block].storage;
  if (!storage || !storage->staging.getSize())
    return NNC_OK;
  return stream.copy(storage->getBuffer().getRange(0, bytes),
                     storage->staging.getRange(0, bytes));
}

nnc_status VulkanBackend::read(nnc_block block, uint64_t offset, size_t bytes,
                               void *result) {
  const Slot &slot = slots[block];
  if (const char *known =
          block == getWeightsBlock(model) ? weights : slot.value) {
    memcpy(result, known + offset, bytes);
    return NNC_OK;
  }
  // No two tensors share an aligned line.
  constexpr uint64_t lineBytes = NNC_GPU_ALIGNMENT;
  uint64_t start = offset / lineBytes * lineBytes;
  Range line = slot.foreign.buffer
                   ? Range{slot.foreign.buffer, slot.foreign.offset + start,
                           std::min(lineBytes, slot.foreign.range - start)}
                   : slot.storage->block.locateWritten(start, lineBytes);
  if (line.buffer != fetched.buffer || line.offset != fetched.offset) {
    if (!readback.getSize())
      NNC_TRY(readback.reset(device, lineBytes, Placement::Host));
    NNC_TRY(stream.copy(line, readback.getRange(0, line.range)));
    NNC_TRY(stream.finish());
    fetched = line;
  }
  memcpy(result, readback.getData() + (offset - start), bytes);
  return NNC_OK;
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

nnc_status VulkanBackend::locate(const nnc_launch &launch,
                                 const nnc_operand &operand,
                                 const int64_t *registers, Range &range) {
  uint64_t offset = registers[operand.offset];
  uint64_t bytes = pad(registers[operand.size]);
  const Slot &slot = slots[operand.block];
  Block *block = operand.block == getWeightsBlock(model) ? &program.weights
                 : slot.storage                          ? &slot.storage->block
                                                         : nullptr;
  if (offset % NNC_GPU_ALIGNMENT || (!block && !slot.foreign.buffer))
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "the model gives '%s' an operand that cannot be bound",
                    launch.name);
  range = {slot.foreign.buffer, slot.foreign.offset + offset, bytes};
  // Kernels index bytes with 31 bits.
  if (bytes > std::min<uint64_t>(device.getLimits().maxStorageBufferRange,
                                 uint64_t{1} << 31) ||
      (block && !block->locate(offset, bytes, range)))
    return nnc_fail(NNC_OUT_OF_DEVICE_MEMORY,
                    "'%s' uses a tensor of %" PRIu64
                    " bytes, more than the GPU can bind",
                    launch.name, bytes);
  if (block && operand.access & NNC_ACCESS_WRITE)
    block->noteWrite(offset, bytes);
  return NNC_OK;
}

nnc_status VulkanBackend::launch(const nnc_launch &launch,
                                 const int64_t *registers) {
  fetched = {};
  KernelLayout layout(program.variant.kernels[launch.kernel]);
  for (uint32_t i = 0; registers[launch.tasks] > 0 && i < launch.operand_count;
       ++i) {
    const nnc_operand &operand = launch.operands[i];
    operands[i] = {};
    if (layout.isImage(i))
      NNC_TRY(
          images.find({uint64_t(registers[operand.offset]),
                       uint64_t(registers[operand.size]), layout.getBinding(i)},
                      stream, operands[i]));
    else
      NNC_TRY(locate(launch, operand, registers, operands[i].range));
  }
  return stream.dispatch(launch, operands.data(), registers);
}

nnc_status VulkanBackend::setProfile(nnc_profile_entry *entries) {
  if (entries && !device.timestampBits)
    return nnc_fail(NNC_UNSUPPORTED_DEVICE, "the GPU has no timestamps");
  stream.forget();
  stream.mode.profile = entries;
  return NNC_OK;
}

//===----------------------------------------------------------------------===//
// The C API
//===----------------------------------------------------------------------===//

/// Takes over the caller's hold on `device` if it succeeds.
static nnc_status createOnDevice(Device &device, const nnc_model &model,
                                 const char *variantName, const void *weights,
                                 Backend *&result) {
  NNC_TRY(device.checkAlive());
  const nnc_variant *variant = nullptr;
  NNC_TRY(
      chooseVariant(model, device.capabilities.features, variantName, variant));
  Program *program = nullptr;
  NNC_TRY(
      Program::acquire(device, *variant, weights, model.weights_size, program));
  auto *backend = create<VulkanBackend>(model, device, *program, weights);
  nnc_status status =
      backend ? backend->initialize() : failOutOfMemory(sizeof(VulkanBackend));
  if (status) {
    dispose(backend);
    program->release();
  } else {
    result = backend;
  }
  return status;
}

static nnc_status createVulkanBackend(const nnc_model &model,
                                      const nnc_options &options,
                                      const void *weights, Backend *&result) {
  if (options.vulkan && options.vulkan->struct_size < sizeof *options.vulkan)
    return nnc_fail(NNC_INVALID_ARGUMENT,
                    "nnc_vulkan_options.struct_size is not set");
  Device *device = options.vulkan ? options.vulkan->device : nullptr;
  if (device) {
    device->retain();
  } else {
    nnc_vulkan_device_options deviceOptions = NNC_VULKAN_DEVICE_OPTIONS_INIT;
    deviceOptions.device = options.device;
    NNC_TRY(nnc_vulkan_device_create(&deviceOptions, &device));
  }
  nnc_status status =
      createOnDevice(*device, model, options.variant, weights, result);
  if (status)
    device->release();
  return status;
}

const nnc_backend *nnc_vulkan_backend(void) {
  static constexpr nnc_backend backend = {createVulkanBackend};
  return &backend;
}

static nnc_status bindPort(nnc_session *session, bool isInput, size_t index,
                           const nnc_vulkan_buffer *buffer) {
  if (session && getModel(*session).backend()->create != createVulkanBackend)
    return nnc_fail(NNC_INVALID_ARGUMENT, "the session is not on Vulkan");
  NNC_TRY(releasePort(session, isInput, index));
  auto block =
      nnc_block(index + (isInput ? 0 : getModel(*session).input_count));
  return static_cast<VulkanBackend &>(getBackend(*session)).bind(block, buffer);
}

nnc_status nnc_vulkan_bind_input(nnc_session *session, size_t index,
                                 const nnc_vulkan_buffer *buffer,
                                 const int64_t *shape, size_t rank) {
  NNC_TRY(bindPort(session, /*isInput=*/true, index, buffer));
  void *data = nullptr;
  return buffer ? nnc_session_input_buffer(session, index, shape, rank, &data)
                : NNC_OK;
}

nnc_status nnc_vulkan_bind_output(nnc_session *session, size_t index,
                                  const nnc_vulkan_buffer *buffer) {
  return bindPort(session, /*isInput=*/false, index, buffer);
}
