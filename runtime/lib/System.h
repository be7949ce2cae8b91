//===- System.h - What the runtime asks of the operating system -*- C++ -*-===//
//
// Implemented once per system in System/, with the memory and clock calls of
// Support.h.
//
//===----------------------------------------------------------------------===//

#ifndef NNC_RUNTIME_SYSTEM_H
#define NNC_RUNTIME_SYSTEM_H

#include "Support.h"

#if defined(_M_X64) || defined(_M_IX86)
#include <intrin.h>
#endif

namespace nnc::runtime {

constexpr size_t maxPathBytes = 4096;

struct MappedFile {
  const char *data = nullptr;
  size_t size = 0;
};

/// Maps a file for reading. On failure `data` is null.
MappedFile mapFile(const char *path);
void unmapFile(MappedFile file);

/// Writes the path of the executable or library that holds `address`.
bool getModulePath(const void *address, char (&path)[maxPathBytes]);

struct Processors {
  /// The hardware threads that this process may keep busy at once.
  uint32_t threads;
  /// Likewise, counting those of one core once.
  uint32_t cores;
};

Processors countProcessors();

/// Differs in the child of a fork.
uint64_t getProcessId();

struct Thread;
/// Returns null on failure.
Thread *startThread(void (*body)(void *), void *argument);
void joinThread(Thread *thread);
void yieldThread();

struct Semaphore;
/// Returns null on failure.
Semaphore *createSemaphore();
void destroySemaphore(Semaphore *semaphore);
void post(Semaphore *semaphore);
void await(Semaphore *semaphore);

/// Paces a waiting loop. It spins at first, and then offers the core to other
/// threads, one of which may be the one waited for.
class Backoff {
public:
  void pause() {
    if (spins == spinLimit)
      return yieldThread();
    ++spins;
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(_M_X64) || defined(_M_IX86)
    _mm_pause();
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("yield");
#endif
  }

private:
  static constexpr uint32_t spinLimit = 1024;
  uint32_t spins = 0;
};

} // namespace nnc::runtime

#endif // NNC_RUNTIME_SYSTEM_H
