// Kernels as NumPy ufuncs.
#include <cfenv>
#include <cstring>

#include "long_work.hpp"
#include "stablelik/array/map.hpp"

namespace stablelik {
namespace {

using namespace STABLELIK_TARGET;

constexpr int max_arguments = 3;

/// How freely a loop may order its reads and writes.
enum class Freedom { threads, blocks_in_order, one_at_a_time };

/// NumPy copies most inputs that overlap the output, but not those that a plain forward loop would
/// handle: one that runs ahead of it, and the running result of reduce and accumulate.
Freedom freedom(const char* in, npy_intp in_step, const char* out, npy_intp out_step, npy_intp n) {
  const auto from = reinterpret_cast<std::intptr_t>(in), to = reinterpret_cast<std::intptr_t>(out);
  const std::intptr_t in_last = from + (n - 1) * in_step, out_last = to + (n - 1) * out_step;
  if (std::max(from, in_last) < std::min(to, out_last) ||
      std::max(to, out_last) < std::min(from, in_last)) {
    return Freedom::threads;
  }
  if (in_step != out_step || in_step == 0) return Freedom::one_at_a_time;
  if (from == to || (from - to) % in_step != 0) return Freedom::threads;
  return (from - to) / in_step > 0 ? Freedom::blocks_in_order : Freedom::one_at_a_time;
}

/// The widest pack. Calls this short are many under `where=`, and skip the driver's bookkeeping.
constexpr npy_intp few = 32;

template <class T>
bool apply_to_few(const Kernel& kernel, char** arguments, const npy_intp* steps, npy_intp first,
                  npy_intp n) {
  alignas(64) double columns[max_arguments + 1][few];
  double* const pointers[] = {columns[0], columns[1], columns[2], columns[3]};
  const auto element = [&](int i, npy_intp at) {
    return reinterpret_cast<T*>(arguments[i] + (first + at) * steps[i]);
  };
  const auto padded = static_cast<npy_intp>((n + kernel.lanes - 1) & ~(kernel.lanes - 1));
  const int out = kernel.inputs;
  for (int i = 0; i < out; ++i) {
    std::fill_n(columns[i], few, *element(i, 0));
    for (npy_intp at = 1; at < n; ++at) columns[i][at] = *element(i, at);
  }
  const bool valid = kernel.run(pointers, pointers + out, padded);
  for (npy_intp at = 0; at < n; ++at) *element(out, at) = static_cast<T>(columns[out][at]);
  return valid;
}

template <class T>
bool apply(const Kernel& kernel, char** arguments, const npy_intp* steps, npy_intp n,
           bool threaded) {
  if (n <= few) return n == 0 || apply_to_few<T>(kernel, arguments, steps, 0, n);
  Operand inputs[max_arguments];
  for (int i = 0; i < kernel.inputs; ++i) {
    inputs[i].point_at(reinterpret_cast<const T*>(arguments[i]), conversion_of<T>());
    inputs[i].add_axis(n, steps[i]);
  }
  const npy_intp step = steps[kernel.inputs];
  const Output output{arguments[kernel.inputs], step, std::is_same_v<T, float>};
  return map({&kernel, inputs, static_cast<std::size_t>(n)}, &output, threaded).ok();
}

template <class T>
void run(const Kernel& kernel, char** arguments, const npy_intp* steps, npy_intp n) {
  const int out = kernel.inputs;
  Freedom least = steps[out] == 0 ? Freedom::blocks_in_order : Freedom::threads;
  for (int i = 0; i < kernel.inputs; ++i) {
    least = std::max(least, freedom(arguments[i], steps[i], arguments[out], steps[out], n));
  }

  // Discarded lanes raise flags and other threads' flags are lost, so the flags that the arithmetic
  // leaves are dropped, and "invalid" is raised from the kernel's own report.
  bool valid = true;
  if (const DefaultArithmetic arithmetic; least == Freedom::one_at_a_time) {
    for (npy_intp i = 0; i < n && !interrupted(few); ++i) {
      valid &= apply_to_few<T>(kernel, arguments, steps, i, 1);
    }
  } else {
    valid = apply<T>(kernel, arguments, steps, n, least == Freedom::threads);
  }
  if (!valid) std::feraiseexcept(FE_INVALID);
}

/// NumPy may cut one call into many runs of a loop, and looks for an exception only after the last.
/// So the main thread's runs share a count of their work, and are skipped once one is stopped.
class MainThreadRuns {
 public:
  static bool should_skip(npy_intp n) noexcept {
    if (stopped) {
      const PyGILState_STATE state = PyGILState_Ensure();
      stopped = PyErr_Occurred() != nullptr;
      PyGILState_Release(state);
    }
    work_ += static_cast<std::size_t>(n + few);
    if (!stopped && work_ >= StopScope::work_between_polls) {
      work_ = 0;
      stopped = signal_handler_raised();
    }
    return stopped;
  }

  static inline bool stopped = false;

 private:
  static inline std::size_t work_ = 0;
};

template <class T>
void loop(char** arguments, const npy_intp* dimensions, const npy_intp* steps, void* data) {
  const Kernel& kernel = *static_cast<const Kernel*>(data);
  const npy_intp n = dimensions[0];
  if (is_main_thread() && MainThreadRuns::should_skip(n)) return;
  if (n <= few) return run<T>(kernel, arguments, steps, n);
  const SignalWatch watch;
  run<T>(kernel, arguments, steps, n);
  if (watch.raised()) MainThreadRuns::stopped = true;
}

/// What a ufunc points to. It lives as long as the ufunc does.
struct Definition {
  // The float64 loop comes first, so that it takes every type but float32 itself.
  PyUFuncGenericFunction loops[2] = {loop<double>, loop<float>};
  void* kernels[2] = {};
  char types[2 * (max_arguments + 1)] = {};
  std::string name, doc;
};

py::object make_ufunc(const char* kernel_name, const char* name, const char* doc) {
  const Kernel& kernel = find_kernel(kernel_name);
  if (kernel.inputs > max_arguments || kernel.outputs != 1) throw py::value_error("not a ufunc");
  auto* definition = new Definition;
  py::capsule owner(definition, [](void* pointer) { delete static_cast<Definition*>(pointer); });
  definition->kernels[0] = definition->kernels[1] = const_cast<Kernel*>(&kernel);
  const int operands = kernel.inputs + 1;
  std::memset(definition->types, NPY_DOUBLE, operands);
  std::memset(definition->types + operands, NPY_FLOAT, operands);
  definition->name = name;
  definition->doc = doc;
  py::object ufunc = owned(PyUFunc_FromFuncAndData(
      definition->loops, definition->kernels, definition->types, 2, kernel.inputs, 1, PyUFunc_None,
      definition->name.c_str(), definition->doc.c_str(), 0));
  reinterpret_cast<PyUFuncObject*>(ufunc.ptr())->obj = owner.release().ptr();
  return ufunc;
}

const Binding binding([](py::module_& module) { module.def("make_ufunc", make_ufunc); });

}  // namespace
}  // namespace stablelik
