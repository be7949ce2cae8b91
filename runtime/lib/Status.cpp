//===- Status.cpp - Failures and their messages ---------------------------===//

#include "Backend.h"
#include "Support.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

using namespace nnc::runtime;

static thread_local char lastError[maxMessageBytes];

const char *nnc_status_string(nnc_status status) {
  switch (status) {
  case NNC_OK:
    return "success";
  case NNC_INVALID_ARGUMENT:
    return "invalid argument";
  case NNC_INVALID_SHAPE:
    return "the model cannot take inputs of these shapes";
  case NNC_OUTPUT_TOO_SMALL:
    return "an output does not fit its buffer";
  case NNC_OUT_OF_MEMORY:
    return "out of memory";
  case NNC_UNSUPPORTED_VERSION:
    return "the model needs a newer runtime";
  case NNC_UNSUPPORTED_DEVICE:
    return "the device lacks a feature that the model needs";
  case NNC_INVALID_WEIGHTS:
    return "the weights file is missing or does not match";
  case NNC_INDEX_OUT_OF_RANGE:
    return "index out of range";
  case NNC_DIVISION_BY_ZERO:
    return "integer division by zero";
  case NNC_CANCELLED:
    return "the run was cancelled";
  case NNC_CUSTOM_OP_FAILED:
    return "a custom operator is missing or failed";
  case NNC_NO_DRIVER:
    return "no Vulkan driver or device";
  case NNC_OUT_OF_DEVICE_MEMORY:
    return "out of device memory";
  case NNC_DEVICE_LOST:
    return "the device was lost";
  case NNC_DRIVER_ERROR:
    return "the GPU driver failed";
  }
  return "unknown status";
}

const char *nnc_last_error(void) { return lastError; }

nnc_status nnc_fail(nnc_status status, const char *format, ...) {
  // An argument may be the last error itself.
  char message[maxMessageBytes];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(lastError, message, strlen(message) + 1);
  return status;
}

nnc_status nnc::runtime::failOutOfMemory(uint64_t bytes) {
  return nnc_fail(NNC_OUT_OF_MEMORY, "cannot allocate %llu bytes",
                  static_cast<unsigned long long>(bytes));
}

nnc_status nnc::runtime::reportFault(int32_t fault, const nnc_launch &launch) {
  nnc_status status =
      fault == NNC_FAULT_INDEX ? NNC_INDEX_OUT_OF_RANGE : NNC_DIVISION_BY_ZERO;
  return nnc_fail(status, "%s in '%s'", nnc_status_string(status), launch.name);
}
