// Many runs of one session, and many sessions from eight threads, with the
// runtime built under each sanitizer. -Dslow makes it a million runs and 10,000
// sessions. ThreadSanitizer cannot see OpenMP's barriers, so it gets the
// runtime's own threads; without io_sync=0, opening files could hide races.
//
// DEFINE: %{sanitizer} =
// DEFINE: %{openmp} =
// DEFINE: %{soak} = clang-22 -O1 -g -fsanitize=%{sanitizer} -fno-sanitize-recover=all \
// DEFINE:   -I%root/runtime/include -I%S/Inputs -I. -c %s && \
// DEFINE:   cmake -S %root/runtime -B %{openmp} -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 \
// DEFINE:   -DCMAKE_CXX_FLAGS="-g -fsanitize=%{sanitizer} -fno-sanitize-recover=all" \
// DEFINE:   -DNNC_ENABLE_VULKAN=OFF -DNNC_ENABLE_OPENMP=%{openmp} && \
// DEFINE:   cmake --build %{openmp} && \
// DEFINE:   clang++-22 -fsanitize=%{sanitizer} soak.o dense.o -L%{openmp}/lib %libs -o app && \
// DEFINE:   ./app $counts
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: export TSAN_OPTIONS=io_sync=0
// RUN: counts=%if slow %{"1000000 10000"%} %else %{"10000 400"%}
// RUN: %python %root/test/Driver/Inputs/dense.py > dense.mlir
// RUN: nnc compile dense.mlir --cpu x86-64-v3,x86-64 --external-weights
//
// REDEFINE: %{sanitizer} = address,undefined
// REDEFINE: %{openmp} = ON
// RUN: %{soak}
// REDEFINE: %{sanitizer} = thread
// REDEFINE: %{openmp} = OFF
// RUN: %{soak}

#include "mirror.h"
#include "product.h"

#include <pthread.h>

enum { THREADS = 8 };

// The sanitizers see into the kernel of `version1`, which is C. The dense
// model maps a weights file, and the sessions of its older variant share
// weights prepared at load.
static void *make_sessions(void *count) {
  for (int i = 0; i < *(int *)count; ++i) {
    nnc_options options = NNC_OPTIONS_INIT;
    options.threads = 1 + i / 2 % 2;
    options.variant = i % 2 ? "x86-64" : NULL;
    nnc_session *session;
    EXPECT_OK(nnc_session_create(i % 2 ? dense_model() : &version1, &options,
                                 &session));
    if (i % 2)
      expect_product(session);
    else
      expect_mirror(session, i / 2);
    nnc_session_destroy(session);
  }
  return NULL;
}

int main(int argc, char **argv) {
  EXPECT(argc == 3 && dense_model()->variants[1].preparation);
  nnc_session *session = create_session(&version1, 2);
  for (int run = 0, runs = atoi(argv[1]); run < runs; ++run)
    expect_mirror(session, run);
  nnc_session_destroy(session);

  int sessions_each = atoi(argv[2]) / THREADS;
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; ++i)
    EXPECT(!pthread_create(&threads[i], NULL, make_sessions, &sessions_each));
  for (int i = 0; i < THREADS; ++i)
    pthread_join(threads[i], NULL);
  return 0;
}
