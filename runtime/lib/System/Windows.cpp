//===- Windows.cpp - System calls on Windows ------------------------------===//

#ifdef _WIN32

#include "System.h"

#include <algorithm>
#include <malloc.h>
#include <process.h>

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

namespace nnc::runtime {

void *allocate(uint64_t bytes) {
  if (bytes > PTRDIFF_MAX)
    return nullptr;
  return _aligned_malloc(bytes ? size_t(bytes) : 1, cacheLine);
}

void deallocate(void *memory) { _aligned_free(memory); }

uint64_t getNanoseconds() {
  constexpr uint64_t second = 1'000'000'000;
  LARGE_INTEGER now, frequency;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&frequency);
  uint64_t ticks = now.QuadPart, perSecond = frequency.QuadPart;
  return ticks / perSecond * second + ticks % perSecond * second / perSecond;
}

MappedFile mapFile(const char *path) {
  wchar_t widePath[maxPathBytes];
  if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, widePath, maxPathBytes))
    return {};
  HANDLE file = CreateFileW(widePath, GENERIC_READ, FILE_SHARE_READ, nullptr,
                            OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE)
    return {};
  LARGE_INTEGER size = {};
  GetFileSizeEx(file, &size);
  HANDLE mapping =
      CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  CloseHandle(file);
  if (!mapping)
    return {};
  void *data = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  CloseHandle(mapping);
  return {static_cast<const char *>(data), size_t(size.QuadPart)};
}

void unmapFile(MappedFile file) { UnmapViewOfFile(file.data); }

bool getModulePath(const void *address, char (&path)[maxPathBytes]) {
  HMODULE module;
  wchar_t widePath[maxPathBytes];
  return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            static_cast<const wchar_t *>(address), &module) &&
         GetModuleFileNameW(module, widePath, maxPathBytes) &&
         WideCharToMultiByte(CP_UTF8, 0, widePath, -1, path, maxPathBytes,
                             nullptr, nullptr);
}

Processors countProcessors() {
  DWORD_PTR allowed = 0, present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  uint32_t threads = 0, cores = 0;
  for (DWORD_PTR rest = allowed; rest; rest &= rest - 1)
    ++threads;
  // There is an entry for each core, cache and package of one processor group.
  SYSTEM_LOGICAL_PROCESSOR_INFORMATION entries[512];
  DWORD bytes = sizeof entries;
  if (GetLogicalProcessorInformation(entries, &bytes))
    for (size_t i = 0; i < bytes / sizeof *entries; ++i)
      cores += entries[i].Relationship == RelationProcessorCore &&
               (entries[i].ProcessorMask & allowed);
  threads = std::max<uint32_t>(threads, 1);
  return {threads, cores ? cores : threads};
}

struct Thread {
  void (*body)(void *);
  void *argument;
  HANDLE handle;
};

Thread *startThread(void (*body)(void *), void *argument) {
  auto *thread = create<Thread>(Thread{body, argument, nullptr});
  if (!thread)
    return nullptr;
  auto start = [](void *self) -> unsigned {
    auto *thread = static_cast<Thread *>(self);
    thread->body(thread->argument);
    return 0;
  };
  thread->handle = reinterpret_cast<HANDLE>(
      _beginthreadex(nullptr, 0, start, thread, 0, nullptr));
  if (thread->handle)
    return thread;
  dispose(thread);
  return nullptr;
}

void joinThread(Thread *thread) {
  WaitForSingleObject(thread->handle, INFINITE);
  CloseHandle(thread->handle);
  dispose(thread);
}

void yieldThread() { SwitchToThread(); }

uint64_t getProcessId() { return GetCurrentProcessId(); }

Semaphore *createSemaphore() {
  return static_cast<Semaphore *>(CreateSemaphoreW(nullptr, 0, 1, nullptr));
}

void destroySemaphore(Semaphore *semaphore) { CloseHandle(semaphore); }

void post(Semaphore *semaphore) { ReleaseSemaphore(semaphore, 1, nullptr); }

void await(Semaphore *semaphore) { WaitForSingleObject(semaphore, INFINITE); }

} // namespace nnc::runtime

#endif // _WIN32
