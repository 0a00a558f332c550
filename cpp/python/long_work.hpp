// Work that may take long: it lets other Python threads run, and Ctrl-C stop it.
#pragma once

#include "bindings.hpp"
#include "stablelik/array/interruption.hpp"

namespace stablelik {

/// Whether this is the thread on which Python runs signal handlers.
bool is_main_thread() noexcept;

/// Runs the handlers of signals that have come, if it has not lately, and tells whether one raised
/// an exception, which stays set. It is for the main thread, with or without the GIL.
bool signal_handler_raised() noexcept;

/// While one of these lives on the main thread, a handler's exception stops the loops.
class SignalWatch {
 public:
  SignalWatch() noexcept : scope_(is_main_thread() ? &request_ : nullptr) {}
  bool raised() const noexcept { return request_.made; }

 private:
  static void wait(std::size_t waits) noexcept;

  STABLELIK_TARGET::StopRequest request_{signal_handler_raised, wait};
  STABLELIK_TARGET::StopScope scope_;
};

/// Returns what `work` does. It runs without the GIL and in the default floating-point mode.
template <class Work>
auto long_work(const Work& work) {
  const SignalWatch watch;
  const auto raise_if_stopped = [&] {
    if (watch.raised()) throw py::error_already_set();
  };
  const auto run = [&] {
    try {
      const py::gil_scoped_release released;
      const STABLELIK_TARGET::DefaultArithmetic arithmetic;
      return work();
    } catch (...) {
      raise_if_stopped();
      throw;
    }
  };
  if constexpr (std::is_void_v<decltype(work())>) {
    run();
    raise_if_stopped();
  } else {
    auto result = run();
    raise_if_stopped();
    return result;
  }
}

}  // namespace stablelik
