//===- Model.h - A hand-written model that uses the whole ABI ---*- C++ -*-===//

#ifndef NNC_TEST_VULKAN_MODEL_H
#define NNC_TEST_VULKAN_MODEL_H

#include "nnc/model.h"

constexpr uint32_t testWeight = 7;
/// An input element that makes the first kernel report a fault.
constexpr uint32_t poison = 57005;

/// From uint32 x[n], with n >= 1, it computes
///
///   a = x + testWeight + 2n      in a block that then grows
///   b = a                        by way of an image
///   y = b + testWeight + b[n - 1] + n, with b[n - 1] read by the host
extern "C" const nnc_model *getTestModel();

/// Makes a session with a device of its own, runs it and destroys it.
extern "C" bool runTestModel();

#endif // NNC_TEST_VULKAN_MODEL_H
