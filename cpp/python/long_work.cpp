#include "long_work.hpp"

#include <atomic>
#include <chrono>
#include <thread>

namespace stablelik {
namespace {

using Clock = std::chrono::steady_clock;
/// Taking the GIL from a busy thread costs 5 ms.
constexpr std::chrono::milliseconds between_checks{100};

std::atomic<unsigned long> main_thread{0};
Clock::time_point last_check;

const Binding binding([](py::module_& module) {
  const py::object thread = py::module_::import("threading").attr("main_thread")();
  main_thread = thread.attr("ident").cast<unsigned long>();
  // In a child, the thread that forked is the main one.
  const py::object at_fork = py::getattr(py::module_::import("os"), "register_at_fork", py::none());
  if (!at_fork.is_none()) {
    at_fork(py::arg("after_in_child") =
                py::cpp_function([] { main_thread = PyThread_get_thread_ident(); }));
  }
  module.def("in_default_arithmetic", [](const py::function& function) {
    const STABLELIK_TARGET::DefaultArithmetic arithmetic;
    return function();
  });
});

}  // namespace

bool is_main_thread() noexcept { return PyThread_get_thread_ident() == main_thread; }

bool signal_handler_raised() noexcept {
  if (Clock::now() - last_check < between_checks) return false;
  const PyGILState_STATE state = PyGILState_Ensure();
  const bool raised = PyErr_CheckSignals() != 0;
  PyGILState_Release(state);
  last_check = Clock::now();
  return raised;
}

/// The other threads are usually a few microseconds behind, and sleeping takes far longer.
void SignalWatch::wait(std::size_t waits) noexcept {
  if (waits < 4000) return std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace stablelik
