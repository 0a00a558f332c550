// How many threads a loop may use, and the loop itself.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "stablelik/platform.hpp"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace stablelik {

/// The process's one setting, shared by code for every instruction set. Each change of `requested`
/// advances `generation`.
struct ThreadSetting {
  std::atomic<int> requested;
  std::atomic<unsigned> generation;
  std::atomic<bool> forked;
};
inline ThreadSetting thread_setting;

}  // namespace stablelik

namespace stablelik::STABLELIK_TARGET {

#ifdef _OPENMP

/// Scans a short system file, and returns how many values were read.
template <class... Values>
int scan_file(const char* path, const char* format, Values*... values) noexcept {
  std::FILE* file = std::fopen(path, "r");
  if (file == nullptr) return 0;
  const int count = std::fscanf(file, format, values...);
  std::fclose(file);
  return count;
}

/// The processors' worth of time that a container allows, or 0 if there is no quota.
inline int cgroup_quota() noexcept {
  long quota = 0, period = 0;
  if (scan_file("/sys/fs/cgroup/cpu.max", "%ld %ld", &quota, &period) != 2) {
    scan_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "%ld", &quota);
    scan_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "%ld", &period);
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : 0;
}

/// GNU OpenMP hangs in a forked child whose parent has used it, so such a child stays serial. Linux
/// flags a process that has forked and not yet run exec, which covers a child that loads this
/// library only after the fork; a handler covers later forks.
inline bool watch_for_fork() noexcept {
  constexpr unsigned forked_without_exec = 0x40;
  unsigned flags = 0;
  scan_file("/proc/self/stat", "%*d (%*[^)]) %*c %*d %*d %*d %*d %*d %u", &flags);
  if ((flags & forked_without_exec) != 0) thread_setting.forked = true;
  return pthread_atfork(nullptr, nullptr, [] { thread_setting.forked = true; }) == 0;
}

/// The threads that a large loop started from this thread would use now.
inline int get_num_threads() noexcept {
  [[maybe_unused]] static const bool watching = watch_for_fork();
  if (thread_setting.forked) return 1;
  // OpenMP's limit belongs to the calling thread, so each takes up the process's setting once.
  // From then on OpenMP has the say, and tools such as threadpoolctl can change it.
  thread_local unsigned generation = 0;
  if (generation != thread_setting.generation) {
    generation = thread_setting.generation;
    omp_set_num_threads(thread_setting.requested);
  }
  int threads = omp_get_max_threads();
  static const bool chosen_outside = std::getenv("OMP_NUM_THREADS") != nullptr;
  if (generation == 0 && !chosen_outside && threads > 1) {
    static const int quota = cgroup_quota();
    const int allowed = omp_get_num_procs();
    if (allowed < threads) threads = allowed;
    if (quota > 0 && quota < threads) threads = quota;
  }
  return threads;
}

#else
inline int get_num_threads() noexcept { return 1; }
#endif

/// Sets the number of threads, at least 1, for calls from every thread.
inline void set_num_threads(int count) noexcept {
  thread_setting.requested = count;
  ++thread_setting.generation;
  get_num_threads();
}

/// Calls work(task) for each task below `tasks`, on several threads if `worthwhile`. `work` must
/// not throw.
template <class Work>
void parallel_for(std::size_t tasks, const Work& work,
                  [[maybe_unused]] bool worthwhile = true) noexcept {
#ifdef _OPENMP
  const int limit = worthwhile && tasks > 1 ? get_num_threads() : 1;
  if (limit > 1) {
    const int threads = tasks < static_cast<std::size_t>(limit) ? static_cast<int>(tasks) : limit;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (std::size_t task = 0; task < tasks; ++task) work(task);
    return;
  }
#endif
  for (std::size_t task = 0; task < tasks; ++task) work(task);
}

}  // namespace stablelik::STABLELIK_TARGET
