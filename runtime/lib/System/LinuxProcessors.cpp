//===- LinuxProcessors.cpp - Count the processors that may be used --------===//

#ifdef __linux__

#include "System.h"

#include <algorithm>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace nnc::runtime {

/// Reads up to two leading numbers of a file; the first is -1 if the file is
/// missing.
static std::pair<long long, long long> readNumbers(const char *folder,
                                                   const char *name) {
  char path[maxPathBytes + 32], text[64] = "-1";
  snprintf(path, sizeof path, "%s/%s", folder, name);
  if (FILE *file = fopen(path, "re")) {
    if (!fgets(text, sizeof text, file))
      text[0] = 0;
    fclose(file);
  }
  char *rest = nullptr;
  long long first = strtoll(text, &rest, 10);
  return {first, strtoll(rest, nullptr, 10)};
}

/// Appends this process's control group to the path of its hierarchy.
static void appendGroup(char (&path)[maxPathBytes], bool isVersion1) {
  FILE *file = fopen("/proc/self/cgroup", "re");
  if (!file)
    return;
  size_t length = strlen(path);
  // A line is NUMBER:CONTROLLERS:GROUP, and version 2 names no controller.
  for (char line[maxPathBytes / 2]; fgets(line, sizeof line, file);) {
    char *group = strstr(line, ":/");
    if (!group)
      continue;
    *group++ = ',';
    bool hasCpu = strstr(line, ":cpu,") || strstr(line, ",cpu,");
    if (isVersion1 ? hasCpu : strncmp(line, "0:", 2) == 0)
      snprintf(path + length, sizeof path - length, "%.*s",
               int(strcspn(group, "\n")), group);
  }
  fclose(file);
}

/// Returns the processors' worth of time that this process's control group and
/// its ancestors allow, rounded up.
static uint32_t getQuota(bool isVersion1) {
  char group[maxPathBytes];
  strcpy(group, isVersion1 ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup");
  size_t rootLength = strlen(group);
  appendGroup(group, isVersion1);
  long long limit = UINT32_MAX;
  for (; strlen(group) >= rootLength; *strrchr(group, '/') = 0) {
    auto [quota, period] =
        readNumbers(group, isVersion1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (isVersion1 && quota > 0)
      period = readNumbers(group, "cpu.cfs_period_us").first;
    if (quota > 0 && period > 0)
      limit = std::min(limit, (quota + period - 1) / period);
  }
  return limit;
}

Processors countProcessors() {
  cpu_set_t allowed, cores;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return {1, 1};
  CPU_ZERO(&cores);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed))
      continue;
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/topology",
             cpu);
    long long sibling = readNumbers(folder, "thread_siblings_list").first;
    CPU_SET(sibling >= 0 ? sibling : cpu, &cores);
  }
  uint32_t quota =
      std::min(getQuota(/*isVersion1=*/true), getQuota(/*isVersion1=*/false));
  return {std::min<uint32_t>(CPU_COUNT(&allowed), quota),
          std::min<uint32_t>(CPU_COUNT(&cores), quota)};
}

} // namespace nnc::runtime

#endif // __linux__
