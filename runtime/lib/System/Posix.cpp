//===- Posix.cpp - System calls on Linux, Android and Apple systems -------===//

#ifndef _WIN32

#include "System.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/auxv.h>
#endif

namespace nnc::runtime {

void *allocate(uint64_t bytes) {
  constexpr size_t hugePage = size_t{2} << 20;
  if (bytes > PTRDIFF_MAX)
    return nullptr;
  bool huge = bytes >= hugePage;
  void *memory = nullptr;
  if (posix_memalign(&memory, huge ? hugePage : cacheLine, bytes ? bytes : 1))
    return nullptr;
#ifdef MADV_HUGEPAGE
  if (huge)
    madvise(memory, bytes / hugePage * hugePage, MADV_HUGEPAGE);
#endif
  return memory;
}

void deallocate(void *memory) { free(memory); }

uint64_t getNanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return uint64_t(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

MappedFile mapFile(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return {};
  struct stat status;
  void *data = MAP_FAILED;
  if (fstat(file, &status) == 0 && uint64_t(status.st_size) <= SIZE_MAX)
    data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (data == MAP_FAILED)
    return {};
  return {static_cast<const char *>(data), size_t(status.st_size)};
}

void unmapFile(MappedFile file) {
  munmap(const_cast<char *>(file.data), file.size);
}

bool getModulePath(const void *address, char (&path)[maxPathBytes]) {
  Dl_info module;
  bool found = dladdr(address, &module);
#ifdef __linux__
  // For the executable, dladdr gives only the name that it was started by.
  Dl_info executable;
  if (!found ||
      (dladdr(reinterpret_cast<void *>(getauxval(AT_PHDR)), &executable) &&
       executable.dli_fbase == module.dli_fbase))
    return realpath("/proc/self/exe", path);
#endif
  return found && realpath(module.dli_fname, path);
}

#ifndef __linux__
Processors countProcessors() {
  long online = sysconf(_SC_NPROCESSORS_ONLN);
  uint32_t count = online > 1 ? online : 1;
  return {count, count};
}
#endif

struct Thread {
  void (*body)(void *);
  void *argument;
  pthread_t handle;
};

Thread *startThread(void (*body)(void *), void *argument) {
  auto *thread = create<Thread>(Thread{body, argument, {}});
  auto start = [](void *self) -> void * {
    auto *thread = static_cast<Thread *>(self);
    thread->body(thread->argument);
    return nullptr;
  };
  if (thread && pthread_create(&thread->handle, nullptr, start, thread) == 0)
    return thread;
  dispose(thread);
  return nullptr;
}

void joinThread(Thread *thread) {
  pthread_join(thread->handle, nullptr);
  dispose(thread);
}

void yieldThread() { sched_yield(); }

uint64_t getProcessId() { return getpid(); }

// Apple's systems have no unnamed POSIX semaphores.
struct Semaphore {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t posted = PTHREAD_COND_INITIALIZER;
  uint32_t count = 0;
};

Semaphore *createSemaphore() { return create<Semaphore>(); }

void destroySemaphore(Semaphore *semaphore) {
  pthread_cond_destroy(&semaphore->posted);
  pthread_mutex_destroy(&semaphore->mutex);
  dispose(semaphore);
}

void post(Semaphore *semaphore) {
  pthread_mutex_lock(&semaphore->mutex);
  ++semaphore->count;
  pthread_mutex_unlock(&semaphore->mutex);
  pthread_cond_signal(&semaphore->posted);
}

void await(Semaphore *semaphore) {
  pthread_mutex_lock(&semaphore->mutex);
  while (semaphore->count == 0)
    pthread_cond_wait(&semaphore->posted, &semaphore->mutex);
  --semaphore->count;
  pthread_mutex_unlock(&semaphore->mutex);
}

} // namespace nnc::runtime

#endif // _WIN32
