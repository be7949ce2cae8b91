/*===- version1.h - A descriptor in format 1, written out ---------*- C -*-===*\
|*
|* Its fields are given by position and its constants as numbers, as a stored
|* object has them, so the tests that use it fail if the format changes.
|*
|* The model takes int32[n] and launches a kernel of n tasks three times. Each
|* launch reverses the elements and adds one, so a task reads what another
|* thread has just written. A negative element is a fault.
|*
\*===----------------------------------------------------------------------===*/

#ifndef NNC_TEST_VERSION1_H
#define NNC_TEST_VERSION1_H

#include <nnc/model.h>

static int32_t mirror(void *const *buffers, const int64_t *symbols,
                      int64_t begin, int64_t end, void *local,
                      int64_t resumed) {
  (void)resumed;
  const int32_t *from = buffers[0];
  int32_t *to = buffers[1];
  volatile int32_t *mine = local;
  for (int64_t i = begin; i < end; ++i) {
    *mine = from[symbols[0] - 1 - i];
    if (*mine < 0 || (uintptr_t)local % 64)
      return 1;
    to[i] = *mine + 1;
  }
  return 0;
}

/* Registers: 0, 4, n, 4n. Blocks: input, output, weights, arena. */
static const int64_t registers[] = {0, 4, 0, 0};
static const nnc_register extents[] = {2, 2};
static const nnc_operand operands[] = {{0, 0, 3, 1}, {1, 0, 3, 2},
                                       {1, 0, 3, 1}, {3, 0, 3, 2},
                                       {3, 0, 3, 1}, {1, 0, 3, 2}};
static const nnc_launch launches[] = {
    {"first", "", operands, extents, 2, 1, 0, 3, 2, 1, 2},
    {"second", "", operands + 2, extents, 2, 1, 0, 3, 2, 1, 2},
    {"third", "", operands + 4, extents, 2, 1, 0, 3, 2, 1, 2}};
static const nnc_instruction instructions[] = {
    {2, 0, 3, 2, 1}, {7, 0, 3, 3, 0}, {7, 0, 1, 3, 0},
    {8, 0, 0, 0, 0}, {8, 0, 1, 0, 0}, {8, 0, 2, 0, 0}};
static const nnc_kernel kernels[] = {{mirror, NULL, NULL, 0, 0}};
static const nnc_variant variants[] = {
    {"future", "no-such-feature", NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0,
     0, 0, 0, 0, 0, 0, 0, 0, NULL},
    {"plain", "", kernels, launches, NULL, NULL, instructions, registers,
     extents, 1, 3, 0, 6, 4, 4, 2, 2, 1, NULL}};
static const int64_t dynamic[] = {-1};
static const char *const dim_names[] = {"n"};
static const nnc_tensor_info tensors[] = {{"x", dynamic, dim_names, 1, 6},
                                          {"y", dynamic, dim_names, 1, 6}};
static const nnc_model version1 = {
    1,       0,           1,    1,    0,        0, "mirror", nnc_cpu_backend,
    tensors, tensors + 1, NULL, NULL, variants, 2};

#endif
