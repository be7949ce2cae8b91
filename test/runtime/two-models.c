// Two models in one C99 program, sessions on two threads, and runs that
// allocate nothing.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nnc compile %S/Inputs/project.mlir -o project.o
// RUN: nnc compile %S/Inputs/delay.mlir -o delay.a
// RUN: %cc -I. %s project.o delay.a %libs -o app && ./app
// RUN: llvm-nm app | FileCheck %s --implicit-check-not=vulkan
// CHECK: project_model

#include "check.h"
#include "delay.h"
#include "project.h"

#include <pthread.h>

// These stand in for the C library's allocator in the whole process.
void *__libc_malloc(size_t size);
void *__libc_memalign(size_t alignment, size_t size);
static int allocations;

void *malloc(size_t size) {
  __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
  return __libc_malloc(size);
}

void *memalign(size_t alignment, size_t size) {
  __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
  return __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
  *memory = memalign(alignment, size);
  return *memory == NULL;
}

static void project(nnc_session *session, int seed) {
  float x[PROJECT_INPUT_0_ELEMENTS], y[PROJECT_OUTPUT_0_ELEMENTS];
  for (int i = 0; i < PROJECT_INPUT_0_ELEMENTS; ++i)
    x[i] = (float)((i + seed) % 97);
  EXPECT_OK(project_run(session, x, y));
  for (int row = 0; row < 4096; ++row)
    for (int j = 0; j < 3; ++j)
      EXPECT(y[3 * row + j] == x[2 * row] * (j + 1) + x[2 * row + 1] * (j + 4));
}

static void *serve(void *seed) {
  nnc_session *session = create_session(project_model(), 2);
  for (int run = 0; run < 20; ++run)
    project(session, *(int *)seed + run);
  nnc_session_destroy(session);
  return NULL;
}

int main(void) {
  for (uint32_t threads = 1; threads <= 2; ++threads) {
    int before = allocations;
    nnc_session *session = create_session(project_model(), threads);
    project(session, 0);
    EXPECT(allocations > before);
    before = allocations;
    for (int run = 1; run < 10; ++run)
      project(session, run);
    EXPECT(allocations == before);
    nnc_session_destroy(session);
  }

  pthread_t threads[2];
  int seeds[2] = {0, 50};
  for (int i = 0; i < 2; ++i)
    EXPECT(pthread_create(&threads[i], NULL, serve, &seeds[i]) == 0);
  for (int i = 0; i < 2; ++i)
    pthread_join(threads[i], NULL);

  nnc_session *session;
  int32_t x = 9, state[3] = {1, 2, 3}, y, next[3];
  EXPECT_OK(nnc_session_create(delay_model(), NULL, &session));
  EXPECT_OK(delay_run(session, &x, state, &y, next));
  EXPECT(y == 3 && next[0] == 9 && next[1] == 1 && next[2] == 2);
  EXPECT_FAILURE(project_run(session, NULL, NULL), NNC_INVALID_ARGUMENT,
                 "made for 'delay', not 'project'");
  nnc_session_destroy(session);
  return 0;
}
