/*===- runtime.h - Run compiled models ----------------------------*- C -*-===*\
|*
|* The C99 interface to models compiled by nnc.
|*
|* A model is immutable and may be used from any thread. A session holds the
|* memory of one run at a time and serves one thread at a time; make one per
|* thread, and they share the weights. No call aborts, and a run allocates only
|* when its shapes outgrow those that the session has seen.
|*
|* Tensors are dense and row-major, aligned to their element size.
|*
\*===----------------------------------------------------------------------===*/

#ifndef NNC_RUNTIME_H
#define NNC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(NNC_BUILDING_SHARED)
#define NNC_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define NNC_API __attribute__((visibility("default")))
#else
#define NNC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/*===-- Statuses ----------------------------------------------------------===*/

/** The result of a call. After a failed run the session remains usable, except
 * where noted, and the contents of the outputs are unspecified. */
typedef enum nnc_status {
  NNC_OK = 0,
  /** A null pointer, a wrong count or index, or a call out of order. */
  NNC_INVALID_ARGUMENT = 1,
  /** The model cannot take inputs of these shapes. */
  NNC_INVALID_SHAPE = 2,
  /** An output is larger than the memory given for it. */
  NNC_OUTPUT_TOO_SMALL = 3,
  NNC_OUT_OF_MEMORY = 4,
  /** The model was compiled by a release newer than this runtime. */
  NNC_UNSUPPORTED_VERSION = 5,
  /** This CPU or GPU lacks a feature that every variant of the model needs. */
  NNC_UNSUPPORTED_DEVICE = 6,
  /** The weights file is missing, cut off or belongs to another object. */
  NNC_INVALID_WEIGHTS = 7,
  /** An index held in a tensor points outside the tensor that it indexes. */
  NNC_INDEX_OUT_OF_RANGE = 8,
  NNC_DIVISION_BY_ZERO = 9,
  NNC_CANCELLED = 10,
  /** A custom operator is missing from the options, or reported a failure. */
  NNC_CUSTOM_OP_FAILED = 11,
  /** There is no Vulkan loader, driver or device. */
  NNC_NO_DRIVER = 12,
  NNC_OUT_OF_DEVICE_MEMORY = 13,
  /** The GPU is gone. Destroy the session; a new one can be made. */
  NNC_DEVICE_LOST = 14,
  /** The GPU driver failed in some other way. */
  NNC_DRIVER_ERROR = 15
} nnc_status;

/** Returns a short static description of `status`. Thread-safe. */
NNC_API const char *nnc_status_string(nnc_status status);

/** Returns the details of the last failure on this thread, such as "input 'x'
 * has rank 3, but the model takes rank 4". The text belongs to the thread and
 * lasts until its next failure. */
NNC_API const char *nnc_last_error(void);

/** Sets this thread's last error from a printf format and returns `status`.
 * For use by custom operators. */
NNC_API nnc_status nnc_fail(nnc_status status, const char *format, ...)
#if defined(__GNUC__) && !defined(_WIN32)
    __attribute__((format(printf, 2, 3)))
#endif
    ;

/*===-- Tensors -----------------------------------------------------------===*/

/** An element type, numbered as in ONNX. A bool is one byte, 0 or 1. */
typedef enum nnc_dtype {
  NNC_FLOAT32 = 1,
  NNC_UINT8 = 2,
  NNC_INT8 = 3,
  NNC_UINT16 = 4,
  NNC_INT16 = 5,
  NNC_INT32 = 6,
  NNC_INT64 = 7,
  NNC_BOOL = 9,
  NNC_FLOAT16 = 10,
  NNC_FLOAT64 = 11,
  NNC_UINT32 = 12,
  NNC_UINT64 = 13,
  NNC_BFLOAT16 = 16
} nnc_dtype;

/** Returns the bytes in one element, or 0 for an unknown type. Thread-safe. */
NNC_API size_t nnc_dtype_size(nnc_dtype dtype);

/** Returns NumPy's name for the type, such as "float32". Thread-safe. */
NNC_API const char *nnc_dtype_name(nnc_dtype dtype);

/** A view of a tensor. It owns nothing. */
typedef struct nnc_tensor {
  const void *data;
  /** The bytes at `data`. */
  size_t size;
  /** `rank` extents. For an input of static shape it may be null, and `rank`
   * is then ignored. */
  const int64_t *shape;
  size_t rank;
} nnc_tensor;

/** The caller's memory for one output. */
typedef struct nnc_buffer {
  /** Null leaves the output in the session's memory. */
  void *data;
  /** The bytes at `data`. */
  size_t capacity;
} nnc_buffer;

/*===-- Models ------------------------------------------------------------===*/

/** A compiled model, from PREFIX_model() in its generated header. It and all
 * that these calls return live as long as the object stays loaded. */
typedef struct nnc_model nnc_model;

/** The extent of a dimension that is known only at run time. */
#define NNC_DYNAMIC (-1)

/** An input or output of a model. */
typedef struct nnc_tensor_info {
  /** The name in the model file, in UTF-8. */
  const char *name;
  /** `rank` extents, each possibly NNC_DYNAMIC. */
  const int64_t *shape;
  /** For each dynamic dimension its name or formula, such as "batch"; null for
   * a static one. */
  const char *const *dim_names;
  uint32_t rank;
  nnc_dtype dtype;
} nnc_tensor_info;

/** Returns the model's C prefix. */
NNC_API const char *nnc_model_name(const nnc_model *model);
NNC_API size_t nnc_model_input_count(const nnc_model *model);
NNC_API size_t nnc_model_output_count(const nnc_model *model);
/** Returns null if `index` is out of range. */
NNC_API const nnc_tensor_info *nnc_model_input(const nnc_model *model,
                                               size_t index);
/** Returns null if `index` is out of range. */
NNC_API const nnc_tensor_info *nnc_model_output(const nnc_model *model,
                                                size_t index);
/** Returns the index of the input called `name`, or -1. */
NNC_API int32_t nnc_model_find_input(const nnc_model *model, const char *name);
/** Returns the index of the output called `name`, or -1. */
NNC_API int32_t nnc_model_find_output(const nnc_model *model, const char *name);

/*===-- Options -----------------------------------------------------------===*/

/** The application's own threads, used in place of the runtime's. */
typedef struct nnc_thread_pool {
  /** Calls `work(argument, i)` for each i in [0, count) and returns when all
   * those calls have returned. Called at most once a run. The calls may come in
   * any order, on any threads, even one after another: the first to start leads
   * the run and the others help while it lasts. */
  void (*run)(void *user_data, void (*work)(void *argument, uint32_t index),
              void *argument, uint32_t count);
  void *user_data;
} nnc_thread_pool;

/** The operands of one call of a custom operator, valid during that call. */
typedef struct nnc_custom_call {
  const nnc_tensor *inputs;
  size_t input_count;
  /** The shapes to produce. Write the elements to `output_data`. */
  const nnc_tensor *outputs;
  void *const *output_data;
  size_t output_count;
  /** The node's attributes as a JSON object. */
  const char *attributes;
} nnc_custom_call;

/** An operator that the application supplies. CPU models only. */
typedef struct nnc_custom_op {
  /** "domain.OpType", as in the model. */
  const char *name;
  /** Called on the thread that leads the run. Anything but NNC_OK ends the run
   * with that status; see nnc_fail. */
  nnc_status (*run)(void *user_data, const nnc_custom_call *call);
  void *user_data;
} nnc_custom_op;

/** How to make a session. Start from NNC_OPTIONS_INIT; zero is every field's
 * default. Nothing here needs to outlive nnc_session_create, other than what
 * `user_data` and `vulkan` refer to. */
typedef struct nnc_options {
  /** sizeof(nnc_options), so that later releases can add fields. */
  size_t struct_size;
  /** CPU threads, the caller included; 0 means nnc_default_thread_count().
   * Without `thread_pool`, no more are used than the process can run at once.
   */
  uint32_t threads;
  /** One more than the index of the GPU to use; 0 picks the best. */
  uint32_t device;
  const nnc_thread_pool *thread_pool;
  /** The weights file of a model that has one. By default it is looked for
   * beside the executable or library that holds the model. */
  const char *weights_path;
  const nnc_custom_op *custom_ops;
  size_t custom_op_count;
  /** The variant to use, by name; by default the best that the device runs. */
  const char *variant;
  /** See <nnc/vulkan.h>. */
  const struct nnc_vulkan_options *vulkan;
} nnc_options;

#define NNC_OPTIONS_INIT {sizeof(nnc_options), 0, 0, 0, 0, 0, 0, 0, 0}

/** Returns the physical cores that this process may use, given its affinity and
 * its container's CPU limit. Thread-safe. */
NNC_API uint32_t nnc_default_thread_count(void);

/*===-- Sessions ----------------------------------------------------------===*/

typedef struct nnc_session nnc_session;

/** Makes a session, which the caller must destroy. `options` may be null. On
 * failure `*session` is null. Thread-safe. */
NNC_API nnc_status nnc_session_create(const nnc_model *model,
                                      const nnc_options *options,
                                      nnc_session **session);

/** Waits for submitted work and frees the session. Null is ignored. */
NNC_API void nnc_session_destroy(nnc_session *session);

/** Runs the model. The counts must be the model's.
 *
 * An input whose `data` and `shape` are both null is taken from the session:
 * see nnc_session_input_buffer and nnc_session_feed_back. If `inputs` is null,
 * all are. If `outputs` is null, all outputs stay in the session's memory. An
 * output may overlap an input, at the price of a copy, but not another output.
 * The caller's memory is not used after the call returns. */
NNC_API nnc_status nnc_session_run(nnc_session *session,
                                   const nnc_tensor *inputs, size_t input_count,
                                   const nnc_buffer *outputs,
                                   size_t output_count);

/** The first half of nnc_session_run. A GPU may still be working when it
 * returns; a CPU has finished. The outputs' memory must stay valid until
 * nnc_session_wait, the only call allowed next besides cancel and destroy. */
NNC_API nnc_status nnc_session_submit(nnc_session *session,
                                      const nnc_tensor *inputs,
                                      size_t input_count,
                                      const nnc_buffer *outputs,
                                      size_t output_count);

/** The second half of nnc_session_run: returns when the outputs are ready. */
NNC_API nnc_status nnc_session_wait(nnc_session *session);

/** What PREFIX_run calls: nnc_session_run for a model whose shapes are all
 * static, with one pointer per tensor. A null pointer means the session's
 * memory. Fails unless `session` was made from `model`. */
NNC_API nnc_status nnc_session_run_static(nnc_session *session,
                                          const nnc_model *model,
                                          const void *const *inputs,
                                          void *const *outputs);

/** Describes an output of the last run, which must have succeeded. The shape,
 * and the data unless it is the caller's, belong to the session and last until
 * its next run. */
NNC_API nnc_status nnc_session_output(nnc_session *session, size_t index,
                                      nnc_tensor *output);

/** Gives the session's own memory for an input of this shape, for the caller to
 * fill; on a GPU this saves a copy. `shape` may be null if it is static. The
 * memory keeps its contents from run to run, and lasts until the input is next
 * given a larger shape or passed from the caller's memory. For an input that is
 * fed back it lasts until the next run, which starts from this value. */
NNC_API nnc_status nnc_session_input_buffer(nnc_session *session, size_t index,
                                            const int64_t *shape, size_t rank,
                                            void **data);

/** Makes each run's `output` the next run's `input`, without a copy, whenever
 * that input is taken from the session. A state of static shape starts as
 * zeros; pass any other to the first run. A failed run leaves the state that it
 * took from the session as it was. */
NNC_API nnc_status nnc_session_feed_back(nnc_session *session, size_t output,
                                         size_t input);

/** Returns all fed-back state, and any random numbers, to how they started. */
NNC_API nnc_status nnc_session_reset_state(nnc_session *session);

/** Makes the run in progress, if any, stop before its next kernel and return
 * NNC_CANCELLED. May be called from any thread, or from a signal handler, while
 * the session exists. */
NNC_API void nnc_session_cancel(nnc_session *session);

/*===-- Measuring ---------------------------------------------------------===*/

/** What a session chose and holds. The strings last as long as the session. */
typedef struct nnc_session_info {
  /** The variant in use, such as "znver5". */
  const char *variant;
  /** The GPU's name, or "cpu". */
  const char *device;
  uint64_t weight_bytes;
  /** The memory for intermediate tensors that runs have needed so far. */
  uint64_t scratch_bytes;
  /** CPU threads; 0 on a GPU. */
  uint32_t threads;
} nnc_session_info;

NNC_API nnc_status nnc_session_describe(const nnc_session *session,
                                        nnc_session_info *info);

/** The totals for one kernel launch of the model since profiling began. */
typedef struct nnc_profile_entry {
  /** The nodes that the kernel computes. */
  const char *name;
  /** The types of its operands. */
  const char *shapes;
  uint64_t calls;
  uint64_t flops;
  /** The sizes of the tensors read and written. */
  uint64_t bytes;
  uint64_t nanoseconds;
} nnc_profile_entry;

/** Starts timing every launch, from totals of zero, or stops. */
NNC_API nnc_status nnc_session_set_profiling(nnc_session *session, int enabled);

/** Gives one entry per launch, in program order. They belong to the session,
 * and later runs update them. */
NNC_API nnc_status nnc_session_profile(const nnc_session *session,
                                       const nnc_profile_entry **entries,
                                       size_t *count);

#ifdef __cplusplus
}
#endif

#endif /* NNC_RUNTIME_H */
