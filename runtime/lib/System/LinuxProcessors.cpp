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

/// Returns the processors' worth of time that this process's control group and
/// its ancestors allow, rounded up.
static uint32_t getQuota() {
  long long limit = UINT32_MAX;
  auto apply = [&](long long quota, long long period) {
    if (quota > 0 && period > 0)
      limit = std::min(limit, (quota + period - 1) / period);
  };

  const char *version1 = "/sys/fs/cgroup/cpu";
  apply(readNumbers(version1, "cpu.cfs_quota_us").first,
        readNumbers(version1, "cpu.cfs_period_us").first);

  char group[maxPathBytes] = "/sys/fs/cgroup";
  size_t rootLength = strlen(group);
  if (FILE *file = fopen("/proc/self/cgroup", "re")) {
    char line[maxPathBytes / 2];
    while (fgets(line, sizeof line, file))
      if (strncmp(line, "0::", 3) == 0)
        snprintf(group + rootLength, sizeof group - rootLength, "%.*s",
                 int(strcspn(line + 3, "\n")), line + 3);
    fclose(file);
  }
  for (; strlen(group) >= rootLength; *strrchr(group, '/') = 0) {
    auto [quota, period] = readNumbers(group, "cpu.max");
    apply(quota, period);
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
  uint32_t quota = getQuota();
  return {std::min<uint32_t>(CPU_COUNT(&allowed), quota),
          std::min<uint32_t>(CPU_COUNT(&cores), quota)};
}

} // namespace nnc::runtime

#endif // __linux__
