/*===- model.h - The descriptor of a compiled model ---------------*- C -*-===*\
|*
|* The contract between the compiler and the runtime; applications do not need
|* it. Users store objects, so a released layout never changes: a later version
|* may only add opcodes, enumerators, a kernel's last arguments, and fields at
|* the end of nnc_model.
|*
|* A descriptor is constant data. Its host program works on a file of int64
|* registers and on blocks of memory, and is the same for CPUs and GPUs.
|*
\*===----------------------------------------------------------------------===*/

#ifndef NNC_MODEL_H
#define NNC_MODEL_H

#include "nnc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NNC_MODEL_VERSION 2

/*===-- Kernels -----------------------------------------------------------===*/

/** What a kernel reports. */
enum { NNC_FAULT_NONE = 0, NNC_FAULT_INDEX = 1, NNC_FAULT_DIVISION = 2 };

/** Runs tasks [begin, end) and returns a fault code. `local` is the calling
 * thread's scratch memory, aligned to 64 bytes. `resumed` is 1 if that is as
 * task `begin - 1` of this launch left it, or else 0; a kernel of version 1
 * does not read it. */
typedef int32_t (*nnc_cpu_kernel)(void *const *buffers, const int64_t *symbols,
                                  int64_t begin, int64_t end, void *local,
                                  int64_t resumed);

/** Code that any number of launches may share. */
typedef struct nnc_kernel {
  /** Null on a GPU. */
  nnc_cpu_kernel function;
  /** A SPIR-V module; null on a CPU. */
  const uint32_t *spirv;
  /** What else the backend must know, in words that it and its code generator
   * agree on. */
  const uint32_t *properties;
  uint32_t spirv_words;
  uint32_t property_count;
} nnc_kernel;

/*===-- GPU kernels -------------------------------------------------------===*\
|*
|* A GPU kernel is a SPIR-V 1.3 module with one compute entry point, "main",
|* whose workgroup is one-dimensional. One workgroup runs one task.
|*
|* Bindings. Operand i of a launch is binding i of set 0. A buffer's binding
|* starts at the operand's first byte, so kernels add no offset, and offsets in
|* a block must be multiples of NNC_GPU_ALIGNMENT. It spans the operand's size
|* rounded up to a multiple of 16 bytes, and at least 16; a kernel may read and
|* write that padding, which holds anything. A module may declare a binding with
|* several element types, or not at all.
|*
|* Push constants are 32-bit words. Word 0 is the first task of the dispatch: a
|* workgroup's task is that plus WorkgroupId.x, and is always in range. The
|* launch's symbols follow, as int32 clamped to that range, or with
|* NNC_GPU_WIDE_SYMBOLS as two words each, the low one first.
|*
|* With NNC_GPU_CONTROL, the binding after the last operand is a buffer of
|* 32-bit words. A kernel reports a fault by a plain store of its code to word
|* 0, and must still stay within its operands. Symbol words that do not fit in
|* the NNC_GPU_PUSH_WORDS push constants continue from word 1.
|*
|* An operand in the arena may be a two-dimensional storage image instead. Texel
|* t is at (t % width, t / width), and the height is what the operand's size
|* needs. Every launch that uses the tensor must give the same format and width,
|* and the host cannot read it. Every device has 4096 x 4096 texels.
|*
|* Every device has 128 invocations and 16384 bytes of workgroup memory, and a
|* variant that needs more lists it among its features:
|*
|*   invocations=N  workgroup-memory=BYTES
|*   float16  float64  int8  int16  int64     arithmetic
|*   storage8  storage16                      narrow types in buffers
|*   int-dot  bfloat16  memory-model          the KHR extensions of those names
|*   subgroup-types  bfloat16-matrix          narrow types in those operations
|*   rte16          float controls: RoundingModeRTE and DenormPreserve, 16 bits
|*   special32      float controls: SignedZeroInfNanPreserve, 32 bits
|*   subgroup-arithmetic  subgroup-shuffle  subgroup-ballot  subgroup-vote
|*   subgroup-size=N       kernels with NNC_GPU_SUBGROUPS get full subgroups of
N
|*   matrix=MxNxK:AB:C     cooperative matrices, as in matrix=16x8x16:f16:f32;
|*                         the types are f16, f32, bf16, i8, u8, i32 and u32
|*
|* The runtime counts bindings itself. Vulkan promises only 4 buffers and 4
|* images to a kernel; devices in use have 16 buffers and 8 images or more.
|*
\*===----------------------------------------------------------------------===*/

#define NNC_GPU_ALIGNMENT 256
#define NNC_GPU_PUSH_WORDS 32

/** A GPU kernel's properties: these words, then one for each operand. */
enum { NNC_GPU_PROPERTY_FLAGS = 0, NNC_GPU_PROPERTY_OPERANDS = 1 };

enum { NNC_GPU_CONTROL = 1, NNC_GPU_WIDE_SYMBOLS = 2, NNC_GPU_SUBGROUPS = 4 };

/** An operand's word: its kind, plus an image's width shifted left. */
enum {
  NNC_GPU_BUFFER = 0,
  NNC_GPU_IMAGE_RGBA32UI = 1,
  NNC_GPU_IMAGE_RGBA16UI = 2,
  NNC_GPU_IMAGE_R32UI = 3,
  NNC_GPU_WIDTH_SHIFT = 8
};

/*===-- The host program --------------------------------------------------===*/

/** Blocks are numbered: the inputs, the outputs, the weights, the arena, and
 * then those for tensors whose size is known only in mid-run, and for prepared
 * weights. */
typedef uint32_t nnc_block;
/** An index into the register file. */
typedef uint32_t nnc_register;

enum { NNC_ACCESS_READ = 1, NNC_ACCESS_WRITE = 2 };

/** A range of a block. */
typedef struct nnc_operand {
  nnc_block block;
  /** In bytes. */
  nnc_register offset, size;
  uint32_t access;
} nnc_operand;

enum {
  /** The launch may touch what a launch since the last barrier touches, with
   * one of them writing. */
  NNC_LAUNCH_BARRIER = 1,
  /** The launch may report a fault. */
  NNC_LAUNCH_MAY_FAULT = 2
};

typedef struct nnc_launch {
  /** For profiles and messages. */
  const char *name, *shapes;
  const nnc_operand *operands;
  const nnc_register *symbols;
  uint32_t operand_count, symbol_count;
  uint32_t kernel;
  uint32_t flags;
  /** With no tasks the kernel does not run, but its barrier still holds. */
  nnc_register tasks;
  /** The scratch memory of one CPU thread. */
  nnc_register local_bytes;
  nnc_register flops;
} nnc_launch;

/** A call of a custom operator. */
typedef struct nnc_call {
  const char *name, *attributes;
  /** The inputs, then the outputs. */
  const nnc_operand *operands;
  /** The rank of each operand, and all their extents one after another. */
  const uint32_t *ranks;
  const nnc_register *extents;
  uint32_t input_count, output_count;
} nnc_call;

/** With r the registers, and a, b and c an instruction's fields. Arithmetic
 * that overflows or divides by zero fails the run. */
typedef enum nnc_opcode {
  NNC_OP_ASSIGN = 0,   /* r[a] = r[b] */
  NNC_OP_ADD = 1,      /* r[a] = r[b] + r[c] */
  NNC_OP_MUL = 2,      /* r[a] = r[b] * r[c] */
  NNC_OP_FLOORDIV = 3, /* r[a] = floor(r[b] / r[c]) */
  NNC_OP_MIN = 4,      /* r[a] = min(r[b], r[c]) */
  NNC_OP_MAX = 5,      /* r[a] = max(r[b], r[c]) */
  NNC_OP_REQUIRE = 6,  /* fail with messages[b] unless r[a] >= 0 */
  NNC_OP_RESERVE = 7,  /* give block a r[b] bytes; keep its contents if c */
  NNC_OP_LAUNCH = 8,   /* run launches[a] */
  NNC_OP_READ = 9,     /* r[a] = the `dtype` element of block b at byte r[c] */
  NNC_OP_JUMP = 10,    /* go to instruction a */
  NNC_OP_JUMP_UNLESS = 11, /* go to instruction a unless r[b] >= 0 */
  NNC_OP_CALL = 12         /* run calls[a] */
} nnc_opcode;

typedef struct nnc_instruction {
  uint16_t opcode;
  uint16_t dtype;
  uint32_t a, b, c;
} nnc_instruction;

/** How a CPU variant gets weights in its own order from the one copy that it
 * shares with the others: launches that fill a block, once for all sessions.
 * They use only the registers' starting values. */
typedef struct nnc_preparation {
  uint64_t bytes;
  /** NNC_PREPARATION_WORDS writable words, zero at first, for the runtime. */
  void *state;
  const nnc_launch *launches;
  uint32_t launch_count;
  nnc_block block;
} nnc_preparation;

#define NNC_PREPARATION_WORDS 4

/** The model compiled for one instruction set or one set of GPU features. */
typedef struct nnc_variant {
  const char *name;
  /** What the device must have, separated by commas: LLVM's feature names on a
   * CPU, and those listed above on a GPU. */
  const char *features;
  const nnc_kernel *kernels;
  const nnc_launch *launches;
  const nnc_call *calls;
  const char *const *messages;
  const nnc_instruction *instructions;
  /** What the registers hold in a new or reset session; a run keeps them. */
  const int64_t *registers;
  /** One for each dimension of each input, then of each output. The runtime
   * sets the inputs', checking that those that share a register agree, and
   * reads the outputs' when the program ends. */
  const nnc_register *extents;
  uint32_t kernel_count, launch_count, call_count, instruction_count;
  uint32_t register_count, block_count;
  /** This many leading instructions depend on the inputs' shapes alone, and are
   * skipped while those stay the same. */
  uint32_t prologue_count;
  /** The most operands and symbols of any launch or call. */
  uint32_t max_operands, max_symbols;
  /** Null if the weights are ready as they are. */
  const nnc_preparation *preparation;
} nnc_variant;

/*===-- The model ---------------------------------------------------------===*/

/** A weights file is this header, padded to NNC_WEIGHTS_OFFSET bytes, and then
 * the image. */
typedef struct nnc_weights_header {
  char magic[8];
  uint64_t version;
  uint64_t size;
  uint64_t hash;
} nnc_weights_header;

#define NNC_WEIGHTS_MAGIC "nncwghts"
#define NNC_WEIGHTS_VERSION 1
#define NNC_WEIGHTS_OFFSET 4096

typedef enum nnc_target {
  NNC_TARGET_CPU = 0,
  NNC_TARGET_VULKAN = 1
} nnc_target;

/** A model names its backend, so that a program links only those it uses. */
typedef struct nnc_backend nnc_backend;
NNC_API const nnc_backend *nnc_cpu_backend(void);
NNC_API const nnc_backend *nnc_vulkan_backend(void);

struct nnc_model {
  uint32_t version;
  nnc_target target;
  uint32_t input_count, output_count;
  uint64_t weights_size;
  /** Ties a weights file to this object. */
  uint64_t weights_hash;
  const char *name;
  const nnc_backend *(*backend)(void);
  const nnc_tensor_info *inputs, *outputs;
  /** Aligned to 64 bytes or more; null if the image is in `weights_file`. */
  const void *weights;
  /** A file name without a folder, or null. */
  const char *weights_file;
  /** The best first. */
  const nnc_variant *variants;
  uint32_t variant_count;
};

/** Every shared library that nnc makes also exports PREFIX_model under this
 * name, for programs that do not know the prefix. */
#define NNC_LIBRARY_ENTRY "nnc_library_model"

#ifdef __cplusplus
}
#endif

#endif /* NNC_MODEL_H */
