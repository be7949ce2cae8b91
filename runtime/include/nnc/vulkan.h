/*===- vulkan.h - Control how models use Vulkan -------------------*- C -*-===*\
|*
|* A Vulkan model runs with <nnc/runtime.h> alone: each session then opens a
|* device of its own. The calls here share a device between sessions, keep
|* pipelines from one start to the next, and run on an application's VkDevice
|* and VkBuffers.
|*
|* The runtime keeps no global state and calls Vulkan only inside its own calls.
|* This header does not need Vulkan's, so handles appear as plain types.
|*
\*===----------------------------------------------------------------------===*/

#ifndef NNC_VULKAN_H
#define NNC_VULKAN_H

#include "nnc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/*===-- Listing devices ---------------------------------------------------===*/

typedef struct nnc_vulkan_device_info {
  char name[256];
  /** What models may use, separated by commas; <nnc/model.h> has the names. */
  char features[2048];
  /** Static text: "discrete", "integrated", "virtual", "cpu" or "other". */
  const char *type;
  /** The largest device-local heap. */
  uint64_t memory_bytes;
  uint32_t api_major, api_minor;
  /** Nonzero for the device that a session uses by default. */
  uint32_t is_default;
} nnc_vulkan_device_info;

/** Sets `*count` to the number of devices that have Vulkan 1.1 and a compute
 * queue, and describes the first `capacity`. Thread-safe. */
NNC_API nnc_status nnc_vulkan_list_devices(nnc_vulkan_device_info *devices,
                                           size_t capacity, size_t *count);

/*===-- Devices -----------------------------------------------------------===*/

/** An application's own Vulkan objects, which must outlive the nnc device and
 * its sessions. The instance must ask for Vulkan 1.1 or later. */
typedef struct nnc_vulkan_handles {
  /** A VkInstance, a VkPhysicalDevice, a VkDevice, and a compute VkQueue. */
  void *instance, *physical_device, *device, *queue;
  uint32_t queue_family;
  /** The optional features that `device` was made with, by the names in
   * <nnc/model.h>, such as "float16,storage16". Null means none. */
  const char *enabled_features;
  /** If not null, called with 1 before each use of the queue and with 0 after,
   * for an application that submits to it from other threads. */
  void (*lock_queue)(void *user_data, int lock);
  void *user_data;
} nnc_vulkan_handles;

/** How to make a device. Start from NNC_VULKAN_DEVICE_OPTIONS_INIT; zero is
 * every field's default. Nothing here needs to outlive the call. */
typedef struct nnc_vulkan_device_options {
  size_t struct_size;
  /** One more than an index of nnc_vulkan_list_devices; 0 picks the best. */
  uint32_t device;
  /** If nonzero, destroying the device or its sessions does not wait for the
   * GPU. The caller promises that it is idle. */
  uint32_t assume_idle;
  /** Features to leave unused, such as "matrix,float16", or "all". By default
   * the environment variable NNC_VULKAN_DISABLE gives them. */
  const char *disabled_features;
  /** From nnc_vulkan_save_pipeline_cache. Data that is damaged, or is from
   * another GPU or driver, is ignored. */
  const void *pipeline_cache;
  size_t pipeline_cache_size;
  /** About the most arithmetic operations in one submission. The default
   * depends on the kind of GPU, and keeps clear of drivers' time-outs. */
  uint64_t work_per_submit;
  /** Used in place of a device of the runtime's own. */
  const nnc_vulkan_handles *handles;
  /** A PFN_vkGetInstanceProcAddr, used in place of the system's loader. */
  void (*get_instance_proc_addr)(void);
} nnc_vulkan_device_options;

#define NNC_VULKAN_DEVICE_OPTIONS_INIT                                         \
  {sizeof(nnc_vulkan_device_options), 0, 0, 0, 0, 0, 0, 0, 0}

/** A GPU that sessions share, from any threads. Sessions of one model also
 * share its weights and pipelines. Once any call returns NNC_DEVICE_LOST, every
 * later run and new session on the device does too; make another device. */
typedef struct nnc_vulkan_device nnc_vulkan_device;

/** Makes a device, which the caller must destroy. `options` may be null. On
 * failure `*device` is null. Thread-safe. */
NNC_API nnc_status nnc_vulkan_device_create(
    const nnc_vulkan_device_options *options, nnc_vulkan_device **device);

/** Gives up the caller's hold on the device, which lives on until its last
 * session is destroyed. Null is ignored. */
NNC_API void nnc_vulkan_device_destroy(nnc_vulkan_device *device);

/** Saves the pipelines made on the device so far. With `data` null, sets
 * `*size` to the bytes needed. Otherwise `*size` gives the room at `data`, and
 * is set to the bytes written. Thread-safe. */
NNC_API nnc_status nnc_vulkan_save_pipeline_cache(nnc_vulkan_device *device,
                                                  void *data, size_t *size);

/*===-- Sessions ----------------------------------------------------------===*/

/** What nnc_options.vulkan points to. */
typedef struct nnc_vulkan_options {
  size_t struct_size;
  /** If not null, the session runs here and nnc_options.device is ignored. */
  nnc_vulkan_device *device;
} nnc_vulkan_options;

#define NNC_VULKAN_OPTIONS_INIT {sizeof(nnc_vulkan_options), 0}

/** A range of an application's buffer, made on the session's VkDevice for
 * storage and as a transfer source. */
typedef struct nnc_vulkan_buffer {
  /** A VkBuffer. */
  uint64_t buffer;
  /** A multiple of minStorageBufferOffsetAlignment. */
  uint64_t offset;
  /** At least the tensor's bytes, rounded up to a multiple of 16. */
  uint64_t size;
} nnc_vulkan_buffer;

/** Makes later runs read an input from `buffer`; pass them null for it. `shape`
 * may be null if it is static. A run sees all that was submitted to the queue
 * before it. The buffer must live until the input is bound again, or the
 * session is destroyed; a null `buffer` returns it to the session's memory.
 * Each call makes the next run record its commands anew. Not for an input that
 * is fed back. */
NNC_API nnc_status nnc_vulkan_bind_input(nnc_session *session, size_t index,
                                         const nnc_vulkan_buffer *buffer,
                                         const int64_t *shape, size_t rank);

/** Likewise makes later runs write an output to `buffer`. Work submitted to the
 * queue after nnc_session_submit returns sees the result. nnc_session_output
 * gives its shape, and null for its data. */
NNC_API nnc_status nnc_vulkan_bind_output(nnc_session *session, size_t index,
                                          const nnc_vulkan_buffer *buffer);

#ifdef __cplusplus
}
#endif

#endif /* NNC_VULKAN_H */
