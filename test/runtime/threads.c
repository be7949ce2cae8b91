// Every task runs, on each kind of thread pool, whatever the pool does.
//
// RUN: %cc %s %libs -o %t.openmp && %t.openmp
// RUN: OMP_THREAD_LIMIT=1 %t.openmp
// RUN: taskset -c 0 %t.openmp 1
// RUN: %cc %s -lnnc_runtime_standalone %libs -o %t.native && %t.native

#include "mirror.h"

#include <pthread.h>

enum { POOL_SIZE = 5 };

static void exercise(nnc_session *session, int runs) {
  for (int run = 0; run < runs; ++run)
    expect_mirror(session, run);
  nnc_session_destroy(session);
}

typedef void work_function(void *argument, uint32_t index);

static void run_backwards(void *calls, work_function *work, void *argument,
                          uint32_t count) {
  ++*(int *)calls;
  while (count-- > 0)
    work(argument, count);
}

struct job {
  work_function *work;
  void *argument;
  uint32_t index;
  pthread_t thread;
};

static void *start_job(void *self) {
  struct job *job = self;
  job->work(job->argument, job->index);
  return NULL;
}

static void run_on_new_threads(void *calls, work_function *work, void *argument,
                               uint32_t count) {
  struct job jobs[POOL_SIZE];
  ++*(int *)calls;
  EXPECT(count == POOL_SIZE);
  for (uint32_t i = 0; i < count; ++i) {
    jobs[i].work = work;
    jobs[i].argument = argument;
    jobs[i].index = i;
    EXPECT(pthread_create(&jobs[i].thread, NULL, start_job, &jobs[i]) == 0);
  }
  for (uint32_t i = 0; i < count; ++i)
    pthread_join(jobs[i].thread, NULL);
}

static void exercise_pool(nnc_thread_pool pool) {
  int calls = 0;
  nnc_options options = NNC_OPTIONS_INIT;
  nnc_session *session;
  pool.user_data = &calls;
  options.thread_pool = &pool;
  options.threads = POOL_SIZE;
  EXPECT_OK(nnc_session_create(&version1, &options, &session));
  exercise(session, 100);
  EXPECT(calls == 110);
}

static void test_variants(void) {
  nnc_options options = NNC_OPTIONS_INIT;
  nnc_session *session;
  options.variant = "future";
  EXPECT_FAILURE(nnc_session_create(&version1, &options, &session),
                 NNC_UNSUPPORTED_DEVICE, "this CPU lacks no-such-feature");
  options.variant = "other";
  EXPECT_FAILURE(nnc_session_create(&version1, &options, &session),
                 NNC_INVALID_ARGUMENT, "no variant called 'other'");
  // A program built before a field existed does not pass it.
  options.struct_size = offsetof(nnc_options, variant);
  EXPECT_OK(nnc_session_create(&version1, &options, &session));
  nnc_session_info info;
  EXPECT_OK(nnc_session_describe(session, &info));
  EXPECT(strcmp(info.variant, "plain") == 0);
  EXPECT(info.threads == nnc_default_thread_count());
  nnc_session_destroy(session);

  nnc_model newer = version1;
  newer.version = NNC_MODEL_VERSION + 1;
  EXPECT_FAILURE(nnc_session_create(&newer, NULL, &session),
                 NNC_UNSUPPORTED_VERSION, "this runtime reads up to");
}

// An argument is the number of cores that the process is confined to.
int main(int argc, char **argv) {
  if (argc > 1)
    EXPECT((int)nnc_default_thread_count() == atoi(argv[1]));
  test_variants();
  const uint32_t counts[] = {1, 2, 1000};
  for (int i = 0; i < 3; ++i)
    exercise(create_session(&version1, counts[i]), 100);
  exercise_pool((nnc_thread_pool){run_backwards, NULL});
  exercise_pool((nnc_thread_pool){run_on_new_threads, NULL});
  return 0;
}
