// The processor time that Linux's control groups allow the process. Elsewhere the files are absent.
#pragma once

#include <cstdio>
#include <cstring>

#include "stablelik/platform.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Scans the short file `name` in `folder`, and returns how many values were read.
template <class... Values>
int scan_file(const char* folder, const char* name, const char* format,
              Values*... values) noexcept {
  char path[1100];
  std::snprintf(path, sizeof path, "%s/%s", folder, name);
  std::FILE* file = std::fopen(path, "r");
  if (file == nullptr) return 0;
  const int count = std::fscanf(file, format, values...);
  std::fclose(file);
  return count;
}

/// One group's quota in processors, rounded up, by either version's files; or 0 for none.
inline long quota_of_group(const char* folder) noexcept {
  long quota = 0, period = 0;
  if (scan_file(folder, "cpu.max", "%ld %ld", &quota, &period) != 2) {
    scan_file(folder, "cpu.cfs_quota_us", "%ld", &quota);
    scan_file(folder, "cpu.cfs_period_us", "%ld", &period);
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

/// The least quota of the process's groups and of those above them, or 0 if none has one. A
/// container may see only the upper part of its group's path, so missing folders are passed over.
inline long cpu_quota(const char* membership = "/proc/self/cgroup",
                      const char* mount = "/sys/fs/cgroup") noexcept {
  std::FILE* file = std::fopen(membership, "r");
  if (file == nullptr) return 0;
  long least = 0;
  // A line is "number:controllers:path". Version 2 names no controllers, and version 1 mounts each
  // list of them in a folder of that name, with a link for each one.
  for (char line[512]; std::fgets(line, sizeof line, file) != nullptr;) {
    line[std::strcspn(line, "\n")] = '\0';
    char* controllers = std::strchr(line, ':');
    char* path = controllers == nullptr ? nullptr : std::strchr(controllers + 1, ':');
    if (path == nullptr) continue;
    const bool unified = path == controllers + 1;
    *controllers = *path++ = ',';
    const char* cpu = std::strstr(controllers, ",cpu,");
    if (!unified && (cpu == nullptr || cpu > path)) continue;
    for (char* end = path + std::strlen(path); end != nullptr; end = std::strrchr(path, '/')) {
      *end = '\0';
      char folder[1024];
      std::snprintf(folder, sizeof folder, "%s%s%s", mount, unified ? "" : "/cpu", path);
      const long quota = quota_of_group(folder);
      if (quota > 0 && (least == 0 || quota < least)) least = quota;
    }
  }
  std::fclose(file);
  return least;
}

}  // namespace stablelik::STABLELIK_TARGET
