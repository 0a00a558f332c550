// How a fit's passes use threads, and give up when they are interrupted.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <limits>

#include "stablelik/array/threads.hpp"
#include "stablelik/fit/routines.hpp"

namespace stablelik::STABLELIK_TARGET::fit {

using namespace blocks;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Interrupted : std::exception {};

/// Abandons the pass if it is to stop, after about `work` more multiply-adds.
inline void checkpoint(std::size_t work) {
  if (interrupted(work)) throw Interrupted();
}

/// parallel_for, for work that may throw. It returns only if every task has been done.
template <class Work>
void run_tasks(std::size_t tasks, const Work& work, bool worthwhile = true) {
  std::atomic<bool> failed = false;
  std::exception_ptr first;
  const auto attempt = [&](std::size_t task) {
    try {
      if (!failed) work(task);
    } catch (...) {
      if (!failed.exchange(true)) first = std::current_exception();
    }
  };
  parallel_for(tasks, attempt, worthwhile);
  if (first) std::rethrow_exception(first);
  checkpoint(0);
}

}  // namespace stablelik::STABLELIK_TARGET::fit
