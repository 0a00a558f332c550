// How a long loop learns that its caller wants it to stop, as Python does after Ctrl-C.
#pragma once

#include <atomic>
#include <cstddef>

#include "stablelik/platform.hpp"

namespace stablelik::STABLELIK_TARGET {

/// The caller's side of a loop that may be stopped. What such a loop leaves is of no use.
struct StopRequest {
  /// Tells whether to stop. Only the calling thread calls these two, and often.
  bool (*poll)() noexcept;
  /// Passes a moment, while the other threads finish. `waits` counts the earlier calls.
  void (*wait)(std::size_t waits) noexcept;
  std::atomic<bool> made{false};
};

/// While one of these lives, its thread's loops heed `request`, which may be null.
class StopScope {
 public:
  explicit StopScope(StopRequest* request, bool is_caller = true) noexcept : outer_(current()) {
    current() = {request, is_caller, 0};
  }
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope() { current() = outer_; }

  static StopRequest* request() noexcept { return current().request; }

  /// See `interrupted`.
  static bool check(std::size_t work) noexcept {
    State& state = current();
    if (state.request == nullptr) return false;
    if (state.request->made.load(std::memory_order_relaxed)) return true;
    state.work += work;
    if (!state.is_caller || state.work < work_between_polls) return false;
    state.work = 0;
    if (!state.request->poll()) return false;
    state.request->made = true;
    return true;
  }

  static constexpr std::size_t work_between_polls = 1 << 16;

 private:
  struct State {
    StopRequest* request;
    bool is_caller;
    std::size_t work;
  };
  static State& current() noexcept {
    thread_local State state{nullptr, false, 0};
    return state;
  }

  State outer_;
};

/// Whether to stop, after about `work` more records or multiply-adds.
inline bool interrupted(std::size_t work = 0) noexcept { return StopScope::check(work); }

}  // namespace stablelik::STABLELIK_TARGET
